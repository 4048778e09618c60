package credentials

import (
	"slices"

	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/settings"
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

// Rights lists all that kube-vip asks of the API server under these settings.
func Rights(s settings.Settings) []Right {
	var rights []Right
	need := func(wanted bool, group, resource, namespace, name string, verbs ...string) {
		right := Right{group, resource, namespace, name, verbs}
		if wanted && !slices.ContainsFunc(rights, right.equal) {
			rights = append(rights, right)
		}
	}
	for _, right := range slices.Concat(LeaseRights(s.ControlPlaneLease()), LeaseRights(s.ServicesLease())) {
		need(true, right.Group, right.Resource, right.Namespace, right.Name, right.Verbs...)
	}
	need(s.ControlplaneEnabled && s.LBEnable, "", "nodes", "", "", "watch")
	need(s.ControlplaneEnabled && s.Runs(settings.Table), "", "nodes", "", s.Node, "get")
	need(s.EnableNodeLabeling, "", "nodes", "", s.Node, "get", "patch")
	need(s.Env["annotation"] != "", "", "nodes", "", "", "list", "watch")
	if !s.ServicesEnabled {
		return rights
	}
	useSlices := s.Env["enable_endpointslices"] == "true"
	if kubevip.SlicesByDefault.Has(s.Release) {
		useSlices = s.Env["enable_endpoints"] != "true"
	}
	need(s.EnableServicesElection || s.Env["per_service_election_on_demand"] == "true", leaseGroup, leases, "", "", "create", "get", "update")
	need(true, "", "services", "", "", "get", "watch", "update")
	need(true, "", "services/status", "", "", "update")
	need(useSlices, "discovery.k8s.io", "endpointslices", "", "", "watch")
	need(!useSlices, "", "endpoints", "", "", "watch")
	return rights
}

// LeaseRights is what it takes to hold one lease. RBAC cannot limit create by name.
func LeaseRights(lease string) []Right {
	if lease == "" {
		return nil
	}
	namespace, name := kubevip.SplitLease(lease)
	return []Right{{leaseGroup, leases, namespace, "", []string{"create"}}, {leaseGroup, leases, namespace, name, []string{"get", "update"}}}
}

func (r Right) equal(other Right) bool {
	return r.Group == other.Group && r.Resource == other.Resource && r.Namespace == other.Namespace &&
		r.Name == other.Name && slices.Equal(r.Verbs, other.Verbs)
}

// OnlyLeases reports whether leases in kube-system are all that is needed.
func OnlyLeases(rights []Right) bool {
	return !slices.ContainsFunc(rights, func(r Right) bool { return r.Resource != leases || r.Namespace != kubevip.Namespace })
}
