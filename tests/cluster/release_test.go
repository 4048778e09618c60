//go:build cluster

package cluster

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"vipboot.kubevip/tests/lab"
)

// firstRelease is 1.0.0.
const firstRelease = "c7f04ab"

func TestUpdateFromTheFirstRelease(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"admin", "scoped"} {
		t.Run(policy, func(t *testing.T) {
			t.Parallel()
			l := lab.New(t, lab.Options{Nodes: 3})
			release := lab.ReleaseTarball(t, firstRelease)
			l.Vars["kube_vip_credentials"] = policy
			l.Install(t, release)
			l.Up(t)

			before := snapshot(t, l)
			l.Install(t, lab.CollectionTarball(t))
			for _, playbook := range []string{"", settle, status} {
				l.Ansible(t, lab.Play{Playbook: playbook}).MustChangeNothing(t)
			}
			if diff := cmp.Diff(before, snapshot(t, l)); diff != "" {
				t.Errorf("the nodes changed (-before +after):\n%s", diff)
			}
			anOrdinaryChangeIsSmooth(t, l)

			for run := 0; *sideBySide && policy == "admin" && run < *runs; run++ {
				for _, tarball := range [][2]string{
					{firstRelease, release}, {"this checkout", lab.CollectionTarball(t)},
				} {
					l.Install(t, tarball[1])
					// This play puts the binary on the nodes.
					l.Ansible(t, lab.Play{}).MustChangeNothing(t)
					nextSettings(l)
					t.Logf("%s: the play took %.1f s",
						tarball[0], l.Ansible(t, lab.Play{}).MustSucceed(t).Took.Seconds())
				}
			}
		})
	}
}
