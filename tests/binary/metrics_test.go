package binary

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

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
	c.wantMetrics(nil, `holder{node="cp1"} 0`, `vip_answers{node="cp1"} 1`, `able_successors{node="cp1"} 1`,
		`control_planes{node="cp1"} 2`,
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
	out := h.wantMetrics([]string{"--node-name", "a\"b\\c\nd é"}, `vip_answers{node="a\"b\\c\nd é"} 0`)
	if strings.Contains(out, "api_server_ready") || strings.Contains(out, "able_successors") ||
		strings.Contains(out, "may_take_lease") || calls.Load() != 1 {
		t.Errorf("want one call, and no sample for what is unknown; have %d calls and:\n%s", calls.Load(), out)
	}
	h.check(os.Remove(h.path(manifestPath)))
	h.check(os.Mkdir(h.path(manifestPath), 0o755))
	h.wantMetrics([]string{"--node-name", "cp1"}, `examined{node="cp1"} 0`)
}

func TestLiveASlowAnswerGivesNoSample(t *testing.T) {
	c := newCluster(t)
	for _, slow := range []string{"/livez/ping", "/readyz", "/"} {
		c.interceptWith(func(_ http.ResponseWriter, r *http.Request) bool {
			if strings.HasPrefix(r.URL.Path, slow) {
				<-r.Context().Done()
			}
			return false
		})
		out := c.wantMetrics(nil, `examined{node="cp1"} 1`)
		if regexp.MustCompile(`(answers|works|ready|successors|lease)\{.*\} 0|problems\{.*\} [^0]`).MatchString(out) {
			t.Errorf("with %s slow:\n%s", slow, out)
		}
	}
}

func TestLiveTheExpiryIsThatOfTheLoadedCertificate(t *testing.T) {
	c := newCluster(t)
	sample := func(end time.Time) string {
		return fmt.Sprintf(`certificate_expiry_timestamp_seconds{node="cp1"} %d`, end.Unix())
	}
	renew := func(end, when time.Time) {
		c.renewUntil(end)
		c.check(os.Chtimes(c.path(adminConf), when, when))
	}
	loaded, renewed := time.Now().AddDate(0, 2, 0), time.Now().AddDate(1, 0, 0)
	renew(loaded, time.Now().Add(-time.Hour))
	c.mounts(nil, adminConf, false)
	renew(renewed, time.Now().Add(time.Minute))
	c.wantMetrics(nil, sample(loaded))
	c.check(os.Remove(c.path(recordPath)))
	if out := c.wantMetrics([]string{"--node-name=cp1"}); strings.Contains(out, "certificate_expiry") {
		t.Errorf("want no sample while that is not known:\n%s", out)
	}
}

func TestAlertRules(t *testing.T) { promtool(t, "", "test", "rules", "../../testdata/alerts.yml") }
