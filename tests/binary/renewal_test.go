package binary

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestLiveARenewalKeepsTheLockUntilItsAPIServerIsBack(t *testing.T) {
	c := newCluster(t)
	c.wantSaid(c.say("before-renewal"), "cp1 holds nothing")
	c.Lock()
	if c.lock == nil || *c.lock.Spec.LeaseDurationSeconds != 180 {
		t.Errorf("the lock is %v", c.lock)
	}
	c.Unlock()

	var asked atomic.Int32
	c.interceptWith(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodDelete && asked.Load() < 5 {
			t.Error("the lock goes before the API server is ready")
		}
		if strings.HasSuffix(r.URL.Path, "/readyz") && asked.Add(1) < 5 {
			w.WriteHeader(http.StatusInternalServerError)
			return true
		}
		return false
	})
	before := c.read(manifestPath)
	c.wantSaid(c.say("after-renewal"), "Nothing to change")
	c.wantAtRest(before)
}

func TestRenewNeedsTheNodeItself(t *testing.T) {
	h := newHost(t)
	h.wantSaid(h.say("renew"), "renew needs the node itself")
}

func TestLiveATimersRenewalWaitsForARepair(t *testing.T) {
	for days, want := range map[int]int{300: 75, 60: 1} {
		t.Run(fmt.Sprint(days, " days left"), func(t *testing.T) {
			c := newCluster(t)
			c.Lock()
			c.deadKubelet = true
			c.Unlock()
			c.renewUntil(time.Now().AddDate(0, 0, days))
			command := c.commandLine("before-renewal")
			out, _ := command.CombinedOutput()
			c.wantSaid(string(out), "Start its kubelet")
			c.Lock()
			defer c.Unlock()
			if code := command.ProcessState.ExitCode(); code != want || (c.lock == nil) != (want == 75) {
				t.Errorf("the status is %d, and the lock %v", code, c.lock)
			}
		})
	}
}

func TestTheDropInStopsARenewalOnlyIfItIsPutOff(t *testing.T) {
	h := newSystemdHost(t)
	h.mounts(options{"renewal_handover": true}, adminConf, true)
	command := regexp.MustCompile(`ExecStartPre=/bin/sh -c '.* before-renewal(.*)'`)
	line := command.FindStringSubmatch(h.read(renewalHook))
	for _, code := range []int{0, 1, 75, 127} {
		err := exec.Command("sh", "-c", fmt.Sprintf("(exit %d)%s", code, strings.ReplaceAll(line[1], "$$", "$"))).Run()
		if (err != nil) != (code == 75) {
			t.Errorf("after the status %d: %v", code, err)
		}
	}
}

// It has its own processes, and the host's folder as its root. It prints which of the stand-ins still run.
const asANode = `cd "$0"; mkdir -p usr proc dev; mount --rbind /usr usr; mount --rbind /dev dev; mount -t proc proc proc
for name in bin lib lib64; do ln -sfn usr/$name $name; done
cp "$1" program; shift
[ -e no-kubelet ] || (exec -a kubelet sleep 300) &
sleep 301 & api=$!
tail -f /dev/null manager 127.0.0.100 2>/dev/null & vip=$!
PATH=/opt:$PATH chroot . /program "$@" || echo "it has failed"
! kill -0 $api 2>/dev/null || echo "the API server was left"
! kill -0 $vip 2>/dev/null || echo "kube-vip was left"`

func newRenewal(t *testing.T) *cluster {
	requireNamespaces(t)
	c := newCluster(t)
	c.script("opt/kubeadm", "#!/bin/sh\necho \"$@\" >/renewed; touch /"+adminConf+"\n")
	c.write("etc/kubernetes/manifests/kube-apiserver.yaml", `{"apiVersion": "v1", "kind": "Pod", "spec": {"containers":
		[{"name": "kube-apiserver", "command": ["kube-apiserver", "301"]}]}}`)
	c.age(adminConf, 2*time.Hour)
	c.age(manifestPath, time.Hour)
	return c
}

func (h host) age(name string, age time.Duration) {
	h.check(os.Chtimes(h.path(name), time.Time{}, time.Now().Add(-age)))
}

func (c *cluster) renew(arguments ...string) string {
	out, _ := exec.Command("unshare", append([]string{
		"--map-root-user", "--mount", "--pid", "--fork", "bash", "-ec", asANode, c.root, program, "renew",
	}, arguments...)...).CombinedOutput()
	return string(out)
}

func TestLiveRenewRestartsTheControlPlaneAndThenKubeVIP(t *testing.T) {
	c := newRenewal(t)
	before := c.read(manifestPath)
	c.wantSaid(c.renew("--check"), "Nothing was changed", "the API server was left")
	c.wantFiles(false, "renewed")
	said := c.renew()
	if strings.Contains(said, "failed") || strings.Contains(said, "API server was left") ||
		c.read(manifestPath) == before {
		t.Error(said)
	}
	c.wantSaid(c.read("renewed"), "certs renew all")
	c.wantAtRest(c.read(manifestPath))
}

func TestLiveARenewalKeepsAnEditOfTheManifest(t *testing.T) {
	c := newRenewal(t)
	edited := strings.Replace(c.read(manifestPath), "IfNotPresent", "Never", 1)
	c.write(manifestPath, edited)
	c.age(manifestPath, time.Hour)
	said := c.renew()
	c.wantSaid(said, "Restarted kube-vip, and left its manifest as it is.")
	if strings.Contains(said, "was left") {
		t.Error(said)
	}
	c.wantAtRest(edited)
}

func TestLiveRenewStopsNothingThatWouldStayDown(t *testing.T) {
	c := newRenewal(t)
	before := c.read(manifestPath)
	c.write("no-kubelet", "")
	c.Lock()
	c.deadKubelet = true
	c.Unlock()
	c.wantSaid(c.renew(), "Start its kubelet", "--force", "it has failed", "the API server was left")
	c.wantFiles(false, "renewed")
	c.wantAtRest(before)
	c.wantSaid(c.renew("--force"), "no kubelet runs", "it has failed", "the API server was left")
	c.wantFiles(true, "renewed")
	c.wantAtRest(before)
}

func TestLiveRenewRestartsNothingIfKubeadmFails(t *testing.T) {
	c := newRenewal(t)
	c.script("opt/kubeadm", "#!/bin/sh\necho no CA; exit 1\n")
	c.wantSaid(c.renew(), "no CA", "it has failed", "the API server was left")
	c.wantAtRest(c.read(manifestPath))
}
