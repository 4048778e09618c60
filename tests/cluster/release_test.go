//go:build cluster

package cluster

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"vipboot.kubevip/tests/lab"
)

func TestUpdateFromARelease(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ release, policy string }{
		{"1.0.0", "admin"}, {"1.0.0", "scoped"}, {"1.1.0", "admin"}, {"1.1.0", "scoped"},
	} {
		t.Run(test.release+" "+test.policy, func(t *testing.T) {
			t.Parallel()
			l := lab.New(t, lab.Options{Nodes: 3})
			l.Vars["kube_vip_credentials"] = test.policy
			l.Install(t, lab.ReleaseTarball(t, test.release))
			l.Up(t)

			before := snapshot(t, l)
			l.Install(t, lab.CollectionTarball(t))
			for _, playbook := range []string{"", settle, status} {
				l.Ansible(t, lab.Play{Playbook: playbook}).MustChangeNothing(t)
			}
			if diff := cmp.Diff(before, snapshot(t, l)); diff != "" {
				t.Errorf("the nodes changed (-before +after):\n%s", diff)
			}
			if test.policy == "scoped" {
				anOrdinaryChangeIsSmooth(t, l)
			}
		})
	}
}
