package flow

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/settings"
)

// remove needs no sound settings: it goes by the manifest on the node.
func (r *run) remove() error {
	r.problems, r.out.Warnings = nil, nil
	if r.files.manifest.Pod != nil && !r.files.manifest.IsKubeVIP() {
		r.refuse("%q is the manifest of another pod. Correct dest.", r.out.Dest)
	} else if !r.settings.Force {
		r.refuseWhileEndpoint("Removing kube-vip would take the API away")
	}
	if len(r.problems) > 0 {
		return r.problems
	}
	if r.files.dest.Kind == node.Regular {
		if r.Diff {
			r.out.Before, r.out.After = manifest.Diff(r.files.manifest, manifest.Manifest{}, nil)
		}
		if err := r.change("Removed "+r.out.Dest+".", r.stopPod); err != nil {
			return err
		}
	}
	if err := r.dropIdentity(); err != nil && !r.settings.Force {
		return err
	} else if err != nil {
		r.warn("RBAC remains: %v. Or delete the roles and bindings labelled %s.", err, credentials.Selector)
		if err := r.change("Removed "+credentials.ScopedConf+".", func() error { return r.node.Remove(credentials.ScopedConf) }); err != nil {
			return err
		}
	}
	if r.kindOf(node.RecordFile) != node.Missing {
		return r.change("Removed "+node.StateDirectory+".", r.node.RemoveState)
	}
	if r.Check {
		return nil
	}
	// The binary that was put there for this very call is no change.
	return r.node.RemoveState()
}

// stopPod gives kube-vip a moment to drop the VIP and release its lease while it still has the right to.
func (r *run) stopPod() error {
	claim := r.files.manifest.Claim()
	r.node.RemoveLeftovers(r.out.Dest)
	if err := r.node.Remove(r.out.Dest); err != nil {
		return err
	}
	for deadline := time.Now().Add(10 * time.Second); node.Carries(claim.Addresses) && time.Now().Before(deadline); {
		time.Sleep(pollInterval)
	}
	return nil
}

// refuseWhileEndpoint asks everything that could name the VIP, as an endpoint is moved in several steps.
func (r *run) refuseWhileEndpoint(harm string) {
	vips := r.files.manifest.Claim().Addresses
	if len(vips) == 0 || !r.files.kubeadmRan {
		return
	}
	var users []string
	note := func(user, host string) {
		if pointsAt(host, vips) {
			users = append(users, user)
		}
	}
	note(r.settings.Name("loadbalancer_apiserver"), r.settings.EndpointAddress())
	for _, name := range []string{credentials.AdminConf, credentials.KubeletConf} {
		config, _ := r.kubeconfig(name)
		note(name, hostOf(config.Server))
	}
	if observer := r.connect().observer; observer != nil {
		note("the ConfigMap kube-public/cluster-info", hostOf(observer.Endpoint()))
	}
	if len(users) > 0 {
		r.refuse("%s: the cluster's endpoint is still the VIP %s, according to %s. Move the endpoint first, or set %s=true.",
			harm, strings.Join(vips, ","), strings.Join(users, " and "), r.settings.Name("force"))
	}
}

func hostOf(server string) string {
	if parsed, err := url.Parse(server); err == nil {
		return parsed.Hostname()
	}
	return ""
}

func pointsAt(host string, vips []string) bool {
	if host == "" || settings.IsVIP(host, vips) {
		return host != ""
	}
	for _, vip := range vips {
		vips = slices.Concat(vips, node.Resolve(vip))
	}
	return slices.ContainsFunc(node.Resolve(host), func(address string) bool { return settings.IsVIP(address, vips) })
}
