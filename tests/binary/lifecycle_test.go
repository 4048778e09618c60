package binary

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"
)

// asTheRole plans, takes the turns and finishes.
func (c *cluster) asTheRole(changes options) result {
	c.Helper()
	var relayed struct {
		Ticket, Ledger any
		Route          []string
	}
	call := func(arguments options) result {
		r := c.run(arguments)
		c.check(json.Unmarshal([]byte(r.text), &relayed))
		return r
	}
	planning := options{"step": "plan"}
	maps.Copy(planning, changes)
	call(planning)
	hosts := []string{"cp1"}
	for relayed.Route = hosts; len(relayed.Route) > 0; {
		call(options{"step": "turn", "relay": options{"hosts": hosts, "batch": hosts, "tickets": []any{relayed.Ticket}, "ledger": relayed.Ledger}})
	}
	return call(options{"step": "finish", "relay": options{"ticket": relayed.Ticket, "ledgers": []any{relayed.Ledger}}})
}

func TestLiveADeadKubeletDoesNotBlockItsRepair(t *testing.T) {
	c := newCluster(t)
	c.deadKubelet = true
	if r := c.asTheRole(aChange); r.Failed || !r.Changed || r.Verified || !strings.Contains(r.text, "was not verified, because its kubelet") {
		t.Error(r.text)
	}
	c.wantAtRest(c.read(manifestPath))
}

func TestLiveBestEffortLeavesAHolderThatCannotBeChanged(t *testing.T) {
	c := newCluster(t)
	c.holder, c.theirs = "cp1", strings.Replace(c.theirs, "v1.0.3", absentTag, 1)
	before, stored := c.read(manifestPath), c.read(stateDir+"/settings.json")
	r := c.asTheRole(options{"leaseduration": 9, "best_effort": true})
	if r.Failed || r.Changed || r.Final || !strings.Contains(r.text, "stays as it was for now") || c.read(stateDir+"/settings.json") != stored {
		t.Error(r.text)
	}
	c.wantAtRest(before)
}

func TestLiveBestEffortDoesNotHideABadChange(t *testing.T) {
	c := newCluster(t)
	if r := c.asTheRole(options{"image_tag": absentTag, "best_effort": true}); !r.Failed || !strings.Contains(r.Msg, "ErrImageNeverPull") {
		t.Error(r.text)
	}
}

func TestStatusNamesANodeThatHasGoneBackToKubespray(t *testing.T) {
	c := newCluster(t)
	c.write(manifestPath, strings.Replace(c.read(manifestPath), "type: File", "", 1))
	if r := c.run(options{"step": "status"}); !strings.Contains(r.text, "gone back to kubespray's own Pod") || !strings.Contains(r.text, "vipboot.kubevip.wire") {
		t.Error(r.text)
	}
}

func TestAWithdrawnChangeIsToldByItsOwnHost(t *testing.T) {
	h := newHost(t)
	h.mounts(options{"control_plane_hosts": "cp2,cp1"}, adminConf, true)
	ticket := options{"host": "cp1", "stage": "gone", "dest": manifestPath}
	ledger := options{"ended": true, "story": options{"leader": "cp2"}, "members": []any{options{"host": "cp2"}, ticket}}
	if r := h.run(options{"step": "finish", "relay": options{"ticket": ticket, "ledgers": []any{ledger}}}); !strings.Contains(r.Msg, "has withdrawn") {
		t.Error(r.text)
	}
}
