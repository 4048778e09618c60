package plan

import (
	"strings"

	"vipboot.kubevip/module/internal/words"
)

// Forecast tells what a rollout would do, from the surveys that its hosts have made in check mode. The leader would begin it.
func Forecast(leader string, hosts []string, surveys []Ledger) (order []string, lines []string) {
	ledger := NewLedger("", "", hosts, nil)
	for _, survey := range surveys {
		if member := ledger.Member(survey.Members[0].Host); member != nil {
			*member, ledger.Story = survey.Members[0], survey.Story
		}
	}
	members := ledger.Members
	if ledger.mustRepair() {
		for _, member := range members {
			if member.Sight != "" {
				order = append(order, member.Host)
			}
		}
		return order, []string{"The VIP is down, so " + words.And(order) + " would be written at once."}
	}
	story := ledger.Story
	holder := ledger.find(func(m *Member) bool { return m.Holds || strings.EqualFold(m.Host, story.Holder) })
	// The surveys end on the last host, which is preferred among equals.
	here := ledger.Member(leader)
	for index := range members {
		if members[index].Host != leader {
			here = &members[index]
		}
	}
	var first *Member
	proven := false
	for ledger.first(Pending) != nil {
		here = ledger.choose(here, func(m *Member) bool { return m.Leads && !proven })
		if here.State, order = Done, append(order, here.Host); first == nil {
			first = here
		}
		proven = holder != nil && first.Movable
	}
	if first == nil {
		return nil, []string{"No kube-vip would restart."}
	}
	var move string
	switch {
	case !first.Movable || story.Holder == "":
		move = "No holder would hand the VIP over."
	case story.Alone:
		move = "The VIP would stay on " + first.Host + ", the only control plane."
	case first == holder:
		move = "The VIP would move to another node first, and come back to prove the new Pod."
	case holder == nil:
		move = "The VIP would stay on " + story.Holder + ", which is not in this run, so the new Pod would not be proven."
	case holder.State == "" && story.Shape == first.Shape:
		move = "The VIP would stay on " + holder.Host + ", which has proven that Pod."
	default:
		move = "The VIP would move from " + holder.Host + " to " + first.Host + ", to prove the new Pod there."
	}
	return order, []string{"kube-vip would restart on " + strings.Join(order, ", then ") + ".", move}
}
