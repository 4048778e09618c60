package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/network"
)

// Session is one call's access to the cluster. It implements reconcile.API.
type Session struct {
	// Host and Port are those of the node's own API server.
	Host, Port string
	// VIPs are asked about the cluster while that server does not answer. They are never asked for a proof.
	VIPs []string
	// Names are those that the node's Node may have, the likeliest first.
	Names []string
	// Running is the node's manifest, or what it is wanted for. It tells which pods are this kube-vip.
	Running    manifest.Summary
	Kubeconfig func(name string) (credentials.Kubeconfig, error)
	Trust      *network.Trust

	// clients is by host and kubeconfig.
	clients sync.Map
	local   *Local
	// Before skipLocalUntil, the node's own server is asked last, as it gave no answer and another did.
	skipLocalUntil time.Time
	// stalled is the fault of a round in which a server hung, and stands for the next calls of the same look.
	stalled      error
	stalledUntil time.Time
	cache        cache
	// limit shortens each call, if it is set. With hung, none is made at all.
	limit time.Duration
	hung  bool
}

// Local is the first look at the node's own API server.
type Local struct {
	// Client may read pods. If it is nil, Err says why.
	Client *Client
	Err    error
	// Node is the Node's name if Registered, and else the likeliest.
	Node       string
	Registered bool
	// Pod is zero without a mirror pod.
	Pod fact.Pod

	// unanswered means that a call got no answer, so that further ones would only wait.
	unanswered bool
}

// readerKubeconfigs lists the kubeconfigs to read the cluster with.
// Where the admin files are locked away, scheduler.conf can at least read the pods.
// A cluster that kubeadm has not made has only the one that kube-vip mounts.
func (s *Session) readerKubeconfigs() []string {
	names := []string{credentials.AdminConf, credentials.SuperAdminConf, credentials.SchedulerConf}
	if credentials.IsOwn(s.Running.Kubeconfig) {
		names = append(names, s.Running.Kubeconfig)
	}
	return names
}

// Endpoint gives the cluster's CA and its server's URL, from the first of those kubeconfigs that embeds a CA.
func (s *Session) Endpoint() (ca []byte, server string) {
	for _, name := range s.readerKubeconfigs() {
		if config, _ := s.Kubeconfig(name); len(config.CA) > 0 {
			return config.CA, config.Server
		}
	}
	return nil, ""
}

// Server is the URL of the node's own API server.
func (s *Session) Server() string { return s.url(s.Host) }

func (s *Session) url(host string) string { return "https://" + net.JoinHostPort(host, s.Port) }

func (s *Session) client(host, kubeconfig string) (*Client, error) {
	key := [2]string{host, kubeconfig}
	if client, found := s.clients.Load(key); found {
		return client.(*Client), nil
	}
	config, err := s.Kubeconfig(kubeconfig)
	if err != nil {
		return nil, err
	}
	client, err := New(config, s.url(host))
	if err != nil {
		return nil, err
	}
	client.http.Timeout = cmp.Or(s.limit, callLimit)
	s.clients.Store(key, client)
	return client, nil
}

// SetTimeout shortens each call, and makes no further one if the node's own server hangs at the first.
func (s *Session) SetTimeout(ctx context.Context, limit time.Duration) {
	s.limit = limit
	started := time.Now()
	if local := s.Local(ctx); local.unanswered && time.Since(started) >= limit {
		s.hung, s.stalled = true, local.Err
	}
}

// Refresh forgets what was read, after the manifest or a kubeconfig has changed.
func (s *Session) Refresh() {
	s.local, s.cache = nil, cache{}
	s.clients.Clear()
}

// askAt calls with the first kubeconfig that one server accepts. silent means that it gave no answer at all.
func (s *Session) askAt(host string, call func(*Client) error) (silent bool, fault error) {
	for _, name := range s.readerKubeconfigs() {
		client, err := s.client(host, name)
		if err == nil {
			err = call(client)
		}
		if err == nil || errors.Is(err, ErrConflict) {
			return false, err
		}
		fault = cmp.Or(fault, fmt.Errorf("with %s, %w", name, err))
		if client != nil && !errors.Is(err, ErrForbidden) && !errors.Is(err, ErrUnauthorized) {
			// Its connection may lead to a node that no longer has the address.
			s.clients.Delete([2]string{host, name})
			return !errors.As(err, new(StatusError)), fault
		}
	}
	return false, fault
}

// ask calls the first API server that answers.
func (s *Session) ask(call func(*Client) error) (fault error) {
	started := time.Now()
	if s.hung || started.Before(s.stalledUntil) {
		return s.stalled
	}
	hosts := slices.Concat([]string{s.Host}, s.VIPs)
	if started.Before(s.skipLocalUntil) {
		hosts = append(hosts[1:], s.Host)
	}
	for _, host := range hosts {
		silent, err := s.askAt(host, call)
		if err == nil || errors.Is(err, ErrConflict) {
			return err
		}
		if fault == nil || host == s.Host {
			fault = err
		}
		if silent && host == s.Host {
			s.skipLocalUntil = time.Now().Add(5 * time.Second)
		}
	}
	s.skipLocalUntil = time.Time{}
	if time.Since(started) >= cmp.Or(s.limit, callLimit) {
		s.stalled, s.stalledUntil = fault, time.Now().Add(callLimit/2)
	}
	return fault
}

// Local looks once.
func (s *Session) Local(ctx context.Context) *Local {
	if s.local == nil {
		local := &Local{Node: s.Names[0]}
		local.unanswered, local.Err = s.askAt(s.Host, func(client *Client) error {
			name, pod, err := s.findNode(ctx, client)
			if err == nil {
				local.Client = client
				local.Node = cmp.Or(name, local.Node)
				local.Registered = name != ""
				local.Pod = pod
			}
			return err
		})
		s.local = local
	}
	return s.local
}

// NodeName is the Node's if that is registered, and else the likeliest.
func (s *Session) NodeName(ctx context.Context) fact.Fact[string] {
	local := s.Local(ctx)
	if local.Client == nil {
		return fact.Unknown[string](local.Err)
	}
	return fact.Present(local.Node)
}

// findNode gives "" if no Node has any of the names.
func (s *Session) findNode(ctx context.Context, client *Client) (string, fact.Pod, error) {
	for _, name := range slices.Compact(slices.Clone(s.Names)) {
		mirror, err := client.mirrorPod(ctx, name, s.Running)
		if mirror != nil {
			return name, fact.ReadPod(mirror), nil
		}
		registered := false
		if err == nil && name != "" {
			registered, err = client.HasNode(ctx, name)
		}
		if err != nil || registered {
			return name, fact.Pod{}, err
		}
	}
	return "", fact.Pod{}, nil
}

// Prove asks the node's own API server whether a kubeconfig has the rights.
func (s *Session) Prove(ctx context.Context, kubeconfig string, rights []credentials.Right) (credentials.Proof, error) {
	if local := s.Local(ctx); local.unanswered {
		return credentials.Unknown, local.Err
	}
	return s.prove(ctx, kubeconfig, rights)
}

func (s *Session) prove(ctx context.Context, kubeconfig string, rights []credentials.Right) (credentials.Proof, error) {
	client, err := s.client(s.Host, kubeconfig)
	if err != nil {
		return credentials.Unknown, err
	}
	return client.Prove(ctx, rights)
}
