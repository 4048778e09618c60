package lab

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// Play is one run of ansible-playbook. The zero Play applies the role to every
// control plane with the lab's Vars.
type Play struct {
	// Vars go over the lab's Vars, and HostVars, by host name, over both.
	Vars     Vars
	HostVars map[string]Vars
	// ControlPlanes is the group kube_control_plane, in order. It defaults to
	// the lab's Nodes or, where it has none, to its Hosts.
	ControlPlanes []*Node
	// Workers is the group kube_node. They come first in the role's play and
	// skip the role, as in kubespray.
	Workers []*Node
	// Serial is the batch size of the role's play.
	Serial int
	// Playbook replaces the role's play. One line is a path or a name such as
	// vipboot.kubevip.settle, and more are the playbook's text.
	Playbook string
	// Args go to ansible-playbook, and Env, as NAME=value, to its environment.
	Args, Env []string
}

const rolePlay = `- hosts: kube_node:%[1]s
  gather_facts: false
  serial: %[2]d
  tasks:
    - ansible.builtin.import_role:
        name: vipboot.kubevip.kube_vip
      when: "'%[1]s' in group_names"
`

// Result is how a play ended.
type Result struct {
	OK     bool
	Output string
	// Changed has the number of changed tasks for each host in the recap.
	Changed map[string]int
	Took    time.Duration
}

// MustSucceed fails the test if the play failed.
func (r Result) MustSucceed(t testing.TB) Result {
	t.Helper()
	if !r.OK {
		t.Fatalf("the play failed:\n%s", r.Output)
	}
	return r
}

// MustFail fails the test if the play succeeded.
func (r Result) MustFail(t testing.TB) Result {
	t.Helper()
	if r.OK {
		t.Fatalf("the play succeeded:\n%s", r.Output)
	}
	return r
}

// MustSay fails the test unless the output holds each text, wherever Ansible has broken its lines.
func (r Result) MustSay(t testing.TB, texts ...string) Result {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(strings.Join(strings.Fields(r.Output), " "), text) {
			t.Fatalf("the output lacks %q:\n%s", text, r.Output)
		}
	}
	return r
}

// MustChangeNothing fails the test if the play failed or reported a change.
func (r Result) MustChangeNothing(t testing.TB) {
	t.Helper()
	if len(r.MustSucceed(t).Changed) == 0 {
		t.Fatalf("the play reached no host:\n%s", r.Output)
	}
	for host, changed := range r.Changed {
		if changed > 0 {
			t.Fatalf("the play changed %s:\n%s", host, r.Output)
		}
	}
}

type playbookRunner struct {
	installed bool
	runs      atomic.Int32
}

// Run is a play under way.
type Run struct {
	cmd     *exec.Cmd
	log     string
	started time.Time
}

// Ansible runs a play to its end.
func (l *Lab) Ansible(t testing.TB, p Play) Result {
	t.Helper()
	return l.StartAnsible(t, p).Wait(t)
}

// StartAnsible starts a play, to be ended by Wait or Kill.
func (l *Lab) StartAnsible(t testing.TB, p Play) *Run {
	t.Helper()
	if !l.playbook.installed {
		l.Install(t, CollectionTarball(t))
	}
	name := fmt.Sprintf("play-%02d", l.playbook.runs.Add(1))
	inventory := l.logs("hub", name+"-inventory.yml")
	check(t, os.WriteFile(inventory, l.inventory(t, p), 0o644))

	playbook := p.Playbook
	if playbook == "" {
		playbook = fmt.Sprintf(rolePlay, l.Group, p.Serial)
	}
	if strings.Contains(playbook, "\n") {
		path := l.logs("hub", name+".yml")
		check(t, os.WriteFile(path, []byte(playbook), 0o644))
		playbook = path
	}

	log, err := appendTo(l.logs("hub", name+".log"))
	check(t, err)
	cmd := l.ansibleCommand(t, "ansible-playbook", append([]string{"--inventory", inventory, playbook}, p.Args...)...)
	cmd.Env = append(cmd.Env, p.Env...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	run := &Run{cmd: cmd, log: log.Name(), started: time.Now()}
	check(t, cmd.Start())
	check(t, log.Close())
	return run
}

// Output is what the play has printed so far.
func (r *Run) Output(t testing.TB) string {
	t.Helper()
	out, err := os.ReadFile(r.log)
	check(t, err)
	return string(out)
}

// Kill ends Ansible at once. What it has started on a node runs on, as it
// would if the controller crashed.
func (r *Run) Kill(t testing.TB) Result {
	t.Helper()
	check(t, syscall.Kill(-r.cmd.Process.Pid, syscall.SIGKILL))
	return r.Wait(t)
}

var recapLine = regexp.MustCompile(`(?m)^(\S+)\s+: ok=\d+\s+changed=(\d+)`)

// Wait waits for the play to end.
func (r *Run) Wait(t testing.TB) Result {
	t.Helper()
	err := r.cmd.Wait()
	result := Result{OK: err == nil, Took: time.Since(r.started), Output: r.Output(t), Changed: map[string]int{}}
	for _, host := range recapLine.FindAllStringSubmatch(result.Output, -1) {
		result.Changed[host[1]], err = strconv.Atoi(host[2])
		check(t, err)
	}
	return result
}
