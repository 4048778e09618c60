package binary

import (
	"os"
	"strings"
	"testing"
	"time"
)

func TestHandoverOnTheCommandLine(t *testing.T) {
	c := newCluster(t)
	before := c.read(manifestPath)
	for _, test := range []struct {
		holder, arguments, want string
		code                    int
	}{
		{"cp2", "handover", "cp1 holds nothing", 0},
		{"cp2", "handover --set kube_vip_handover_from=cp2", "cp1 holds nothing", 0},
		{"cp2", "handover --to nobody", `No control plane is named "nobody". Name one of cp1, cp2.`, 1},
		{"cp1", "handover --check", "cp1 would hand the VIP 127.0.0.100 to cp2.", 0},
		{"cp1", "handover --to=", "--to goes with handover", 2},
		{"cp1", "settle --to cp2", "--to goes with handover", 2},
	} {
		c.Lock()
		c.holder = test.holder
		c.Unlock()
		command := c.commandLine(strings.Fields(test.arguments)...)
		out, _ := command.CombinedOutput()
		if !strings.Contains(string(out), test.want) || command.ProcessState.ExitCode() != test.code {
			t.Errorf("%s ends with %s: %s", test.arguments, command.ProcessState, out)
		}
	}
	c.wantAtRest(before)
	if c.locks > 0 {
		t.Error("the lock was taken")
	}
}

func TestHandoverWithNoAbleSuccessorIsRefused(t *testing.T) {
	c := newCluster(t)
	c.holder, c.theirs = "cp1", strings.Replace(c.theirs, "v1.0.3", absentTag, 1)
	c.fails(options{"step": "handover"}, "Nothing was changed", "on cp2 its kube-vip is ErrImageNeverPull")
}

func TestStatusTellsARenewalFromDrift(t *testing.T) {
	c := newCluster(t)
	later := time.Now().Add(time.Minute)
	c.check(os.Chtimes(c.path(adminConf), later, later))
	const renewed = "the certificate was renewed and kube-vip still uses the old one"
	r := c.run(options{"step": "status"})
	if !strings.Contains(r.text, renewed) || strings.Contains(r.text, "There is drift") {
		t.Error(r.text)
	}
	if r := c.run(options{"step": "status", "leaseduration": 9}); !strings.Contains(r.text, "There is drift") {
		t.Error(r.text)
	}
}
