package sim

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"vipboot.kubevip/module/internal/agent"
	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/health"
	"vipboot.kubevip/module/internal/plan"
)

type strategy int

const (
	linear strategy = iota
	serial
	free
	// commandLine runs on one node after another, each on its own.
	commandLine
)

// run stands in for the role: it plans on each host, carries the ledger, and finishes.
type run struct {
	value    value
	hosts    []*node
	strategy strategy
	// goal is zero for a rollout. ended is the ledger of a run that has one.
	goal  plan.Goal
	ended plan.Ledger
	// At step killAt the controller dies, and with killsModule the call too. At turn loseAt the connection does.
	killAt, loseAt, faultAt  int
	killsModule, lostForGood bool
	onlyLooks, force         bool

	steps, effects, turns int
	dead                  bool
	gone                  *node
	lasting               map[*seat]bool
	tickets               map[*node]plan.Ticket
	failure               string
	// surveys are those of check mode.
	surveys []plan.Ledger
	// changed lists the nodes that it has written under guard.
	changed []*node
	// repairs means that the VIP was down at one of its unguarded writes. The first may bring it back.
	repairs bool
	orphans sync.WaitGroup
}

var policy = plan.Policy{Timeout: 40 * second, Stable: 2 * second}

// desync gives each goroutine instants of its own, so that a seed always gives the same order.
func (w *world) desync() {
	w.processes++
	now := time.Since(w.epoch)
	time.Sleep(now.Truncate(time.Millisecond) + time.Millisecond + time.Duration(w.processes) - now)
}

// call runs one process with the node locked.
func (w *world) call(r *run, n *node, wanted *value, do func(*agent.Agent)) {
	time.Sleep(300 * time.Millisecond)
	for n.busy != nil && !r.onlyLooks {
		time.Sleep(200 * time.Millisecond)
	}
	p := &process{world: w, on: n, run: r}
	if !r.onlyLooks {
		n.busy = p
	}
	defer func() {
		if fault := recover(); fault != nil && fault != (killed{}) {
			panic(fault)
		} else if fault != nil {
			w.tell("the process on %s is killed", n.name)
			w.checkLastGoodManifest(n)
		}
		p.exit()
	}()
	loop := &agent.Agent{Host: n.name, Files: p, API: p, Network: p, Policy: policy, Trace: p.trace}
	if p.loop = loop; wanted != nil {
		pod := w.render(*wanted, n.name)
		loop.Change = agent.Change{Wanted: pod, Differs: pod.Digest != n.manifest.Digest, Grant: func() error {
			err := p.effect()
			n.granted[wanted.name] = n.granted[wanted.name] || err == nil
			return err
		}}
	}
	do(loop)
}

func (w *world) play(r *run) {
	w.desync()
	w.tell("== %s", r)
	r.lasting, r.tickets = map[*seat]bool{}, map[*node]plan.Ticket{}
	switch {
	case r.goal.Kind != "":
		w.maintain(r)
	case r.strategy == linear:
		w.batch(r, r.hosts, r.hosts)
	case r.strategy == serial, r.strategy == commandLine:
		for _, n := range r.hosts {
			if hosts := []*node{n}; r.failure == "" && r.strategy == serial {
				w.batch(r, hosts, r.hosts)
			} else if r.failure == "" {
				w.batch(r, hosts, hosts)
			}
		}
	default:
		var group sync.WaitGroup
		for _, n := range r.hosts {
			time.Sleep(100 * time.Millisecond)
			group.Go(func() {
				if w.desync(); w.plan(r, n) {
					w.finish(r, n, w.relay(r, n, r.hosts, r.hosts))
				}
			})
		}
		group.Wait()
	}
	switch {
	case r.dead:
		w.tell("== the run is dead")
	case r.failure != "":
		w.tell("== the run fails")
	default:
		w.tell("== the run succeeds")
	}
}

func (r *run) String() string {
	text := fmt.Sprintf("a rollout of the %s Pod", r.value.name)
	if r.goal.Kind != "" {
		text = "a " + string(r.goal.Kind)
	}
	if r.onlyLooks {
		text += " in check mode"
	}
	var hosts []string
	for _, n := range r.hosts {
		hosts = append(hosts, n.name)
	}
	return text + " begins on " + strings.Join(hosts, ", ")
}

func (w *world) batch(r *run, batch, hosts []*node) {
	changed := slices.DeleteFunc(slices.Clone(batch), func(n *node) bool { return !w.plan(r, n) })
	if len(changed) == 0 {
		return
	}
	ledger := w.relay(r, changed[0], batch, hosts)
	for _, n := range changed {
		w.finish(r, n, ledger)
	}
}

// plan reports whether the host has a part in the rollout.
func (w *world) plan(r *run, n *node) (staged bool) {
	if r.dead {
		return false
	}
	w.call(r, n, &r.value, func(loop *agent.Agent) {
		ticket := plan.Ticket{Host: n.name, Stamp: fact.Files{Written: n.manifest.Written}.Stamp()}
		if staged = loop.Change.Differs || agent.JournalOf(loop.Files) != nil || len(n.stages) > 0 || w.bridged(&n.seat) || w.mayHaveAStray(n) || n.lost; !staged {
			n.journal = nil
		} else if r.onlyLooks {
			loop.Policy.Check, ticket.Stage, staged = true, "none", false
			var teller plan.Teller
			trace := loop.Trace
			loop.Trace = func(view *fact.View, ledger plan.Ledger, decision plan.Decision) {
				teller.See(view, ledger, decision)
				trace(view, ledger, decision)
			}
			decision, survey := loop.Turn(plan.NewLedger("check", "", []string{n.name}, []plan.Ticket{ticket}))
			teller.End(&survey, decision)
			r.surveys = append(r.surveys, survey)
		} else {
			n.stages = append(n.stages, w.version())
			ticket.Stage, ticket.Shape, ticket.Force = strconv.Itoa(w.versions), r.value.name, r.force
		}
		r.tickets[n] = ticket
	})
	return staged
}

func (w *world) mayHaveAStray(n *node) bool {
	return w.mode != unelected && n.carried != nil && n.apiUp && w.lease.holder != n.name
}

// maintain stands in for the playbooks handover and drill, or for the command on the first host.
func (w *world) maintain(r *run) {
	var surveys []plan.Ledger
	for _, n := range r.hosts {
		survey := plan.NewLedger("", "", []string{n.name}, nil)
		if r.strategy != commandLine {
			w.call(r, n, nil, func(loop *agent.Agent) {
				loop.Policy.Check = true
				_, survey = loop.Turn(survey)
			})
		}
		survey.Goal = r.goal
		surveys = append(surveys, survey)
	}
	r.ended = w.carryLedger(r, r.hosts[0], plan.Join(fmt.Sprint("run", w.version()), "a play", r.goal.Kind, surveys, nil))
	if r.failure = r.ended.Failure; !r.ended.Ended {
		r.failure += " (cut off)"
	}
}

func (w *world) relay(r *run, first *node, batch, hosts []*node) plan.Ledger {
	var names []string
	var tickets []plan.Ticket
	for _, n := range hosts {
		if ticket, planned := r.tickets[n]; planned && slices.Contains(batch, n) {
			tickets = append(tickets, ticket)
		}
		names = append(names, n.name)
	}
	return w.carryLedger(r, first, plan.NewLedger(fmt.Sprint("run", w.version()), "a play", names, tickets))
}

// carryLedger takes it from turn to turn, as text.
func (w *world) carryLedger(r *run, first *node, ledger plan.Ledger) plan.Ledger {
	for route, lost := []string{first.name}, map[string]string{}; len(route) > 0 && !r.dead; {
		n := w.node(route[0])
		r.turns++
		if r.turns != r.loseAt && n != r.gone {
			ledger, route = w.turn(r, n, ledger, lost)
			lost = map[string]string{}
			continue
		}
		if n != r.gone {
			w.tell("the connection to %s is lost", n.name)
			given := ledger
			r.orphans.Go(func() {
				w.desync()
				w.turn(r, n, given, nil)
			})
			if r.lostForGood {
				r.gone = n
			}
		}
		time.Sleep(second)
		route, lost[n.name] = route[1:], "ssh has ended"
	}
	w.checkSecrets(ledger)
	r.ended = ledger
	return ledger
}

func (w *world) turn(r *run, n *node, ledger plan.Ledger, lost map[string]string) (next plan.Ledger, route []string) {
	ledger.Arrive(n.name, lost)
	var decision plan.Decision
	w.call(r, n, &r.value, func(loop *agent.Agent) {
		me := ledger.Member(n.name)
		stage, _ := strconv.Atoi(me.Stage)
		if me.State != plan.Pending || !slices.Contains(n.stages, stage) {
			loop.Change = agent.Change{}
		}
		loop.Policy.Check = r.onlyLooks
		if decision, ledger = loop.Turn(ledger); ledger.Member(n.name).Sight != "" && r.goal.Kind == "" {
			n.dropStages(func(other int) bool { return other < stage })
		}
	})
	time.Sleep(decision.Pause)
	if decision.Kind == plan.Pass {
		route = ledger.Route(decision.Host)
	}
	// A full trip through JSON for every turn would double the simulator's time.
	if w.versions%8 != 0 {
		return ledger, route
	}
	text, err := json.Marshal(ledger)
	w.require(11, err == nil && json.Unmarshal(text, &next) == nil, "the ledger cannot be carried: %v", err)
	return next, route
}

func (w *world) finish(r *run, n *node, ledger plan.Ledger) {
	if r.dead || n == r.gone {
		r.failure += " (no finish on " + n.name + ")"
		return
	}
	w.call(r, n, nil, func(*agent.Agent) {
		me := ledger.Member(n.name)
		stage, _ := strconv.Atoi(me.Stage)
		r.tickets[n] = plan.Ticket{Host: n.name, Stamp: fact.Files{Written: n.manifest.Written}.Stamp()}
		if n.dropStages(func(other int) bool { return other == stage }); !ledger.Ended || ledger.Failure != "" {
			r.failure += " " + ledger.Failure
			return
		}
		if me.Stamp != r.tickets[n].Stamp {
			return
		}
		w.checkVerified(r, n, me)
		if n.journal = nil; n.running && n.pod.Digest == n.manifest.Digest {
			n.granted = map[string]bool{r.value.name: true}
		}
	})
}

func (w *world) status(n *node) (report health.Report) {
	w.call(&run{onlyLooks: true}, n, nil, func(loop *agent.Agent) {
		view, neighbour := loop.Examine(false)
		report = health.Judge(health.Evidence{View: view, Neighbour: neighbour})
	})
	return report
}
