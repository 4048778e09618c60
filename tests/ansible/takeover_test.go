package ansible

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"vipboot.kubevip/tests/lab"
)

const theirManifest = "/etc/kubernetes/manifests/kube-vip.yaml"

func TestTakeover(t *testing.T) {
	l := lab.New(t, lab.Options{Hosts: 3})
	hosts, folder := l.Hosts[:2], t.TempDir()
	sample, err := os.ReadFile("../../testdata/foreign/bgp/pod.yaml")
	check(t, err)
	for index, host := range hosts {
		host.PretendKubeadmRan(t, index == 0)
		host.Run(t, "mkdir", "-p", "/etc/kubernetes/manifests")
		pod := strings.ReplaceAll(string(sample), `"valueFrom": {"fieldRef": {"fieldPath": "status.hostIP"}}`,
			fmt.Sprintf(`"value": %q`, host.Address))
		host.WriteFile(t, theirManifest, pod)
	}
	l.Group, l.Vars = "masters", lab.Vars{}
	play := lab.Play{
		ControlPlanes: hosts, Workers: l.Hosts[2:],
		Playbook: "- {hosts: all, gather_facts: false, roles: [vipboot.kubevip.kube_vip]}\n",
	}
	l.Ansible(t, play).MustFail(t).MustSay(t, "no host in the group kube_control_plane", "kube_vip_group")
	// The worker does not see it there.
	play.Args = []string{
		"--inventory", writeFile(t, folder+"/named/hosts.yml", "masters: {vars: {kube_vip_group: masters}}\n"),
	}

	t.Run("a role's default is not a decision, and the play's same value is", func(t *testing.T) {
		writeFile(t, folder+"/roles/spray/defaults/main.yml",
			"{kube_vip_local_as: 65000, kube_vip_bgp_peeras: 64999}\n")
		sprayed := play
		sprayed.Env = []string{"ANSIBLE_ROLES_PATH=" + folder + "/roles"}
		sprayed.Vars = lab.Vars{
			"kube_vip_address": lab.RoutedVIP, "kube_vip_bgp_enabled": true, "kube_vip_controlplane_enabled": true,
			"kube_vip_bgp_peeraddress": "192.0.2.3",
		}
		sprayed.Playbook = "- {hosts: all, gather_facts: false, vars: {kube_vip_bgp_peeras: 64999}, roles: [spray, " +
			"vipboot.kubevip.kube_vip]}\n"
		result := l.Ansible(t, sprayed).MustFail(t).MustSay(t, "kube_vip_local_as (4200000001, would be 65000)",
			"kube_vip_bgppeers (hidden)")
		if strings.Contains(result.Output, "kube_vip_bgp_peeras") || strings.Contains(result.Output, "s3cret") {
			t.Error(result.Output)
		}
	})

	importing := play
	importing.Playbook = "vipboot.kubevip.import"
	importing.Args = append(importing.Args, "-vvv", "--diff", "--extra-vars=kube_vip_import_dir="+folder)
	result := l.Ansible(t, importing).MustSucceed(t).MustSay(t,
		"host2 has its own kube_vip_bgp_routerid, kube_vip_bgp_sourceip")
	if info, err := os.Stat(folder + "/kube-vip-import/group_vars/masters.yml"); err != nil || info.Mode() != 0o600 ||
		strings.Contains(result.Output, "s3cret") {
		t.Fatalf("%v, %v, or a password is shown:\n%s", info, err, result.Output)
	}
	l.Ansible(t, importing).MustChangeNothing(t)
	if hosts[0].Exists(stateDirectory) {
		t.Error("import has left something on the node")
	}

	play.Args = append(play.Args, "--inventory", folder+"/kube-vip-import")
	l.Ansible(t, play).MustSucceed(t)
	for _, host := range hosts {
		text := host.ReadFile(t, theirManifest)
		if !strings.Contains(text, `"s3cret{{ 1 }}$$"`) ||
			!strings.Contains(text, `"bgp_sourceip", value: "`+host.Address) || host.Exists(lab.Manifest) {
			t.Errorf("%s has:\n%s", host, text)
		}
	}
	wantCommands(t, l, play, hosts, 1)
	if l.Hosts[2].SSHCommands(t) > 0 {
		t.Error("the worker was contacted")
	}
}

func TestTheVIPMustBeFree(t *testing.T) {
	l := lab.New(t, lab.Options{Hosts: 3})
	hosts, stranger := l.Hosts[:2], l.Hosts[2]
	refused := func(play lab.Play, words string) {
		t.Helper()
		play.ControlPlanes = hosts
		l.Ansible(t, play).MustFail(t).MustSay(t, words)
		if hosts[0].Exists(lab.Manifest) || hosts[1].Exists(lab.Manifest) {
			t.Fatal("a node was written")
		}
	}
	for _, vip := range []string{lab.DefaultVIP, lab.IPv6VIP} {
		stranger.Run(t, "ip", "address", "add", vip, "dev", "eth0", "nodad")
		refused(lab.Play{Vars: lab.Vars{"kube_vip_address": vip}}, "("+vip+") is in use: the machine")
	}
	hosts[0].Run(t, "ip", "address", "add", "192.0.2.101", "dev", "eth0")
	refused(lab.Play{Vars: lab.Vars{"kube_vip_address": "192.0.2.101"}}, "this node has it on eth0")
	refused(lab.Play{Vars: lab.Vars{"kube_vip_address": lab.HubAddress}}, "gateway")

	// Only a VIP that is new is compared with the workers' variables, so a rerun does not read them.
	folder := t.TempDir()
	workers := lab.Play{
		Vars: lab.Vars{"kube_vip_address": "192.0.2.200"},
		Args: []string{"--inventory", writeFile(t, folder+"/hosts.ini", "[far]\nw[1:1000]\n")},
	}
	writeFile(t, folder+"/host_vars/w2.yml", "ip: 192.0.2.200\n")
	refused(workers, "the inventory's host w2")
	writeFile(t, folder+"/host_vars/w2.yml", "ip: \"{{ lookup('pipe', 'touch "+folder+"/read') }}\"\n")
	workers.ControlPlanes = hosts
	l.Ansible(t, workers).MustSucceed(t)
	check(t, os.Remove(folder+"/read"))
	for index, host := range hosts {
		host.PretendKubeadmRan(t, index == 0)
	}
	wantCommands(t, l, workers, hosts, 1)
	if _, err := os.Stat(folder + "/read"); err == nil {
		t.Error("an unchanged run has read a worker's variables")
	}

	// On a live cluster an answer may be kube-vip's, but only if a control plane runs one for that address.
	stranger.Run(t, "ip", "address", "add", "192.0.2.200", "dev", "eth0")
	hosts[1].Run(t, "rm", lab.Manifest)
	l.Ansible(t, workers).MustSucceed(t)
	for _, host := range hosts {
		host.Run(t, "rm", lab.Manifest)
	}
	refused(workers, "the machine "+stranger.MAC+" answers for it on eth0, and no control plane runs kube-vip for it")
}
