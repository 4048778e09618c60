package lab

import (
	"errors"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// startJanitor starts the process that removes what the kernel does not when
// the machines end: their files and cgroups. It is a process so that it also
// works after Ctrl-C or a timeout. sweep sets it to work and waits for it.
func (l *Lab) startJanitor(t testing.TB) (sweep func() error) {
	t.Helper()
	script, err := scripts.ReadFile("scripts/janitor.sh")
	check(t, err)
	args := []string{"-c", string(script), "janitor", l.state()}
	for _, group := range l.cgroups {
		args = append(args, filepath.Join(group.dir, l.cgroupName()))
	}
	cmd := exec.Command("bash", args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	lifeline, err := cmd.StdinPipe()
	check(t, err)
	check(t, cmd.Start())
	return func() error { return errors.Join(lifeline.Close(), cmd.Wait()) }
}
