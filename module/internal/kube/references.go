package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vipboot.kubevip/module/internal/endpoint"
	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/migration"
)

const (
	recordName = "kubevip-migration"
	recordKey  = "migration.json"
	recordAt   = "ConfigMap " + kubevip.Namespace + "/" + recordName
)

// strategicPatch merges lists by name, as containers and their variables need.
type strategicPatch map[string]any

func objectPath(place string) string {
	kind, namespace, name := endpoint.SplitPlace(place)
	group := "/apis/apps/v1"
	if kind == "ConfigMap" {
		group = "/api/v1"
	}
	return group + "/namespaces/" + url.PathEscape(namespace) + "/" + strings.ToLower(kind) + "s/" +
		url.PathEscape(name)
}

// References searches the cluster for the places that name an endpoint. It leaves the Members out.
func (s *Session) References(ctx context.Context) (cluster migration.Cluster, err error) {
	err = s.ask(func(client *Client) (err error) {
		cluster, err = client.references(ctx)
		return err
	})
	return cluster, err
}

func (c *Client) references(ctx context.Context) (cluster migration.Cluster, err error) {
	workloads, err := c.workloads(ctx)
	if err != nil {
		return cluster, err
	}
	cluster.Readers = map[string][]string{}
	for _, place := range endpoint.ConfigMaps {
		object, err := find[corev1.ConfigMap](ctx, c, objectPath(place))
		if err != nil {
			return cluster, err
		} else if object == nil {
			continue
		}
		cluster.References = append(cluster.References, endpoint.InConfigMap(*object)...)
		cluster.CertSANs = append(cluster.CertSANs, endpoint.CertSANs(object.Data[endpoint.ClusterConfigurationKey])...)
		for _, workload := range workloads {
			if workload.Reads(place) {
				cluster.Readers[place] = append(cluster.Readers[place], workload.Place())
			}
		}
	}
	for _, workload := range workloads {
		cluster.References = append(cluster.References, workload.References()...)
	}
	cluster.Record, err = c.record(ctx)
	return cluster, err
}

// workloads lists all DaemonSets, and the Deployments beside them, which is where a network plugin has its operator.
func (c *Client) workloads(ctx context.Context) (all []endpoint.Workload, err error) {
	collect := func(kind string) func(endpoint.Workload) {
		return func(workload endpoint.Workload) {
			workload.Kind = kind
			all = append(all, workload)
		}
	}
	err = each(ctx, c, "/apis/apps/v1/daemonsets?", collect("DaemonSet"))
	namespaces := []string{kubevip.Namespace, "tigera-operator"}
	for _, workload := range all {
		if workload.References() != nil && !slices.Contains(namespaces, workload.Metadata.Namespace) {
			namespaces = append(namespaces, workload.Metadata.Namespace)
		}
	}
	for _, namespace := range namespaces {
		if err == nil {
			err = each(ctx, c, "/apis/apps/v1/namespaces/"+namespace+"/deployments?", collect("Deployment"))
		}
	}
	return all, err
}

func (c *Client) record(ctx context.Context) (record *migration.Record, err error) {
	object, err := find[corev1.ConfigMap](ctx, c, objectPath(recordAt))
	if object != nil && (json.Unmarshal([]byte(object.Data[recordKey]), &record) != nil || record == nil) {
		return &migration.Record{}, nil //nolint:nilerr // The nodes still show all that matters most.
	}
	return record, err
}

// Members lists the Nodes.
func (s *Session) Members(ctx context.Context) (members []migration.Member, err error) {
	err = s.ask(func(client *Client) error {
		members = nil
		return each(ctx, client, "/api/v1/nodes?", func(node corev1.Node) {
			member := migration.Member{Name: node.Name}
			_, member.ControlPlane = node.Labels["node-role.kubernetes.io/control-plane"]
			member.NotReady = !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
				return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
			})
			for _, address := range node.Status.Addresses {
				if address.Type == corev1.NodeInternalIP || address.Type == corev1.NodeExternalIP {
					member.Addresses = append(member.Addresses, address.Address)
				}
			}
			members = append(members, member)
		})
	})
	return members, err
}

// Object reads a ConfigMap or a workload.
func (s *Session) Object(ctx context.Context, place string, object any) error {
	return s.ask(func(client *Client) error { return client.get(ctx, objectPath(place), object) })
}

// Patch changes one. It fails with ErrConflict if the patch names a version that is no longer the object's.
func (s *Session) Patch(ctx context.Context, place string, patch map[string]any) error {
	return s.ask(func(client *Client) error {
		return client.call(ctx, http.MethodPatch, objectPath(place), strategicPatch(patch), nil)
	})
}

// EditRecord stores what edit makes of the record of a move. With nil, there is none.
func (s *Session) EditRecord(ctx context.Context, edit func(*migration.Record) *migration.Record) error {
	return s.ask(func(client *Client) error {
		stored, err := client.record(ctx)
		if err != nil {
			return err
		}
		method, path, record := http.MethodPut, objectPath(recordAt), edit(stored)
		switch {
		case record == nil && stored == nil:
			return nil
		case record == nil:
			return client.call(ctx, http.MethodDelete, path, nil, nil)
		case stored == nil:
			method, path = http.MethodPost, strings.TrimSuffix(path, "/"+recordName)
		}
		text, err := json.Marshal(record)
		object := corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: recordName}, Data: map[string]string{recordKey: string(text)},
		}
		return errors.Join(err, client.call(ctx, method, path, object, nil))
	})
}

// Heartbeat is the version of a Node's lease, which changes each time that its kubelet reports.
func (c *Client) Heartbeat(ctx context.Context, node string) (string, error) {
	lease, err := find[coordinationv1.Lease](ctx, c, leasesPath(corev1.NamespaceNodeLease)+"/"+url.PathEscape(node))
	if err != nil {
		return "", fmt.Errorf("reading the lease of %s: %w", node, err)
	} else if lease == nil {
		return "", nil
	}
	return lease.ResourceVersion, nil
}
