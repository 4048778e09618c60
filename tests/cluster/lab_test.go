//go:build cluster

package cluster

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"vipboot.kubevip/tests/lab"
)

// These test the lab itself, where a fault would not fail any scenario.

func TestLabHosts(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Hosts: 30})
	first, second, worker := l.Hosts[0], l.Hosts[1], l.Hosts[2]

	t.Run("have their own files", func(t *testing.T) {
		for _, top := range []string{"/etc", "/tmp", "/usr", "/var/lib", "/var/log"} {
			path := top + "/written-in-the-lab"
			first.WriteFile(t, path, "")
			if _, err := os.Stat(path); err == nil || second.Exists(path) || !first.Exists(path) {
				t.Errorf("%s is not on %s alone", path, first)
			}
		}
	})

	t.Run("have no route out", func(t *testing.T) {
		for _, family := range []string{"-4", "-6"} {
			if route := l.Hub.Run(t, "ip", family, "route", "show", "default"); route != "" {
				t.Errorf("the hub has the route %q", route)
			}
		}
	})

	t.Run("count ssh commands", func(t *testing.T) {
		const play = "- hosts: all\n  gather_facts: false\n  tasks: [{raw: 'true'}, {command: 'true'}]\n"
		result := l.Ansible(t, lab.Play{Playbook: play}).MustSucceed(t)
		for _, host := range l.Hosts {
			commands, changed := host.SSHCommands(t), result.Changed[host.Name]
			if commands != 2 || changed != 2 {
				t.Errorf("%s: %d commands and %d changes, want 2 of each", host, commands, changed)
			}
		}
	})

	t.Run("are played in order until the run is killed", func(t *testing.T) {
		run := l.StartAnsible(t, lab.Play{
			Workers:       []*lab.Node{worker},
			ControlPlanes: []*lab.Node{second, first},
			Playbook: `- hosts: kube_node:kube_control_plane
  gather_facts: false
  tasks:
    - debug: {msg: "{{ ansible_play_hosts | join(' ') }}, {{ groups.kube_control_plane | first }}"}
    - raw: touch /tmp/begun; sleep 2
    - raw: touch /tmp/finished
`})
		lab.Eventually(t, func() error {
			_, err := first.Try("test", "-e", "/tmp/begun")
			return err
		})
		result := run.Kill(t)
		time.Sleep(3 * time.Second)
		if result.OK || first.Exists("/tmp/finished") || !strings.Contains(result.Output, "host3 host2 host1, host2") {
			t.Errorf("want a run that starts with the worker and never ends, have:\n%s", result.Output)
		}
	})
}

// kube-vip watches Services in this way, and would never see a new one.
func aWatchNeedsNoVersion(t *testing.T, l *lab.Lab) {
	for _, n := range l.Nodes {
		events := kubectl(t, n, "get", "--raw", "/api/v1/services?watch=true&timeoutSeconds=4")
		if !strings.HasPrefix(events, `{"type":"ADDED"`) {
			t.Errorf("on %s the watch gives %s", n, events)
		}
	}
}

func TestLabLeavesNothingWhenInterrupted(t *testing.T) {
	t.Parallel()
	const marker = "LAB_TEST_VICTIM"
	if os.Getenv(marker) != "" {
		l := lab.New(t, lab.Options{Nodes: 1})
		bootstrap(t, l)
		fmt.Println("ready")
		time.Sleep(lab.Patience)
		return
	}

	victim := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), marker+"=1")
	victim.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	stdout, err := victim.StdoutPipe()
	must(t, err)
	must(t, victim.Start())
	var output string
	for lines := bufio.NewScanner(stdout); lines.Scan() && lines.Text() != "ready"; {
		output += lines.Text() + "\n"
	}
	dir := regexp.MustCompile(`logs: (.*)/logs`).FindStringSubmatch(output)
	if dir == nil {
		must(t, victim.Wait())
		t.Skip(output)
	}
	name := filepath.Base(dir[1])
	if leftovers(dir[1], name) == nil {
		t.Errorf("no lab to interrupt:\n%s", output)
	}

	// To the whole process group, as Ctrl-C.
	must(t, syscall.Kill(-victim.Process.Pid, syscall.SIGINT))
	if err := victim.Wait(); err == nil {
		t.Error("the test was not interrupted")
	}
	lab.Eventually(t, func() error { return leftovers(dir[1], name) })
	if _, err := os.Stat(filepath.Join(dir[1], "logs/cp1/kubelet.log")); err != nil {
		t.Errorf("the logs are gone: %v\n%s", err, output)
	}
	must(t, os.RemoveAll(dir[1]))
}

// leftovers names the processes, mounts, cgroups and files of a lab.
func leftovers(dir, name string) error {
	var found []error
	for _, pattern := range []string{"/proc/[0-9]*/cgroup", "/proc/[0-9]*/mountinfo"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			// A process that has ended meanwhile has nothing to read.
			if text, _ := os.ReadFile(path); strings.Contains(string(text), name) {
				found = append(found, fmt.Errorf("%s names the lab", path))
			}
		}
	}
	if _, err := os.Stat(filepath.Join(dir, "state")); err == nil {
		found = append(found, errors.New("the lab's files are there"))
	}
	// find fails when another lab's group goes while it looks.
	if groups, _ := exec.Command("find", "/sys/fs/cgroup", "-name", name).Output(); len(groups) > 0 {
		found = append(found, fmt.Errorf("the lab's cgroups are there:\n%s", groups))
	}
	return errors.Join(found...)
}
