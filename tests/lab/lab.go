// Package lab runs a real Kubernetes control plane, and Ansible against it, on
// one Linux machine.
//
// Every machine of a lab is a set of namespaces held by one process. The hub
// has the bridge, etcd and Ansible, and no route out. Each node has an sshd,
// containerd and a kubelet. These processes end when the test's end of a pipe
// closes, so nothing outlives the test, however it dies.
package lab

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"vipboot.kubevip/tests/lab/programs"
)

// The lab's addresses are from the ranges reserved for documentation.
const (
	HubAddress = "192.0.2.1"
	DefaultVIP = "192.0.2.100"
	// IPv6VIP is a free address in the nodes' IPv6 network.
	IPv6VIP = "2001:db8::100"
	// RoutedVIP is outside the nodes' network, so only BGP makes it reachable.
	RoutedVIP = "198.51.100.100"

	apiPort = "6443"
)

//go:embed scripts
var scripts embed.FS

// Options describes a lab.
type Options struct {
	// Nodes is the number of control planes, cp1 and up, that can run kubeadm.
	// With none, the lab needs neither kube-vip nor Kubernetes nor cgroups.
	Nodes int
	// Hosts is the number of plain ssh hosts, host1 and up.
	Hosts int
	// KubeVersion defaults to programs.KubeVersion.
	KubeVersion string
	// VIP is the cluster's endpoint. It defaults to DefaultVIP.
	VIP string
	// Systemd makes every machine a Debian with systemd, logind and a member of etcd, which can be shut down.
	Systemd bool
	// KubeProxy and CloudInit add those to a lab with Systemd.
	KubeProxy, CloudInit bool
	// Kubespray makes every machine a bare Debian with systemd, and has the hub serve what kubespray downloads.
	// It lists the Kubernetes releases to serve, of which the first is the lab's.
	Kubespray []string
}

// Lab is one private network with its machines.
type Lab struct {
	Nodes []*Node
	Hosts []*Node
	// Hub is outside the nodes and on their network.
	Hub *Machine

	// VIP and Port are the cluster's endpoint. With NoEndpoint, kubeadm init is given none.
	VIP, Port      string
	NoEndpoint     bool
	KubeVersion    string
	KubeVIPVersion string
	// Vars are the inventory's variables for every play. Tests may change them.
	Vars Vars
	// Group is the inventory's name for the control planes, and Manifest the file of their kube-vip.
	Group, Manifest string
	// CertSANs are added to the API servers' certificates.
	CertSANs []string

	dir     string
	kubeBin string
	debian  string
	// etcdBin is set where kubeadm runs etcd on the nodes.
	etcdBin      string
	hasKubeProxy bool
	// ansibleBin and collections are set where kubespray needs an Ansible and collections of its own.
	ansibleBin, collections string
	cgroups                 []cgroup
	playbook                playbookRunner
	// watcherConfig is the first node's admin.conf, as kubeadm wrote it.
	watcherConfig string
}

// New starts a lab that ends with the test. It skips the test on a machine
// that cannot run one.
func New(t testing.TB, o Options) *Lab {
	t.Helper()
	if o.Nodes+o.Hosts > 80 {
		t.Fatalf("%d machines would run into the address of the VIP", o.Nodes+o.Hosts)
	}
	l := &Lab{
		VIP:         cmp.Or(o.VIP, DefaultVIP),
		KubeVersion: cmp.Or(o.KubeVersion, programs.KubeVersion()),
		Port:        apiPort, hasKubeProxy: o.KubeProxy,
		Group:    "kube_control_plane",
		Manifest: Manifest,
	}
	requireHost(t)
	kubeVIP := ""
	if o.Nodes > 0 {
		kubeVIP, l.KubeVIPVersion = requireKubeVIP(t)
		l.cgroups = requireCgroups(t)
		if o.Kubespray != nil {
			l.KubeVersion = o.Kubespray[0]
			l.requireKubespraysNeeds(t)
		} else {
			l.kubeBin = requireKubernetes(t, l.KubeVersion)
		}
		if o.Systemd {
			l.requireDebian(t, o.CloudInit)
			l.etcdBin = requireStackedEtcd(t)
		}
		t.Logf("Kubernetes %s, kube-vip %s", l.KubeVersion, l.KubeVIPVersion)
	}
	l.Vars = l.defaultVars()

	l.makeFolder(t)
	l.startHub(t, l.kubeBin != "" && l.etcdBin == "")
	if o.Kubespray != nil {
		l.startMirror(t, kubeVIP, o.Kubespray)
	} else if o.Nodes > 0 {
		check(t, l.packImages(kubeVIP))
	}
	for i := range o.Nodes {
		l.Nodes = append(l.Nodes, l.newNode(fmt.Sprint("cp", i+1), i, true))
	}
	for i := range o.Hosts {
		l.Hosts = append(l.Hosts, l.newNode(fmt.Sprint("host", i+1), o.Nodes+i, false))
	}
	check(t, each(slices.Concat(l.Nodes, l.Hosts), (*Node).boot))
	return l
}

// Endpoint is the VIP with its port, which is the API server's unless a test has a proxy.
func (l *Lab) Endpoint() string { return net.JoinHostPort(l.VIP, l.Port) }

// Others returns every control plane but one.
func (l *Lab) Others(but *Node) []*Node {
	return slices.DeleteFunc(slices.Clone(l.Nodes), func(n *Node) bool { return n == but })
}

// state is a path among the files that always go with the lab.
func (l *Lab) state(parts ...string) string {
	return filepath.Join(l.dir, "state", filepath.Join(parts...))
}

// logs is a path among the files that a failed test keeps.
func (l *Lab) logs(parts ...string) string {
	return filepath.Join(l.dir, "logs", filepath.Join(parts...))
}

func (l *Lab) makeFolder(t testing.TB) {
	t.Helper()
	dir, err := os.MkdirTemp("", "kubevip-lab-")
	check(t, err)
	l.dir = dir
	// Said now, because a test that is interrupted gets no last word.
	t.Logf("logs: %s", l.logs())

	sweep := l.startJanitor(t)
	t.Cleanup(func() {
		l.stopMachines()
		if err := sweep(); err != nil {
			t.Errorf("clean up the lab: %v", err)
		}
		if t.Failed() {
			t.Logf("the lab's logs are kept in %s", l.logs())
			return
		}
		check(t, os.RemoveAll(dir))
	})

	check(t, os.Mkdir(l.logs(), 0o755))
	files, err := fs.Sub(scripts, "scripts")
	check(t, err)
	check(t, os.CopyFS(l.state("scripts"), files))
	for _, group := range l.cgroups {
		check(t, group.create(l.cgroupName()))
	}
}

func (l *Lab) stopMachines() {
	for _, n := range slices.Concat(l.Nodes, l.Hosts) {
		n.halt()
	}
	if l.Hub != nil {
		l.Hub.halt()
	}
}
