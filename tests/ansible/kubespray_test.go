package ansible

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"vipboot.kubevip/tests/lab"
)

const kubeVIPTasks = "/roles/kubernetes/node/tasks/loadbalancer/kube-vip.yml"

// fingerprint covers the name, mode and bytes of every file.
func fingerprint(t *testing.T, checkout string) string {
	out, err := exec.Command("sh", "-ec",
		`cd "$0"; (find . -printf '%p %m\n'; find . -type f -exec sha256sum {} +) | sort | sha256sum`,
		checkout).Output()
	check(t, err)
	return string(out)
}

func wireAndUnwire(t *testing.T, l *lab.Lab, checkout string) {
	original := fingerprint(t, checkout)
	l.Wire(t, checkout, "--check").MustSucceed(t).MustSay(t, "+ name: vipboot.kubevip.kube_vip")
	if fingerprint(t, checkout) != original {
		t.Fatal("check mode wrote")
	}
	l.Wire(t, checkout).MustSucceed(t).MustSay(t, "+ tasks_from: settle", "changed=1")
	l.Wire(t, checkout).MustChangeNothing(t)
	l.Wire(t, checkout, "-e", "unwire=true").MustSucceed(t)
	if fingerprint(t, checkout) != original {
		t.Error("unwiring did not restore the tree")
	}
	l.Wire(t, checkout, "-e", "unwire=true").MustChangeNothing(t)
}

// updateWiring starts from the wiring of format 1.
func updateWiring(t *testing.T, l *lab.Lab, checkout string) {
	original := fingerprint(t, checkout)
	l.Wire(t, checkout).MustSucceed(t)
	current := fingerprint(t, checkout)
	l.Wire(t, checkout, "-e", "unwire=true").MustSucceed(t)
	for _, updated := range []bool{false, true} {
		check(t, exec.Command("sh", "-ec",
			`cp -p "$1$2" "$1$2.unwired"; cat "$0/kube-vip.yml" >"$1$2"; cat "$0/second-step.yml" >>"$1$3"`,
			"../../testdata/wiring/1", checkout, kubeVIPTasks, "/roles/kubernetes/control-plane/tasks/main.yml").Run())
		if updated {
			l.Wire(t, checkout).MustSucceed(t)
			if fingerprint(t, checkout) != current {
				t.Error("the wiring was not brought up to date")
			}
		}
		l.Wire(t, checkout, "-e", "unwire=true").MustSucceed(t)
		if fingerprint(t, checkout) != original {
			t.Errorf("unwiring did not restore the tree; updated: %t", updated)
		}
	}
}

func lineEndsChangeNothing(t *testing.T, l *lab.Lab, checkout string) {
	toCRLF := func() {
		check(t,
			exec.Command("find", checkout, "-type", "f", "-exec", "sed", "-zi", `s/\r\?\n/\r\n/g`, "{}", "+").Run())
	}
	l.Wire(t, checkout).MustSucceed(t)
	toCRLF()
	l.Wire(t, checkout).MustChangeNothing(t)
	l.Wire(t, checkout, "-e", "unwire=true").MustSucceed(t)
	unwired := fingerprint(t, checkout)
	checkout = standIn(t)
	toCRLF()
	if fingerprint(t, checkout) != unwired {
		t.Error("unwiring did not restore the tree")
	}
}

func anEditIsNeverLost(t *testing.T, l *lab.Lab, checkout string) {
	const task = "- debug: {msg: ours}"
	refuses := func(args ...string) {
		t.Helper()
		before := fingerprint(t, checkout)
		l.Wire(t, checkout, args...).MustFail(t).MustSay(t, "has been edited where it was wired ("+task+")")
		if fingerprint(t, checkout) != before {
			t.Error("a refused tree was touched")
		}
	}
	l.Wire(t, checkout).MustSucceed(t)
	check(t, exec.Command("sed", "-i", "$a"+task, checkout+kubeVIPTasks).Run())
	l.Wire(t, checkout).MustChangeNothing(t)
	refuses("-e", "unwire=true")
	check(t, exec.Command("sed", "-i", "/^# END/i"+task, checkout+"/roles/reset/tasks/main.yml").Run())
	refuses()
}

func TestKubespraysInventoryIsChecked(t *testing.T) {
	l := lab.New(t, lab.Options{Hosts: 1})
	checkout := standIn(t)
	l.Wire(t, checkout).MustSucceed(t)
	play := lab.KubesprayPlay(t, checkout, "playbooks/cluster.yml")
	// Without hardening, the addresses are not even evaluated.
	writeFile(t, checkout+"/roles/kubespray_defaults/defaults/main.yml",
		`apiserver_loadbalancer_domain_name: lb-apiserver.kubernetes.local
kubelet_secure_addresses: "localhost {{ lookup('pipe', 'touch `+checkout+`/read') }}"
`)
	writeFile(t, checkout+"/galaxy.yml", "---\nnamespace: kubernetes_sigs\nversion: 2.29.1\n")
	l.Ansible(t, play).MustFail(t).MustSay(t, "kubespray v2.29.1 does not put it into /etc/hosts",
		"apiserver_loadbalancer_domain_name")
	if _, err := os.Stat(checkout + "/read"); err == nil {
		t.Error("kubelet_secure_addresses was evaluated")
	}
	play.Vars = lab.Vars{"apiserver_loadbalancer_domain_name": l.VIP, "kubelet_systemd_hardening": true}
	l.Ansible(t, play).MustFail(t).MustSay(t, "Add "+l.VIP+" to kubelet_secure_addresses")
	play.Vars = lab.Vars{"apiserver_loadbalancer_domain_name": l.VIP, "KUBE_VIP_INTERFACE": "eth0"}
	l.Ansible(t, play).MustSucceed(t).MustSay(t, "Nothing reads KUBE_VIP_INTERFACE. Did you mean kube_vip_interface?")
}

func TestWiringAStandIn(t *testing.T) {
	l := lab.New(t, lab.Options{Hosts: 1})
	l.Wire(t, t.TempDir()).MustFail(t).MustSay(t, "not a kubespray checkout")
	checkout := standIn(t)
	wireAndUnwire(t, l, checkout)
	updateWiring(t, l, checkout)

	t.Run("with CRLF", func(t *testing.T) { lineEndsChangeNothing(t, l, standIn(t)) })
	t.Run("with a task of the user's", func(t *testing.T) { anEditIsNeverLost(t, l, standIn(t)) })

	check(t, os.Remove(checkout+"/roles/reset/tasks/main.yml"))
	l.Wire(t, checkout, "--check").MustSucceed(t).MustSay(t, "so reset.yml may take the API down")
	writeFile(t, checkout+kubeVIPTasks, "- name: Ours\n  debug: {msg: kube-vip.manifest.j2 super-admin.conf}\n")
	before := fingerprint(t, checkout)
	l.Wire(t, checkout).MustFail(t).MustSay(t, "would drop (name: Ours)")
	if fingerprint(t, checkout) != before {
		t.Error("a refused tree was touched")
	}
}

func TestATreeThatAnEarlierReleaseWiredChangesNoNode(t *testing.T) {
	for release := range lab.Releases {
		t.Run(release, func(t *testing.T) {
			l, checkout := lab.New(t, lab.Options{Hosts: 2}), standIn(t)
			unwired := fingerprint(t, checkout)
			play := lab.KubesprayPlay(t, checkout, "playbooks/cluster.yml")
			l.Install(t, lab.ReleaseTarball(t, release))
			l.Wire(t, checkout).MustSucceed(t)
			l.Ansible(t, play).MustSucceed(t)

			l.Install(t, lab.CollectionTarball(t))
			l.Ansible(t, play).MustChangeNothing(t)
			l.Ansible(t, lab.KubesprayPlay(t, checkout, "playbooks/upgrade_cluster.yml")).MustChangeNothing(t)
			l.Wire(t, checkout).MustSucceed(t)
			l.Ansible(t, play).MustChangeNothing(t)
			l.Wire(t, checkout, "-e", "unwire=true").MustSucceed(t)
			if fingerprint(t, checkout) != unwired {
				t.Error("unwiring did not restore the tree")
			}
		})
	}
}

func TestKubesprayWiring(t *testing.T) {
	checkout := lab.RequireKubespray(t)
	l := lab.New(t, lab.Options{Hosts: 1})
	wireAndUnwire(t, l, checkout)
	updateWiring(t, l, checkout)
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
	image := l.Hosts[1].Pod(t).Spec.Containers[0].Image
	if !strings.HasPrefix(image, "mirror.example/") || l.Hosts[3].Exists(lab.Manifest) {
		t.Errorf("the image is %s, or the worker has a manifest", image)
	}
}

// A new container and a new install of the collection have no wiring, so each run begins with wire.
func TestKubesprayInstalledAnew(t *testing.T) {
	checkout := lab.RequireKubespray(t)
	for name, install := range map[string]func(*testing.T, *lab.Lab) (tree, prefix, suffix string){
		"the files of its image": func(t *testing.T, _ *lab.Lab) (string, string, string) {
			tree := t.TempDir()
			check(t, exec.Command("sh", "-ec", `cd "$0"; cp -a $(awk '$1 == "COPY" { print $2 }' Dockerfile) "$1"`,
				checkout, tree).Run())
			return tree, tree + "/playbooks/", ".yml"
		},
		"as a collection": func(t *testing.T, l *lab.Lab) (string, string, string) {
			return l.Install(t, checkout) + "/kubernetes_sigs/kubespray", "kubernetes_sigs.kubespray.", ""
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := lab.New(t, lab.Options{Hosts: 3})
			delete(l.Vars, "kube_version")
			l.Install(t, lab.CollectionTarball(t))
			for index, playbook := range []string{"cluster", "upgrade_cluster"} {
				tree, prefix, suffix := install(t, l)
				play := lab.ClusterPlay(t, tree, prefix+playbook+suffix, "--extra-vars=kubespray_dir="+tree)
				play.Playbook = "vipboot.kubevip.wire"
				result := l.Ansible(t, play).MustSucceed(t).MustSay(t, "+ tasks_from: settle",
					"Write the kube-vip manifest, or plan")
				lab.WantMounts(t, l.Hosts, lab.SuperAdminConf, lab.AdminConf)
				if index > 0 && result.Changed["host2"] > 0 {
					t.Errorf("the second run changed a node:\n%s", result.Output)
				}
			}
		})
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
