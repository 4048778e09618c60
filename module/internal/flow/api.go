package flow

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"vipboot.kubevip/module/internal/cluster"
	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/rollout"
)

const maxKubeconfigBytes = 1 << 20

// api is the run's view of the node's own API server.
type api struct {
	tried   bool
	clients map[string]*cluster.Client
	// observer reads the mirror pod. If it is nil, fault says why.
	observer *cluster.Client
	fault    error
	// silent means that a call got no answer, so that further ones would only wait. listens means that the port is open.
	silent, listens bool
	// node is the Node's name if registered, else the configured name.
	node       string
	registered bool
	pod        rollout.Pod
}

func (r *run) server() string {
	return "https://" + net.JoinHostPort(r.settings.APIHost, fmt.Sprint(r.settings.APIServerPort))
}

func (r *run) kubeconfig(name string) (credentials.Kubeconfig, error) {
	text, err := r.node.Read(name, maxKubeconfigBytes)
	if err != nil {
		return credentials.Kubeconfig{}, err
	}
	return credentials.ParseKubeconfig(text)
}

func (r *run) client(name string) (*cluster.Client, error) {
	if client := r.api.clients[name]; client != nil {
		return client, nil
	}
	config, err := r.kubeconfig(name)
	if err != nil {
		return nil, err
	}
	client, err := cluster.New(config, r.server())
	r.api.clients[name] = client
	return client, err
}

// connect finds, once, a kubeconfig that may read pods. scheduler.conf serves where the admin files are locked away.
func (r *run) connect() *api {
	if r.api.tried {
		return &r.api
	}
	r.api = api{tried: true, clients: map[string]*cluster.Client{}, node: r.settings.Node}
	for _, name := range []string{credentials.AdminConf, credentials.SuperAdminConf, credentials.SchedulerConf} {
		client, err := r.client(name)
		if err == nil {
			err = r.findPod(client)
			r.api.listens = !errors.Is(err, syscall.ECONNREFUSED)
		}
		if err == nil {
			r.api.observer, r.api.fault = client, nil
			break
		}
		if r.api.fault == nil {
			r.api.fault = fmt.Errorf("with %s, %w", name, err)
		}
		if client != nil && !errors.Is(err, cluster.ErrForbidden) && !errors.Is(err, cluster.ErrUnauthorized) {
			r.api.silent = !errors.As(err, new(cluster.StatusError))
			break
		}
	}
	return &r.api
}

// findPod also tries the host name, which names the Node where the inventory does not.
func (r *run) findPod(client *cluster.Client) error {
	hostname, _ := os.Hostname()
	for _, name := range slices.Compact([]string{r.settings.Node, strings.ToLower(hostname)}) {
		mirror, err := client.MirrorPod(name)
		registered := mirror != nil
		if err == nil && !registered && name != "" {
			registered, err = client.HasNode(name)
		}
		if registered {
			r.api.node, r.api.registered, r.api.pod = name, true, rollout.ReadPod(mirror)
		}
		if err != nil || registered {
			return err
		}
	}
	return nil
}

func (r *run) prove(name string, rights []credentials.Right) (credentials.Proof, error) {
	if r.connect().silent {
		return credentials.Unknown, r.api.fault
	}
	client, err := r.client(name)
	if err != nil {
		return credentials.Unknown, err
	}
	return client.Prove(rights)
}

// look takes a fresh sight of the kube-vip that the manifest describes.
func (r *run) look(running manifest.Manifest) rollout.Sight {
	claim := running.Claim()
	sight := rollout.Sight{APIListens: r.connect().listens, Registered: r.api.registered, Elects: claim.MainLease() != ""}
	if observer := r.api.observer; observer != nil {
		mirror, err := observer.MirrorPod(r.api.node)
		sight.Watching, sight.Pod = err == nil, rollout.ReadPod(mirror)
		if r.api.fault = err; sight.Watching {
			r.api.pod = sight.Pod
		}
		if sight.Watching && sight.Elects {
			lease, _ := observer.Lease(claim.MainLease())
			sight.Holder = rollout.LiveHolder(lease, time.Now())
		}
	}
	sight.Holds = sight.Holder != "" && slices.Contains(r.ownNames(running), strings.ToLower(sight.Holder))
	// Without election every node has the VIP, so that an answer proves nothing.
	if claim.Lease != "" {
		sight.Holds = sight.Holds || node.Carries(claim.Addresses)
		sight.VIPAnswers = (sight.APIListens || sight.Holds) && vipAnswers(claim)
	} else if sight.APIListens && !sight.Watching {
		sight.Presumed = cluster.Answers(r.settings.APIHost, fmt.Sprint(r.settings.APIServerPort))
	}
	return sight
}

func vipAnswers(claim manifest.Claim) bool {
	return slices.ContainsFunc(claim.Addresses, func(vip string) bool { return cluster.Answers(vip, claim.Port) })
}

// ownNames lists the names under which this node may hold a lease.
func (r *run) ownNames(running manifest.Manifest) []string {
	return []string{r.api.node, r.settings.Node, strings.ToLower(running.Env()["vip_nodename"])}
}

// otherPods gives kube-vip on the other control planes. known is false if they could not all be seen.
func (r *run) otherPods() (pods []rollout.Pod, known bool) {
	if r.api.observer == nil {
		return nil, false
	}
	names, err := r.api.observer.ControlPlanes()
	if err != nil {
		return nil, false
	}
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return name == r.api.node }) {
		mirror, err := r.api.observer.MirrorPod(name)
		if err != nil {
			return nil, false
		}
		if mirror != nil {
			pods = append(pods, rollout.ReadPod(mirror))
		}
	}
	return pods, true
}
