package kube

import (
	"cmp"
	"context"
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

// cache is what does not change within one call.
type cache struct {
	node         string
	nodes        []corev1.Node
	initFinished bool
	// allowed is the workload whose rights were proven.
	allowed string
	// kubelets has their answers, by Node.
	kubelets *sync.Map
	// listed is when the Services were last read.
	services []fact.Service
	listed   time.Time
}

// Cluster takes one look at every control plane.
func (s *Session) Cluster(ctx context.Context, running manifest.Summary) (cluster fact.Cluster) {
	if running.Name != "" {
		s.Running = running
	}
	ready := sync.OnceValues(func() (ready, certificate fact.Flag) {
		if s.hung {
			return fact.Maybe(s.stalled), certificate
		}
		return s.ready(ctx, s.Host)
	})
	go ready()
	err := s.ask(func(client *Client) (err error) {
		if s.cache.node == "" {
			s.cache.node, _, err = s.findNode(ctx, client)
			if err != nil {
				s.cache.node = ""
				return err
			}
			s.cache.nodes = nil
		}
		if s.cache.nodes == nil {
			s.cache.nodes, err = client.controlPlanes(ctx, s.cache.node, s.Running.Name)
			if err != nil {
				return err
			}
		}
		nodes, err := s.controlPlanes(ctx, client, ready)
		cluster.ControlPlanes = fact.Present(nodes)
		return err
	})
	switch {
	case s.cache.node != "":
		cluster.Node = fact.Present(s.cache.node)
	case err != nil:
		cluster.Node = fact.Unknown[string](err)
	default:
		cluster.Node = fact.Absent[string]("no Node is named " + s.Names[0])
	}
	if err != nil {
		cluster.ControlPlanes = fact.Unknown[[]fact.ControlPlane](err)
	}
	cluster.API, _ = ready()
	cluster.Rights = s.rights(ctx, running, cluster.API)
	cluster.InitFinished = s.initFinished(ctx, running, cluster.API)
	return cluster
}

// controlPlanes fails only if not one pod could be read.
func (s *Session) controlPlanes(
	ctx context.Context, client *Client, ownAPI func() (ready, certificate fact.Flag),
) ([]fact.ControlPlane, error) {
	nodes, faults := make([]fact.ControlPlane, len(s.cache.nodes)), make([]error, len(s.cache.nodes))
	var group sync.WaitGroup
	s.cache.kubelets = cmp.Or(s.cache.kubelets, &sync.Map{})
	for index, object := range s.cache.nodes {
		node := &nodes[index]
		node.Name, node.Address, node.Failure = object.Name, addressOf(object), failureOf(object)
		node.Created = object.CreationTimestamp.Time
		group.Go(func() {
			node.Pod, faults[index] = client.pod(ctx, node.Name, s.Running)
			if node.Name != s.cache.node && node.Pod.Value().Claim.Mode.HasSessions() {
				node.Advertisements = client.sessions(ctx, node.Pod.Value())
			}
		})
		group.Go(func() {
			answer := s.askKubelet(ctx, object)
			node.KubeletPort, node.ClockAhead = answer.listens, answer.clockAhead
		})
		group.Go(func() { node.Heartbeat = leaseFact(client.lease(ctx, corev1.NamespaceNodeLease+"/"+node.Name)) })
		if node.Name == s.cache.node {
			group.Go(func() { node.API, node.Certificate = ownAPI() })
		} else {
			group.Go(func() { node.API, node.Certificate = s.ready(ctx, node.Address) })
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

type kubeletAnswer struct {
	listens    fact.Flag
	clockAhead fact.Fact[time.Duration]
}

// askKubelet asks once, so that a firewall does not slow every look. The heartbeats show what happens later.
func (s *Session) askKubelet(ctx context.Context, node corev1.Node) kubeletAnswer {
	if known, asked := s.cache.kubelets.Load(node.Name); asked {
		return known.(kubeletAnswer)
	}
	answer := kubeletAnswer{listens: fact.Maybe("the node controller has lost sight of it")}
	inSight := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status != corev1.ConditionUnknown
	})
	if port := node.Status.DaemonEndpoints.KubeletEndpoint.Port; port != 0 && (inSight || node.Name == s.cache.node) {
		if listens, ahead := network.Listens(ctx, addressOf(node), fmt.Sprint(port)); inSight || listens.IsAbsent() {
			answer = kubeletAnswer{listens, ahead}
		}
	}
	s.cache.kubelets.Store(node.Name, answer)
	return answer
}

// sessions reads another node's BGP sessions from its log, since the gauge is absent or wrong in several releases.
func (c *Client) sessions(ctx context.Context, pod fact.Pod) fact.Fact[[]string] {
	var states map[string]bool
	err := c.get(ctx, podPath(pod.Namespace, pod.Name)+"/log?container="+url.QueryEscape(pod.Container),
		func(log io.Reader) (err error) {
			states, err = kubevip.Sessions(log)
			return err
		})
	if err == nil && len(states) == 0 {
		err = errors.New("it names none")
	}
	if err != nil {
		return fact.Unknown[[]string](fmt.Sprintf(
			"no BGP session shows in its log (%v), and only a play that includes the node can look there", err))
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

func (c *Client) pod(ctx context.Context, node string, like manifest.Summary) (fact.Fact[fact.Pod], error) {
	mirror, err := c.mirrorPod(ctx, node, like)
	switch {
	case err != nil:
		return fact.Unknown[fact.Pod](fmt.Sprint("its mirror pod cannot be read: ", err)), err
	case mirror == nil:
		return fact.Unknown[fact.Pod]("the kubelet has not reported the pod"), nil
	default:
		return fact.Present(fact.ReadPod(mirror)), nil
	}
}

func (s *Session) rights(ctx context.Context, running manifest.Summary, api fact.Flag) fact.Flag {
	if running.Kubeconfig == "" {
		return fact.Maybe("no kubeconfig is mounted")
	}
	config, err := s.Kubeconfig(running.Kubeconfig)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fact.No(err.Error())
	case config.Expired(time.Now()):
		return fact.No("its certificate ended on " + config.Certificate.NotAfter.Format(time.DateOnly))
	case s.cache.allowed == running.PodHash:
		return fact.Yes()
	case !api.IsPresent():
		return fact.Maybe(api.Why())
	}
	// A grant may have renewed the file.
	s.clients.Delete([2]string{s.Host, running.Kubeconfig})
	proof, denial := s.prove(ctx, running.Kubeconfig, credentials.LeaseRights(running.Claim.MainLease()))
	switch {
	case proof == credentials.Allowed:
		s.cache.allowed = running.PodHash
		return fact.Yes()
	case proof == credentials.Denied, errors.Is(denial, ErrUnauthorized):
		return fact.No(denial.Error())
	default:
		return fact.Maybe(denial)
	}
}

func (s *Session) initFinished(ctx context.Context, running manifest.Summary, api fact.Flag) fact.Flag {
	if !s.cache.initFinished && api.IsPresent() {
		proof, denial := s.prove(ctx, credentials.AdminConf, credentials.LeaseRights(running.Claim.MainLease()))
		s.cache.initFinished = proof == credentials.Allowed
		if proof == credentials.Denied {
			return fact.No(denial.Error())
		}
	}
	if s.cache.initFinished {
		return fact.Yes()
	}
	return fact.Maybe("admin.conf is not proven")
}

// TriggerKubeletSync touches the node's mirror pod.
// The kubelet takes any change of it as a reason to sync the static pod.
func (s *Session) TriggerKubeletSync(ctx context.Context) error {
	annotations := map[string]string{"vipboot.kubevip/nudged": time.Now().Format(time.RFC3339Nano)}
	patch := map[string]any{"metadata": map[string]any{"annotations": annotations}}
	return s.ask(func(client *Client) error {
		mirror, err := client.mirrorPod(ctx, s.cache.node, s.Running)
		if mirror == nil {
			return err
		}
		return client.call(ctx, http.MethodPatch, podPath(mirror.Namespace, mirror.Name), patch, nil)
	})
}
