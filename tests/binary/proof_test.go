package binary

import (
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"vipboot.kubevip/tests/apiserver"
)

// The handshake and the calls bring a run close to 30 ms, too close for a bound on a shared machine.
const withTLS = 75 * time.Millisecond

func TestMovesOnProofFromARealAPIServer(t *testing.T) {
	server := apiserver.Start(t)
	h := newHost(t, kubeadmRan)
	h.check(os.CopyFS(h.path("etc/kubernetes"), os.DirFS(server.Dir)))
	if !h.exists(superAdmin) {
		t.Skip("this Kubernetes has no super-admin.conf")
	}
	h.options["apiserver_port"] = server.Port
	kubectl := func(kubeconfig string, arguments string) string {
		out, _ := server.Kubectl(kubeconfig, strings.Fields(arguments)...)
		return strings.TrimSpace(out)
	}
	rbac := func() string {
		return kubectl(apiserver.SuperAdminConf,
			"get roles,rolebindings,clusterroles,clusterrolebindings -A -l "+
				"app.kubernetes.io/managed-by=vipboot.kubevip -o name")
	}

	// The kubeconfig's server and a proxy from the environment both lead here, and must not be used.
	trap, err := net.Listen("tcp", "127.0.0.1:0")
	h.check(err)
	defer func() { _ = trap.Close() }()
	var trapped atomic.Bool
	go func() {
		_, err := trap.Accept()
		trapped.Store(err == nil)
	}()
	config := []string{
		"config", "set-cluster", kubectl(h.path(adminConf), "config view -o jsonpath={.clusters[0].name}"),
	}
	kubectl(h.path(adminConf),
		strings.Join(config, " ")+" --server=https://"+trap.Addr().String()+" --proxy-url=http://"+trap.Addr().String())

	h.mounts(options{"admin_conf": "admin.conf"}, adminConf, true)
	if r := h.mounts(nil, superAdmin, true); r.Final || !strings.Contains(r.Facts.Reason, "denies admin.conf") {
		t.Error(r.text)
	}
	server.BindAdmins(t)
	h.mounts(options{"credentials": "kubespray"}, superAdmin, false)
	if r := h.mounts(nil, adminConf, true); !r.Final || trapped.Load() {
		t.Errorf("trapped: %t, %s", trapped.Load(), r.text)
	}
	wantCheap(h, withTLS)

	h.options["credentials"] = "scoped"
	before := h.snapshot()
	h.mounts(options{"_ansible_check_mode": true}, scopedConf, true)
	if diff := cmp.Diff(before, h.snapshot()); diff != "" || rbac() != "" {
		t.Fatalf("check mode wrote %s%s", diff, rbac())
	}
	h.mounts(nil, scopedConf, true)
	h.mounts(nil, scopedConf, false)
	wantCheap(h, withTLS)
	may := func(request string) bool {
		return kubectl(h.path(scopedConf), "auth can-i -n kube-system "+request) == "yes"
	}
	if !may("update lease/plndr-cp-lock") || may("update lease/kube-scheduler") || may("get secrets") ||
		may("watch services") {
		t.Error("the identity has other rights than the one lease")
	}

	for _, damage := range []string{
		"delete rolebinding vipboot:kube-vip:cp1",
		`patch role vipboot:kube-vip:cp1 -p {"rules":[{"apiGroups":[""],"resources":["secrets"],"verbs":["get"]}]}`,
		"label role vipboot:kube-vip:cp1 app.kubernetes.io/managed-by-",
	} {
		kubectl(apiserver.SuperAdminConf, "-n kube-system "+damage)
		h.mounts(nil, scopedConf, true)
		if !may("update lease/plndr-cp-lock") || may("get secrets") {
			t.Errorf("not repaired after: %s", damage)
		}
	}
	h.write("exposed.conf", h.read(scopedConf))
	h.check(os.Chmod(h.path(scopedConf), 0o640))
	h.mounts(nil, scopedConf, true)
	if kubectl(h.path("exposed.conf"), "auth can-i -n kube-system update lease/plndr-cp-lock") != "no" ||
		!may("update lease/plndr-cp-lock") {
		t.Error("an exposed certificate was not replaced and revoked")
	}
	h.mounts(options{"services_enabled": true}, scopedConf, true)
	if !may("watch services") {
		t.Error("services were not granted")
	}
	h.mounts(nil, scopedConf, true)
	if may("watch services") {
		t.Error("services were not taken away")
	}
	inWeb := options{
		"services_enabled": true, "extra_args": "--enableNodeLabeling=false",
		"extra_env": options{"svc_namespace": "web"},
	}
	h.mounts(inWeb, scopedConf, true)
	if !may("watch services") {
		t.Error("a namespace that does not exist yet was not granted as all")
	}
	kubectl(apiserver.SuperAdminConf, "create namespace web")
	h.mounts(inWeb, scopedConf, true)
	if !may("watch services -n web") || may("watch services") || strings.Contains(rbac(), "clusterrole") {
		t.Errorf("want a Role alone, have %s", rbac())
	}
	h.mounts(nil, scopedConf, true)
	if may("watch services -n web") {
		t.Error("that Role was not taken away")
	}
	for _, name := range []string{"cp2", "cp3"} {
		kubectl(apiserver.SuperAdminConf,
			"-n kube-system create role vipboot:kube-vip:"+name+" --verb=get --resource=leases")
		kubectl(apiserver.SuperAdminConf,
			"-n kube-system label role vipboot:kube-vip:"+name+" app.kubernetes.io/managed-by=vipboot.kubevip")
	}
	forgetting := h.run(asStep("_forget", options{"leaving": []string{"CP2", "cp1"}}, nil))
	left := rbac()
	if !forgetting.Changed || strings.Contains(left, "cp2") || !strings.Contains(left, "cp3") ||
		!may("update lease/plndr-cp-lock") {
		t.Errorf("%s has left %s", forgetting.text, left)
	}
	kubectl(apiserver.SuperAdminConf, "-n kube-system delete role vipboot:kube-vip:cp3")
	running := h.read(manifestPath)
	if r := h.mounts(options{"certificate_days": 20}, scopedConf, true); h.read(manifestPath) == running {
		t.Errorf("a renewal does not restart the pod: %s", r.text)
	}
	if r := h.mounts(options{"certificate_days": 20}, scopedConf, false); !strings.Contains(r.text, "ends on") {
		t.Errorf("want a warning about the certificate's end: %s", r.text)
	}
	h.mounts(options{"credentials": "admin"}, adminConf, true)
	if rbac() != "" || h.exists(scopedConf) {
		t.Errorf("the identity remains: %s", rbac())
	}
}
