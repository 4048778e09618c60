package desired

import (
	"strings"
	"testing"

	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/release"
)

// everySituation calls visit with each combination of the decision's inputs.
func everySituation(visit func(situation)) {
	versions := []release.Version{{}, {1, 28, 9}, {1, 29, 0}, {1, 30, 3}, {1, 31, 0}, {1, 34, 3}, {1, 35, 0}, {2, 0, 0}}
	for _, policy := range []string{credentials.PolicyAdmin, credentials.PolicyScoped, credentials.PolicyKubespray} {
		for _, version := range versions {
			for _, mounted := range []string{
				"", credentials.AdminConf, credentials.SuperAdminConf, credentials.SchedulerConf,
				credentials.ScopedConf, "/other.conf",
			} {
				for flags := range 1 << 5 {
					for proofs := range 27 {
						s := situation{
							Policy: policy, Kubernetes: version, Mounted: mounted,
							First: flags&1 != 0, KubeadmRan: flags&2 != 0, SuperAdminExists: flags&4 != 0,
							OnlyLeases: flags&8 != 0,
							Admin:      credentials.Proof(proofs % 3), Scoped: credentials.Proof(proofs / 3 % 3),
							Scheduler: credentials.Proof(proofs / 9),
						}
						if flags&16 != 0 {
							s.Own = "/mine.conf"
						}
						if mounted != credentials.SuperAdminConf || s.SuperAdminExists {
							visit(s)
						}
					}
				}
			}
		}
	}
}

func atBootstrap(s situation) string {
	minor := s.Kubernetes[0]*100 + s.Kubernetes[1]
	switch {
	case s.Policy == credentials.PolicyScoped && s.OnlyLeases && minor >= 131 && minor <= 134:
		return credentials.SchedulerConf
	case s.First && (minor == 0 || minor >= 129) && (s.SuperAdminExists || !s.KubeadmRan):
		return credentials.SuperAdminConf
	}
	return credentials.AdminConf
}

func TestEveryCombinationKeepsTheRules(t *testing.T) {
	everySituation(func(s situation) {
		decision := chooseKubeconfig(s)
		got := decision.Kubeconfig
		must := func(holds bool, rule string) {
			if !holds {
				t.Fatalf("%s: %+v gives %+v", rule, s, decision)
			}
		}
		must(strings.HasSuffix(decision.Reason, ".") && !strings.Contains(decision.Reason, ". "),
			"the reason is one sentence")
		if s.Own != "" {
			must(got == s.Own, "the user's kubeconfig wins")
			return
		}
		must(got != credentials.SuperAdminConf || s.SuperAdminExists || (s.First && !s.KubeadmRan),
			"super-admin.conf is there or will be")
		must(!decision.Final || s.KubeadmRan, "nothing is final before kubeadm")

		if s.Policy == credentials.PolicyKubespray || !s.KubeadmRan || s.Mounted == "" {
			must(got == atBootstrap(s), "the bootstrap rule")
			return
		}
		proven := map[string]bool{
			credentials.AdminConf:      s.Admin == credentials.Allowed,
			credentials.ScopedConf:     s.Scoped == credentials.Allowed && s.Policy == credentials.PolicyScoped,
			credentials.SuperAdminConf: s.Admin == credentials.Denied,
		}
		must(got == s.Mounted || proven[got], "nothing moves without proof")
		must(!proven[credentials.ScopedConf] || (got == credentials.ScopedConf && decision.Final),
			"a proven identity is used")
		if s.Policy == credentials.PolicyAdmin {
			must(s.Admin != credentials.Allowed || (got == credentials.AdminConf && decision.Final),
				"a proven admin.conf is used")
			must(s.Admin != credentials.Denied || !s.SuperAdminExists || got == credentials.SuperAdminConf,
				"a half-failed init gets super-admin.conf")
		}
		if s.Policy == credentials.PolicyScoped && s.Mounted == credentials.SchedulerConf && s.OnlyLeases &&
			s.Scheduler != credentials.Denied {
			must(got != credentials.AdminConf && got != credentials.SuperAdminConf,
				"a working scheduler.conf never gives way to an admin file")
		}
		s.Mounted = got
		must(chooseKubeconfig(s).Kubeconfig == got, "a rerun does not flap")
	})
}
