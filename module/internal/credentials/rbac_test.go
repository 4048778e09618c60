package credentials

import (
	"fmt"
	"maps"
	"testing"

	"github.com/google/go-cmp/cmp"

	"vipboot.kubevip/module/internal/settings"
)

func rightsFor(values map[string]any) []Right {
	all := map[string]any{"inventory_hostname": "cp1", "address": "192.0.2.100", "arp_enabled": true, "controlplane_enabled": true}
	maps.Copy(all, values)
	checked, _, _ := settings.Check(settings.Parse(settings.Input{Values: all}), settings.Host{Elsewhere: true})
	return Rights(checked)
}

func TestRightsAreOnlyWhatTheSettingsNeed(t *testing.T) {
	const create, lease = "leases kube-system/ [create]", "leases kube-system/plndr-cp-lock [get update]"
	const services, status = "services / [get watch update]", "services/status / [update]"
	for name, test := range map[string]struct {
		values map[string]any
		want   []string
	}{
		"control plane":        {nil, []string{create, lease}},
		"BGP without election": {map[string]any{"arp_enabled": false, "bgp_enabled": true}, nil},
		"labels and balancer":  {map[string]any{"enable_node_labeling": true, "lb_enable": true}, []string{create, lease, "nodes / [watch]", "nodes /cp1 [get patch]"}},
		"services": {
			map[string]any{"services_enabled": true},
			[]string{create, lease, "leases kube-system/plndr-svcs-lock [get update]", services, status, "endpointslices / [watch]"},
		},
		"an election for each service, on an old release": {
			map[string]any{"controlplane_enabled": false, "services_enabled": true, "enable_services_election": true, "version": "0.8.9"},
			[]string{"leases / [create get update]", services, status, "endpoints / [watch]"},
		},
	} {
		var got []string
		for _, r := range rightsFor(test.values) {
			got = append(got, fmt.Sprintf("%s %s/%s %v", r.Resource, r.Namespace, r.Name, r.Verbs))
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestReconcileGrantsFirstAndTakesAwayLast(t *testing.T) {
	render := func(user string, values map[string]any) []Object {
		objects, err := RBAC("cp1", true, user, rightsFor(values))
		if err != nil {
			t.Fatal(err)
		}
		return objects
	}
	wide, narrow := render("old", map[string]any{"services_enabled": true}), render("new", nil)
	if len(wide) != 4 || len(narrow) != 2 || narrow[0].Kind != "Role" || narrow[0].Node() != "cp1" || !narrow[0].FollowsNode() {
		t.Fatalf("rendered %+v and %+v", wide, narrow)
	}
	if changes := Reconcile(wide, wide, false); changes.Any() {
		t.Errorf("equal objects give %+v", changes)
	}
	grant := Reconcile(wide, narrow, true)
	if len(grant.Delete) != 0 || len(grant.Put) != 1 || len(grant.Put[0].Subjects) != 2 {
		t.Errorf("want only the new name added to the binding, got %+v", grant)
	}
	prune := Reconcile(wide, narrow, false)
	if diff := cmp.Diff(Changes{Put: narrow, Delete: wide[:2]}, prune); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
