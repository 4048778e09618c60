package binary

import (
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"vipboot.kubevip/tests/lab/programs"
)

func promtool(t *testing.T, input string, arguments ...string) {
	t.Helper()
	path, err := programs.Promtool()
	if err != nil && os.Geteuid() != 0 {
		t.Skipf("promtool is missing: %v", err)
	}
	command := exec.Command(path, arguments...)
	command.Stdin = strings.NewReader(input)
	if out, err := command.CombinedOutput(); err != nil {
		t.Errorf("%v: %s\n%s", err, out, input)
	}
}

func (h host) wantMetrics(arguments []string, samples ...string) string {
	h.Helper()
	out, err := exec.Command(program, append(arguments, "status", "--metrics", "--root", h.root)...).Output()
	h.check(err)
	for _, sample := range samples {
		if !strings.Contains(string(out), "\nkubevip_"+sample+"\n") {
			h.Errorf("want %s in:\n%s", sample, out)
		}
	}
	promtool(h.T, string(out), "check", "metrics")
	return string(out)
}

func TestLiveMetrics(t *testing.T) {
	c := newCluster(t)
	c.wantMetrics(nil, `holder{node="cp1"} 0`, `vip_answers{node="cp1"} 1`, `able_successors{node="cp1"} 1`, `control_planes{node="cp1"} 2`,
		`may_take_lease{node="cp1"} 1`, `drift{node="cp1"} 0`)
	c.Lock()
	c.holder, c.theirs = "cp1", strings.Replace(c.theirs, "v1.0.3", absentTag, 1)
	c.Unlock()
	c.wantMetrics(nil, `holder{node="cp1"} 1`, `able_successors{node="cp1"} 0`)
}

func TestLiveMetricsLookOnceAtASilentVIP(t *testing.T) {
	c := newCluster(t)
	c.check(c.vip.Close())
	c.wantMetrics(nil, `vip_answers{node="cp1"} 0`, `vip_works{node="cp1"} 0`)
	c.Lock()
	defer c.Unlock()
	if c.looks != 1 {
		t.Errorf("the lease was read %d times", c.looks)
	}
}

func TestMetricsOfAHungServer(t *testing.T) {
	h := newHost(t)
	calls := serve(h, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	h.mounts(options{"control_plane_hosts": "cp2,cp1"}, adminConf, true)
	h.write(kubeadmRan, "")
	out := h.wantMetrics([]string{"--node-name", "a\"b\\c\nd é"}, `api_server_ready{node="a\"b\\c\nd é"} 0`, `vip_answers{node="a\"b\\c\nd é"} 0`)
	if strings.Contains(out, "able_successors") || strings.Contains(out, "may_take_lease") || calls.Load() != 1 {
		t.Errorf("want one call, and no sample for what is unknown; have %d calls and:\n%s", calls.Load(), out)
	}
	h.write(stateDir+"/settings.json", "damaged")
	h.wantMetrics([]string{"--node-name", "cp1"}, `examined{node="cp1"} 0`)
}

func TestAlertRules(t *testing.T) { promtool(t, "", "test", "rules", "../../testdata/alerts.yml") }
