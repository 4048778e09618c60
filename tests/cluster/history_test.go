//go:build cluster

package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"vipboot.kubevip/tests/lab"
)

var historyRow = regexp.MustCompile(`(?m)^\d{4}-\d\d-\d\d \S+ +(.*)$`)

// wantHistory looks for those rows in their order, from a moment on. Any other row must be a planned one.
func wantHistory(t *testing.T, l *lab.Lab, from time.Time, rows ...string) string {
	t.Helper()
	output := l.Ansible(t, lab.Play{Playbook: status}).MustSucceed(t).Output
	t.Log(regexp.MustCompile(`(?s)The VIP .*?\nNODE`).FindString(output))
	for _, found := range historyRow.FindAllStringSubmatch(output, -1) {
		row := strings.Join(strings.Fields(found[1]), " ")
		switch {
		case found[0] < from.UTC().Format(time.DateTime):
		case len(rows) > 0 && regexp.MustCompile(rows[0]).MatchString(row):
			rows = rows[1:]
		case strings.Fields(row)[1] != "yes":
			t.Errorf("nothing has happened that would explain: %s", row)
		}
	}
	if len(rows) > 0 {
		t.Errorf("the history lacks %q", rows[0])
	}
	return output
}

// flapping adds up what the alert does.
func flapping(t *testing.T, l *lab.Lab) (restarts, elections int) {
	t.Helper()
	for _, n := range l.Nodes {
		metrics, own := n.Run(t, command, "status", "--metrics"), 0
		for name, value := range map[string]*int{"unplanned_restarts": &own, "elections_total": &elections} {
			_, sample, _ := strings.Cut(metrics, "kubevip_"+name+`{node="`+n.Name+`"}`)
			_, _ = fmt.Sscan(sample, value)
		}
		restarts += own
	}
	return restarts, elections
}

// No timer for metrics runs here, so nothing keeps what the kubelet deletes but the runs themselves.
func TestHistory(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: 3})
	l.Up(t)
	_, electionsBefore := flapping(t, l)
	time.Sleep(time.Second)
	began, rows := time.Now(), []string{}
	expect := func(n *lab.Node, row string) { rows = append(rows, "^"+n.Name+" "+row) }
	recovered := func() {
		time.Sleep(10 * time.Second)
		l.WaitHealthy(t)
	}

	expect(l.Holder(t), "yes Handed the VIP .* in a drill by root@")
	rows = append(rows, "yes Handed .* a drill", "yes Handed .* a drill")
	l.Ansible(t, lab.Play{Playbook: drill}).MustSucceed(t)
	if restarts, elections := flapping(t, l); restarts != 0 || elections != electionsBefore {
		t.Errorf("the drill counts as %d restarts and %d elections", restarts, elections-electionsBefore)
	}

	expect(l.Holder(t), `no .* as its API server gave no answer for (at least [5-8]|[5-8] to \d+) s\.`)
	l.PauseEtcd(t, 8*time.Second)
	recovered()

	cut := l.Holder(t)
	expect(cut, "no .* the node was cut off .* The VIP moved to cp")
	mend := cut.CutLink(t)
	time.Sleep(15 * time.Second)
	mend()
	recovered()

	killed := l.Holder(t)
	expect(killed, "no kube-vip was killed with SIGKILL")
	killed.Signal(t, lab.KubeVIP, syscall.SIGKILL)
	recovered()

	rows = append(rows, "yes Replaced the pod for a change of vip_arpRate, in a rollout by root@",
		"yes Handed .* a rollout", "yes Replaced", "yes Replaced")
	nextSettings(l)
	l.Ansible(t, lab.Play{}).MustSucceed(t)

	if output := wantHistory(t, l, began, rows...); !strings.Contains(output, "kube_vip_renewdeadline: ") {
		t.Error("status gives no lease times")
	}
	restarts, elections := flapping(t, l)
	t.Logf("the metrics count %d restarts and %d elections", restarts, elections-electionsBefore)
	if restarts < 3 || elections == electionsBefore {
		t.Error("the alert would not fire")
	}
	events := kubectl(t, killed, "get", "events", "--field-selector=source=vipboot.kubevip")
	if strings.Count(events, "VIPHandedOver") < 4 || strings.Count(events, "KubeVIPReplaced") < 3 {
		t.Error(events)
	}
}

func TestBugReport(t *testing.T) {
	t.Parallel()
	l := bgpLab(t, 2, routerPassword)
	const second, token = "other-s3cret", "t0ken-of-mine"
	l.Vars["kube_vip_credentials"], l.Vars["kube_vip_leader_election_enabled"] = "scoped", true
	l.Vars["kube_vip_bgppeers"] = []string{"192.0.2.2:64502:" + second}
	// At this level kube-vip logs its settings.
	l.Vars["kube_vip_extra_env"] = lab.Vars{"vip_loglevel": -4, "my_token": token}
	l.Up(t)
	l.WaitForSessions(t)
	file := filepath.Join(t.TempDir(), "report.txt")
	l.Ansible(t, lab.Play{Playbook: status, Vars: lab.Vars{"kube_vip_report_file": file}}).MustSucceed(t)
	text, err := os.ReadFile(file)
	must(t, err)
	t.Logf("the report has %d bytes", len(text))
	report := string(text) + l.Nodes[0].Run(t, command, "status", "--report")
	secrets := []string{routerPassword, second, token, "PRIVATE KEY", "LS0tLS1CRUdJTi"}
	for _, n := range l.Nodes {
		key := regexp.MustCompile(`key-data: .{60}(.{40})`).FindStringSubmatch(n.ReadFile(t, scopedConf))
		secrets = append(secrets, key[1])
		for _, part := range []string{"status", "history", lab.Manifest, "log of container"} {
			if !strings.Contains(string(text), "== "+n.Name+": "+part) {
				t.Errorf("the report lacks the %s of %s", part, n)
			}
		}
	}
	for _, secret := range secrets {
		if strings.Contains(report, secret) {
			t.Errorf("the report has %q", secret)
		}
	}
}
