package lab

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"vipboot.kubevip/tests/lab/programs"
)

const etcdURL = "http://" + HubAddress + ":2379"

func (l *Lab) startHub(t testing.TB, withEtcd bool) {
	t.Helper()
	env := []string{"ETCD="}
	if withEtcd {
		etcd, err := programs.Etcd()
		check(t, err)
		env = append([]string{"ETCD=" + etcd, "URL=" + etcdURL}, thrifty...)
	}
	l.Hub = &Machine{Name: "hub", lab: l}
	check(t, l.Hub.start("hub.sh", env...))
	check(t, l.Hub.release())
}

// ip runs lines of ip(8) in the hub's network. Process IDs are the host's.
func (l *Lab) ip(lines ...string) error {
	cmd := exec.Command("nsenter", "--target", l.Hub.pid(), "--net", "ip", "-batch", "-")
	cmd.Stdin = strings.NewReader(strings.Join(lines, "\n") + "\n")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("ip %q: %w: %s", lines, err, out)
	}
	return nil
}
