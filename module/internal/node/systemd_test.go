package node

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"vipboot.kubevip/module/internal/units"
)

func TestWhatSystemctlShows(t *testing.T) {
	have := parseStates(`NextElapseUSecRealtime=Mon 2027-01-04 03:12:07 UTC
Id=a.timer
ActiveState=active
UnitFileState=enabled
NeedDaemonReload=no

Id=b.service
ActiveState=failed
UnitFileState=static
NeedDaemonReload=yes`)
	want := map[string]units.State{
		"a.timer":   {Enabled: true, Active: true, Next: time.Date(2027, 1, 4, 3, 12, 7, 0, time.UTC)},
		"b.service": {Failed: true, Stale: true},
	}
	if diff := cmp.Diff(want, have); diff != "" {
		t.Error(diff)
	}
}
