package history

import (
	"cmp"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/kubevip"
)

// Stall is a time in which an API server gave no answer. AtMost is zero if its end was not seen.
type Stall struct {
	Began   time.Time     `json:"began"`
	AtLeast time.Duration `json:"at_least"`
	AtMost  time.Duration `json:"at_most,omitempty"`
}

// measureStall goes from the first request that got no answer to the first that did, in this container or the next.
func (s Source) measureStall(began time.Time, lines, next []kubevip.LogLine) Stall {
	// A healthy API server answers well within this.
	const prompt = 500 * time.Millisecond
	unanswered, answered := lastOf(lines, kubevip.LogLine.TimesOut), time.Time{}
	// client-go waits for one more answer before kube-vip exits.
	after := since(lines, lastOf(lines, kubevip.LogLine.GivesUpLease))
	for index, line := range after[1:] {
		if line.LeaseError() == "" && line.Time.Sub(after[index].Time) > prompt {
			unanswered, answered = line.Time, line.Time
		}
	}
	var asked time.Time
	for _, line := range next {
		switch {
		case !answered.IsZero():
		case line.Campaigns():
			asked = line.Time
		case line.LeaseError() != "":
			unanswered, asked = line.Time, line.Time.Add(s.Claim.Retry*22/10)
		case line.Leader() != "":
			answered = line.Time
			if !asked.IsZero() && answered.Sub(asked) > prompt {
				unanswered = answered
			}
		}
	}
	stall := Stall{Began: began, AtLeast: unanswered.Sub(began)}
	for _, seen := range s.stallsOfAPIServer(began, cmp.Or(answered, began.Add(time.Hour))) {
		if seen.Began.Sub(began).Abs() < time.Second {
			stall.AtLeast = max(stall.AtLeast, seen.AtLeast)
		}
	}
	if !answered.IsZero() {
		// The API server may have stalled just after the renewal before.
		stall.AtMost = answered.Sub(began) + s.Claim.Retry
	}
	return stall
}

// stallsOfAPIServer finds the renewals that kube-vip gave up on. The API server's log outlasts kube-vip's.
func (s Source) stallsOfAPIServer(from, to time.Time) (stalls []Stall) {
	// The scheduler and the controller manager ask for their leases too, and give up on each request after 5 s.
	const between = 5 * time.Second
	_, name := kubevip.SplitLease(s.Claim.MainLease())
	for _, line := range since(s.APIServerLog(), from) {
		last := len(stalls) - 1
		switch {
		case line.Time.After(to) || !strings.Contains(line.Text, "Post-timeout activity") ||
			!strings.Contains(line.Text, "/leases/"):
		case strings.Contains(line.Text, "PUT") && strings.Contains(line.Text, "/leases/"+name+`"`):
			stalls = append(stalls, Stall{Began: line.Time.Add(-s.Claim.Renew), AtLeast: s.Claim.Renew})
		case last >= 0 && line.Time.Sub(stalls[last].Began.Add(stalls[last].AtLeast)) <= between:
			stalls[last].AtLeast = line.Time.Sub(stalls[last].Began)
		}
	}
	return stalls
}
