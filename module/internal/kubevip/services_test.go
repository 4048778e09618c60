package kubevip

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func TestAService(t *testing.T) {
	for text, want := range map[string]string{
		`spec: {type: ClusterIP}`: "false [] ns/kubevip-web",
		`spec: {type: LoadBalancer, loadBalancerClass: other, ` +
			`loadBalancerIP: 192.0.2.1}`: "false [192.0.2.1] ns/kubevip-web",
		`{spec: {type: LoadBalancer}, status: {loadBalancer: {ingress: [{ip: 192.0.2.1}, ` +
			`{hostname: a}]}}}`: "true [192.0.2.1] ns/kubevip-web",
		`{spec: {type: LoadBalancer, loadBalancerIP: 0.0.0.0}, ` +
			`status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}}`: "true [] ns/kubevip-web",
		`{metadata: {annotations: {kube-vip.io/loadbalancerIPs: "192.0.2.2, 2001:DB8::2"}}, ` +
			`spec: {type: LoadBalancer}}`: "true [192.0.2.2 2001:db8::2] ns/kubevip-web",
		`{metadata: {annotations: {kube-vip.io/ignore: "true", kube-vip.io/leaseName: all}}, ` +
			`spec: {type: LoadBalancer}}`: "false [] ns/all",
	} {
		var service corev1.Service
		if err := yaml.Unmarshal([]byte("---\n"+text), &service); err != nil {
			t.Fatal(err)
		}
		service.Namespace, service.Name = "ns", "web"
		got := fmt.Sprint(Serves(service, DefaultClass), ServiceIPs(service), " ", ServiceLease(service))
		if got != want {
			t.Errorf("%s gives %s", text, got)
		}
	}
}
