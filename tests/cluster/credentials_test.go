//go:build cluster

package cluster

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"vipboot.kubevip/tests/lab"
)

func TestCredentialsAdmin(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: 3})
	l.Up(t)
	wantMounts(t, l, lab.AdminConf)
	inTurn(t, l,
		scenario{"policies", policiesChangeInEachDirection},
		scenario{"renewal", renewalRestartsKubeVIP},
		scenario{"lost_manifest", settleRestoresALostManifest},
		scenario{"reruns", rerunsNeverFlap},
		scenario{"safe", superAdminMovesToASafe},
	)
}

func policiesChangeInEachDirection(t *testing.T, l *lab.Lab) {
	mounts := map[string][]string{
		"admin": {lab.AdminConf}, "scoped": {scopedConf}, "kubespray": {lab.SuperAdminConf, lab.AdminConf},
	}
	from := "admin"
	for _, policy := range []string{"scoped", "kubespray", "admin", "kubespray", "scoped", "admin"} {
		play := lab.Play{Vars: lab.Vars{"kube_vip_credentials": policy}, Args: []string{"-vvv", "--diff"}}
		t.Logf("%s to %s:", from, policy)
		if strings.Contains(measured(t, l, smooth, play).MustSucceed(t).Output, "key-data") {
			t.Error("the output shows a kubeconfig")
		}
		wantMounts(t, l, mounts[policy]...)
		l.Ansible(t, play).MustChangeNothing(t)
		objects := kubectl(t, l.Nodes[0], "get", "roles,rolebindings", "--namespace=kube-system", "--output=name")
		scoped := policy == "scoped"
		if strings.Contains(objects, "vipboot") != scoped || l.Nodes[0].Exists(scopedConf) != scoped {
			t.Errorf("under %s the identity's file exists: %t, and RBAC is:\n%s",
				policy, l.Nodes[0].Exists(scopedConf), objects)
		}
		from = policy
	}
}

func renewalRestartsKubeVIP(t *testing.T, l *lab.Lab) {
	follower := l.Others(l.Holder(t))[0]
	before := containers(t, l)
	expireAdminConf(t, follower, time.Now().Add(10*24*time.Hour))
	l.Ansible(t, lab.Play{}).MustSucceed(t).MustSay(t, "[WARNING]: The certificate in")
	for name, now := range containers(t, l) {
		if restarted := now.ID != before[name].ID; restarted != (name == follower.Name) {
			t.Errorf("%s restarted: %t, with the kubeconfig of %s renewed", name, restarted, follower)
		}
	}
	l.Ansible(t, lab.Play{}).MustChangeNothing(t)
}

// kubeadm reset empties the manifests directory. The play knows no image, as one outside kubespray does not.
func settleRestoresALostManifest(t *testing.T, l *lab.Lab) {
	first := l.Nodes[0]
	first.StopPod(t, lab.KubeVIP)
	inventory := l.Vars
	l.Vars = lab.Vars{}
	defer func() { l.Vars = inventory }()
	l.Ansible(t, lab.Play{Playbook: settle}).MustSucceed(t)
	wantMounts(t, l, lab.AdminConf)
	if image := first.Pod(t).Spec.Containers[0].Image; image != lab.ImageRepo+":"+l.KubeVIPVersion {
		t.Errorf("the image is %s", image)
	}
}

func rerunsNeverFlap(t *testing.T, l *lab.Lab) {
	l.Ansible(t, lab.Play{}).MustChangeNothing(t)
	l.Ansible(t, lab.Play{ControlPlanes: slices.Concat(l.Nodes[1:], l.Nodes[:1])}).MustChangeNothing(t)
	var starts []func()
	for _, n := range l.Nodes {
		starts = append(starts, n.StopPod(t, lab.APIServer))
	}
	result := l.Ansible(t, lab.Play{})
	result.MustChangeNothing(t)
	t.Logf("a rerun with the API down took %s", result.Took.Round(time.Millisecond))
	for _, start := range starts {
		start()
	}
	wantMounts(t, l, lab.AdminConf)
}

func superAdminMovesToASafe(t *testing.T, l *lab.Lab) {
	l.Nodes[0].Run(t, "mv", lab.SuperAdminConf, "/root/")
	before := containers(t, l)
	for _, n := range l.Nodes {
		n.Signal(t, lab.KubeVIP, syscall.SIGTERM)
	}
	lab.Eventually(t, func() error {
		for _, n := range l.Nodes {
			if now, err := n.Container(lab.KubeVIP); err != nil || !now.Running || now.ID == before[n.Name].ID {
				return errors.Join(err, fmt.Errorf("kube-vip on %s has not restarted", n))
			}
		}
		return nil
	})
	t.Logf("%s holds the VIP again", l.Holder(t))
	if l.Nodes[0].Exists(lab.SuperAdminConf) {
		t.Error("something made super-admin.conf again")
	}
}

func TestCredentialsAfterAFailedInit(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: 1})
	only := l.Nodes[0]
	l.Ansible(t, lab.Play{Vars: lab.Vars{"kube_vip_admin_conf": "admin.conf"}}).MustSucceed(t)
	if only.InitWithin(20*time.Second) == nil {
		t.Skip("this kubeadm gets through init on admin.conf")
	}
	only.WaitForLog(t, lab.KubeVIP, "is forbidden")
	// A server that is still starting answers too slowly to give a proof.
	lab.Eventually(t, func() error { return l.ReadyAt(only.Address) })

	l.Ansible(t, lab.Play{Args: []string{"-v"}}).MustSucceed(t).MustSay(t, "denies admin.conf")
	must(t, only.Init())
	wantMounts(t, l, lab.SuperAdminConf)
	settleTheOnlyControlPlane(t, l)
	wantMounts(t, l, lab.AdminConf)
}

func settleTheOnlyControlPlane(t *testing.T, l *lab.Lab) {
	t.Helper()
	lab.Eventually(t, func() error {
		_, err := l.Nodes[0].Kubectl(lab.AdminConf, "--namespace=kube-system", "wait", "--for=condition=Ready",
			"--timeout=5s", "pod/kube-vip-cp1")
		return err
	})
	measured(t, l, smooth, lab.Play{Playbook: settle, Args: []string{"-v"}}).MustSucceed(t).MustSay(t, "kept in place")
	must(t, l.Ready())
}
