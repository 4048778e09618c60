package lab

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"text/template"
	"time"
)

const bootstrapToken = "labnet.0123456789abcdef"

var kubeadmConfig = template.Must(template.ParseFS(scripts, "scripts/kubeadm.yml.tmpl"))

// Up brings the cluster up as kubespray does: the role, kubeadm init on the
// first node, a join on each other one, then the settle playbook.
func (l *Lab) Up(t testing.TB) {
	t.Helper()
	l.Ansible(t, Play{}).MustSucceed(t)
	check(t, l.Nodes[0].Init())
	check(t, l.Join(l.Nodes[1:]...))
	l.Ansible(t, Play{Playbook: "vipboot.kubevip.settle"}).MustSucceed(t)
	l.WaitHealthy(t)
}

// Init runs kubeadm init with the VIP as the endpoint. After a failure it may
// be run again.
func (n *Node) Init() error { return n.InitWithin(Patience) }

// InitWithin is Init with a limit on each of kubeadm's waits, for an init that
// is meant to fail. The API server alone needs about ten seconds.
func (n *Node) InitWithin(timeout time.Duration) (err error) {
	err = n.kubeadm("init", timeout)
	if err == nil {
		n.lab.watcherConfig, err = n.Try("cat", AdminConf)
	}
	return err
}

// Join runs kubeadm join --control-plane on the nodes, all at once, with the
// certificate authorities of the lab's first node.
func (l *Lab) Join(nodes ...*Node) error {
	shared, err := l.Nodes[0].Try("sh", "-ec",
		"cd /etc/kubernetes; tar -c --ignore-failed-read pki/ca.* pki/sa.* pki/front-proxy-ca.* pki/etcd/ca.*")
	if err != nil {
		return err
	}
	var oneAtATime sync.Mutex
	return each(nodes, func(n *Node) error {
		// etcd takes one new member at a time.
		if l.etcdBin != "" {
			oneAtATime.Lock()
			defer oneAtATime.Unlock()
		}
		if _, err := n.feed(shared, "sh", "-ec", "mkdir -p $0; tar -x -C $0", "/etc/kubernetes"); err != nil {
			return err
		}
		return n.kubeadm("join", Patience)
	})
}

// JoinAsWorker runs kubeadm join.
func (n *Node) JoinAsWorker() error {
	n.isWorker = true
	return n.kubeadm("join", Patience)
}

// KubeAtLeast reports whether the lab runs Kubernetes 1.minor or later.
func (l *Lab) KubeAtLeast(minor int) bool {
	var have int
	_, err := fmt.Sscanf(l.KubeVersion, "1.%d", &have)
	return err == nil && have >= minor
}

func (n *Node) kubeadmConfig(verb string, timeout time.Duration) (string, error) {
	l := n.lab
	api := "v1beta3"
	if l.KubeAtLeast(31) {
		api = "v1beta4"
	}
	var config strings.Builder
	err := kubeadmConfig.Execute(&config, Vars{
		"API": api, "Join": verb == "join", "Worker": n.isWorker,
		"Timeout": timeout, "Token": bootstrapToken,
		"Address": n.Address, "Endpoint": l.Endpoint(), "Etcd": etcdURL, "Systemd": l.etcdBin != "",
		"KubeProxy": l.hasKubeProxy, "NoEndpoint": l.NoEndpoint,
		"Registry": registry, "Version": l.KubeVersion, "SANs": strings.Join(l.CertSANs, ", "),
	})
	return config.String(), err
}

func (n *Node) kubeadm(verb string, timeout time.Duration) error {
	config, err := n.kubeadmConfig(verb, timeout)
	if err != nil {
		return err
	}
	if err := n.write("/root/kubeadm.yml", config); err != nil {
		return err
	}
	// Old releases have waits that no setting shortens.
	limit := fmt.Sprint((2 * Patience).Seconds())
	out, err := n.Command("timeout", limit, "kubeadm", verb, "--config=/root/kubeadm.yml").CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: kubeadm %s: %w\n%s", n.Name, verb, err, lastLines(string(out), 20))
	}
	log := n.lab.logs(n.Name, time.Now().Format("kubeadm-150405-")+verb+".log")
	if err := errors.Join(err, os.WriteFile(log, out, 0o644)); err != nil {
		return err
	}
	return poll(n.kubeletSettled)
}

// RestartKubelet also ends its back-offs, for containers and for its own watches.
func (n *Node) RestartKubelet(t testing.TB) {
	t.Helper()
	n.Run(t, "systemctl", "restart", "kubelet")
	Eventually(t, n.kubeletSettled)
}

// kubeletSettled succeeds once the running kubelet has reached the API server.
// kubeadm restarts it last, and a manifest removed in its first second was seen
// to leave the pod running.
func (n *Node) kubeletSettled() error {
	_, err := n.Try("sh", "-ec",
		`pid=$(cat /run/kubelet.pid || systemctl show --value --property=MainPID kubelet)
		grep -q " $pid .*Watching apiserver" /var/log/kubelet.log`)
	return err
}

func lastLines(text string, count int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-count):], "\n")
}
