//go:build cluster

package cluster

import (
	"fmt"
	"strings"
	"testing"

	"vipboot.kubevip/tests/lab"
)

const keepalivedConf = `vrrp_instance api {
    interface eth0
    virtual_router_id 51
    priority %d
    virtual_ipaddress {
        ` + oldVIP + `
    }
}
`

// The lab has no image of it, so the pod borrows the node's files.
const keepalivedPod = `---
{apiVersion: v1, kind: Pod, metadata: {name: keepalived, namespace: kube-system}, spec: {
  hostNetwork: true,
  containers: [{name: keepalived, image: "lab.invalid/pause:lab", command: [/usr/sbin/keepalived, -nl],
    securityContext: {capabilities: {add: [NET_ADMIN, NET_BROADCAST, NET_RAW]}},
    volumeMounts: [{name: run, mountPath: /run},
      {name: usr, mountPath: /usr, readOnly: true}, {name: etc, mountPath: /etc/keepalived}]}],
  volumes: [{name: run, emptyDir: {}}, {name: usr, hostPath: {path: /usr}},
    {name: etc, hostPath: {path: /etc/keepalived}}]}}`

func (m *moving) startKeepalived(t *testing.T) {
	for index, n := range m.Nodes {
		n.WriteFile(t, "/etc/keepalived/keepalived.conf", fmt.Sprintf(keepalivedConf, 100-index))
		n.Run(t, "systemctl", "enable", "--now", "keepalived")
	}
}

func (m *moving) wantKeepalived(t *testing.T, want string) {
	t.Helper()
	for _, n := range m.Nodes {
		have := n.Run(t, "sh", "-c", "echo $(systemctl is-active keepalived; systemctl is-enabled keepalived)")
		if strings.TrimSpace(have) != want {
			t.Errorf("keepalived on %s is %s", n, have)
		}
	}
}

func TestMigrateFromKeepalived(t *testing.T) {
	m := newMoving(t, 3, oldVIP)
	m.startKeepalived(t)
	m.upWithoutKubeVIP(t)
	inTurn(t, m.Lab, stage("comes_back", m.keepalivedComesBack), stage("move", func(t *testing.T) {
		m.MeasureMove(t, smooth, []string{at(oldVIP)}, func() {
			m.migrate(t).MustSucceed(t).MustSay(t, "The move is finished")
		})
		m.wantKeepalived(t, "inactive disabled")
		m.wantFinished(t, "")
	}), stage("join", m.join))
}

// The image is absent on the master, which gets kube-vip only when every keepalived has stopped.
func (m *moving) keepalivedComesBack(t *testing.T) {
	play := m.play()
	play.HostVars = map[string]lab.Vars{m.Nodes[0].Name: {"kube_vip_image_repo": "lab.invalid/absent"}}
	m.MeasureMove(t, smooth, []string{at(oldVIP)}, func() {
		m.Ansible(t, play).MustFail(t).MustSay(t, "Stop keepalived on cp1.", "the address stays with keepalived")
	})
	m.wantKeepalived(t, "active enabled")
	for _, n := range m.Nodes {
		if n.Exists(lab.Manifest) {
			t.Errorf("%s keeps kube-vip", n)
		}
	}
}

func TestMigrateFromKeepalivedAndHAProxy(t *testing.T) {
	m := newMoving(t, 3, oldVIP)
	config := "defaults\n mode tcp\n timeout connect 1s\n timeout client 1h\n timeout server 1h\n" +
		"listen api\n bind :8443\n retries 3\n option redispatch 1\n"
	for _, n := range m.Nodes {
		config += fmt.Sprintf(" server %s %s check inter 500\n", n, at(n.Address))
	}
	for _, n := range m.Nodes {
		n.WriteFile(t, "/etc/haproxy/haproxy.cfg", config)
		n.Run(t, "systemctl", "start", "haproxy")
	}
	m.Port = "8443"
	old := m.Endpoint()
	m.startKeepalived(t)
	m.upWithoutKubeVIP(t)
	m.SetVIP(oldVIP)
	inTurn(t, m.Lab, stage("refusal", func(t *testing.T) {
		m.Nodes[2].Run(t, "systemctl", "stop", "haproxy")
		m.wantRefusal(t, "If cp3 held the VIP, nothing would answer on "+old)
		m.Nodes[2].Run(t, "systemctl", "start", "haproxy")
	}), stage("move", func(t *testing.T) {
		m.MeasureMove(t, smooth, []string{old, m.Endpoint()}, func() { m.migrate(t).MustSucceed(t) })
		m.migrate(t, finish).MustSucceed(t)
		m.wantFinished(t, old)
	}), stage("join", m.join))
}

func TestMigrateFromKeepalivedInAPod(t *testing.T) {
	m := newMoving(t, 1, oldVIP)
	n, pod := m.Nodes[0], "/etc/kubernetes/manifests/keepalived.yaml"
	// That is kube-proxy's strict ARP, under which an address on lo is not answered for.
	n.Run(t, "sysctl", "net.ipv4.conf.all.arp_ignore=1")
	n.WriteFile(t, "/etc/keepalived/keepalived.conf", fmt.Sprintf(keepalivedConf, 100))
	n.WriteFile(t, pod, keepalivedPod)
	m.upWithoutKubeVIP(t)
	inTurn(t, m.Lab, stage("move", func(t *testing.T) {
		m.MeasureMove(t, smooth, []string{at(oldVIP)}, func() { m.migrate(t).MustSucceed(t) })
		m.wantFinished(t, "")
		n.Run(t, "sh", "-ec", "! pgrep keepalived; ls /etc/kubernetes/tmp/kubevip-backup-*"+pod)
	}))
}
