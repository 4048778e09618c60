package lab

import (
	"bytes"
	"io"
	"os/exec"
	"strconv"
	"testing"

	"vipboot.kubevip/tests/lab/programs"
)

// BootAndShutDown has a real systemd start units from the node's /root/units, and stop them as at a shutdown.
// It knows no others.
func (n *Node) BootAndShutDown(t testing.TB, units ...string) {
	t.Helper()
	n.lab.requireSystemdHierarchy(t)
	check(t, programs.Debian(map[string]string{"/lib/systemd/systemd": "systemd"}))
	inside := n.Command(append([]string{
		"timeout", "--signal=KILL", "90", "unshare", "--pid", "--kill-child", "--mount-proc", "--cgroup", "bash",
		"/run/lab/state/scripts/systemd.sh",
	}, units...)...)
	// It waits for a line, so that it is in its cgroups before it begins.
	cmd := exec.Command("sh", append([]string{"-ec", `read -r _; exec "$@"`, "-"}, inside.Args...)...)
	var output bytes.Buffer
	cmd.Env, cmd.Stdout, cmd.Stderr = inside.Env, &output, &output
	stdin, err := cmd.StdinPipe()
	check(t, err)
	check(t, cmd.Start())
	check(t, n.lab.confine(n.Name+"-systemd", strconv.Itoa(cmd.Process.Pid)))
	_, err = io.WriteString(stdin, "\n")
	check(t, err)
	if err := cmd.Wait(); err != nil {
		t.Fatalf("systemd on %s: %v\n%s%s", n, err, &output, n.ReadFile(t, "/root/console"))
	}
}
