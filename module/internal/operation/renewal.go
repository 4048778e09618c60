package operation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/network"
	"vipboot.kubevip/module/internal/process"
	"vipboot.kubevip/module/internal/run"
	"vipboot.kubevip/module/internal/settings"
)

// ErrPutOff tells a timer to leave the renewal to its next firing.
var ErrPutOff = errors.New("the renewal is put off")

// beforeRenewal hands over, and keeps every other run out until afterRenewal.
func (c *call) beforeRenewal(ctx context.Context) error {
	// That leaves a monthly timer two more tries.
	const ample = 90 * 24 * time.Hour
	degraded, err := c.handOverForRenewal(ctx)
	left := min(time.Until(c.CertificateEnd(credentials.AdminConf)),
		time.Until(c.CertificateEnd(c.Dest.Found.Kubeconfig())))
	if degraded && left > ample {
		c.reconciler().ReleaseRenewalLock(context.WithoutCancel(ctx))
		return fmt.Errorf("%w, as the certificates last %.0f more days. %w", ErrPutOff, left.Hours()/24, err)
	}
	return err
}

func (c *call) handOverForRenewal(ctx context.Context) (degraded bool, err error) {
	etcd, err := c.StaticPod("etcd")
	result, err := c.handOver(ctx, run.Maintenance{Renewal: true, StackedEtcd: etcd.Pod != nil || err != nil})
	if c.again == nil {
		c.recordMaintenance(run.Maintenance{Renewal: true})
	}
	return result.Degraded, err
}

// afterRenewal waits for the API server, without which the renewal could not be seen, and then restarts kube-vip.
// Nobody may be watching, so it changes nothing else about the Pod.
func (c *call) afterRenewal(ctx context.Context) error {
	err := c.reconciler().EndRenewal(ctx)
	c.API.Refresh()
	if err == nil && c.hasThePodOfItsSettings(ctx) {
		return c.apply(ctx)
	}
	found := c.Dest.Found
	if !found.IsKubeVIP() || !c.UsesOldKubeconfig(ctx) {
		return err
	} else if !c.hasKubelet() {
		return errors.Join(err, errors.New("kube-vip keeps its old certificate, as no kubelet would start it again"))
	}
	return errors.Join(err, c.Changes.Do("Restarted kube-vip, and left its manifest as it is.", func() error {
		c.recordMaintenance(run.Maintenance{Renewal: true})
		network.Kill(ctx, found.Claim(), found)
		return nil
	}))
}

func (c *call) hasThePodOfItsSettings(ctx context.Context) bool {
	spec, err := c.Build(ctx)
	if err != nil {
		c.warn("The stored settings are not applied. %v", err)
	}
	return err == nil && (!spec.Differs || spec.OnlyRestarts)
}

func (c *call) hasKubelet() bool {
	return c.Node.Root == "" && process.Find(process.Named("kubelet")) != nil
}

// renew is both, around what kubeadm's manual asks for.
func (c *call) renew(ctx context.Context) error {
	kubeadm := c.Node.Kubeadm()
	if kubeadm == "" || c.Node.Root != "" {
		return settings.Refusal{"renew needs the node itself, with kubeadm on the PATH. " +
			"Or run before-renewal and after-renewal around your own commands."}
	}
	_, err := c.handOverForRenewal(ctx)
	switch {
	case c.again != nil:
		return nil
	case err != nil && c.Settings.Force && ctx.Err() == nil:
		c.warn("The API may be down while this node's control plane restarts. %v", err)
	case err != nil:
		c.reconciler().ReleaseRenewalLock(context.WithoutCancel(ctx))
		return fmt.Errorf("%w To renew although the API goes down, add --force", err)
	}
	err = c.Changes.Do("Renewed the certificates, and restarted the control plane.", func() error {
		// Half a renewal is worse than a late end.
		return c.renewAndRestart(context.WithoutCancel(ctx), kubeadm)
	})
	if err != nil {
		c.reconciler().ReleaseRenewalLock(context.WithoutCancel(ctx))
	} else if !c.Changes.Check {
		c.again = new(c.Request)
		c.again.Name, c.again.Relay.State = afterRenewal, nil
		// It was meant for the handover. kube-vip's restart keeps its safeguards.
		c.again.Input.Values = maps.Clone(c.Input.Values)
		delete(c.again.Input.Values, "force")
	}
	return err
}

func (c *call) renewAndRestart(ctx context.Context, kubeadm string) error {
	if out, err := exec.CommandContext(ctx, kubeadm, "certs", "renew", "all").CombinedOutput(); err != nil {
		said := strings.Join(strings.Fields(string(out)), " ")
		return fmt.Errorf("kubeadm certs renew all has failed, and nothing was restarted: %w: %s",
			err, said[max(0, len(said)-600):])
	} else if !c.hasKubelet() {
		return errors.New("the certificates are renewed, but nothing was restarted, as no kubelet runs " +
			"that would start it again; start the kubelet, and run renew once more")
	}
	var running []process.Process
	for _, name := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		pod, err := c.StaticPod(name)
		found := process.Find(process.With(pod.Arguments(), nil))
		if found == nil && (pod.Pod != nil || err != nil) {
			c.warn("No process of %s was found. If it runs, restart it, so that it loads its new certificates.", name)
		}
		running = append(running, found...)
	}
	process.Stop(ctx, running)
	return nil
}
