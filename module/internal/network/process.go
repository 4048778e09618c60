package network

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/process"
)

// processes lists the kube-vips that serve the claim. Another may run beside it, for other addresses.
func processes(claim manifest.Claim) []process.Process {
	return process.Find(func(p process.Process) bool {
		if !slices.Contains(p.Arguments[1:], "manager") {
			return false
		}
		words := strings.FieldsFunc(strings.Join(slices.Concat(p.Arguments, p.Environment()), ","), func(r rune) bool {
			return r == '=' || r == ','
		})
		return slices.ContainsFunc(words, func(word string) bool {
			return slices.Contains(claim.Addresses, word) || (claim.Addresses == nil && word == "svc_enable")
		})
	})
}

// Runs reports whether a kube-vip for the claim runs on this machine, whatever the kubelet says.
func Runs(claim manifest.Claim) bool { return processes(claim) != nil }

// KubeVIPStarted is Started, for reconcile.Network.
func (*Network) KubeVIPStarted(claim manifest.Claim) time.Time { return Started(claim) }

// Started is when the oldest kube-vip for the claim started on this machine. It is zero if none runs.
func Started(claim manifest.Claim) (started time.Time) {
	for _, p := range processes(claim) {
		if own := p.Started(); !own.IsZero() && (started.IsZero() || own.Before(started)) {
			started = own
		}
	}
	return started
}

// Kill stops the kube-vip of a manifest, as a kubelet would.
// One for Services alone has no VIP to be told from another's by, so all its settings must match.
func Kill(ctx context.Context, claim manifest.Claim, pod manifest.Manifest) {
	if claim.Addresses == nil {
		process.Stop(ctx, process.Find(process.With(pod.Arguments(), pod.FixedEnv())))
	} else {
		process.Stop(ctx, processes(claim))
	}
}

// StopKubeVIP does not wait for the end.
func (*Network) StopKubeVIP(claim manifest.Claim) { process.Signal(processes(claim), unix.SIGTERM) }

// socketsOf gives the inodes of that kube-vip's sockets.
func socketsOf(claim manifest.Claim) (map[uint32]bool, error) {
	running, inodes := processes(claim), map[uint32]bool{}
	if running == nil {
		return nil, errors.New("no kube-vip process is found")
	}
	for _, p := range running {
		own, err := p.Sockets()
		if err != nil {
			return nil, err
		}
		for _, inode := range own {
			inodes[inode] = true
		}
	}
	return inodes, nil
}
