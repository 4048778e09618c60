//go:build vm

package vm

import (
	"fmt"
	"strings"
	"testing"

	"vipboot.kubevip/tests/lab"
)

type cluster struct {
	*lab.Lab
	vm *lab.Node
}

// The machine is emulated, so these tests judge outcomes and no times.
func TestDebianKernel(t *testing.T) {
	lab.Patience *= 4
	c := cluster{Lab: lab.New(t, lab.Options{Nodes: 2})}
	c.Vars["kube_vip_leaseduration"], c.Vars["kube_vip_renewdeadline"], c.Vars["kube_vip_retryperiod"] = 15, 10, 2
	// The virtual machine borrows the first API server, and kube-vip checks each node at its own address.
	c.CertSANs = []string{"192.0.2.13"}
	c.Up(t)
	c.vm = c.AddVM(t)
	for _, next := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"install", func(t *testing.T) { c.Ansible(t, lab.Play{}).MustSucceed(t) }},
		{"vlan_over_bond", c.aVLANOverABond}, {"kube_proxy", c.kubeProxyInIPVSMode}, {"load_balancer", c.loadBalancer},
		{"selinux", c.unitsUnderSELinux},
	} {
		if !t.Run(next.name, next.run) {
			return
		}
	}
}

func (c cluster) play(t *testing.T, playbook string, vars lab.Vars) lab.Result {
	t.Helper()
	return c.Ansible(t, lab.Play{Playbook: "vipboot.kubevip." + playbook, Vars: vars})
}

// moveTo also wants a green status, for which the other nodes try the VIP.
func (c cluster) moveTo(t *testing.T, n *lab.Node) {
	t.Helper()
	c.WaitGreen(t)
	if c.Holder(t) == n {
		return
	}
	stop := c.Probe(t)
	c.play(t, "handover", lab.Vars{"kube_vip_handover_to": n.Name}).MustSucceed(t)
	t.Logf("to %s: %s", n, stop())
	if holder := c.Holder(t); holder != n {
		t.Fatalf("the VIP is on %s", holder)
	}
	c.WaitGreen(t)
}

func (c cluster) kubectl(t *testing.T, arguments ...string) {
	t.Helper()
	if _, err := c.Nodes[0].Kubectl(lab.AdminConf, arguments...); err != nil {
		t.Fatal(err)
	}
}

// waitFor waits until a command on the virtual machine prints the text, or no longer does.
func (c cluster) waitFor(t *testing.T, command, text string, wanted bool) {
	t.Helper()
	lab.Eventually(t, func() error {
		out, err := c.vm.Try("sh", "-c", command)
		if err == nil && strings.Contains(out, text) != wanted {
			err = fmt.Errorf("%s says, of %s:\n%s", command, text, out)
		}
		return err
	})
}

func (c cluster) aVLANOverABond(t *testing.T) {
	c.moveTo(t, c.vm)
	c.waitFor(t, "ip address show dev "+lab.VMInterface, c.VIP, true)
	c.vm.Run(t, "ip", "-netns", "switch", "link", "set", "port0", "down")
	c.waitFor(t, "cat /sys/class/net/bond0/bonding/active_slave", "slave1", true)
	c.moveTo(t, c.vm)
	c.moveTo(t, c.Nodes[1])

	// Untagged frames reach no client. Without strict ARP, the kernel would answer for the address on the VLAN too.
	c.vm.Run(t, "sysctl", "net.ipv4.conf.all.arp_ignore=1")
	wrong := map[string]lab.Vars{c.vm.Name: {"kube_vip_interface": "bond0"}}
	before := c.vm.ReadFile(t, lab.Manifest)
	c.Ansible(t, lab.Play{HostVars: wrong}).MustFail(t)
	if c.vm.ReadFile(t, lab.Manifest) != before {
		t.Error("the manifest keeps the wrong interface")
	}
	c.WaitGreen(t)
}

func (c cluster) kubeProxyInIPVSMode(t *testing.T) {
	c.vm.Run(t, "systemd-run", "--unit=kube-proxy", "kube-proxy", "--kubeconfig="+lab.AdminConf,
		"--proxy-mode=ipvs", "--ipvs-strict-arp", "--ipvs-exclude-cidrs="+c.VIP+"/32")
	c.waitFor(t, "ipvsadm --list --numeric", "10.96.0.1:443", true)
	c.moveTo(t, c.vm)
	c.moveTo(t, c.Nodes[1])

	// A Service that shares the VIP puts it on kube-ipvs0, and kube-proxy then rejects all other ports.
	c.kubectl(t, "create", "service", "clusterip", "shared", "--tcp=80")
	c.kubectl(t, "patch", "service", "shared", `--patch={"spec": {"externalIPs": ["`+c.VIP+`"]}}`)
	c.waitFor(t, "ip address show dev kube-ipvs0", c.VIP, true)
	c.play(t, "status", nil).MustFail(t).MustSay(t, "guest: A Service shares "+c.VIP)
	c.kubectl(t, "delete", "service", "shared")
	c.vm.Run(t, "sh", "-ec", "ip address del "+c.VIP+"/32 dev kube-ipvs0; systemctl restart kube-proxy")
	c.waitFor(t, "ipset list KUBE-IPVS-IPS", c.VIP, false)
	c.moveTo(t, c.vm)
	c.moveTo(t, c.Nodes[1])
}

// Only the virtual machine has IPVS, so only its Pod changes.
func (c cluster) loadBalancer(t *testing.T) {
	// kube-vip balances over the Nodes that are Ready, which none is without a pod network.
	for _, n := range c.Nodes {
		n.Run(t, "mkdir", "-p", "/etc/cni/net.d")
		n.WriteFile(t, "/etc/cni/net.d/lab.conflist",
			`{"cniVersion": "1.0.0", "name": "lab", "plugins": [{"type": "ptp"}]}`)
	}
	c.Vars["kube_proxy_exclude_cidrs"] = []string{c.VIP + "/32"}
	c.Ansible(t, lab.Play{HostVars: map[string]lab.Vars{c.vm.Name: {"kube_vip_lb_enable": true}}}).MustSucceed(t)
	for range 2 {
		c.moveTo(t, c.vm)
		c.waitFor(t, "ipvsadm --list --numeric", c.Endpoint(), true)
		c.moveTo(t, c.Nodes[1])
	}
	c.Ansible(t, lab.Play{}).MustSucceed(t)
	c.moveTo(t, c.vm)
	c.waitFor(t, "ipvsadm --list --numeric", c.Endpoint(), false)
}

func (c cluster) unitsUnderSELinux(t *testing.T) {
	const folder = "/var/lib/node_exporter"
	c.Vars["kube_vip_textfile_dir"] = folder
	for handovers, graceful := range []bool{false, true} {
		c.vm.Run(t, "setenforce", "1")
		c.vm.Run(t, "rm", "-rf", folder)
		c.vm.Run(t, "systemctl", "stop", "kubevip-handover.service", "kubevip-handover.socket")
		c.Ansible(t, lab.Play{}).MustSucceed(t)
		c.waitFor(t, "cat "+folder+"/kubevip.prom", "kubevip_problems", true)
		c.vm.SetGracefulShutdown(t, graceful)
		c.moveTo(t, c.vm)
		c.vm.PowerOffVM(t)
		c.vm.PowerOn(t)
		journal := c.vm.Journal(t, "kubevip-handover*")
		// Emulated, the last check may come after the deadline.
		if strings.Count(journal, "releasing the VIP") != handovers+1 || c.Holder(t) == c.vm {
			t.Fatalf("with graceful shutdown %t, it has not handed over:\n%s", graceful, journal)
		}
	}
}
