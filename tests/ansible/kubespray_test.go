package ansible

import (
	"os/exec"
	"strings"
	"testing"

	"vipboot.kubevip/tests/lab"
)

const kubeVIPTasks = "/roles/kubernetes/node/tasks/loadbalancer/kube-vip.yml"

// fingerprint covers the name, mode and bytes of every file.
func fingerprint(t *testing.T, checkout string) string {
	out, err := exec.Command("sh", "-ec", `cd "$0"; (find . -printf '%p %m\n'; find . -type f -exec sha256sum {} +) | sort | sha256sum`, checkout).Output()
	check(t, err)
	return string(out)
}

func wireAndUnwire(t *testing.T, l *lab.Lab, checkout string) {
	original := fingerprint(t, checkout)
	if l.Wire(t, checkout, "--check").MustSucceed(t).MustSay(t, "+ name: vipboot.kubevip.kube_vip"); fingerprint(t, checkout) != original {
		t.Fatal("check mode wrote")
	}
	l.Wire(t, checkout).MustSucceed(t).MustSay(t, "+ tasks_from: settle", "changed=1")
	l.Wire(t, checkout).MustChangeNothing(t)
	if l.Wire(t, checkout, "-e", "unwire=true").MustSucceed(t); fingerprint(t, checkout) != original {
		t.Error("unwiring did not restore the tree")
	}
	l.Wire(t, checkout, "-e", "unwire=true").MustChangeNothing(t)
}

func TestWiringAStandIn(t *testing.T) {
	l := lab.New(t, lab.Options{Hosts: 1})
	checkout := t.TempDir()
	l.Wire(t, checkout).MustFail(t).MustSay(t, "not a kubespray checkout")
	const tasks = "- name: Kube-vip | static pod\r\n  debug: {msg: kube-vip.manifest.j2 super-admin.conf}\r\n"
	writeFile(t, checkout+"/roles/kubernetes/node/tasks/main.yml", "- import_tasks: loadbalancer/kube-vip.yml\n")
	writeFile(t, checkout+"/roles/kubernetes/control-plane/tasks/main.yml", "- import_tasks: kubeadm-setup.yml")
	writeFile(t, checkout+kubeVIPTasks, tasks+"- name: Ours\n")
	before := fingerprint(t, checkout)
	if l.Wire(t, checkout).MustFail(t).MustSay(t, "would drop (name: Ours)"); fingerprint(t, checkout) != before {
		t.Error("a refused tree was touched")
	}
	writeFile(t, checkout+kubeVIPTasks, tasks)
	wireAndUnwire(t, l, checkout)
}

func TestKubesprayWiring(t *testing.T) {
	checkout := lab.RequireKubespray(t)
	wireAndUnwire(t, lab.New(t, lab.Options{Hosts: 1}), checkout)
}

func TestKubesprayClusterPlaybook(t *testing.T) {
	checkout := lab.RequireKubespray(t)
	l := lab.New(t, lab.Options{Hosts: 4})
	delete(l.Vars, "kube_version")
	l.Vars["github_image_repo"] = "mirror.example"
	l.Wire(t, checkout).MustSucceed(t)
	play := lab.ClusterPlay(t, checkout)
	play.Workers = l.Hosts[3:]
	installRerunReorder(t, l, play)

	// Outside kubespray the mirror is out of scope, and the manifest that kubeadm reset deletes must keep it.
	l.Hosts[1].Run(t, "rm", lab.Manifest)
	l.Ansible(t, lab.Play{ControlPlanes: l.Hosts[:3], Playbook: "vipboot.kubevip.settle"}).MustSucceed(t)
	if image := l.Hosts[1].Pod(t).Spec.Containers[0].Image; !strings.HasPrefix(image, "mirror.example/") || l.Hosts[3].Exists(lab.Manifest) {
		t.Errorf("the image is %s, or the worker has a manifest", image)
	}
}

func TestKubesprayWithTheBareBinary(t *testing.T) {
	checkout := lab.RequireKubespray(t)
	l := lab.New(t, lab.Options{Hosts: 3})
	delete(l.Vars, "kube_version")
	installBare(t, checkout+"/library")
	writeFile(t, checkout+kubeVIPTasks, bareTask(t))
	installRerunReorder(t, l, lab.ClusterPlay(t, checkout))
}
