package ansible

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"vipboot.kubevip/tests/lab"
)

// standIn has the files that are wired. Each of its own tasks says that it has run.
func standIn(t *testing.T) (checkout string) {
	checkout = t.TempDir()
	says := func(word string) string { return "---\n- debug: {msg: '<" + word + "> kubeadm-setup.yml'}\n" }
	for name, text := range map[string]string{
		"roles/kubespray_defaults/defaults/main.yml": "{upgrade_cluster_setup: false, " +
			"allow_ungraceful_removal: false}\n",
		"roles/kubernetes/node/defaults/main.yml": "kube_vip_local_as: 64999\n",
		"roles/kubernetes/node/tasks/facts.yml":   says("facts"),
		"roles/kubernetes/node/tasks/main.yml":    "- import_tasks: loadbalancer/kube-vip.yml\n",
		kubeVIPTasks: "- name: Kube-vip | static pod\r\n  debug: {msg: " +
			"kube-vip.manifest.j2 super-admin.conf}\r\n",
		"roles/kubernetes/control-plane/tasks/main.yml": strings.TrimSpace(says("kubeadm")),
		"roles/upgrade/pre-upgrade/tasks/main.yml":      says("drain"),
		"roles/remove_node/pre_remove/tasks/main.yml":   says("drain"),
		"roles/reset/tasks/main.yml":                    says("reset"),
		"roles/engine/tasks/main.yml": "- {include_role: {name: remove_node/pre_remove}, " +
			"when: inventory_hostname != 'host1'}\n",
		"playbooks/engine.yml": "- {hosts: all, gather_facts: false, " +
			"roles: [kubespray_defaults, engine]}\n",
		"playbooks/cluster.yml": "- {hosts: all, gather_facts: false, " +
			"roles: [kubespray_defaults, kubernetes/node]}\n",
		"playbooks/reset.yml": "- {hosts: all, gather_facts: false, " +
			"roles: [kubespray_defaults, reset]}\n",
		"playbooks/remove_node.yml": "- {hosts: '{{ node }}', gather_facts: false, " +
			"roles: [kubespray_defaults, remove_node/pre_remove]}\n",
		"playbooks/upgrade_cluster.yml": `---
- hosts: localhost
  gather_facts: false
- hosts: kube_control_plane
  gather_facts: false
  serial: 1
  roles:
    - kubespray_defaults
    - upgrade/pre-upgrade
    - kubernetes/node
    - {role: kubernetes/control-plane, upgrade_cluster_setup: true}
`,
	} {
		writeFile(t, checkout+"/"+name, text)
	}
	return checkout
}

func TestLifeCycleInAStandIn(t *testing.T) {
	l := lab.New(t, lab.Options{Hosts: 3})
	l.Vars["kube_vip_arp_enabled"] = false
	l.Vars["kube_vip_bgp_enabled"] = true
	l.Vars["kube_vip_bgp_peeraddress"] = lab.HubAddress
	checkout := standIn(t)
	play := func(name string, args ...string) lab.Play {
		return lab.KubesprayPlay(t, checkout, "playbooks/"+name+".yml", args...)
	}

	t.Run("wire works in the same command, whatever that leaves out", func(t *testing.T) {
		both := play("cluster", "--limit=host1,host2,host3", "--extra-vars=kubespray_dir="+checkout)
		both.Playbook, both.Args = "vipboot.kubevip.wire", append([]string{both.Playbook}, both.Args...)
		l.Ansible(t, both).MustSucceed(t)
		lab.WantMounts(t, l.Hosts, lab.SuperAdminConf, lab.AdminConf)
	})

	t.Run("a setting that is refused on the last node stops an upgrade before the first drain", func(t *testing.T) {
		refused := play("upgrade_cluster")
		refused.HostVars = map[string]lab.Vars{"host3": {"kube_vip_bgp_peeras": "many"}}
		output := l.Ansible(t, refused).MustFail(t).MustSay(t, "kube_vip_bgp_peeras").Output
		if strings.Contains(output, "<drain>") {
			t.Error(output)
		}
	})

	t.Run("an upgrade hands over before the drain and before kubeadm, and sees the node role's defaults",
		func(t *testing.T) {
			result := l.Ansible(t, play("upgrade_cluster"))
			result.MustChangeNothing(t)
			steps := regexp.MustCompile(`<\w+>|nothing to hand over`).FindAllString(result.Output, -1)
			want := slices.Repeat([]string{"nothing to hand over", "<drain>", "nothing to hand over", "<kubeadm>"}, 3)
			if !slices.Equal(steps, want) {
				t.Errorf("the steps were %q", steps)
			}
		})

	t.Run("a node that is drained for a new container engine hands over, and keeps its kube-vip", func(t *testing.T) {
		result := l.Ansible(t, play("engine", "--extra-vars=allow_ungraceful_removal=true"))
		result.MustChangeNothing(t)
		if !regexp.MustCompile(`(?s)nothing to hand over.*<drain>`).MatchString(result.Output) {
			t.Error(result.Output)
		}
	})

	t.Run("a node where the module fails can be removed, if kubespray is told so or kube-vip is off",
		func(t *testing.T) {
			broken := func(playbook string, args ...string) lab.Result {
				p := play(playbook, append(args, "--extra-vars=node=host3", "--limit=host3")...)
				p.HostVars = map[string]lab.Vars{
					"host3": {
						"ansible_become": true, "ansible_become_user": "nobody", "ansible_become_exe": "/bin/false",
					},
				}
				return l.Ansible(t, p)
			}
			broken("remove_node", "--extra-vars=allow_ungraceful_removal=true").MustSucceed(t).MustSay(t,
				"Warning: nothing was handed over", "...ignoring")
			broken("reset", "--extra-vars=kube_vip_enabled=false").MustSucceed(t).MustSay(t, "<reset>")
			broken("reset").MustFail(t)
		})

	t.Run("a dead node can be removed, if kubespray is told so", func(t *testing.T) {
		dead := play("remove_node", "--extra-vars=node=host3")
		dead.HostVars = map[string]lab.Vars{"host3": {"ansible_port": 1}}
		l.Ansible(t, dead).MustFail(t).MustSay(t, "No control plane could be called")
		dead.Args = append(dead.Args, "--extra-vars=reset_nodes=false")
		l.Ansible(t, dead).MustSucceed(t).MustSay(t, "<drain>")
	})

	t.Run("a node that is removed or reset keeps nothing", func(t *testing.T) {
		wantNothingOn := func(host *lab.Node) {
			if host.Exists(stateDirectory) || host.Exists(lab.Manifest) ||
				strings.Contains(host.Run(t, "ip", "address"), l.VIP) {
				t.Errorf("%s keeps something", host)
			}
		}
		for _, host := range l.Hosts {
			host.Run(t, "ip", "address", "add", l.VIP, "dev", "eth0")
		}
		for range 2 {
			l.Ansible(t, play("remove_node", "--extra-vars=node=host3")).MustSucceed(t)
			wantNothingOn(l.Hosts[2])
			if !l.Hosts[0].Exists(lab.Manifest) {
				t.Error("a node that stays has lost its manifest")
			}
		}
		l.Hosts[1].WriteFile(t, stateDirectory+"/settings.json", "damaged")
		l.Ansible(t, play("reset")).MustSucceed(t)
		for _, host := range l.Hosts {
			wantNothingOn(host)
		}
	})
}

func TestThePlaybooksGoByWayOfABastion(t *testing.T) {
	l := lab.New(t, lab.Options{Hosts: 2})
	l.Vars["kube_vip_arp_enabled"] = false
	l.Vars["kube_vip_bgp_enabled"] = true
	l.Vars["kube_vip_bgp_peeraddress"] = lab.HubAddress
	bastion, host := l.Hosts[0], l.Hosts[1]
	l.Ansible(t, alone(host, nil)).MustSucceed(t)
	// The hub has no route to these.
	bastion.Run(t, "ip", "address", "add", "203.0.113.1/24", "dev", "eth0")
	host.Run(t, "ip", "address", "add", "203.0.113.2/24", "dev", "eth0")
	inventory := writeFile(t, t.TempDir()+"/bastion.ini",
		"[bastion]\nbastion ansible_user=root ansible_host="+bastion.Address+"\n")
	run := func(playbook string) lab.Result {
		play := alone(host, nil)
		play.Playbook, play.Args = "vipboot.kubevip."+playbook, []string{"--inventory", inventory}
		play.HostVars = map[string]lab.Vars{host.Name: {"ansible_host": "203.0.113.2"}}
		return l.Ansible(t, play)
	}
	run("status").MustFail(t).MustSay(t, "super-admin.conf")
	run("settle").MustChangeNothing(t)
	run("handover").MustSucceed(t).MustSay(t, "nothing to hand over")
	run("drill").MustSucceed(t).MustSay(t, "nothing to hand over")
	run("remove").MustSucceed(t)
	if host.Exists(lab.Manifest) {
		t.Error("the manifest remains")
	}
}
