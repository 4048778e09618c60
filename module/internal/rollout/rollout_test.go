package rollout

import (
	"errors"
	"strings"
	"testing"
	"time"

	"vipboot.kubevip/module/internal/manifest"
)

func TestApproach(t *testing.T) {
	running := Pod{Running: true}
	seen := func(s Sight) Sight {
		s.Watching, s.APIListens, s.Registered = true, true, true
		return s
	}
	for name, test := range map[string]struct {
		sight Sight
		want  Approach
	}{
		"healthy":                        {seen(Sight{Pod: running, Elects: true, Holder: "cp2", VIPAnswers: true}), Guarded},
		"the VIP is unreachable from it": {seen(Sight{Pod: running, Elects: true, Holder: "cp2"}), Guarded},
		"no election":                    {seen(Sight{Pod: running}), Guarded},
		"crashing":                       {seen(Sight{Elects: true, Holder: "cp2", VIPAnswers: true}), Repair},
		"reported running, VIP dead":     {seen(Sight{Pod: running, Elects: true}), Repair},
		"local API down":                 {Sight{Elects: true}, AtOnce},
		"local API slow, VIP alive":      {Sight{APIListens: true, Elects: true, VIPAnswers: true}, Guarded},
		"slow API, no election":          {Sight{APIListens: true, Presumed: true}, Guarded},
		"all APIs hang":                  {Sight{APIListens: true, Elects: true, Holds: true}, AtOnce},
		"no Node yet":                    {Sight{Watching: true, APIListens: true, Elects: true}, AtOnce},
	} {
		if got := test.sight.Approach(); got != test.want {
			t.Errorf("%s: %d, want %d", name, got, test.want)
		}
	}
}

func TestConflict(t *testing.T) {
	old := manifest.Claim{Addresses: []string{"2001:db8::1"}, Lease: "a", OnLink: true, Services: true}
	for want, next := range map[string]manifest.Claim{
		"":                         {Addresses: []string{"192.0.2.1", "2001:DB8:0::1"}, Lease: "a", ServicesLease: "new"},
		"address":                  {Addresses: []string{"2001:db8::2"}, Lease: "a"},
		"arp_enabled":              {Addresses: old.Addresses},
		"enable_services_election": {Addresses: old.Addresses, Lease: "a", OnLink: true, Services: true, ServicesLease: "s"},
		"leasename":                {Addresses: old.Addresses, Lease: "b"},
	} {
		if option, _ := Conflict(old, next); option != want {
			t.Errorf("%+v conflicts in %q, want %q", next, option, want)
		}
	}
}

func TestWatch(t *testing.T) {
	written := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	at := func(second int) time.Time { return written.Add(time.Duration(second) * time.Second) }
	sight := func(state string, seen, started int, vip bool) Sight {
		return Sight{Watching: true, VIPAnswers: vip, Pod: Pod{State: state, Running: state == "Running", Seen: at(seen), Started: at(started)}}
	}
	healthy, silent := sight("Running", 0, 1, true), sight("Running", 0, 1, false)
	exitedAt := func(second int) Sight {
		s := sight(exited, 0, 0, true)
		s.Pod.Ended = at(second)
		return s
	}
	// The first sight is at second 2, and the second at the given one.
	for name, test := range map[string]struct {
		first, then Sight
		second      int
		denial      error
		want        Verdict
	}{
		"stable":                        {healthy, healthy, 8, nil, Verdict{Done: true}},
		"too young":                     {healthy, healthy, 4, nil, Verdict{Cause: "not yet run"}},
		"the old pod":                   {Sight{}, sight("Running", -9, -9, true), 60, nil, Verdict{Cause: "not reported"}},
		"the old pod crashes":           {Sight{}, sight("CrashLoopBackOff", -9, -9, true), 8, nil, Verdict{Cause: "not reported"}},
		"an exit":                       {Sight{}, exitedAt(2), 3, nil, Verdict{Failed: true, Cause: exited}},
		"an exit in an earlier life":    {Sight{}, exitedAt(-30), 3, nil, Verdict{Cause: exited}},
		"a slow pull":                   {Sight{}, sight("ContainerCreating", 0, 0, true), 60, nil, Verdict{Cause: "ContainerCreating"}},
		"a failed pull":                 {Sight{}, sight("ImagePullBackOff", 0, 0, true), 3, nil, Verdict{Failed: true, Cause: "ImagePullBackOff"}},
		"a restart":                     {healthy, sight("Running", 0, 3, true), 20, nil, Verdict{Failed: true, Cause: "restarted"}},
		"denied":                        {healthy, healthy, 8, errors.New("no lease"), Verdict{Cause: "no lease"}},
		"the VIP is moving":             {silent, silent, 8, nil, Verdict{Cause: "VIP"}},
		"a failure while the VIP moves": {silent, sight("ErrImageNeverPull", 0, 0, false), 3, nil, Verdict{Failed: true, Cause: "ErrImageNeverPull"}},
		"the VIP is lost":               {silent, silent, 30, nil, Verdict{Failed: true, VIPLost: true, Cause: "VIP"}},
	} {
		watch := Watch{Replacement: Replacement{Written: written}, Stable: 5 * time.Second, NeedsVIP: true, VIPPatience: 20 * time.Second}
		watch.Next(test.first, nil, at(2))
		got := watch.Next(test.then, test.denial, at(test.second))
		if got.Done != test.want.Done || got.Failed != test.want.Failed || got.VIPLost != test.want.VIPLost || !strings.Contains(got.Cause, test.want.Cause) {
			t.Errorf("%s: %+v, want %+v", name, got, test.want)
		}
	}
}
