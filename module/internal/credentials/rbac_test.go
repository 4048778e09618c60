package credentials

import (
	"fmt"
	"maps"
	"testing"

	"github.com/google/go-cmp/cmp"

	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/settings"
	"vipboot.kubevip/templates"
)

func rightsFor(values map[string]any) []Right {
	all := map[string]any{
		"inventory_hostname": "cp1", "address": "192.0.2.100", "arp_enabled": true, "controlplane_enabled": true,
	}
	maps.Copy(all, values)
	checked, _, _ := settings.Check(settings.Parse(settings.Input{Values: all}), settings.Host{Elsewhere: true})
	text, _ := manifest.Render(templates.Pod, manifest.NewData(checked, AdminConf))
	return Rights(manifest.Found(text).Config(), checked.Node)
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
		"labels and balancer": {
			map[string]any{"enable_node_labeling": true, "lb_enable": true},
			[]string{create, lease, "nodes / [watch]", "nodes /cp1 [get patch]"},
		},
		"services": {
			map[string]any{"services_enabled": true},
			[]string{
				create, lease, "leases kube-system/plndr-svcs-lock [get update]", services, status,
				"endpointslices / [watch]",
			},
		},
		"features that are turned on by flags": {
			map[string]any{"extra_args": "--enableNodeLabeling --services --enableEndpoints --servicesLeaseName other"},
			[]string{
				create, lease, "leases kube-system/other [get update]", "nodes /cp1 [get patch]", services, status,
				"endpoints / [watch]",
			},
		},
		"one namespace for the leases, and one for the Services": {
			map[string]any{
				"services_enabled": true, "enable_services_election": true,
				"extra_env": map[string]any{"cp_namespace": "vip", "svc_namespace": "web"},
			},
			[]string{
				"leases vip/ [create]", "leases vip/plndr-cp-lock [get update]", "leases web/ [create get update]",
				"services web/ [get watch update]", "services/status web/ [update]", "endpointslices web/ [watch]",
			},
		},
		"egress": {
			map[string]any{
				"services_enabled": true, "svc_leasename": "plndr-cp-lock",
				"extra_env": map[string]any{"egress_withnftables": true},
			},
			[]string{create, lease, services, status, "endpointslices / [watch]", "pods kube-system/ [list]"},
		},
		"an election for each service, on an old release": {
			map[string]any{
				"controlplane_enabled": false, "services_enabled": true, "enable_services_election": true,
				"version": "0.8.9",
			},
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
	if len(wide) != 4 || len(narrow) != 2 || narrow[0].Kind != "Role" || narrow[0].Node() != "cp1" ||
		!narrow[0].FollowsNode() {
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
