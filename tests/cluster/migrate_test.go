//go:build cluster

package cluster

import (
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"vipboot.kubevip/tests/lab"
)

const (
	oldVIP, newVIP = lab.DefaultVIP, "192.0.2.101"
	finish         = "--extra-vars=kube_vip_migrate_finish=true"
)

func at(address string) string { return net.JoinHostPort(address, "6443") }

// moving is a cluster with kube-proxy and a worker. It has one more control plane and one more worker to add.
type moving struct {
	*lab.Lab
	spare   *lab.Node
	workers []*lab.Node
}

func newMoving(t *testing.T, nodes int, vip string) *moving {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: nodes + 1, Hosts: 2, VIP: vip, Systemd: true, KubeProxy: true})
	all := l.Nodes
	t.Cleanup(func() { l.Nodes = all })
	l.Nodes = slices.Clone(all[:nodes])
	return &moving{Lab: l, spare: all[nodes], workers: l.Hosts[:1]}
}

func (m *moving) addWorker(t *testing.T) {
	must(t, m.workers[len(m.workers)-1].JoinAsWorker())
	m.WaitReady(t, len(m.all()))
}

func (m *moving) upWithoutKubeVIP(t *testing.T) {
	must(t, m.Nodes[0].Init())
	must(t, m.Join(m.Nodes[1:]...))
	m.addWorker(t)
}

func (m *moving) all() []*lab.Node { return slices.Concat(m.Nodes, m.workers) }

func (m *moving) play(args ...string) lab.Play {
	return lab.Play{Playbook: "vipboot.kubevip.migrate", Workers: m.workers, Args: args}
}

func (m *moving) migrate(t *testing.T, args ...string) lab.Result {
	t.Helper()
	return m.Ansible(t, m.play(args...))
}

func (m *moving) files(t *testing.T) (sums string) {
	for _, n := range m.all() {
		sums += n.Run(t, "sh", "-c", "find /etc/kubernetes -type f | sort | xargs md5sum")
	}
	return sums
}

func (m *moving) wantRefusal(t *testing.T, texts ...string) {
	t.Helper()
	before := m.files(t)
	m.migrate(t).MustFail(t).MustSay(t, append(texts, "Nothing was changed.")...)
	if m.files(t) != before {
		t.Error("a refused move has changed a file")
	}
}

// stage makes a method a scenario.
func stage(name string, run func(*testing.T)) scenario {
	return scenario{name, func(t *testing.T, _ *lab.Lab) { run(t) }}
}

func TestMigrate(t *testing.T) {
	m := newMoving(t, 3, oldVIP)
	m.Up(t)
	m.addWorker(t)
	inTurn(t, m.Lab,
		stage("refusals", m.refusals), stage("check", m.checkMode), stage("move", m.move),
		stage("unfinished", m.unfinished), stage("back", m.back), stage("unreachable_worker", m.unreachableWorker),
		stage("finish", m.finish), stage("join", m.join), stage("upgrade", m.upgrade),
	)
}

func (m *moving) refusals(t *testing.T) {
	m.migrate(t).MustSay(t, "The cluster uses "+at(oldVIP)+" already.").MustChangeNothing(t)
	m.SetVIP(m.Hosts[1].Address)
	m.wantRefusal(t, "is in use: the machine "+m.Hosts[1].MAC)
	m.SetVIP(newVIP)
	m.Ansible(t, lab.Play{}).MustFail(t).MustSay(t, "Run vipboot.kubevip.migrate")
	m.Nodes[1].Run(t, "mv", "/etc/kubernetes/pki/ca.key", "/root/")
	m.wantRefusal(t, "on cp2 lacks "+newVIP, "Have one signed for cp2, kubernetes,")
	m.Nodes[1].Run(t, "mv", "/root/ca.key", "/etc/kubernetes/pki/")
}

func (m *moving) checkMode(t *testing.T) {
	before := m.files(t)
	m.migrate(t, "--check").MustSucceed(t).MustSay(t, "certificate of the API server on cp3", "super-admin.conf",
		"Point host1 at "+at(newVIP)+" in /etc/kubernetes/kubelet.conf", "kube-public/cluster-info",
		"DaemonSet kube-system/kube-proxy")
	if m.files(t) != before || m.workers[0].Exists("/var/lib/vipboot.kubevip") {
		t.Error("check mode has changed a file")
	}
}

func (m *moving) move(t *testing.T) {
	m.MeasureMove(t, smooth, []string{at(oldVIP)}, func() {
		m.migrate(t).MustSucceed(t).MustSay(t, oldVIP+" is still served")
	})
}

func (m *moving) unfinished(t *testing.T) {
	m.Ansible(t, lab.Play{Playbook: status}).MustSucceed(t).
		MustSay(t, "The move from "+at(oldVIP)+" to "+at(newVIP)+" is unfinished.")
	m.Ansible(t, lab.Play{}).MustChangeNothing(t)
	m.migrate(t).MustChangeNothing(t)
	m.Hosts[1].Run(t, "systemd-run", "--unit=client", "sh", "-c", "while :; do sleep 5 | openssl s_client -connect "+
		at(oldVIP)+"; done")
	m.migrate(t, finish).MustFail(t).MustSay(t, "Still connected to "+at(oldVIP)+": "+m.Hosts[1].Address+".")
	m.Hosts[1].Run(t, "systemctl", "stop", "client")
}

func (m *moving) back(t *testing.T) {
	m.SetVIP(oldVIP)
	m.MeasureMove(t, smooth, []string{at(oldVIP), at(newVIP)}, func() {
		m.migrate(t).MustSucceed(t).MustSay(t, newVIP+" is still served")
	})
	m.workers[0].Run(t, "grep", at(oldVIP), "/etc/kubernetes/kubelet.conf")
}

func (m *moving) unreachableWorker(t *testing.T) {
	m.SetVIP(newVIP)
	play := m.play(finish)
	play.HostVars = map[string]lab.Vars{m.workers[0].Name: {"ansible_port": 23}}
	m.MeasureMove(t, smooth, []string{at(oldVIP), at(newVIP)}, func() {
		m.Ansible(t, play).MustFail(t).MustSay(t, "The Node host1 could not be examined", "cannot be finished")
	})
}

func (m *moving) finish(t *testing.T) {
	m.MeasureMove(t, smooth, []string{m.Endpoint()}, func() {
		m.migrate(t, finish).MustSucceed(t).MustSay(t, "The move is finished")
	})
	m.wantFinished(t, at(oldVIP))
	if holders := m.HoldersOf(t, oldVIP); len(holders) > 0 {
		t.Errorf("%v still have the old VIP", holders)
	}
}

func (m *moving) wantFinished(t *testing.T, old string) {
	t.Helper()
	if old != "" {
		m.WantUnused(t, old, m.all())
	}
	wantAtRest(t, m.Lab)
	if said := m.Ansible(t, lab.Play{Playbook: status}).MustSucceed(t); strings.Contains(said.Output, "unfinished") {
		t.Error(said.Output)
	}
	m.Ansible(t, lab.Play{}).MustChangeNothing(t)
	if m.workers[0].Exists("/var/lib/vipboot.kubevip") {
		t.Error("the worker keeps the binary")
	}
}

func (m *moving) join(t *testing.T) {
	m.Nodes, m.workers = append(m.Nodes, m.spare), m.Hosts
	m.Ansible(t, lab.Play{}).MustSucceed(t)
	must(t, m.Join(m.spare))
	m.addWorker(t)
	m.Ansible(t, lab.Play{Playbook: settle}).MustSucceed(t)
	m.WaitGreen(t)
	m.Ansible(t, lab.Play{Playbook: handover, Vars: lab.Vars{"kube_vip_handover_to": m.spare.Name}}).MustSucceed(t)
	m.workers[1].Run(t, "grep", m.Endpoint(), "/etc/kubernetes/kubelet.conf")
}

func (m *moving) upgrade(t *testing.T) {
	n := m.Others(m.Holder(t))[0]
	n.Run(t, "kubeadm", "upgrade", "apply", "v"+m.KubeVersion, "--force", "--etcd-upgrade=false",
		"--skip-phases=preflight,addon/coredns")
	m.Ansible(t, lab.Play{Playbook: settle}).MustSucceed(t)
	m.WaitGreen(t)
}

// Each run is killed in the step or the turn that follows its first change.
func TestMigrateWhenKilled(t *testing.T) {
	m := newMoving(t, 3, oldVIP)
	m.Up(t)
	m.addWorker(t)
	killUntilDone := func(args ...string) {
		for kills := range 40 {
			run := m.StartAnsible(t, m.play(args...))
			hasEnded := func() bool { return strings.Contains(run.Output(t), "PLAY RECAP") }
			for !hasEnded() && !strings.Contains(run.Output(t), "changed: [") {
				time.Sleep(100 * time.Millisecond)
			}
			time.Sleep(700 * time.Millisecond)
			if hasEnded() {
				run.Wait(t).MustSucceed(t)
				t.Logf("it has ended after %d kills", kills)
				return
			}
			run.Kill(t)
		}
		t.Fatal("it never ends")
	}
	m.SetVIP(newVIP)
	m.MeasureMove(t, smooth, []string{at(oldVIP)}, func() { killUntilDone() })
	m.MeasureMove(t, smooth, []string{at(newVIP)}, func() { killUntilDone(finish) })
	m.wantFinished(t, at(oldVIP))
}

func TestMigrateFromNoVIP(t *testing.T) {
	const first = "192.0.2.11"
	for name, nodes := range map[string]int{"first_control_plane": 3, "no_endpoint": 1} {
		t.Run(name, func(t *testing.T) {
			m := newMoving(t, nodes, first)
			m.NoEndpoint = nodes == 1
			m.upWithoutKubeVIP(t)
			m.SetVIP(newVIP)
			inTurn(t, m.Lab, stage("move", func(t *testing.T) {
				m.MeasureMove(t, smooth, []string{at(first)}, func() {
					m.migrate(t).MustSucceed(t).MustSay(t, "The move is finished")
				})
				m.wantFinished(t, "")
				m.WantUnused(t, at(first), m.all()[1:])
			}), stage("join", m.join))
		})
	}
}

func TestMigrateUnderBGP(t *testing.T) {
	const next = "198.51.100.101"
	m := newMoving(t, 3, lab.RoutedVIP)
	useBGP(t, m.Lab, routerPassword)
	m.Vars["kube_vip_leader_election_enabled"] = true
	m.Up(t)
	m.addWorker(t)
	m.WaitForSessions(t)
	m.SetVIP(next)
	inTurn(t, m.Lab, stage("move", func(t *testing.T) {
		m.MeasureMove(t, time.Second, []string{at(lab.RoutedVIP)}, func() { m.migrate(t).MustSucceed(t) })
		m.MeasureMove(t, time.Second, []string{at(next)}, func() { m.migrate(t, finish).MustSucceed(t) })
		m.wantFinished(t, at(lab.RoutedVIP))
	}))
}

// That is how kubespray up to v2.28 has made its clusters.
func TestMigrateANameInTheHostsFile(t *testing.T) {
	const name = "lb-apiserver.kubernetes.local"
	m := newMoving(t, 1, oldVIP)
	for _, n := range m.all() {
		n.Run(t, "sh", "-c", "echo "+oldVIP+" "+name+" >>/etc/hosts")
	}
	m.VIP, m.CertSANs = name, []string{oldVIP}
	m.Ansible(t, lab.Play{}).MustSucceed(t)
	m.upWithoutKubeVIP(t)
	m.SetVIP(newVIP)
	inTurn(t, m.Lab, stage("move", func(t *testing.T) {
		m.MeasureMove(t, smooth, []string{at(oldVIP)}, func() { m.migrate(t).MustSucceed(t) })
		m.workers[0].Run(t, "grep", "-x", newVIP+" "+name, "/etc/hosts")
		m.workers[0].Run(t, "grep", name, "/etc/kubernetes/kubelet.conf")
	}), stage("finish", m.finish))
}
