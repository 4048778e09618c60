package credentials

import (
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/kubevip"
)

// Right is some verbs on one kind of object. An empty Namespace or Name means all.
type Right struct {
	Group, Resource, Namespace, Name string
	Verbs                            []string
}

const (
	leaseGroup = "coordination.k8s.io"
	leases     = "leases"
)

// Rights lists all that a kube-vip with these settings asks of the API server.
func Rights(config kubevip.Config, node string) []Right {
	var rights []Right
	need := func(wanted bool, group, resource, namespace, name string, verbs ...string) {
		right := Right{group, resource, namespace, name, verbs}
		if wanted && !slices.ContainsFunc(rights, right.equal) {
			rights = append(rights, right)
		}
	}
	for _, right := range slices.Concat(LeaseRights(config.Lease()), LeaseRights(config.ServicesLease())) {
		need(true, right.Group, right.Resource, right.Namespace, right.Name, right.Verbs...)
	}
	on := config.On
	need(on("cp_enable") && on("lb_enable"), "", "nodes", "", "", "watch")
	need(on("cp_enable") && config.Mode() == kubevip.Table, "", "nodes", "", node, "get")
	need(on("enable_node_labeling"), "", "nodes", "", node, "get", "patch")
	need(config.Get("annotation") != "", "", "nodes", "", "", "list", "watch")
	if !on("svc_enable") {
		return rights
	}
	useSlices := on("enable_endpointslices")
	if config.Is(kubevip.SlicesByDefault) {
		useSlices = !on("enable_endpoints")
	}
	// Unset, it serves every namespace.
	served := config.Get("svc_namespace")
	need(on("svc_election") || on("per_service_election_on_demand"), leaseGroup, leases, served, "", "create",
		"get", "update")
	need(true, "", "services", served, "", "get", "watch", "update")
	need(true, "", "services/status", served, "", "update")
	need(useSlices, "discovery.k8s.io", "endpointslices", served, "", "watch")
	need(!useSlices, "", "endpoints", served, "", "watch")
	// Egress looks the cluster's ranges up in the controller manager's Pod, unless it is given both.
	usesEgress := slices.ContainsFunc(config.Given(), func(name string) bool {
		return strings.HasPrefix(strings.ToLower(name), "egress_") && config.Get(name) != config.Default(name)
	})
	need(usesEgress && (config.Get("egress_podcidr") == "" || config.Get("egress_servicecidr") == ""), "", "pods",
		kubevip.Namespace, "", "list")
	return rights
}

// LeaseRights is what it takes to hold one lease. RBAC cannot limit create by name.
func LeaseRights(lease string) []Right {
	if lease == "" {
		return nil
	}
	namespace, name := kubevip.SplitLease(lease)
	return []Right{
		{leaseGroup, leases, namespace, "", []string{"create"}},
		{leaseGroup, leases, namespace, name, []string{"get", "update"}},
	}
}

func (r Right) equal(other Right) bool {
	return r.Group == other.Group && r.Resource == other.Resource && r.Namespace == other.Namespace &&
		r.Name == other.Name && slices.Equal(r.Verbs, other.Verbs)
}

// OnlyLeases reports whether leases in kube-system are all that is needed.
func OnlyLeases(rights []Right) bool {
	return !slices.ContainsFunc(rights, func(r Right) bool {
		return r.Resource != leases || r.Namespace != kubevip.Namespace
	})
}
