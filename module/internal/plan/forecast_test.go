package plan

import (
	"strings"
	"testing"
)

func TestOneDarkNodeForetellsNoOutage(t *testing.T) {
	for sight, want := range map[Sight]string{Dark: "kube-vip would restart on cp2.", Down: "The VIP is down, so cp2 would be written at once."} {
		survey := Ledger{Members: []Member{{Ticket: Ticket{Host: "cp2"}, State: Pending, Survey: Survey{Sight: sight}}}}
		if _, lines := Forecast("cp2", []string{"cp1", "cp2"}, []Ledger{survey}); lines[0] != want {
			t.Errorf("%s: %s", sight, strings.Join(lines, " "))
		}
	}
}
