package sim

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"vipboot.kubevip/module/internal/endpoint"
	"vipboot.kubevip/module/internal/migration"
)

// move is a scenario's cluster and its runs of migrate.
type move struct {
	Endpoint       string
	Nodes, Workers int
	// Others may be helm and outsider.
	Others []string
	Runs   []moveRun
}

type moveRun struct {
	To            string
	Check, Finish bool
	// KillAfter counts writes. OthersMove has the operator move what is theirs before the run.
	KillAfter  int  `yaml:"kill_after"`
	OthersMove bool `yaml:"others_move"`
}

func (given move) site(faults map[string]string) *site {
	s := newSite(given.Endpoint, given.Nodes, given.Workers)
	if slices.Contains(given.Others, "helm") {
		s.helm = s.machines[0].kubelet
	}
	if slices.Contains(given.Others, "outsider") {
		s.outsider = s.machines[0].kubelet
	}
	for name, fault := range faults {
		s.machine(name).fault = fault
	}
	return s
}

func (s *site) tell(format string, values ...any) {
	s.story = append(s.story, fmt.Sprintf(format, values...))
}

func (s *site) moveOthers(to string) {
	if s.dns != "" {
		s.dns = to
	}
	for _, other := range []*client{&s.helm, &s.outsider} {
		if other.endpoint.IsName() && other == &s.outsider {
			other.address = to
		} else if other.endpoint != "" && !other.endpoint.IsName() {
			*other = client{endpoint.New(to, "6443"), to}
		}
	}
}

// migrate does what the role does. The plan has not ended if the run was killed.
func (s *site) migrate(given moveRun) (plan migration.Plan) {
	if given.OthersMove {
		s.tell("== the operator moves what is theirs")
		s.moveOthers(given.To)
	}
	s.tell("== migrate to %s%s%s", given.To, map[bool]string{true: ", to finish"}[given.Finish],
		map[bool]string{true: ", in check mode"}[given.Check])
	inventory := migration.Inventory{
		Addresses: []string{given.To}, OnLink: true, Port: "6443", APIServerPort: "6443", Finish: given.Finish,
		Name: s.name,
	}
	s.budget = cmp.Or(given.KillAfter, math.MaxInt)
	for failure := ""; !plan.Ended; {
		request := migration.Request{Last: plan, Failure: failure, Check: given.Check, Unreached: map[string]string{}}
		for _, m := range s.machines {
			if m.controlPlane {
				request.ControlPlanes = append(request.ControlPlanes, m.name)
			}
			if m.fault == "down" || m.fault == "no ssh" {
				request.Unreached[m.name] = "ssh has timed out"
			} else {
				request.Nodes = append(request.Nodes, s.survey(m, inventory, plan.Target))
			}
		}
		plan = migration.Next(request)
		failure = s.carryOut(plan, inventory)
		if s.budget < 0 {
			s.tell("== the run is killed")
			return migration.Plan{}
		}
	}
	for _, line := range plan.Report {
		s.tell("> %s", line)
	}
	if plan.Failure != "" {
		s.tell("> error: %s", plan.Failure)
	}
	return plan
}

func (s *site) carryOut(plan migration.Plan, inventory migration.Inventory) (failure string) {
	for _, step := range plan.Steps {
		if failure == "" && s.budget >= 0 {
			s.tell("%s", step.Text)
			failure = s.take(step, plan.Target)
		}
	}
	if plan.Rollout != nil {
		s.tell("%s", plan.Rollout.Text)
		failure = s.rollOut(*plan.Rollout, inventory)
	}
	return failure
}

func (given move) transcript(faults map[string]string) string {
	s := given.site(faults)
	for _, next := range given.Runs {
		s.migrate(next)
	}
	s.tell("")
	for _, violation := range slices.Compact(slices.Sorted(slices.Values(s.violations))) {
		s.tell("VIOLATED: %s", violation)
	}
	if s.violations == nil {
		s.tell("Every client was served throughout.")
	}
	return strings.Join(s.story, "\n") + "\n"
}

func drawMove(random *rand.Rand) (given move, faults map[string]string) {
	given = move{
		Endpoint: pick(random, slices.Sorted(maps.Keys(starts))...), Nodes: 1 + random.IntN(4), Workers: random.IntN(3),
		Others: []string{pick(random, "", "", "helm"), pick(random, "", "", "outsider")},
	}
	faults = map[string]string{}
	if random.IntN(3) == 0 {
		faults[fmt.Sprint("cp", 1+random.IntN(given.Nodes))] =
			pick(random, "absent image", "external CA", "no ssh", "hardened", "firewall", "no HAProxy")
	} else if given.Workers > 0 && random.IntN(3) == 0 {
		faults["worker1"] = pick(random, "down", "no ssh", "filtered", "hardened")
	}
	to := newAddress
	if strings.HasPrefix(given.Endpoint, "keepalived") {
		to = pick(random, oldAddress, oldAddress, newAddress)
	}
	for range random.IntN(5) {
		next := moveRun{To: to, Check: random.IntN(8) == 0, Finish: random.IntN(3) == 0, KillAfter: random.IntN(40)}
		if given.Endpoint == "kube-vip" || given.Endpoint == "a name in /etc/hosts" {
			next.To = pick(random, oldAddress, newAddress, newAddress)
		}
		given.Runs = append(given.Runs, next)
	}
	given.Runs = append(given.Runs, moveRun{To: to})
	return given, faults
}

// Whatever is killed, fails or is taken back, every client stays served, and once the faults are gone the move ends.
func TestMoves(t *testing.T) {
	for seed := range *schedules / 5 {
		given, faults := drawMove(rand.New(rand.NewPCG(uint64(seed), 24)))
		s, last := given.site(faults), given.Runs[len(given.Runs)-1]
		for _, next := range given.Runs {
			s.migrate(next)
		}
		for _, m := range s.machines {
			m.fault = ""
		}
		s.migrate(last)
		last.Finish, last.OthersMove = true, true
		plan := s.migrate(last)
		for name, c := range s.clients() {
			if c.address != last.To || c.endpoint.Port() != "6443" {
				s.violations = append(s.violations, name+" has not moved")
			}
		}
		isUnfinished := func(m *machine) bool {
			return !slices.Equal(m.pod, []string{last.To}) || m.loadedOld ||
				(last.To == oldAddress && m.keepalived.Enabled)
		}
		if plan.Failure != "" || s.record != nil || slices.ContainsFunc(s.controlPlanes(), isUnfinished) ||
			s.migrate(last).Changed {
			s.violations = append(s.violations, "the move has not ended")
		}
		if s.violations != nil {
			t.Fatalf("seed %d: %+v with %v: %s\n%s", seed, given, faults, s.violations[0], strings.Join(s.story, "\n"))
		}
	}
}
