package operation

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"vipboot.kubevip/module/internal/clock"
	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/endpoint"
	"vipboot.kubevip/module/internal/kube"
	"vipboot.kubevip/module/internal/migration"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/process"
)

const (
	// A kubelet reports every 10 s, and its Node is NotReady after 40 s. That leaves time to bring the old files back.
	kubeletTimeout = 22 * time.Second
	// patience is for a container to start again, for a certificate to be loaded, and for a workload's next pod.
	patience     = 2 * time.Minute
	pollInterval = 250 * time.Millisecond
)

var kubeconfigOf = map[string]string{
	"kubelet": credentials.KubeletConf, "kube-controller-manager": node.ControllerManagerConf,
	"kube-scheduler": credentials.SchedulerConf,
}

// repointNode brings the old files back unless the node is seen to work with the new.
func (c *call) repointNode(ctx context.Context, step migration.Step) error {
	target, texts := c.Relay.Migration.Target, map[string][]byte{}
	for _, name := range step.Subjects {
		text, err := c.Node.Read(name, node.MaxKubeconfigBytes)
		switch {
		case err != nil:
		case name == endpoint.HostsFile:
			stale := target.StaleAddresses(endpoint.HostsEntries(text, target.To.Host()))
			texts[name] = endpoint.RewriteHosts(text, target.To.Host(), stale, target.NameAddress)
		default:
			texts[name], err = target.Rewrite(text)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	rewrite, err := c.Node.Rewrite(texts)
	files := rewrite.Files()
	programs := slices.DeleteFunc(slices.Clone(migration.Programs), func(program string) bool {
		reads := len(step.Subjects) == 0 || slices.Contains(files, endpoint.HostsFile) ||
			slices.Contains(files, kubeconfigOf[program])
		return !reads || !c.hasKubelet() || process.Find(process.Named(program)) == nil
	})
	if err == nil {
		err = c.restartClients(ctx, programs)
	}
	if err == nil {
		return c.Node.CloseRewrite()
	} else if fault := c.Node.Undo(rewrite); fault != nil {
		return fmt.Errorf("%w, and the old files could not be brought back from %v: %w", err, rewrite.Backups, fault)
	} else if fault := c.restartClients(ctx, programs); fault != nil {
		return fmt.Errorf("%w; the old files are back, but %w", err, fault)
	}
	return errors.Join(fmt.Errorf("%w; the old files are back", err), c.Node.CloseRewrite())
}

// restartClients restarts the kubelet last, which also ends its back-off for the others.
func (c *call) restartClients(ctx context.Context, programs []string) error {
	pods := slices.DeleteFunc(slices.Clone(programs), func(program string) bool { return program == "kubelet" })
	for _, program := range pods {
		process.Stop(ctx, process.Find(process.Named(program)))
	}
	if slices.Contains(programs, "kubelet") {
		if err := c.restartKubelet(ctx); err != nil {
			return err
		}
	}
	for _, program := range pods {
		runs := func() bool { return process.Find(process.Named(program)) != nil }
		if !clock.Poll(ctx, pollInterval, patience, runs) {
			return fmt.Errorf("%s has not started again within %s", program, patience)
		}
	}
	return nil
}

func (c *call) restartKubelet(ctx context.Context) error {
	config, name, err := c.Node.KubeletKubeconfig()
	if err != nil {
		return err
	}
	// Go keeps /etc/hosts for 5 s, and so might not see the new line.
	server := endpoint.Parse(config.Server)
	address := server
	if entries, inHostsFile := c.resolve(ctx, server); inHostsFile {
		address = endpoint.New(entries[0], server.Port())
	}
	client, err := kube.NewFor(config, address.URL(), server.Host())
	if err == nil {
		err = c.Node.RestartKubelet(ctx)
	}
	if err != nil {
		return err
	}
	// Whatever is read after the restart is the old kubelet's last report, or later.
	var first *string
	reports := func() bool {
		var version string
		version, err = client.Heartbeat(ctx, name)
		if err == nil && first == nil {
			first = &version
		}
		return err == nil && version != *first
	}
	if !clock.Poll(ctx, pollInterval, kubeletTimeout, reports) {
		return fmt.Errorf("the kubelet has not reported through %s within %s: %w", server, kubeletTimeout,
			cmp.Or(err, errors.New("read its log, and see that IPAddressAllow in its unit has the address")))
	}
	return nil
}

// readAndBackUp keeps an object as JSON among the node's backups.
func (c *call) readAndBackUp(ctx context.Context, place string, object any) error {
	var text json.RawMessage
	err := c.API.Object(ctx, place, &text)
	if err == nil {
		name := strings.NewReplacer(" ", "_", "/", "_").Replace(place) + ".json"
		_, err = c.Node.BackUpInto(node.NewBackupDirectory(), name, text)
	}
	return cmp.Or(err, json.Unmarshal(text, object))
}

func (c *call) repointConfigMap(ctx context.Context, step migration.Step) error {
	target, place := c.Relay.Migration.Target, step.Subjects[0]
	var object corev1.ConfigMap
	if err := c.readAndBackUp(ctx, place, &object); err != nil {
		return err
	}
	data, err := target.RewriteConfigMap(object, target.CertificateNames())
	if err != nil {
		return err
	}
	return c.API.Patch(ctx, place, map[string]any{
		"metadata": map[string]string{"resourceVersion": object.ResourceVersion}, "data": data,
	})
}

// restartWorkload leaves the pace to the workload's own strategy, and takes it off the record once it has ended.
func (c *call) restartWorkload(ctx context.Context, step migration.Step) error {
	place := step.Subjects[0]
	var workload endpoint.Workload
	err := c.readAndBackUp(ctx, place, &workload)
	switch {
	case errors.Is(err, kube.ErrNotFound):
		err = nil
	case err == nil:
		target := c.Relay.Migration.Target
		err = c.API.Patch(ctx, place, target.RestartPatch(workload, target.Digest()))
		if err == nil {
			err = c.waitForWorkload(ctx, place)
		}
	}
	if err != nil {
		return err
	}
	return c.API.EditRecord(ctx, func(record *migration.Record) *migration.Record {
		if record != nil {
			record.Restart = slices.DeleteFunc(record.Restart, func(other string) bool { return other == place })
		}
		return record
	})
}

func (c *call) waitForWorkload(ctx context.Context, place string) error {
	for best, since := -1, time.Now(); ; _ = clock.Sleep(ctx, 2*pollInterval) {
		var workload endpoint.Workload
		err := c.API.Object(ctx, place, &workload)
		done, wanted, ended := workload.Progress()
		switch {
		case err == nil && ended:
			return nil
		case err == nil && !workload.RestartsByItself():
			return errors.New("its strategy is OnDelete; delete its pods one at a time")
		case err == nil && done > best && workload.Status.ObservedGeneration >= workload.Metadata.Generation:
			best, since = done, time.Now()
		case time.Since(since) > patience:
			return cmp.Or(err, fmt.Errorf("%d of its %d pods are new and available, and no more for %s; "+
				"see why with kubectl rollout status", done, wanted, patience))
		}
	}
}
