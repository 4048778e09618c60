package ansible

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"vipboot.kubevip/tests/lab"
)

// shell runs a script in the repository with an Ansible home of its own. These tests need no root.
func shell(t *testing.T, home, script string) (string, error) {
	command := exec.Command("sh", "-ec", script, lab.CollectionTarball(t))
	command.Dir = "../.."
	command.Env = append(os.Environ(), "ANSIBLE_HOME="+home, "ANSIBLE_COLLECTIONS_PATH="+home+"/collections",
		"ANSIBLE_NOCOLOR=1", "LC_ALL=C.UTF-8")
	out, err := command.CombinedOutput()
	return strings.Join(strings.Fields(string(out)), " "), err
}

func wantShell(t *testing.T, home, script string, words ...string) string {
	t.Helper()
	out, err := shell(t, home, script)
	for _, word := range words {
		if err != nil || !strings.Contains(out, word) {
			t.Fatalf("%s: want %q, have %v:\n%s", script, word, err, out)
		}
	}
	return out
}

func TestTarball(t *testing.T) {
	home := t.TempDir()
	if info, err := os.Stat(lab.CollectionTarball(t)); err != nil || info.Size() > 20_000_000 {
		t.Errorf("the tarball is too large for Galaxy: %v", err)
	}
	wantShell(t, home, `ansible-galaxy collection install "$0"; tar -tf "$0"`, "kubevip_manifest-linux-amd64",
		"kubevip_manifest-linux-arm64")
	for script, word := range map[string]string{
		"ansible-doc vipboot.kubevip.kubevip_manifest":    "kubevip_first_control_plane",
		"ansible-doc -t role vipboot.kubevip.kube_vip":    "kube_vip_enableServicesElection",
		"ansible-doc -t filter vipboot.kubevip._all_done": "Private",
		"ansible-doc -l vipboot.kubevip":                  "kubespray_wiring",
	} {
		// From 2.19 on, ansible-doc -t role may warn about a collection inside Ansible itself.
		out := wantShell(t, home, script, word)
		if strings.Count(out, "WARNING") > strings.Count(out, "/_protomatter'") {
			t.Errorf("%s warns:\n%s", script, out)
		}
	}
}

// These are the rules by which Galaxy's importer rejects a collection.
func TestTarballForGalaxy(t *testing.T) {
	home := t.TempDir()
	wantShell(t, home,
		`REPOSITORY='https://git.example.com/a&b' scripts/pack "$ANSIBLE_HOME"; cd "$ANSIBLE_HOME"
		tar -xf vipboot-*.tar.gz; for role in roles/*; do test -s "$role/README.md"; done
		test -s CHANGELOG.md; cat MANIFEST.json meta/runtime.yml`,
		`"repository": "https://git.example.com/a&b"`, "requires_ansible")
}

func TestDemo(t *testing.T) {
	wantShell(t, t.TempDir(), `scripts/demo`, "cp1 changed super-admin.conf", "cp2 changed admin.conf",
		"cp2 unchanged admin.conf",
		"kube_vip_leaseduration (15, would be 5)", "kube_vip_leaseduration: 15", "cp3 changed admin.conf")
}

func TestInstallFromGit(t *testing.T) {
	home := t.TempDir()
	wantShell(t, home, `mkdir "$ANSIBLE_HOME/source"
		cp -r galaxy.yml README.md go.mod go.sum meta module playbooks plugins roles templates "$ANSIBLE_HOME/source"
		cd "$ANSIBLE_HOME/source"; git init -q; git add .
		git -c user.name=test -c user.email=test@example.invalid commit -qm test
		ansible-galaxy collection install "git+file://$PWD"`, "installed successfully")
	writeFile(t, home+"/play.yml", `
- hosts: all
  connection: local
  gather_facts: false
  tasks:
    - vipboot.kubevip.kubevip_manifest:
        {node_root: "`+home+`/{{ inventory_hostname }}", init_node: true,
         services_enabled: true, arp_enabled: true, interface: lo}
`)
	const play = `ansible-playbook -i a,b,c "$ANSIBLE_HOME/play.yml"`
	const withoutGo = `mkdir -p "$ANSIBLE_HOME/path"
		for tool in ansible-playbook uname cat sleep; do ln -sf "$(which $tool)" "$ANSIBLE_HOME/path"; done
		PATH="$ANSIBLE_HOME/path" `
	if out, err := shell(t, home, withoutGo+play); err == nil || !strings.Contains(out, "Install Go 1.26") {
		t.Errorf("without Go: %v\n%s", err, out)
	}
	if out := wantShell(t, home, play+"; "+play, "changed=1"); strings.Count(out, "Building kubevip_manifest") != 1 {
		t.Errorf("want one build for three forks and two runs:\n%s", out)
	}
	wantShell(t, home,
		`truncate -s 1M "$ANSIBLE_HOME"/cache/vipboot.kubevip/kubevip_manifest-linux-*; rm -r "$ANSIBLE_HOME/a"; `+play,
		"Building", "changed=1")
}
