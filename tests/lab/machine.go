package lab

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

const systemPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Machine is a set of namespaces: the hub or a node.
type Machine struct {
	Name string

	lab      *Lab
	init     *exec.Cmd // PID 1 inside; nil while the machine is off
	lifeline io.WriteCloser
	// sshAddress is set for a virtual machine, whose init is qemu.
	sshAddress string
}

// start runs a boot script as PID 1 of new namespaces. The script waits for
// release, so that it is in its cgroups and on the network before it begins.
func (m *Machine) start(script string, env ...string) (err error) {
	if err := os.MkdirAll(m.lab.logs(m.Name), 0o755); err != nil {
		return err
	}
	log, err := appendTo(m.lab.logs(m.Name, "boot.log"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, log.Close()) }()

	cmd := exec.Command("bash", "-ec", `read -r _; exec unshare --cgroup bash "$0"`, m.lab.state("scripts", script))
	cmd.Env = slices.Concat(env, []string{systemPath, "LAB=" + m.lab.dir, "NAME=" + m.Name})
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Setsid:     true,
		Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC,
		// As an unshare flag, this also stops mounts from reaching the host.
		Unshareflags: syscall.CLONE_NEWNS,
	}
	m.lifeline, err = cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start %s: %w", m.Name, err)
	}
	m.init = cmd
	return m.lab.confine(m.Name, m.pid())
}

// release lets the boot script run, and waits until it has finished.
func (m *Machine) release() error {
	if _, err := io.WriteString(m.lifeline, "\n"); err != nil {
		return err
	}
	root := "/proc/" + m.pid() + "/root"
	var died error
	err := poll(func() error {
		_, died = os.Stat(root)
		if died != nil {
			return nil //nolint:nilerr // That ends the polling, and is reported after it.
		}
		_, err := os.Stat(root + "/run/lab-booted")
		return err
	})
	err = errors.Join(err, died)
	if err != nil {
		log, _ := os.ReadFile(m.lab.logs(m.Name, "boot.log"))
		return fmt.Errorf("%s did not boot: %w\n%s", m.Name, err, log)
	}
	return nil
}

// halt ends PID 1, and with it every process and mount of the machine.
func (m *Machine) halt() {
	if m.init != nil {
		// Both only report that the process is dead, which is the aim.
		_ = m.init.Process.Kill()
		_ = m.init.Wait()
		m.init = nil
	}
}

// pid is that of PID 1 as the host sees it.
func (m *Machine) pid() string { return strconv.Itoa(m.init.Process.Pid) }

// Command prepares a program to run on the machine, with a bare environment.
func (m *Machine) Command(args ...string) *exec.Cmd {
	if m.init == nil {
		return &exec.Cmd{Path: args[0], Err: fmt.Errorf("%s is off", m.Name)}
	}
	if m.sshAddress != "" {
		return m.overSSH(args)
	}
	enter := []string{"--target", m.pid(), "--mount", "--net", "--pid", "--uts", "--ipc", "--"}
	cmd := exec.Command("nsenter", append(enter, args...)...)
	cmd.Env = []string{systemPath, "HOME=/root", "LANG=C.UTF-8"}
	return cmd
}

// Try runs a program on the machine and returns its standard output. An error
// holds its standard error.
func (m *Machine) Try(args ...string) (string, error) { return m.feed("", args...) }

// Run is Try for a program that must succeed.
func (m *Machine) Run(t testing.TB, args ...string) string {
	t.Helper()
	out, err := m.Try(args...)
	check(t, err)
	return out
}

// Exists reports whether the machine has a file or folder at path.
func (m *Machine) Exists(path string) bool {
	_, err := m.Try("test", "-e", path)
	return err == nil
}

// ReadFile returns a file of the machine.
func (m *Machine) ReadFile(t testing.TB, path string) string {
	t.Helper()
	return m.Run(t, "cat", path)
}

// WriteFile writes in place, so that a container that mounts the file sees the
// change. A new file is for root alone, and missing folders are made.
func (m *Machine) WriteFile(t testing.TB, path, text string) {
	t.Helper()
	check(t, m.write(path, text))
}

func (m *Machine) write(path, text string) error {
	_, err := m.feed(text, "sh", "-ec", `mkdir -p "$(dirname "$0")"; umask 077; cat >"$0"`, path)
	return err
}

func (m *Machine) feed(input string, args ...string) (string, error) {
	cmd := m.Command(args...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %s: %w: %s", m.Name, strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(out), err
}

func appendTo(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
}
