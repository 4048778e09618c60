package credentials

import (
	"strings"
	"testing"

	"vipboot.kubevip/module/internal/release"
)

// everySituation calls visit with each combination of the decision's inputs.
func everySituation(visit func(Situation)) {
	versions := []release.Version{{}, {1, 28, 9}, {1, 29, 0}, {1, 30, 3}, {1, 31, 0}, {1, 34, 3}, {1, 35, 0}, {2, 0, 0}}
	for _, policy := range []string{PolicyAdmin, PolicyScoped, PolicyKubespray} {
		for _, version := range versions {
			for _, mounted := range []string{"", AdminConf, SuperAdminConf, SchedulerConf, ScopedConf, "/other.conf"} {
				for flags := range 1 << 5 {
					for proofs := range 27 {
						s := Situation{
							Policy: policy, Kubernetes: version, Mounted: mounted,
							First: flags&1 != 0, KubeadmRan: flags&2 != 0, SuperAdminExists: flags&4 != 0, OnlyLeases: flags&8 != 0,
							Admin: Proof(proofs % 3), Scoped: Proof(proofs / 3 % 3), Scheduler: Proof(proofs / 9),
						}
						if flags&16 != 0 {
							s.Own = "/mine.conf"
						}
						if mounted != SuperAdminConf || s.SuperAdminExists {
							visit(s)
						}
					}
				}
			}
		}
	}
}

func TestEveryCombinationKeepsTheRules(t *testing.T) {
	everySituation(func(s Situation) {
		decision := Decide(s)
		got := decision.Kubeconfig
		must := func(holds bool, rule string) {
			if !holds {
				t.Fatalf("%s: %+v gives %+v", rule, s, decision)
			}
		}
		must(strings.HasSuffix(decision.Reason, ".") && !strings.Contains(decision.Reason, ". "), "the reason is one sentence")
		if s.Own != "" {
			must(got == s.Own, "the user's kubeconfig wins")
			return
		}
		must(got != SuperAdminConf || s.SuperAdminExists || (s.First && !s.KubeadmRan), "super-admin.conf is there or will be")
		must(!decision.Final || s.KubeadmRan, "nothing is final before kubeadm")

		minor := s.Kubernetes[0]*100 + s.Kubernetes[1]
		if s.Policy == PolicyKubespray || !s.KubeadmRan || s.Mounted == "" {
			want := AdminConf
			if s.First && (minor == 0 || minor >= 129) && (s.SuperAdminExists || !s.KubeadmRan) {
				want = SuperAdminConf
			}
			if s.Policy == PolicyScoped && s.OnlyLeases && minor >= 131 && minor <= 134 {
				want = SchedulerConf
			}
			must(got == want, "the bootstrap rule")
			return
		}
		proven := map[string]bool{AdminConf: s.Admin == Allowed, ScopedConf: s.Scoped == Allowed && s.Policy == PolicyScoped, SuperAdminConf: s.Admin == Denied}
		must(got == s.Mounted || proven[got], "nothing moves without proof")
		must(!proven[ScopedConf] || (got == ScopedConf && decision.Final), "a proven identity is used")
		if s.Policy == PolicyAdmin {
			must(s.Admin != Allowed || (got == AdminConf && decision.Final), "a proven admin.conf is used")
			must(s.Admin != Denied || !s.SuperAdminExists || got == SuperAdminConf, "a half-failed init gets super-admin.conf")
		}
		if s.Policy == PolicyScoped && s.Mounted == SchedulerConf && s.OnlyLeases && s.Scheduler != Denied {
			must(got != AdminConf && got != SuperAdminConf, "a working scheduler.conf never gives way to an admin file")
		}
		s.Mounted = got
		must(Decide(s).Kubeconfig == got, "a rerun does not flap")
	})
}

func TestJudgePeers(t *testing.T) {
	for _, test := range []struct {
		peers            map[string]any
		refused, warning bool
	}{
		{nil, false, false},
		{map[string]any{"cp2": "fresh"}, false, false},
		{map[string]any{"cp2": "unreachable", "cp3": "fresh"}, false, true},
		{map[string]any{"cp2": "joined", "cp3": "unreachable"}, true, false},
	} {
		refusal, warning := JudgePeers("cp1", "kube_control_plane", test.peers)
		if strings.Contains(refusal, "cp2") != test.refused || strings.Contains(warning, "cp2") != test.warning {
			t.Errorf("%v: refusal %q, warning %q", test.peers, refusal, warning)
		}
	}
}
