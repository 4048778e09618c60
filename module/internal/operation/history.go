package operation

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/health"
	"vipboot.kubevip/module/internal/history"
	"vipboot.kubevip/module/internal/kube"
	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/network"
	"vipboot.kubevip/module/internal/process"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

var eventReasons = map[history.Kind]string{
	history.Handover: "VIPHandedOver", history.TakeBack: "VIPTakenBack",
	history.NewPod: "KubeVIPReplaced", history.Rollback: "KubeVIPRolledBack",
}

// historySource reads kube-vip's logs, and takes every known password out of them.
func (c *call) historySource(pod fact.Pod) history.Source {
	found := c.Dest.Found
	summary, claim := found.Summary(), found.Claim()
	source := history.Source{
		Node: cmp.Or(claim.Identity, c.Settings.Node), Claim: claim, Pod: pod, Booted: process.Booted(),
		Written: c.Dest.File.Modified, Runs: pod.Runs() || network.Runs(claim),
	}
	source.APIServerLog = sync.OnceValue(func() (lines []kubevip.LogLine) {
		for _, log := range c.Node.Logs("kube-system_kube-apiserver-*", "kube-apiserver") {
			lines = append(lines, log.Lines...)
		}
		return lines
	})
	directory := cmp.Or(summary.Namespace, kubevip.Namespace) + "_" + cmp.Or(summary.Name, manifest.PodName)
	for _, name := range slices.Compact(slices.Clone(c.API.Names)) {
		if source.Logs == nil {
			source.Logs = c.Node.Logs(directory+"-"+name+"_*", cmp.Or(found.Container().Name, manifest.PodName))
		}
	}
	scrub := c.Dest.LogScrubber()
	for _, log := range source.Logs {
		for index := range log.Lines {
			log.Lines[index].Text = scrub(log.Lines[index].Text)
		}
	}
	return source
}

// ownHistory adds what the logs say to the stored entries. With keep it stores that, and the entries given.
func (c *call) ownHistory(source history.Source, keep bool, more ...history.Entry) []history.Entry {
	stored := c.Node.History()
	news := history.News(stored, slices.Concat(source.Read(), source.Unlogged(stored), more))
	if keep {
		_ = c.Node.AddHistory(stored, news) // A full disk must not stop a handover. status then says what is unknown.
	}
	return history.Merge(stored, news)
}

// Remember implements reconcile.History. It also keeps what the logs say, which the kubelet is about to delete.
func (c *call) Remember(entry history.Entry, pod fact.Pod) {
	source := c.historySource(pod)
	entry.Time, entry.Node, entry.Ends = time.Now(), cmp.Or(entry.Node, source.Node), source.Running()
	c.ownHistory(source, true, entry)
	if reason := eventReasons[entry.Kind]; reason != "" {
		c.events = append(c.events, kube.Event{
			Reason: reason, Message: history.Incident{Entry: entry}.Describe(), Time: metav1.NewTime(entry.Time),
			Warning: entry.Kind == history.TakeBack || entry.Kind == history.Rollback, Entry: entry,
		})
	}
}

func (c *call) recordMaintenance(request run.Maintenance) {
	if !c.Changes.Check && c.Dest.Found.IsKubeVIP() {
		entry := history.Entry{Kind: history.Renewal, By: report.Origin(report.Command(request), c.User)}
		if request.Shutdown {
			entry.Kind = history.Shutdown
		}
		c.Remember(entry, fact.Pod{})
	}
}

// publish fails no run, and holds none up for long.
func (c *call) publish(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	for _, event := range c.events {
		event.Node = c.API.Local(ctx).Node
		if c.API.Publish(ctx, event) != nil {
			return
		}
	}
}

// examineHistory adds what the cluster knows of the other nodes. Only the timer for metrics stores what it finds.
func (c *call) examineHistory(ctx context.Context, view *fact.View, source history.Source) []history.Entry {
	entries := c.ownHistory(source, c.Metrics)
	for _, other := range view.Others() {
		if beat, read := other.Heartbeat.Get(); read && !other.KubeletPort.IsPresent() && !other.Kubelet.IsPresent() {
			entries = append(entries, history.Entry{Time: beat.Renewed, Kind: history.Silence, Node: other.Identity()})
		}
	}
	if !c.Metrics && view.ControlPlanes.IsPresent() {
		published, _ := c.API.History(ctx) // Without them, the other nodes' handovers are told as unknown.
		entries = append(entries, published...)
	}
	return history.Recent(history.Merge(entries), time.Now())
}

// explain joins what the nodes have found. Any of them will do.
func (c *call) explain(context.Context) error {
	c.out.Report = health.Join(c.Relay.Reports, c.Relay.History, c.Dest.Found.Claim()).Overview()
	return nil
}
