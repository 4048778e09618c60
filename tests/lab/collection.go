package lab

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const ansibleConfig = `[defaults]
collections_path = %[1]s/collections%[3]s
home = %[1]s/ansible
local_tmp = %[1]s/ansible/tmp
private_key_file = %[1]s/user_key
remote_user = root
interpreter_python = /usr/bin/python3
host_key_checking = false
forks = 30
nocolor = true
internal_poll_interval = %[2]g

[ssh_connection]
pipelining = true
control_path_dir = /run/ssh-control
ssh_args = -F /dev/null -o ControlMaster=auto -o ControlPersist=30m -o UserKnownHostsFile=/dev/null
  -o ServerAliveInterval=5
`

// Install installs a tarball as a user would, for this lab alone, and returns the folder of all namespaces.
// Without it, the first play installs CollectionTarball.
func (l *Lab) Install(t testing.TB, tarball string) string {
	t.Helper()
	l.playbook.installed = true
	// At Ansible's own rate, waiting for a task takes a fifth of a core from the clusters.
	poll := 0.001
	if len(l.Nodes) > 0 {
		poll = 0.02
	}
	check(t, os.WriteFile(l.state("ansible.cfg"),
		fmt.Appendf(nil, ansibleConfig, l.state(), poll, strings.TrimSuffix(":"+l.collections, ":")), 0o644))
	cmd := l.ansibleCommand(t, "ansible-galaxy", "collection", "install", "--offline", "--no-deps", "--force", tarball)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("install the collection: %v\n%s", err, out)
	}
	return l.state("collections", "ansible_collections")
}

// CollectionTarball is $KUBEVIP_COLLECTION, or else the one in dist/.
func CollectionTarball(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("KUBEVIP_COLLECTION"); path != "" {
		path, err := filepath.Abs(path)
		check(t, err)
		return path
	}
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	check(t, err)
	dist := filepath.Join(filepath.Dir(strings.TrimSpace(string(goMod))), "dist")
	found, err := filepath.Glob(filepath.Join(dist, "*.tar.gz"))
	check(t, err)
	if len(found) != 1 {
		t.Fatalf("want one tarball in %s, have %d: run make dist, or set KUBEVIP_COLLECTION", dist, len(found))
	}
	return found[0]
}

// ansibleCommand prepares one of Ansible's programs to run on the hub, deaf to the user's own Ansible settings.
func (l *Lab) ansibleCommand(t testing.TB, program string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := l.Hub.Command(append([]string{program}, args...)...)
	cmd.Env = append(cmd.Env, "PATH="+strings.TrimPrefix(l.ansibleBin+":"+os.Getenv("PATH"), ":"),
		"HOME="+os.Getenv("HOME"), "ANSIBLE_CONFIG="+l.state("ansible.cfg"))
	return cmd
}
