package operation

import (
	"fmt"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/health"
	"vipboot.kubevip/module/internal/history"
	"vipboot.kubevip/module/internal/manifest"
)

// bugReport is this node's part. It has no kubeconfig and none of the stored settings, and the rest without passwords.
func (c *call) bugReport(status health.Report, source history.Source) string {
	const mostLines = 300
	var text strings.Builder
	section := func(title string, lines ...string) {
		fmt.Fprintf(&text, "== %s: %s\n%s\n\n", status.Node, title, strings.TrimSpace(strings.Join(lines, "\n")))
	}
	section(fmt.Sprintf("status by kubevip_manifest %s, at %s", Version, time.Now().UTC().Format(time.RFC3339)),
		status.Lines()...)
	var incidents []string
	for _, incident := range status.History {
		incidents = append(incidents, incident.Time.Format(time.RFC3339)+" "+incident.Node+" "+incident.What)
	}
	section("history", incidents...)
	_, pod := manifest.Diff(manifest.Manifest{}, c.Dest.Found, c.Dest.Secrets)
	section(c.Dest.Path, pod)
	for _, log := range source.Logs {
		var lines []string
		for _, line := range log.Lines[max(0, len(log.Lines)-mostLines):] {
			lines = append(lines, line.Time.UTC().Format(time.RFC3339Nano)+" "+line.Text)
		}
		section(fmt.Sprintf("log of container %d in pod %s", log.Number, log.PodUID), lines...)
	}
	return text.String()
}
