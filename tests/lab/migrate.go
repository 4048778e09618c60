package lab

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"
)

// SetVIP puts an address into the inventory, as the VIP and as the endpoint. It changes no node.
func (l *Lab) SetVIP(address string) {
	port, _ := strconv.Atoi(apiPort)
	l.VIP, l.Port = address, apiPort
	l.Vars["kube_vip_address"], l.Vars["loadbalancer_apiserver"] = address, Vars{"address": address, "port": port}
}

// probeVerified is Probe by a client that checks the certificate. With later, it counts from the first answer.
func (l *Lab) probeVerified(t testing.TB, endpoint string, later bool) (stop func() Outage) {
	t.Helper()
	config, err := clientcmd.RESTConfigFromKubeConfig([]byte(l.watcherConfig))
	check(t, err)
	trust := &tls.Config{RootCAs: x509.NewCertPool()}
	trust.RootCAs.AppendCertsFromPEM(config.CAData)
	return l.probe(t, func() error { return l.readyzWith(endpoint, trust) }, later)
}

// watchNodes gives those that were not Ready at some time.
func (l *Lab) watchNodes(t testing.TB) (stop func() []string) {
	t.Helper()
	config, err := clientcmd.RESTConfigFromKubeConfig([]byte(l.watcherConfig))
	check(t, err)
	config.Host, config.Dial = "https://"+net.JoinHostPort(l.Nodes[0].Address, apiPort), l.dial
	client, err := dynamic.NewForConfig(config)
	check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	watcher, err := client.Resource(corev1.SchemeGroupVersion.WithResource("nodes")).Watch(ctx, metav1.ListOptions{})
	check(t, err)
	notReady := map[string]bool{}
	var group sync.WaitGroup
	group.Go(func() {
		for event := range watcher.ResultChan() {
			var node corev1.Node
			if object, isObject := event.Object.(*unstructured.Unstructured); isObject {
				// An error has no conditions.
				_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &node)
			}
			for _, condition := range node.Status.Conditions {
				if condition.Type == corev1.NodeReady && condition.Status != corev1.ConditionTrue {
					notReady[node.Name+": "+condition.Message] = true
				}
			}
		}
		if ctx.Err() == nil {
			notReady["the watch has ended early"] = true
		}
	})
	return func() []string {
		cancel()
		group.Wait()
		return slices.Sorted(maps.Keys(notReady))
	}
}

// MeasureMove probes some endpoints throughout an operation, and the lab's own from its first answer on.
// It fails the test past the limit on any of them, or if a Node is ever not Ready.
func (l *Lab) MeasureMove(t testing.TB, limit time.Duration, served []string, operation func()) {
	t.Helper()
	probes := map[string]func() Outage{}
	for _, endpoint := range served {
		probes[endpoint] = l.probeVerified(t, endpoint, false)
	}
	if probes[l.Endpoint()] == nil {
		probes[l.Endpoint()] = l.probeVerified(t, l.Endpoint(), true)
	}
	stopWatch, started := l.watchNodes(t), time.Now()
	operation()
	t.Logf("it took %.0f s", time.Since(started).Seconds())
	time.Sleep(LongestPause)
	for endpoint, stop := range probes {
		outage := stop()
		t.Logf("%s: %s", endpoint, outage)
		if outage.Total.Round(10*time.Millisecond) > limit {
			t.Errorf("want at most %s of outage\n%s", limit, strings.Join(outage.Gaps, "\n"))
		}
	}
	if notReady := stopWatch(); notReady != nil {
		t.Errorf("these were not Ready: %q", notReady)
	}
}

// WantUnused fails the test if a file, a ConfigMap or a connection of the nodes has the endpoint.
func (l *Lab) WantUnused(t testing.TB, endpoint string, nodes []*Node) {
	t.Helper()
	for _, n := range nodes {
		left := n.Run(t, "sh", "-c", `grep -rlF --exclude-dir=tmp --exclude='*~' "$0" /etc/kubernetes /root/.kube 2>&-
			ss -Htnp state established "dst $0"; :`, endpoint)
		if left != "" {
			t.Errorf("%s still has %s in:\n%s", n, endpoint, left)
		}
	}
	all, err := l.Nodes[0].Kubectl(AdminConf, "get", "configmaps", "--all-namespaces", "--output=yaml")
	check(t, err)
	for line := range strings.Lines(all) {
		// kubectl apply keeps a copy of what it has written.
		if strings.Contains(line, endpoint) && !strings.Contains(line, `{"apiVersion"`) {
			t.Errorf("a ConfigMap still has %s", line)
		}
	}
}

// WaitReady waits until that many Nodes are Ready, and have a kube-proxy that is.
func (l *Lab) WaitReady(t testing.TB, count int) {
	t.Helper()
	Eventually(t, func() error {
		out, err := l.Nodes[0].Kubectl(AdminConf, "get", "nodes,pods", "--namespace=kube-system", "--no-headers")
		proxies := 0
		for line := range strings.Lines(out) {
			if strings.Contains(line, kubeProxy) && strings.Contains(line, " 1/1 ") {
				proxies++
			}
		}
		if err == nil && (strings.Count(out, " Ready ") != count || proxies != count) {
			err = fmt.Errorf("want %d Nodes with kube-proxy, have:\n%s", count, out)
		}
		return err
	})
}
