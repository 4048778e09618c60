package binary

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"vipboot.kubevip/tests/apiserver"
)

const (
	podLogs     = "var/log/pods/kube-system_kube-vip-cp1_hash/kube-vip/"
	historyPath = stateDir + "/history.jsonl"
)

// writeLog gives a container a log whose lines are all that old.
func (h host) writeLog(number int, age time.Duration, lines ...string) {
	prefix := time.Now().Add(-age).UTC().Format(time.RFC3339Nano) + " stderr F "
	h.write(fmt.Sprint(podLogs, number, ".log"), prefix+strings.Join(lines, "\n"+prefix)+"\n")
}

func (h host) hasLostItsLease() {
	h.writeLog(0, time.Minute, "INFO New leader leader=cp1",
		"E0101 a.go:1] error retrieving resource lock kube-system/plndr-cp-lock: context deadline exceeded",
		"I0101 a.go:1] failed to renew lease kube-system/plndr-cp-lock: context deadline exceeded")
	h.writeLog(1, 50*time.Second, "INFO starting")
}

func TestLiveStatusBeginsWithTheVIPAndItsHistory(t *testing.T) {
	c := newCluster(t)
	c.writeLog(0, time.Minute, "ERROR eth9 is not up")
	c.writeLog(1, 50*time.Second, "INFO starting")
	out := c.say("status")
	c.wantSaid(out, "cp1   no       kube-vip crashed. Its log says: ERROR eth9 is not up")
	if !strings.HasPrefix(out, "The VIP 127.0.0.100 is on cp2") || c.exists(historyPath) {
		t.Errorf("it has stored something, or begins otherwise:\n%s", out)
	}
	c.interceptWith(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusInternalServerError)
		return true
	})
	c.wantSaid(c.say("status"), "The API is down, as cp1 sees it.", "eth9 is not up")
}

func TestLiveTheTimerKeepsWhatTheKubeletDeletes(t *testing.T) {
	c := newCluster(t)
	c.writeLog(0, time.Minute, "ERROR eth9 is not up")
	c.writeLog(1, 50*time.Second, "INFO starting")
	c.write(historyPath, `{"time": "cut off by a loss of po`)
	for range 2 {
		c.wantMetrics(nil, `unplanned_restarts{node="cp1"} 1`, `elections_total{node="cp1"} 0`)
	}
	c.check(os.RemoveAll(c.path(podLogs)))
	c.wantSaid(c.say("status"), "eth9 is not up")
	if lines := strings.Count(c.read(historyPath), "\n"); lines != 1 {
		t.Errorf("%d lines were added", lines)
	}
}

func TestLiveTheHistoryDoesNotGrowForEver(t *testing.T) {
	c := newCluster(t)
	var text strings.Builder
	for second := range int64(500) {
		fmt.Fprintf(&text, `{"time": %q, "kind": "rollback"}`+"\n", time.Unix(second, 0).Format(time.RFC3339))
	}
	c.write(historyPath, text.String())
	c.hasLostItsLease()
	c.wantMetrics(nil)
	if kept := c.read(historyPath); strings.Count(kept, "\n") > 200 || !strings.Contains(kept, "hash/0") {
		t.Error(kept)
	}
}

func TestARunLeavesAnEventInARealAPIServer(t *testing.T) {
	server, h := newLiveHost(t)
	h.hasLostItsLease()
	h.run(options{"extra_env": options{"vip_arpRate": 1000}, "_kubevip": options{"user": "me@here"}})
	const told = "vip_arpRate, in a run without safeguards by me@here."
	events, err := server.Kubectl(apiserver.AdminConf, "get", "events")
	h.check(err)
	h.wantSaid(events, "KubeVIPReplaced", "node/cp1", told)
	// The new pod has taken the old one's logs away.
	h.check(os.RemoveAll(h.path(podLogs)))
	h.wantSaid(h.read(historyPath), "hash/0")
	h.check(os.Remove(h.path(historyPath)))
	h.wantSaid(h.say("status"), told)
}

func TestAReportForABugHasNoSecret(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.write(adminConf, "users: [{user: {token: secret-of-admin}}]")
	h.run(options{
		"arp_enabled": false, "bgp_enabled": true, "bgp_routerid": "127.0.0.1", "bgp_peeraddress": "127.0.0.2",
		"bgp_peerpass": "secret-of-now", "bgppeers": []string{"127.0.0.3:65000:secret-of-peer"},
	})
	h.write(stateDir+"/backups/old.yml", strings.ReplaceAll(h.read(manifestPath), "secret-of-now", "secret-of-before"))
	h.writeLog(0, time.Minute, "ERROR peer secret-of-now secret-of-peer secret-of-before", "Bearer secret-of-other")
	h.writeLog(1, time.Second, "INFO starting")
	out := h.say("status", "--report")
	h.wantSaid(out, "== cp1: status", "== cp1: history", "name: bgp_peerpass", "ERROR peer (hidden)", "INFO starting")
	if strings.Contains(out, "secret-of") {
		t.Error(out)
	}
}
