//go:build cluster

package cluster

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"vipboot.kubevip/tests/lab"
)

// watchMounts notes every kubeconfig that a kube-vip container is seen with, until stop is called.
func watchMounts(l *lab.Lab) (stop func() map[string]bool) {
	seen, done := map[string]bool{}, make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		for {
			for _, n := range l.Nodes {
				if container, err := n.Container(lab.KubeVIP); err == nil {
					seen[container.Kubeconfig] = true
				}
			}
			select {
			case <-done:
				return
			case <-time.After(time.Second):
			}
		}
	})
	return sync.OnceValue(func() map[string]bool {
		close(done)
		watching.Wait()
		return seen
	})
}

func TestCredentialsScoped(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: 3})
	if !l.KubeAtLeast(31) {
		t.Skip("scheduler.conf cannot take the lease before Kubernetes 1.31")
	}
	l.Vars["kube_vip_credentials"] = "scoped"
	stop := watchMounts(l)
	defer stop()
	l.Up(t)
	wantMounts(t, l, scopedConf)
	if seen := stop(); len(seen) != 2 || !seen[lab.SchedulerConf] || !seen[scopedConf] {
		t.Fatalf("containers mounted %v, want scheduler.conf and the scoped one", seen)
	}
	old := l.Holder(t)
	old.PowerOff(t)
	t.Logf("the VIP moved from %s to %s", old, l.Holder(t))
	old.PowerOn(t)
	wantMounts(t, l, scopedConf)
	inTurn(t, l,
		scenario{"least_rights", scopedHasTheLeaseAlone},
		scenario{"revocation", aReplacedCertificateIsWorthless},
		scenario{"services", scopedServesALoadBalancer},
	)
}

func scopedHasTheLeaseAlone(t *testing.T, l *lab.Lab) {
	n := l.Nodes[0]
	if mode := n.Run(t, "stat", "--format=%a", scopedConf); mode != "600\n" {
		t.Errorf("the kubeconfig's mode is %s", mode)
	}
	if _, err := n.Kubectl(scopedConf, "--namespace=kube-system", "get", "lease", "plndr-cp-lock"); err != nil {
		t.Error(err)
	}
	for _, object := range []string{"secrets", "pods", "leases", "lease/kube-scheduler", "services"} {
		_, err := n.Kubectl(scopedConf, "--namespace=kube-system", "get", object)
		if err == nil || !strings.Contains(err.Error(), "Forbidden") {
			t.Errorf("want %s denied, have %v", object, err)
		}
	}
}

func aReplacedCertificateIsWorthless(t *testing.T, l *lab.Lab) {
	followers := l.Others(l.Holder(t))
	for _, n := range followers {
		n.Run(t, "mv", scopedConf, "/root/stolen.conf")
	}
	l.Ansible(t, lab.Play{}).MustSucceed(t)
	wantMounts(t, l, scopedConf)
	follower := followers[0]
	gap := follower.PodCreated(t, lab.KubeVIP).Sub(followers[1].PodCreated(t, lab.KubeVIP)).Abs()
	if gap < 5*time.Second {
		t.Errorf("the followers moved back to their own identity %s apart, want one at a time", gap)
	}
	_, err := follower.Kubectl("/root/stolen.conf", "--namespace=kube-system", "get", "lease", "plndr-cp-lock")
	if err == nil || !strings.Contains(err.Error(), "Forbidden") {
		t.Errorf("want the old certificate denied, have %v", err)
	}
}

func scopedServesALoadBalancer(t *testing.T, l *lab.Lab) {
	services := lab.Play{Vars: lab.Vars{"kube_vip_services_enabled": true}}
	l.Ansible(t, services).MustSucceed(t)
	wantAddress(t, l, "before", "192.0.2.150")

	kubectl(t, l.Nodes[0], "delete", "clusterrolebindings", "--selector=app.kubernetes.io/managed-by=vipboot.kubevip")
	if result := l.Ansible(t, services).MustSucceed(t); result.Changed["cp1"] == 0 {
		t.Errorf("the deleted binding went unnoticed:\n%s", result.Output)
	}
	wantAddress(t, l, "after", "192.0.2.151")
	l.Ansible(t, services).MustChangeNothing(t)

	l.Ansible(t, lab.Play{}).MustSucceed(t)
	scopedHasTheLeaseAlone(t, l)
}

// wantAddress makes a LoadBalancer Service, and waits for kube-vip to take it.
func wantAddress(t *testing.T, l *lab.Lab, name, address string) {
	t.Helper()
	n := l.Nodes[0]
	n.WriteFile(t, "/root/service.yml", fmt.Sprintf(`{apiVersion: v1, kind: Service,
  metadata: {name: %[1]s, annotations: {kube-vip.io/loadbalancerIPs: %[2]s}},
  spec: {type: LoadBalancer, ports: [{name: http, port: 80}]}}`, name, address))
	n.WriteFile(t, "/root/slice.yml", fmt.Sprintf(`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice,
  metadata: {name: %[1]s, labels: {kubernetes.io/service-name: %[1]s}},
  addressType: IPv4, ports: [{name: http, port: 80}],
  endpoints: [{addresses: [%[2]s], nodeName: cp1, conditions: {ready: true, serving: true}}]}`, name, n.Address))
	// kubectl takes a file that starts with a brace for JSON.
	n.Run(t, "sed", "-i", "1i ---", "/root/service.yml", "/root/slice.yml")
	kubectl(t, n, "create", "--filename=/root/slice.yml,/root/service.yml")
	lab.Eventually(t, func() error {
		got := kubectl(t, n, "get", "service", name, "--output=jsonpath={.status.loadBalancer.ingress[0].ip}")
		if got != address {
			return fmt.Errorf("the Service has the address %q, want %s", got, address)
		}
		return nil
	})
}

func TestCredentialsScopedByWayOfSuperAdmin(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: 1, KubeVersion: "1.29.4"})
	l.Vars["kube_vip_credentials"] = "scoped"
	l.Ansible(t, lab.Play{}).MustSucceed(t)
	must(t, l.Nodes[0].Init())
	wantMounts(t, l, lab.SuperAdminConf)
	settleTheOnlyControlPlane(t, l)
	wantMounts(t, l, scopedConf)
	scopedHasTheLeaseAlone(t, l)
}
