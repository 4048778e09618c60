package kube

import (
	"context"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/manifest"
)

// A cluster may have thousands of Services, and they change seldom.
const servicesKeep = 10 * time.Second

// Services lists those that the claim's kube-vip may serve.
func (s *Session) Services(ctx context.Context, claim manifest.Claim) fact.Fact[[]fact.Service] {
	if time.Since(s.cache.listed) < servicesKeep {
		return fact.Present(s.cache.services)
	}
	var services []fact.Service
	err := s.ask(func(client *Client) (err error) {
		services = nil
		err = each(ctx, client, "/api/v1/services?", func(object corev1.Service) {
			if kubevip.Serves(object, claim.Class) &&
				(claim.ServicesNamespace == "" || claim.ServicesNamespace == object.Namespace) {
				services = append(services, s.service(object, claim))
			}
		})
		if err != nil || services == nil {
			return err
		}
		return client.findEndpoints(ctx, services)
	})
	if err != nil {
		return fact.Unknown[[]fact.Service]("the Services cannot be listed: " + err.Error())
	}
	s.cache.services, s.cache.listed = services, time.Now()
	return fact.Present(services)
}

func (s *Session) service(object corev1.Service, claim manifest.Claim) fact.Service {
	service := fact.Service{
		Name: object.Namespace + "/" + object.Name, Lease: claim.ServicesLease,
		Interface: object.Annotations[kubevip.InterfaceAnnotation],
		// A Service may share the VIP or a node's own address, and neither goes with it.
		IPs: slices.DeleteFunc(kubevip.ServiceIPs(object), func(ip string) bool {
			return claim.Has(ip) || s.isANodes(ip)
		}),
		Local: object.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal,
	}
	if claim.LeasePerService {
		service.Lease = kubevip.ServiceLease(object)
	}
	return service
}

// endpointSlice is the little that is needed of a discovery.k8s.io EndpointSlice.
type endpointSlice struct {
	Metadata  metav1.ObjectMeta `json:"metadata"`
	Endpoints []struct {
		NodeName   string `json:"nodeName"`
		Conditions struct {
			Ready *bool `json:"ready"`
		} `json:"conditions"`
	} `json:"endpoints"`
}

// findEndpoints fills in the Services' Nodes, from one list.
func (c *Client) findEndpoints(ctx context.Context, services []fact.Service) error {
	const label = "kubernetes.io/service-name"
	var names []string
	nodes := map[string][]string{}
	for _, service := range services {
		names = append(names, path.Base(service.Name))
	}
	selector := url.QueryEscape(label + " in (" + strings.Join(names, ",") + ")")
	err := each(ctx, c, "/apis/discovery.k8s.io/v1/endpointslices?labelSelector="+selector+"&",
		func(slice endpointSlice) {
			name := slice.Metadata.Namespace + "/" + slice.Metadata.Labels[label]
			for _, endpoint := range slice.Endpoints {
				if ready := endpoint.Conditions.Ready; ready == nil || *ready {
					nodes[name] = append(nodes[name], endpoint.NodeName)
				}
			}
		})
	for index := range services {
		services[index].Nodes = nodes[services[index].Name]
	}
	return err
}

func (s *Session) isANodes(ip string) bool {
	return slices.ContainsFunc(s.cache.nodes, func(node corev1.Node) bool {
		return slices.ContainsFunc(node.Status.Addresses, func(address corev1.NodeAddress) bool {
			return address.Address == ip
		})
	})
}
