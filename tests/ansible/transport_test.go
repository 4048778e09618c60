package ansible

import (
	"os"
	"strings"
	"testing"

	"vipboot.kubevip/tests/lab"
	"vipboot.kubevip/tests/lab/programs"
)

// alone applies the role to one host as a cluster of its own.
func alone(host *lab.Node, vars lab.Vars) lab.Play {
	return lab.Play{ControlPlanes: []*lab.Node{host}, Vars: vars}
}

func residents(t *testing.T, host *lab.Node) []string {
	t.Helper()
	out, _ := host.Try("find", stateDirectory, "-name", "kubevip_manifest-*")
	return strings.Fields(out)
}

func TestResidentBinary(t *testing.T) {
	l := lab.New(t, lab.Options{Hosts: 1})
	host := l.Hosts[0]
	l.Ansible(t, lab.Play{}).MustSucceed(t)
	binary := residents(t, host)[0]
	state := func() string {
		return host.Run(t, "sh", "-c", `stat -c '%U %a' "$0" "$0"/kubevip*; sha256sum "$0"/kubevip*`, stateDirectory)
	}
	sound := state()
	hash := "\n" + binary[len(binary)-16:]
	if strings.Count(sound, "root 700\n") != 3 || strings.Count(sound, hash) != 2 {
		t.Fatalf("want a private file that is named by its hash, and the same under a lasting name, have:\n%s", sound)
	}
	for name, damage := range map[string]string{
		"emptied":          `: >"$0"`,
		"cut":              `truncate -s 5M "$0"`,
		"one byte changed": `printf X | dd of="$0" bs=1 seek=$(($(stat -c %s "$0") - 1)) conv=notrunc`,
		"open to others":   `chmod 777 "$(dirname "$0")"`,
		"another's":        `chown nobody "$0"`,
		"an older release": `mv "$0" "$0"0`,
	} {
		host.Run(t, "sh", "-ec", damage, binary)
		l.Ansible(t, lab.Play{}).MustChangeNothing(t)
		if state() != sound {
			t.Fatalf("%s: the directory holds:\n%s", name, state())
		}
	}
}

func TestUnusualNodes(t *testing.T) {
	const user = `useradd -m -p '*' operator1; echo 'operator1 ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/lab; `
	const noexec = `mount -t tmpfs -o noexec,mode=$1 tmpfs $2`
	become := func(pipelining bool) lab.Vars {
		return lab.Vars{"ansible_user": "operator1", "ansible_become": true, "ansible_pipelining": pipelining}
	}
	cases := map[string]struct {
		prepare string
		vars    lab.Vars
		// commands is what an unchanged run may cost, or 0 where Ansible's ordinary path is taken.
		commands, residents int
	}{
		"become":                     {user, become(true), 1, 1},
		"become without pipelining":  {user + "echo 'Defaults requiretty' >>/etc/sudoers.d/lab", become(false), 0, 1},
		"sudo that wants a terminal": {user + "echo 'Defaults requiretty' >>/etc/sudoers.d/lab", become(true), 0, 1},
		"no pipelining":              {"", lab.Vars{"ansible_pipelining": false}, 1, 1},
		"noexec tmp": {
			"set 1777 /tmp; " + noexec, lab.Vars{"ansible_remote_tmp": "/tmp/ansible"}, 1, 1,
		},
		"noexec var":    {"set 755 /var/lib; " + noexec, nil, 0, 0},
		"read-only usr": {"mount --bind -o ro /usr /usr", nil, 1, 1},
		"no Python":     {"rm /usr/bin/python3*", nil, 1, 1},
	}
	l := lab.New(t, lab.Options{Hosts: len(cases)})
	check(t, programs.Debian(map[string]string{"/usr/bin/sudo": "sudo"}))
	hosts := l.Hosts
	for name, test := range cases {
		host := hosts[0]
		hosts = hosts[1:]
		t.Run(name, func(t *testing.T) {
			host.Run(t, "sh", "-ec", test.prepare)
			play := alone(host, test.vars)
			l.Ansible(t, play).MustSucceed(t)
			lab.WantMounts(t, play.ControlPlanes, lab.SuperAdminConf)
			if test.commands > 0 {
				wantCommands(t, l, play, play.ControlPlanes, test.commands)
			} else {
				l.Ansible(t, play).MustChangeNothing(t)
			}
			left, _ := host.Try("find", "/tmp", "/root", "/home", "-name", "args", "-o", "-name", "kubevip_manifest")
			if left != "" || len(residents(t, host)) != test.residents {
				t.Errorf("uploads remain (%s), or the resident copies are %v", left, residents(t, host))
			}
		})
	}
}

func TestArm64UnderQemu(t *testing.T) {
	l := lab.New(t, lab.Options{Hosts: 1})
	const qemu = "/usr/bin/qemu-aarch64-static"
	check(t, programs.Debian(map[string]string{qemu: "qemu-user-static"}))
	host := l.Hosts[0]
	host.WriteFile(t, "/usr/local/bin/uname", "#!/bin/sh\necho aarch64\n")
	host.Run(t, "chmod", "+x", "/usr/local/bin/uname")
	// The handler lives in a user namespace, so that the machine's own stay as they are.
	host.WriteFile(t, "/root/arm-shell", `#!/bin/sh
exec unshare --map-root-user --mount sh -ec 'cd /proc/sys/fs; mount -t binfmt_misc none binfmt_misc
	printf %s ":arm64:M:18:\\xb7\\x00::`+qemu+`:" >binfmt_misc/register; exec sh "$@"' sh "$@"
`)
	if _, err := host.Try("sh", "-ec", "chmod +x /root/arm-shell; /root/arm-shell -c true"); err != nil {
		t.Skipf("this kernel has no binfmt_misc in user namespaces: %v", err)
	}
	play := lab.Play{Vars: lab.Vars{"ansible_shell_executable": "/root/arm-shell", "kube_vip_interface": "eth0"}}
	l.Ansible(t, play).MustSucceed(t)
	lab.WantMounts(t, l.Hosts, lab.SuperAdminConf)
	wantCommands(t, l, play, l.Hosts, 1)
	machine := host.Run(t, "od", "-An", "-j18", "-N1", "-tx1", residents(t, host)[0])
	if strings.TrimSpace(machine) != "b7" {
		t.Errorf("the resident binary's ELF machine is %s, want arm64's", machine)
	}

	host.WriteFile(t, "/usr/local/bin/uname", "#!/bin/sh\necho riscv64\n")
	host.Run(t, "rm", "-r", stateDirectory)
	l.Ansible(t, lab.Play{}).MustFail(t).MustSay(t, "this one is 'riscv64'")
}

// The task is the README's own.
func bareTask(t *testing.T) string {
	page, err := os.ReadFile("../../README.md")
	check(t, err)
	_, task, found := strings.Cut(string(page), "```yaml\n- kubevip_manifest:")
	task, _, _ = strings.Cut(task, "```")
	if !found {
		t.Fatal("the README shows no bare task")
	}
	return "- kubevip_manifest:" + task
}

func installBare(t *testing.T, library string) {
	binary, err := os.ReadFile("../../bin/kubevip_manifest")
	check(t, err)
	writeFile(t, library+"/kubevip_manifest", string(binary))
}

func TestBareBinaryInALibraryFolder(t *testing.T) {
	l := lab.New(t, lab.Options{Hosts: 3})
	folder := t.TempDir()
	installBare(t, folder+"/library")
	writeFile(t, folder+"/roles/bare/tasks/main.yml", bareTask(t))
	installRerunReorder(t, l,
		lab.Play{Playbook: writeFile(t, folder+"/play.yml", "- {hosts: all, gather_facts: false, roles: [bare]}")})
}
