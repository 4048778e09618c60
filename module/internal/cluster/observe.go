package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/network"
)

// seen is what does not change within one call.
type seen struct {
	node    string
	nodes   []corev1.Node
	founded bool
	// allowed is the workload whose rights were proven.
	allowed string
	// listens has the Nodes whose kubelet has answered.
	listens *sync.Map
	// services were listed at listed.
	services []fact.Service
	listed   time.Time
}

// Cluster takes one look at every control plane.
func (s *Session) Cluster(running manifest.Summary) (cluster fact.Cluster) {
	if running.Name != "" {
		s.Running = running
	}
	ready := sync.OnceValues(func() (ready, certificate fact.Flag) {
		if s.hung {
			return fact.Unsure(s.stalled), certificate
		}
		return s.ready(s.Host)
	})
	go ready()
	err := s.ask(func(client *Client) (err error) {
		if s.seen.node == "" {
			if s.seen.node, _, err = s.findNode(client); err != nil {
				s.seen.node = ""
				return err
			}
			s.seen.nodes = nil
		}
		if s.seen.nodes == nil {
			if s.seen.nodes, err = client.controlPlanes(s.seen.node, s.Running.Name); err != nil {
				return err
			}
		}
		nodes, err := s.controlPlanes(client, ready)
		cluster.ControlPlanes = fact.Present(nodes)
		return err
	})
	switch {
	case s.seen.node != "":
		cluster.Node = fact.Present(s.seen.node)
	case err != nil:
		cluster.Node = fact.Unknown[string](err)
	default:
		cluster.Node = fact.Absent[string]("no Node is named " + s.Names[0])
	}
	if err != nil {
		cluster.ControlPlanes = fact.Unknown[[]fact.ControlPlane](err)
	}
	cluster.API, _ = ready()
	cluster.Rights, cluster.Founded = s.rights(running, cluster.API), s.founded(running, cluster.API)
	return cluster
}

// controlPlanes fails only if not one pod could be read.
func (s *Session) controlPlanes(client *Client, ownAPI func() (ready, certificate fact.Flag)) ([]fact.ControlPlane, error) {
	nodes, faults := make([]fact.ControlPlane, len(s.seen.nodes)), make([]error, len(s.seen.nodes))
	var group sync.WaitGroup
	s.seen.listens = cmp.Or(s.seen.listens, &sync.Map{})
	for index, object := range s.seen.nodes {
		node := &nodes[index]
		node.Name, node.Address, node.Failure = object.Name, addressOf(object), failureOf(object)
		group.Go(func() {
			if node.Pod, faults[index] = client.pod(node.Name, s.Running); node.Name != s.seen.node && node.Pod.Value().Claim.BGP {
				node.Paths = client.sessions(node.Pod.Value())
			}
		})
		group.Go(func() { node.Listens = s.listens(object) })
		group.Go(func() { node.Heartbeat = leaseFact(client.lease(corev1.NamespaceNodeLease + "/" + node.Name)) })
		if node.Name == s.seen.node {
			group.Go(func() { node.API, node.Certificate = ownAPI() })
		} else {
			group.Go(func() { node.API, node.Certificate = s.ready(node.Address) })
		}
	}
	group.Wait()
	for _, fault := range faults {
		if fault == nil {
			return nodes, nil
		}
	}
	return nodes, cmp.Or(faults...)
}

// listens asks once, so that a firewall does not slow every look. The heartbeats show what happens later.
func (s *Session) listens(node corev1.Node) fact.Flag {
	if known, asked := s.seen.listens.Load(node.Name); asked {
		return known.(fact.Flag)
	}
	answer := fact.Unsure("the node controller has lost sight of it")
	inSight := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status != corev1.ConditionUnknown
	})
	if port := node.Status.DaemonEndpoints.KubeletEndpoint.Port; port != 0 && (inSight || node.Name == s.seen.node) {
		if dialled := network.Listens(addressOf(node), fmt.Sprint(port)); inSight || dialled.IsAbsent() {
			answer = dialled
		}
	}
	s.seen.listens.Store(node.Name, answer)
	return answer
}

// sessions reads another node's BGP sessions from its log, since the gauge is absent or wrong in several releases.
func (c *Client) sessions(pod fact.Pod) fact.Fact[[]string] {
	var states map[string]bool
	err := c.get(podPath(pod.Namespace, pod.Name)+"/log?container="+url.QueryEscape(pod.Container), func(log io.Reader) (err error) {
		states, err = kubevip.Sessions(log)
		return err
	})
	if err == nil && len(states) == 0 {
		err = errors.New("it names none")
	}
	if err != nil {
		return fact.Unknown[[]string](fmt.Sprintf("no BGP session shows in its log (%v), and only a play that includes the node can look there", err))
	}
	maps.DeleteFunc(states, func(_ string, up bool) bool { return !up })
	if len(states) == 0 {
		return fact.Absent[[]string]("no BGP session is up, according to its log")
	}
	return fact.Present(slices.Sorted(maps.Keys(states)))
}

func addressOf(node corev1.Node) string {
	for _, address := range node.Status.Addresses {
		if address.Type == corev1.NodeInternalIP {
			return address.Address
		}
	}
	return ""
}

func (c *Client) pod(node string, like manifest.Summary) (fact.Fact[fact.Pod], error) {
	switch mirror, err := c.mirrorPod(node, like); {
	case err != nil:
		return fact.Unknown[fact.Pod](fmt.Sprint("its mirror pod cannot be read: ", err)), err
	case mirror == nil:
		return fact.Unknown[fact.Pod]("the kubelet has not reported the pod"), nil
	default:
		return fact.Present(fact.ReadPod(mirror)), nil
	}
}

func (s *Session) rights(running manifest.Summary, api fact.Flag) fact.Flag {
	if running.Kubeconfig == "" {
		return fact.Unsure("no kubeconfig is mounted")
	}
	config, err := s.Kubeconfig(running.Kubeconfig)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fact.No(err.Error())
	case config.Expired(time.Now()):
		return fact.No("its certificate ended on " + config.Certificate.NotAfter.Format(time.DateOnly))
	case s.seen.allowed == running.Workload:
		return fact.Yes()
	case !api.IsPresent():
		return fact.Unsure(api.Why())
	}
	// A grant may have renewed the file.
	s.clients.Delete([2]string{s.Host, running.Kubeconfig})
	switch proof, denial := s.prove(running.Kubeconfig, credentials.LeaseRights(running.Claim.MainLease())); {
	case proof == credentials.Allowed:
		s.seen.allowed = running.Workload
		return fact.Yes()
	case proof == credentials.Denied, errors.Is(denial, ErrUnauthorized):
		return fact.No(denial.Error())
	default:
		return fact.Unsure(denial)
	}
}

func (s *Session) founded(running manifest.Summary, api fact.Flag) fact.Flag {
	if !s.seen.founded && api.IsPresent() {
		proof, denial := s.prove(credentials.AdminConf, credentials.LeaseRights(running.Claim.MainLease()))
		if s.seen.founded = proof == credentials.Allowed; proof == credentials.Denied {
			return fact.No(denial.Error())
		}
	}
	if s.seen.founded {
		return fact.Yes()
	}
	return fact.Unsure("admin.conf is not proven")
}

// Nudge touches the node's mirror pod. The kubelet takes any change of it as a reason to sync the static pod.
func (s *Session) Nudge() error {
	annotations := map[string]string{"vipboot.kubevip/nudged": time.Now().Format(time.RFC3339Nano)}
	patch := map[string]any{"metadata": map[string]any{"annotations": annotations}}
	return s.ask(func(client *Client) error {
		mirror, err := client.mirrorPod(s.seen.node, s.Running)
		if mirror == nil {
			return err
		}
		return client.call(http.MethodPatch, podPath(mirror.Namespace, mirror.Name), patch, nil)
	})
}
