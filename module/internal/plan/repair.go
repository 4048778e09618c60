package plan

import "vipboot.kubevip/module/internal/health"

// repair writes every node before it waits for any: the one that blocks the VIP may come last.
// It has the lock where an API server could give it, and does not wait for one that is down.
func (t *turn) repair() Decision {
	if t.me.State == Pending {
		t.me.State, t.me.Touched = Written, true
		actions := []Action{{Verb: Grant}, {Verb: Write}}
		if t.holdsLock() {
			return t.fenced("writing the manifest at once", actions...)
		}
		return t.act("writing the manifest at once", actions...)
	}
	if member := t.first(Pending); member != nil {
		return t.at(member, nil)
	}
	if t.me.State == Written {
		return t.startWatch()
	}
	if member := t.first(Written); member != nil {
		return t.at(member, nil)
	}
	if mute := t.stillMute(); mute != nil {
		return t.stop("The VIP is still down: on %s %s. %s", mute.Host, mute.Mute, health.PathRemedy(t.view.Claim()))
	}
	if witness := t.forceWitness(); witness != nil {
		return t.at(witness, t.awaitVIP)
	}
	return t.end()
}

// stillMute is a repaired member that announces nothing, where no other node makes up for that.
func (t *turn) stillMute() *Member {
	anyAnnounces := t.find(func(m *Member) bool { return m.Announces }) != nil
	return t.find(func(m *Member) bool {
		return m.Touched && !m.Unverified && m.Mute != "" && (!anyAnnounces || (t.view.Claim().Lease != "" && t.leads(m)))
	})
}

// undo restores every node before it waits for any, for the same reason. It needs no lock.
func (t *turn) undo() Decision {
	if member := t.first(Undo); member != nil {
		return t.at(member, t.restore)
	}
	if member := t.first(Undone); member != nil {
		return t.at(member, t.awaitRestored)
	}
	if member := t.first(Proven); member != nil {
		return t.at(member, t.accept)
	}
	return t.end()
}

func (t *turn) restore() Decision {
	view, me := t.view, t.me
	if me.Stamp != view.Stamp() || (view.Journal == nil && !t.VIPLost && !t.PathLost) {
		me.State = Restored
		return t.act("another run has taken the change over")
	}
	// Whether this node serves decides about the bridge, so that is worth a short wait.
	if view.Carries() && view.Holder.IsUnknown() && t.waited() < view.Claim().Renew {
		return wait("%s", view.Holder.Why())
	}
	me.State, me.Touched = Undone, true
	return t.act("restoring the previous manifest", append(t.bridgeOwnRestart(), Action{Verb: Restore, Target: me.Change.Backup})...)
}

func (t *turn) awaitRestored() Decision {
	me := t.me
	switch {
	case me.Change.Backup == "":
		t.Failure += " " + me.Host + " had no manifest before, and has none now."
	case (me.Broken && !me.Unfinished) || me.Idle || me.Stalled:
		t.Failure += " On " + me.Host + " the previous manifest is back, which did not work either."
	default:
		return t.startWatch()
	}
	me.State = Restored
	return t.act("there is no pod to wait for")
}
