package kubevip

import (
	"maps"
	"strings"
	"testing"
	"time"
)

func TestCause(t *testing.T) {
	for log, want := range map[string]string{
		"Error: unknown flag: --x\nUsage:\n  kube-vip manager\n" +
			"Flags:\n      --log   error, or more\n": "Error: unknown flag: --x",
		"INFO started\nERROR lost leadership\npanic: \n\ngoroutine 1:\n" +
			"main.failed()": "ERROR lost leadership | panic: ",
		"E0101 10:00:00 no lease\nINFO a\nINFO b\nINFO c\n" +
			"E0101 10:00:00 no lease": "E0101 10:00:00 no lease",
		"a\nb\nc\nd": "b | c | d",
		"":           "",
	} {
		if got := Cause(strings.Split(log, "\n")); got != want {
			t.Errorf("%q gives %q, want %q", log, got, want)
		}
	}
}

func TestSessions(t *testing.T) {
	states, err := Sessions(strings.NewReader(
		`time="2030-01-01T00:00:00Z" level=info msg="Peer Up" Key=192.0.2.1 State=BGP_FSM_OPENCONFIRM Topic=Peer
time="2030-01-01T00:00:00Z" level=info msg="Peer Up" Key="2001:db8::1" State=BGP_FSM_OPENCONFIRM Topic=Peer
2030/01/01 00:00:01 INFO Peer Up Topic=Peer Key=192.0.2.2
2030/01/01 00:00:02 INFO Peer Down Topic=Peer Key=192.0.2.2 State=BGP_FSM_ESTABLISHED Reason=hold-timer-expired
2030/01/01 00:00:03 INFO Add a peer configuration Topic=Peer Key=192.0.2.3`))
	want := map[string]bool{"192.0.2.1": true, "2001:db8::1": true, "192.0.2.2": false}
	if err != nil || !maps.Equal(states, want) {
		t.Errorf("the sessions are %v (%v)", states, err)
	}
}

func TestLastConflict(t *testing.T) {
	const prefix = "E1231 11:12:22.501844       1 leaderelection.go:441] "
	conflict := func(second int64, quotedLease string) LogLine {
		return LogLine{time.Unix(second, 0), prefix + "Failed to update lock optimistically: Operation cannot be " +
			"fulfilled on leases.coordination.k8s.io " + quotedLease + ": the object has been modified"}
	}
	failure := LogLine{time.Unix(5, 0), prefix + "error retrieving resource lock kube-system/lock: i/o timeout"}
	for name, test := range map[string]struct {
		lines []LogLine
		want  time.Time
	}{
		"the newest":       {[]LogLine{conflict(1, `"lock"`), failure, conflict(6, `"lock"`)}, time.Unix(6, 0)},
		"structured":       {[]LogLine{conflict(1, `\"lock\"`)}, time.Unix(1, 0)},
		"of another lease": {[]LogLine{conflict(1, `"lock-web"`)}, time.Time{}},
		"the read failed":  {[]LogLine{conflict(1, `"lock"`), failure}, time.Time{}},
	} {
		if got := LastConflict(test.lines, "lock"); !got.Equal(test.want) {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}
