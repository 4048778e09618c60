package kubevip

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// The annotations of a Service that kube-vip reads.
const (
	addressesAnnotation = "kube-vip.io/loadbalancerIPs"
	ignoreAnnotation    = "kube-vip.io/ignore"
	leaseAnnotation     = "kube-vip.io/leaseName"
	// InterfaceAnnotation names the interface for one Service.
	InterfaceAnnotation = "kube-vip.io/serviceInterface"
)

// Serves reports whether a kube-vip for that class may serve the Service.
func Serves(service corev1.Service, class string) bool {
	own := service.Spec.LoadBalancerClass
	return service.Spec.Type == corev1.ServiceTypeLoadBalancer && service.Annotations[ignoreAnnotation] != "true" &&
		(own == nil || *own == class)
}

// ServiceIPs lists the addresses that go from holder to holder. One from DHCP does not, since each holder gets its own.
func ServiceIPs(service corev1.Service) (ips []string) {
	texts := strings.Split(cmp.Or(service.Annotations[addressesAnnotation], service.Spec.LoadBalancerIP), ",")
	if service.Annotations[addressesAnnotation] == "" {
		for _, ingress := range service.Status.LoadBalancer.Ingress {
			texts = append(texts, ingress.IP)
		}
	}
	for _, text := range texts {
		ip, err := netip.ParseAddr(strings.TrimSpace(text))
		switch {
		case ip.IsUnspecified():
			return nil
		case err == nil && !slices.Contains(ips, ip.Unmap().String()):
			ips = append(ips, ip.Unmap().String())
		}
	}
	return ips
}

// ServiceLease names, with its namespace, the lease of a Service that has an election of its own.
func ServiceLease(service corev1.Service) string {
	name := cmp.Or(service.Annotations[leaseAnnotation], "kubevip-"+service.Name)
	if strings.Contains(name, "/") {
		return name
	}
	return service.Namespace + "/" + name
}
