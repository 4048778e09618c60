package health

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/history"
)

// gauges is Prometheus's text format. What is unknown has no sample, so that no alert takes it for a zero.
type gauges struct {
	strings.Builder
	node string
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func label(name, value string) string {
	return name + `="` + labelEscapes.Replace(strings.ToValidUTF8(value, "\ufffd")) + `"`
}

func (g *gauges) declare(name, help string) {
	kind := "gauge"
	if strings.HasSuffix(name, "_total") {
		kind = "counter"
	}
	fmt.Fprintf(&g.Builder, "# HELP kubevip_%[1]s %s\n# TYPE kubevip_%[1]s %[3]s\n", name, help, kind)
}

func (g *gauges) sample(name string, value int64, labels ...string) {
	fmt.Fprintf(&g.Builder, "kubevip_%s{%s} %d\n",
		name, strings.Join(append([]string{label("node", g.node)}, labels...), ","), value)
}

func (g *gauges) number(name, help string, known bool, value int64) {
	if known {
		g.declare(name, help)
		g.sample(name, value)
	}
}

func (g *gauges) flag(name, help string, flag *bool) {
	if flag != nil {
		g.number(name, help, true, oneIf(*flag))
	}
}

func oneIf(flag bool) int64 {
	if flag {
		return 1
	}
	return 0
}

func known(flag fact.Flag) *bool {
	if flag.IsUnknown() {
		return nil
	}
	return new(flag.IsPresent())
}

func begin(node string, now time.Time, examined bool) *gauges {
	g := &gauges{node: node}
	g.flag("examined", "Whether the node could be examined.", &examined)
	g.number("examined_timestamp_seconds", "When that was tried.", true, now.Unix())
	return g
}

// FailedMetrics is for a node that could not be examined.
func FailedMetrics(node string, now time.Time) string { return begin(node, now, false).String() }

// slow reports whether an answer did not come in the short time that metrics allow.
func (e Evidence) slow() bool {
	return e.API.IsUnknown() ||
		slices.ContainsFunc(e.Addresses, func(address fact.Address) bool { return address.Dial.IsUnknown() })
}

// Metrics gives a report as Prometheus's text.
func Metrics(e Evidence, report Report) string {
	g := begin(e.Name, e.Now, true)
	if !report.holderUnknown {
		g.flag("holder", "Whether this node holds the VIP.", &report.Holder)
	}
	if len(e.Claim().Addresses) > 0 {
		answers := fact.Yes()
		for _, address := range e.Addresses {
			if !address.Dial.IsPresent() && !answers.IsAbsent() {
				answers = address.Dial
			}
		}
		g.flag("vip_answers", "Whether the API answers this node on every VIP.", known(answers))
	}
	g.flag("vip_works", "Whether one node has the VIP, it answers from outside, and another could take it.",
		report.Works)
	g.flag("api_server_ready", "Whether this node's API server is ready.", known(e.API))
	nodes, listed := e.ControlPlanes.Get()
	able, unsure := 0, false
	for _, node := range nodes {
		can := isSuccessor(e.View, PresumeKubeletAlive(node))
		able, unsure = able+int(oneIf(can.IsPresent())), unsure || can.IsUnknown()
	}
	if e.Claim().MainLease() == "" {
		able = max(0, able-1)
	}
	g.number("control_planes", "How many control planes are registered.", listed, int64(len(nodes)))
	g.number("able_successors", "How many nodes could serve the VIP if one that does failed.",
		listed && (able > 0 || !unsure), int64(able))
	g.flag("may_take_lease", "Whether kube-vip's kubeconfig has the rights for its lease.", report.MayTakeLease)
	g.number("certificate_expiry_timestamp_seconds", "When the certificate that kube-vip has loaded ends.",
		!e.Expires.IsZero(), e.Expires.Unix())
	g.number("certificate_renewal_timestamp_seconds", "When kubespray's timer renews it, if that is in time.",
		!e.nextRenewal().IsZero(), e.nextRenewal().Unix())
	g.flag("drift", "Whether a run would change the Pod or its rights.", report.Drift)
	g.number("problems", "How many problems status lists.", report.Works != nil || !e.slow(),
		int64(len(report.Problems)))
	g.number("unplanned_restarts", "How often this node's kube-vip has ended in the last hour, other than by a run.",
		e.HasManifest(), int64(history.UnplannedRestarts(history.Explain(e.History, e.Claim()), e.Now.Add(-time.Hour))))
	g.number("elections_total", "How often kube-vip has had to elect a holder. A handover needs no election.",
		e.Lease.IsPresent(), int64(e.Lease.Value().Transitions))
	for index, session := range report.Sessions {
		if index == 0 {
			g.declare("bgp_session_up", "Whether this node's BGP session with the peer is up.")
		}
		g.sample("bgp_session_up", oneIf(session.Up), label("peer", session.Peer))
	}
	return g.String()
}
