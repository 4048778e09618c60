package ansible

import (
	"strings"
	"testing"

	"vipboot.kubevip/tests/lab"
)

func TestMaintenance(t *testing.T) {
	l := lab.New(t, lab.Options{Hosts: 2})
	l.Vars["kube_vip_arp_enabled"] = false
	l.Vars["kube_vip_bgp_enabled"] = true
	l.Vars["kube_vip_bgp_peeraddress"] = lab.HubAddress
	l.Ansible(t, lab.Play{}).MustSucceed(t)
	const command = stateDirectory + "/kubevip_manifest"
	first := l.Hosts[0]

	t.Run("the command has a name that lasts", func(t *testing.T) {
		first.Run(t, "rm", command)
		l.Ansible(t, lab.Play{}).MustChangeNothing(t)
		if out := first.Run(t, command, "handover"); !strings.Contains(out, "There is nothing to hand over") {
			t.Error(out)
		}
	})

	t.Run("with no election there is nothing to move, even if a host is down", func(t *testing.T) {
		for _, playbook := range []string{"handover", "drill"} {
			l.Ansible(t, lab.Play{
				Playbook: "vipboot.kubevip." + playbook, HostVars: map[string]lab.Vars{"host1": {"ansible_port": 1}},
			}).
				MustSay(t, "There is nothing to hand over").MustChangeNothing(t)
		}
	})

	t.Run("a handover that fails stops every host", func(t *testing.T) {
		result := l.Ansible(t, lab.Play{Vars: lab.Vars{"ansible_port": 1}, Playbook: `
- import_playbook: vipboot.kubevip.handover
- {hosts: all, gather_facts: false, tasks: [debug: {msg: the work begins}]}
`}).MustFail(t).MustSay(t, "No control plane could be called")
		if strings.Contains(result.Output, "the work begins") {
			t.Error(result.Output)
		}
	})

	t.Run("remove takes the address off, also when the manifest is gone", func(t *testing.T) {
		for _, host := range l.Hosts {
			host.Run(t, "ip", "address", "add", l.VIP, "dev", "eth0")
		}
		first.Run(t, "rm", lab.Manifest)
		remove := lab.Play{Playbook: "vipboot.kubevip.remove"}
		l.Ansible(t, remove).MustSucceed(t)
		for _, host := range l.Hosts {
			addresses := host.Run(t, "ip", "address")
			if strings.Contains(addresses, l.VIP) || !strings.Contains(addresses, host.Address) {
				t.Errorf("%s has:\n%s", host, addresses)
			}
		}
		// Now the address is whoever's comes after kube-vip.
		first.Run(t, "ip", "address", "add", l.VIP, "dev", "eth0")
		l.Ansible(t, remove).MustChangeNothing(t)
	})
}
