package binary

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const recordPath = stateDir + "/settings.json"

// settle runs with nothing but what the node has stored.
func (h host) settle() (said string, ok bool) {
	out, err := exec.Command(program, "settle", "--root", h.root, "--node-name=cp1").CombinedOutput()
	return string(out), err == nil
}

func (h host) wantSettleToKeep(what string) {
	h.Helper()
	before := h.read(manifestPath)
	if said, _ := h.settle(); h.read(manifestPath) != before {
		h.Fatalf("%s, settle has changed the Pod: %s", what, said)
	}
}

func TestLiveSettleKeepsAChangeWhoseRunDidNotEnd(t *testing.T) {
	c := newCluster(t)
	command := c.startChange()
	c.check(command.Process.Kill())
	_ = command.Wait()
	// The dead run's lock would only cost its 20 s.
	c.Lock()
	c.lock = nil
	c.Unlock()
	c.wantSettleToKeep("after a change")
	left, _ := filepath.Glob(c.path(stateDir + "/settings-*"))
	if left != nil ||
		!strings.Contains(c.read(recordPath), `"leaseduration": 9`) {
		t.Errorf("%v remain beside %s", left, c.read(recordPath))
	}
	c.fails(options{"image_tag": absentTag}, "is back and runs")
	c.wantSettleToKeep("after a rollback")
}

func TestFaultFullStateDirectory(t *testing.T) {
	requireNamespaces(t)
	h := newHost(t, kubeadmRan, adminConf)
	h.mounts(nil, adminConf, true)
	const script = `cd "$0"; state=` + stateDir +
		`; mv $state kept; mkdir $state; mount -t tmpfs -o size=64k tmpfs $state; cp -a kept/. $state
		cat /dev/zero >$state/filler 2>&- || true
		"$@"; rm -r kept $state/filler; cp -a $state kept; umount $state; rmdir $state; mv kept $state`
	r := h.execute(h.command(h.arguments(aChange), "unshare", "--map-root-user", "--mount", "sh", "-ec",
		script, h.root))
	if !r.Changed {
		t.Fatalf("a full disk stands in the way of a repair: %s", r.text)
	}
	h.wantSettleToKeep("after a full disk")
}

func TestLiveDamagedSettingsStopOnlyWhatNeedsThem(t *testing.T) {
	c := newCluster(t)
	c.mounts(aChange, adminConf, true)
	for _, text := range []string{"{\"format\": 1, \"opt", "", "null", `{"format": 99}`} {
		c.write(recordPath, text)
		for command, want := range map[string]string{
			"handover": "cp1 holds nothing", "import": "kube_vip_leaseduration: 9", "status": "Running",
		} {
			if out, _ := c.commandLine(command, "--node-name=cp1").Output(); !strings.Contains(string(out), want) {
				t.Errorf("with %q, %s says: %s", text, command, out)
			}
		}
		if said, ok := c.settle(); ok || !strings.Contains(said, "settings.json") || strings.Contains(said, "delete") {
			t.Error(said)
		}
	}
	c.says(c.run(options{"step": "status", "reuse_settings": true}), "The stored settings are of no use")
	c.check(os.Remove(c.path(recordPath)))
	c.refuses(c.run(options{"reuse_settings": true}), "none are stored on this node", "leaseduration (9, would be 5)")
	c.write(recordPath, "damaged")
	c.mounts(aChange, adminConf, false)
	if said, ok := c.settle(); !ok {
		t.Errorf("a run has not mended the file: %s", said)
	}
}

func TestWithoutStoredSettingsATemplateIsNotDropped(t *testing.T) {
	h := newHost(t, kubeadmRan, adminConf)
	template := strings.Replace(host{T: t, root: "../../templates"}.read("pod.yml.tmpl"), "  labels:",
		"  labels:\n    team: ours", 1)
	h.mounts(options{"template_text": template}, adminConf, true)
	h.check(os.Remove(h.path(recordPath)))
	h.refuses(h.run(options{"reuse_settings": true}), "template", "team")
}
