package history

import (
	"fmt"
	"math"
	"time"

	"vipboot.kubevip/module/internal/manifest"
)

// Describe says what has happened and why, in whole sentences.
func (i Incident) Describe() string {
	text := i.cause()
	if i.MovedTo != "" && i.Kind != Handover && i.Kind != TakeBack && i.Kind != Move {
		text += " The VIP moved to " + i.MovedTo + "."
	}
	return text
}

func (i Incident) cause() string {
	const lost = "kube-vip could not renew its lease and exited, as "
	switch i.Kind {
	case Handover:
		return fmt.Sprintf("Handed %s to %s, in %s.", i.Detail, i.To, i.By)
	case TakeBack:
		return fmt.Sprintf("Took %s back from %s, which had not served, in %s.", i.Detail, i.To, i.By)
	case NewPod:
		return fmt.Sprintf("Replaced the pod for %s, in %s.", i.Detail, i.By)
	case Rollback:
		return fmt.Sprintf("Went back to the previous manifest, in %s.", i.By)
	case Shutdown, Renewal:
		return fmt.Sprintf("kube-vip was stopped in %s.", i.By)
	case Displaced:
		return "kube-vip exited, as its lease was given to another node. Who did that is unknown."
	case SlowAPI:
		if i.IsCutOff() {
			return lost + "the node was cut off from the network or from etcd: its API server gave no answer for " +
				i.Stall.String() + ", while another's did."
		}
		return lost + "its API server gave no answer for " + i.Stall.String() + "."
	case FailedAPI:
		return lost + "its requests failed: " + i.Detail
	case OOMKilled:
		return "kube-vip was killed for lack of memory."
	case Killed:
		return "kube-vip was killed with SIGKILL. By whom is unknown."
	case Stopped:
		return "kube-vip was stopped with SIGTERM, and not by this collection. By whom is unknown."
	case Crashed:
		return "kube-vip crashed. Its log says: " + i.Detail
	case NodeDown:
		return "The node, or its container runtime, went down without stopping kube-vip."
	case Silence:
		return "The node went away, and its kubelet has not reported since."
	case Move:
		return fmt.Sprintf("The VIP moved to %s. Why is unknown without the logs of %s.", i.To, i.Node)
	}
	if i.Count > 0 {
		return fmt.Sprintf("Earlier restarts whose cause is unknown, as their logs are gone: %d.", i.Count)
	}
	return "kube-vip ended. Why is unknown."
}

// isClose reports whether both ends of a stall were seen, and not only its start and a restart long after it.
func (s Stall) isClose() bool { return s.AtMost > 0 && s.AtMost-s.AtLeast <= 5*time.Second }

func (s Stall) String() string {
	if !s.isClose() {
		return fmt.Sprintf("at least %.0f s", math.Floor(s.AtLeast.Seconds()+0.1))
	}
	return fmt.Sprintf("%.0f to %.0f s", math.Floor(s.AtLeast.Seconds()+0.1), math.Ceil(s.AtMost.Seconds()))
}

// Advice gives lease times that would have outlasted the slow API servers among the incidents. It is empty if there
// were none, or if the present times would.
func Advice(incidents []Incident, claim manifest.Claim) string {
	var longest time.Duration
	certainty := "would have held"
	for _, incident := range incidents {
		if stall := incident.Stall; incident.Kind != SlowAPI || incident.IsCutOff() {
			continue
		} else if stall.isClose() {
			longest = max(longest, stall.AtMost)
		} else {
			longest, certainty = max(longest, stall.AtLeast+time.Second), "would have held for as long as was seen"
		}
	}
	const slow = "A slow API server has cost kube-vip its lease, which most often comes from etcd's disk or network."
	if longest <= claim.Renew {
		return ""
	} else if longest > time.Minute {
		return slow + " No sensible lease times would have outlasted that."
	}
	next := claim
	next.Renew = (longest + time.Second - 1).Truncate(time.Second)
	// A follower counts from when it last saw the lease change, and the holder from its next try.
	next.Duration = next.Renew + 2*next.Retry
	return fmt.Sprintf(slow+" kube_vip_leaseduration: %.0f with kube_vip_renewdeadline: %.0f %s. "+
		"The failover from a lost node would then take about %.0f s, in place of %.0f s.",
		next.Duration.Seconds(), next.Renew.Seconds(), certainty, (next.Duration + next.Retry).Seconds(),
		(claim.Duration + claim.Retry).Seconds())
}
