package sim

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"gopkg.in/yaml.v3"

	"vipboot.kubevip/module/internal/run"
)

var record = flag.Bool("record", false, "write the transcripts in testdata/scenarios anew")

// scenario is the head of a file in testdata/scenarios. Its README describes the keys.
type scenario struct {
	Cluster struct {
		Nodes          int
		Mode, Services string
		EtcdLeader     string `yaml:"etcd_leader"`
	}
	Faults map[string]string
	Runs   []scenarioRun
	Move   *move
}

type scenarioRun struct {
	Operation, Pod, From, To string
	Hosts                    []string
	Check, Force, Command    bool
	KillAfter                string        `yaml:"kill_after"`
	SignalAfter              string        `yaml:"signal_after"`
	APIDiesAfter             string        `yaml:"api_dies_after"`
	OthersStopAfter          string        `yaml:"others_stop_after"`
	LoseTurn                 int           `yaml:"lose_turn"`
	Beside                   time.Duration `yaml:"beside"`
}

// steady takes the jitter out of the model, so that a transcript changes only with a decision.
type steady struct{}

func (steady) Uint64() uint64 { return 0x8555_5555_5555_5555 }

func flawNamed(t *testing.T, name string) flaw {
	for f := range flaws {
		if f.String() == name || name == "" {
			return f
		}
	}
	t.Fatalf("no Pod is %q", name)
	return sound
}

func (s scenario) cluster(t *testing.T) *world {
	modes := map[string]mode{"arp": arp4, "ipv6": arp6, "bgp": elected, "bgp without election": unelected}
	w := newWorld(rand.New(steady{}), modes[s.Cluster.Mode])
	w.services = map[string]serviceMode{"one lease": sharedLease, "a lease each": ownLease}[s.Cluster.Services]
	old := value{name: "old", mask: "32", flaw: flawNamed(t, s.Faults["all"])}
	w.logs, w.startedDown = true, old.flaw != sound
	for range s.Cluster.Nodes {
		w.addNode(old, 0)
	}
	if s.Cluster.EtcdLeader != "" {
		w.etcdLeader, w.etcdRefuses = w.node(s.Cluster.EtcdLeader), s.Faults["etcd"] == "refuses"
	}
	w.sleep(20 * second)
	for _, n := range w.nodes {
		w.damageAs(t, n, s.Faults[n.name])
	}
	w.sleep(40 * second)
	return w
}

func (w *world) damageAs(t *testing.T, n *node, fault string) {
	switch fault {
	case "":
	case "kubelet down":
		n.kubeletUp = false
	case "API server down":
		n.apiUp = false
	case "filtered":
		n.filtered = true
	case "stray VIP":
		n.assigned = &n.value
	case "lost VIP":
		n.assigned, n.lost = nil, true
	default:
		n.wasGood = false
		w.put(n, w.render(value{name: "broken", mask: "32", flaw: flawNamed(t, fault)}, n.name))
	}
}

func (given scenarioRun) in(t *testing.T, w *world) *play {
	r := &play{
		value: value{name: "new", mask: "32"}, hosts: w.nodes,
		check: given.Check, force: given.Force, loseAt: given.LoseTurn, lostForGood: true,
	}
	switch given.Pod {
	case "old", "other":
		r.value.name = given.Pod
	default:
		r.value.flaw = flawNamed(t, given.Pod)
	}
	if given.Operation != "rollout" {
		r.operation, r.request.To = run.Workflow(given.Operation), given.To
	}
	r.request.Shutdown, r.request.Renewal = given.Operation == "shutdown", given.Operation == "renewal"
	if r.request.Shutdown || r.request.Renewal {
		r.request.StackedEtcd = w.etcdLeader != nil
		r.operation, r.strategy = run.Handover, commandLine
	}
	if given.From != "" {
		r.request.From = []string{given.From}
	}
	if given.Command {
		r.strategy = commandLine
	}
	if given.Hosts != nil {
		r.hosts = nil
	}
	for _, name := range given.Hosts {
		r.hosts = append(r.hosts, w.node(name))
	}
	return r
}

func (w *world) stopAllButTheFirst() {
	// Its etcd has no quorum now.
	w.nodes[0].apiUp = false
	for _, n := range w.nodes[1:] {
		n.kubeletUp, n.apiUp = false, false
		w.stop(n, false)
	}
}

// transcript plays the scenario's runs, and gives the story.
func (s scenario) transcript(t *testing.T) string {
	if s.Move != nil {
		return s.Move.transcript(s.Faults)
	}
	w := s.cluster(t)
	w.story, w.storyStart, w.outage = nil, w.now, 0
	if holder := w.leader(&w.election); holder != nil && w.mode != unelected {
		w.tell("%s holds the lease", holder.name)
	}
	var said []string
	for index, given := range s.Runs {
		r := given.in(t, w)
		w.onTell = func(line string) {
			says := func(text string) bool { return text != "" && strings.Contains(line, text) }
			switch {
			case says(given.KillAfter):
				r.killAt, r.killsModule, w.onTell = r.steps+1, true, nil
			case says(given.SignalAfter):
				r.interruptAt, w.onTell = r.steps+1, nil
			case says(given.OthersStopAfter):
				w.accidentAt, w.accident, w.onTell = w.now, w.stopAllButTheFirst, nil
			case says(given.APIDiesAfter):
				w.accidentAt, w.accident, w.onTell = w.now, func() { w.nodes[0].apiUp = false }, nil
			}
		}
		if given.Beside > 0 {
			continue
		}
		if index+1 < len(s.Runs) && s.Runs[index+1].Beside > 0 {
			r.orphans.Go(func() {
				w.sleep(s.Runs[index+1].Beside)
				w.perform(s.Runs[index+1].in(t, w))
			})
		}
		w.perform(r)
		r.orphans.Wait()
		if !r.dead {
			said = append(said, r.said...)
		}
	}
	w.catchUp()
	lines := slices.Concat(w.story, []string{"", fmt.Sprintf("The API was down for %.1f s.", w.outage.Seconds())})
	for _, line := range said {
		lines = append(lines, "> "+line)
	}
	return strings.Join(lines, "\n") + "\n"
}

func TestScenarios(t *testing.T) {
	names, _ := filepath.Glob("../../../testdata/scenarios/*.txt")
	if len(names) == 0 {
		t.Fatal("there are no scenarios")
	}
	for _, name := range names {
		t.Run(strings.TrimSuffix(filepath.Base(name), ".txt"), func(t *testing.T) {
			text, err := os.ReadFile(name)
			head, want, _ := strings.Cut(string(text), "\n---\n")
			var given scenario
			decoder := yaml.NewDecoder(strings.NewReader(head))
			decoder.KnownFields(true)
			if err == nil {
				err = decoder.Decode(&given)
			}
			var have string
			if err == nil {
				synctest.Test(t, func(t *testing.T) { have = given.transcript(t) })
			}
			if err == nil && *record {
				want, err = have, os.WriteFile(name, []byte(head+"\n---\n"+have), 0o644)
			}
			if err != nil || strings.Contains(have, "VIOLATED") {
				t.Fatal(err, have)
			}
			if diff := cmp.Diff(want, have); diff != "" {
				t.Errorf("the run has changed (-recorded +now). If that is meant, run with -record:\n%s", diff)
			}
		})
	}
}
