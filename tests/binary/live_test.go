package binary

import (
	"bufio"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (c *cluster) fails(changes options, words ...string) {
	c.Helper()
	before := c.read(manifestPath)
	r := c.run(changes)
	for _, word := range words {
		if !r.Failed || r.Verified || !strings.Contains(r.Msg, word) {
			c.Errorf("want a failure with %q, have %s", word, r.text)
		}
	}
	c.wantAtRest(before)
}

func (c *cluster) commandLine(arguments ...string) *exec.Cmd {
	return exec.Command(program, append(arguments, "--root", c.root)...)
}

// renewUntil puts a certificate with that end into admin.conf.
// The token stays, which is all that the stand-in asks for.
func (h host) renewUntil(end time.Time) {
	public, private, err := ed25519.GenerateKey(nil)
	h.check(err)
	template := &x509.Certificate{NotAfter: end}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	h.check(err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	h.check(err)
	encode := func(kind string, der []byte) string {
		return base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	before, _, _ := strings.Cut(h.read(adminConf), `"token": "t"`)
	h.write(adminConf, fmt.Sprintf(`%s"token": "t", "client-certificate-data": %q, "client-key-data": %q}}]}`,
		before, encode("CERTIFICATE", certificate), encode("PRIVATE KEY", key)))
}

func TestLiveAFollowerIsChangedUnderTheLock(t *testing.T) {
	c := newCluster(t)
	c.mounts(nil, adminConf, false)
	if c.locks > 0 {
		t.Error("an unchanged run has taken the lock")
	}
	r := c.mounts(aChange, adminConf, true)
	if !r.Verified || c.locks == 0 ||
		!strings.Contains(r.text, "has not been seen to serve the VIP, because the holder, cp2, is not in this run") {
		t.Error(r.text)
	}
	c.wantAtRest(c.read(manifestPath))
}

func TestLiveABadPodIsRestored(t *testing.T) {
	c := newCluster(t)
	c.fails(options{"image_tag": absentTag}, "ErrImageNeverPull", "is back and runs")
}

func TestLiveTheCauseOfAnExitIsQuoted(t *testing.T) {
	c := newCluster(t)
	c.write("var/log/pods/kube-system_kube-vip-cp1_hash/kube-vip/0.log",
		"T stderr F Error: unknown flag: "+unknownFlag+" s3cret\n"+
			"T stderr F Usage:\n"+strings.Repeat("T stderr F       --flag   what it does after an error\n", 200)+
			"T stderr F \n")
	c.fails(options{"extra_args": []string{unknownFlag}, "bgp_peerpass": "s3cret"},
		"Its log says: Error: unknown flag: --no-such-flag (hidden).")
}

func TestLiveAPodThatIsNotReportedIsNotVerified(t *testing.T) {
	c := newCluster(t)
	c.unreported = true
	c.fails(options{"leaseduration": 9, "rollout_timeout": 1}, "has not reported the pod",
		"the previous manifest is back")
}

func TestLiveANameThatNoNodeHasIsRefused(t *testing.T) {
	newCluster(t).fails(options{"node_name": "nobody"}, "Nothing was changed", "No Node is named nobody")
}

func TestLiveANodeWithNoManifestNeedsTheOthersLease(t *testing.T) {
	c := newCluster(t)
	c.check(os.Remove(c.path(manifestPath)))
	c.refuses(c.run(options{"leasename": "other"}), "leasename differs from what kube-vip on cp2 runs")
	if c.exists(manifestPath) {
		t.Error("the node was written")
	}
	c.mounts(options{"control_plane_hosts": "cp2,cp1"}, adminConf, true)
}

func TestLiveAnExpiredCertificateIsRefused(t *testing.T) {
	c := newCluster(t)
	c.renewUntil(time.Now().Add(-time.Hour))
	c.fails(aChange, "Nothing was changed", "admin.conf has expired")
	if r := c.mounts(nil, adminConf, false); !strings.Contains(r.text, "ends on") {
		t.Errorf("want only a warning about the pod that runs: %s", r.text)
	}
}

// startChange returns once the new manifest is written, while its pod is awaited.
func (c *cluster) startChange() *exec.Cmd {
	command := c.command(c.arguments(options{"leaseduration": 9, "rollout_stable_seconds": 30}))
	command.Stdout = &strings.Builder{}
	before := c.read(manifestPath)
	c.check(command.Start())
	for deadline := time.Now().Add(time.Minute); c.read(manifestPath) == before; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.Fatal("the manifest was not written")
		}
	}
	return command
}

func TestLiveSIGTERMRollsBack(t *testing.T) {
	c := newCluster(t)
	before := c.read(manifestPath)
	command := c.startChange()
	c.check(command.Process.Signal(syscall.SIGTERM))
	err := command.Wait()
	if err == nil || !strings.Contains(fmt.Sprint(command.Stdout), "was interrupted: terminated") {
		t.Errorf("it ends with %v: %s", err, command.Stdout)
	}
	c.wantAtRest(before)
}

func TestLiveADeadlineRollsBack(t *testing.T) {
	c := newCluster(t)
	before := c.read(manifestPath)
	out, err := c.commandLine("settle", "--timeout=6s", "--set=kube_vip_leaseduration=9",
		"--set=kube_vip_rollout_stable_seconds=60").CombinedOutput()
	if err == nil || !strings.Contains(string(out), "--timeout of 6s has passed") {
		t.Errorf("it ends with %v: %s", err, out)
	}
	c.wantAtRest(before)
}

func TestTheStepsOfReleaseOneAreRefused(t *testing.T) {
	h := newHost(t)
	for _, step := range []string{"plan", "change", "restore"} {
		h.refuses(h.run(options{"step": step}), "step", "apply")
	}
}

func TestLiveTheCommandLineWaitsForTheLockAndOutlivesItsTerminal(t *testing.T) {
	c := newCluster(t)
	before := c.read(manifestPath)
	c.lock = &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			ResourceVersion: "theirs", Annotations: map[string]string{"vipboot.kubevip/owner": "a play"},
		},
	}
	command := c.commandLine("settle", "--set", "kube_vip_leaseduration=9")
	stderr, err := command.StderrPipe()
	c.check(err)
	c.check(command.Start())
	line, _ := bufio.NewReader(stderr).ReadString('\n')
	if !strings.Contains(line, "another run holds the lock: a play") || c.read(manifestPath) != before {
		t.Errorf("want it to wait, and to say for whom: %s", line)
	}
	c.check(stderr.Close())
	c.check(command.Process.Signal(syscall.SIGHUP))
	c.Lock()
	c.lock = nil
	c.Unlock()
	if err := command.Wait(); err != nil || c.read(manifestPath) == before {
		t.Errorf("it ended with %v, and has not made its change", err)
	}
	c.wantAtRest(c.read(manifestPath))
}

func TestLiveStatusGoesByNoClock(t *testing.T) {
	c := newCluster(t)
	c.holder = "cp1"
	if r := c.run(options{"step": "status"}); !r.Status.Holder {
		t.Error(r.text)
	}
}
