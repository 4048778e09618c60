package binary

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

// asTheRole prepares, takes the turns and finishes.
func (c *cluster) asTheRole(changes options) result {
	c.Helper()
	var relayed struct {
		Run       any
		NextHosts []string `json:"next_hosts"`
	}
	call := func(arguments options) result {
		r := c.run(arguments)
		relayed.Run = nil
		c.check(json.Unmarshal([]byte(r.text), &relayed))
		return r
	}
	call(asStep("_prepare", nil, changes))
	part, hosts := relayed.Run, []string{"cp1"}
	call(asStep("_turn", options{
		"opening": options{"workflow": "rollout", "hosts": hosts, "batch": hosts, "parts": []any{part}},
	}, nil))
	for len(relayed.NextHosts) > 0 {
		call(asStep("_turn", options{"state": relayed.Run}, nil))
	}
	return call(asStep("_finish", options{"state": part, "ended": []any{relayed.Run}}, nil))
}

func TestLiveADeadKubeletDoesNotBlockItsRepair(t *testing.T) {
	c := newCluster(t)
	c.deadKubelet = true
	r := c.asTheRole(aChange)
	if r.Failed || !r.Changed || r.Verified || !strings.Contains(r.text, "was not verified, because its kubelet") {
		t.Error(r.text)
	}
	c.wantAtRest(c.read(manifestPath))
}

func TestLiveBestEffortLeavesAHolderThatCannotBeChanged(t *testing.T) {
	c := newCluster(t)
	c.holder, c.theirs = "cp1", strings.Replace(c.theirs, "v1.0.3", absentTag, 1)
	before, stored := c.read(manifestPath), c.read(stateDir+"/settings.json")
	r := c.asTheRole(options{"leaseduration": 9, "best_effort": true})
	if r.Failed || r.Changed || r.Final || !strings.Contains(r.text, "stays as it was for now") ||
		c.read(stateDir+"/settings.json") != stored {
		t.Error(r.text)
	}
	c.wantAtRest(before)
}

func TestLiveBestEffortDoesNotHideABadChange(t *testing.T) {
	c := newCluster(t)
	r := c.asTheRole(options{"image_tag": absentTag, "best_effort": true})
	if !r.Failed || !strings.Contains(r.Msg, "ErrImageNeverPull") {
		t.Error(r.text)
	}
}

func TestStatusNamesANodeThatHasGoneBackToKubespray(t *testing.T) {
	c := newCluster(t)
	c.write(manifestPath, strings.Replace(c.read(manifestPath), "type: File", "", 1))
	r := c.run(options{"step": "status"})
	if !strings.Contains(r.text, "gone back to kubespray's own Pod") ||
		!strings.Contains(r.text, "vipboot.kubevip.wire") {
		t.Error(r.text)
	}
}

func TestAWithdrawnChangeIsToldByItsOwnHost(t *testing.T) {
	h := newHost(t)
	h.mounts(options{"control_plane_hosts": "cp2,cp1"}, adminConf, true)
	own := options{"host": "cp1", "stage": "gone", "dest": manifestPath}
	ended := options{"ended": true, "summary": options{"initiator": "cp2"}, "nodes": []any{options{"host": "cp2"}, own}}
	r := h.run(asStep("_finish", options{"state": options{"nodes": []any{own}}, "ended": []any{ended}}, nil))
	if !strings.Contains(r.Msg, "was withdrawn") {
		t.Error(r.text)
	}
}

func TestLiveOnlyAManifestThatIsMadeAgainMayTakeTwoRollouts(t *testing.T) {
	c := newCluster(t)
	change := options{"extra_env": options{"vip_arpRate": "1234"}, "reuse_settings": true}
	if r := c.run(asStep("_prepare", nil, change)); r.Next != "rollout" {
		t.Errorf("an ordinary change asks for %q", r.Next)
	}
	c.check(os.Remove(c.path(manifestPath)))
	if r := c.run(asStep("_prepare", nil, change)); r.Next != "rollouts" {
		t.Errorf("a lost manifest asks for %q: %s", r.Next, r.text)
	}
}
