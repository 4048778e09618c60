package binary

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"vipboot.kubevip/tests/apiserver"
)

const (
	initFile     = "run/kubeadm/kubeadm.yaml"
	joinFile     = "run/kubeadm/kubeadm-join-config.yaml"
	ignitionFile = "etc/kubeadm.yml"
	initConfig   = "---\nkind: ClusterConfiguration\nkubernetesVersion: v1.34.3\n---\nkind: InitConfiguration\n"
	joinConfig   = "kind: JoinConfiguration\ncontrolPlane: {}\n"
)

// applyOnMachine runs the command of the guide.
func (h host) applyOnMachine(arguments ...string) string {
	h.write("vars.yml", "{kube_vip_controlplane_enabled: true, kube_vip_arp_enabled: true, kube_vip_interface: lo, "+
		"kube_vip_address: 127.0.0.100}")
	return h.say(append([]string{"apply", "--vars", h.path("vars.yml")}, arguments...)...)
}

func TestApplyFindsOutWhatAMachineWillDo(t *testing.T) {
	const cloudInit, ignition = "run/cluster-api/placeholder", "etc/kubeadm.sh"
	type files = map[string]string
	for name, test := range map[string]struct {
		files          files
		kubeadm, flags string
		want           string
	}{
		"init":                {files{cloudInit: "", initFile: initConfig}, "", "", "mounts /" + superAdmin},
		"join":                {files{cloudInit: "", joinFile: joinConfig}, "", "", "mounts /" + adminConf},
		"init under Ignition": {files{ignition: "", ignitionFile: initConfig}, "", "", "mounts /" + superAdmin},
		"join under Ignition": {files{ignition: "", ignitionFile: joinConfig}, "", "", "mounts /" + adminConf},
		"an old kubeadm":      {files{cloudInit: "", initFile: initConfig}, "v1.28.9", "", "Before Kubernetes 1.29"},
		"no version":          {files{cloudInit: "", initFile: "kind: InitConfiguration"}, "", "", "--kube-version"},
		"no evidence":         {files{cloudInit: ""}, "", "", "error: this is a machine of Cluster API's, but none"},
		"both":                {files{cloudInit: "", initFile: initConfig, joinFile: joinConfig}, "", "", "ambiguous"},
		"both, and a flag": {
			files{cloudInit: "", initFile: initConfig, joinFile: joinConfig}, "", "--init=false", adminConf,
		},
		"a worker":       {files{cloudInit: "", joinFile: "kind: JoinConfiguration"}, "", "", "joins as a worker"},
		"no YAML":        {files{cloudInit: "", joinFile: "token: [secret"}, "", "", "is no configuration"},
		"no Cluster API": {files{ignitionFile: initConfig}, "", "", "so this node is set up to join"},
		"a name to come": {
			files{ignition: "", ignitionFile: joinConfig + "nodeRegistration: {name: $HOST}"}, "", "", "variable",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHost(t)
			for name, text := range test.files {
				h.write(name, text)
			}
			if test.kubeadm != "" {
				h.script("usr/local/bin/kubeadm", "#!/bin/sh\necho "+test.kubeadm)
			}
			out := h.applyOnMachine(strings.Fields(test.flags)...)
			h.wantSaid(out, test.want)
			if strings.Contains(out, "error") == h.exists(manifestPath) || strings.Contains(out, "secret") {
				t.Errorf("the manifest exists: %t, after %s", h.exists(manifestPath), out)
			}
		})
	}
}

func TestAMachineTakesItsNameAndPortFromKubeadm(t *testing.T) {
	t.Parallel()
	h := newHost(t, "run/cluster-api/placeholder")
	h.write(initFile, initConfig+"nodeRegistration: {name: named}\nlocalAPIEndpoint: {bindPort: 7443}")
	h.applyOnMachine()
	h.wantSaid(h.read(manifestPath), `"named"`, `"7443"`)
}

const otherControlPlane = `
{apiVersion: v1, kind: Node, metadata: {name: other, labels: {node-role.kubernetes.io/control-plane: ""}}}
---
{apiVersion: v1, kind: Node, metadata: {name: cp1}}
---
{apiVersion: v1, kind: Pod, metadata: {name: kube-vip-other, namespace: kube-system}, spec: {containers: [
  {name: kube-vip, image: "kube-vip:v1.0.3", args: [manager], env: [{name: cp_enable, value: "true"},
    {name: vip_arp, value: "true"}, {name: vip_leaderelection, value: "true"}, {name: address, value: 127.0.0.100}]}]}}
`

func TestAMachineInARealAPIServer(t *testing.T) {
	server, h := apiserver.Start(t), newHost(t, "run/cluster-api/placeholder").withSystemd()
	server.BindAdmins(t)
	kubectl := func(arguments ...string) string {
		out, err := server.Kubectl(apiserver.AdminConf, append(arguments, "--namespace=kube-system")...)
		h.check(err)
		return out
	}
	h.write("objects.yml", "---"+otherControlPlane)
	kubectl("apply", "--filename="+h.path("objects.yml"))
	kubectl("patch", "pod/kube-vip-other", "--subresource=status",
		`--patch={"status": {"containerStatuses": [{"name": "kube-vip", "state": {"running": {}}}]}}`)
	h.check(os.CopyFS(h.path("etc/kubernetes/pki"), os.DirFS(server.Dir+"/pki")))
	h.check(os.CopyFS(h.path("other"), os.DirFS(server.Dir+"/pki")))
	for _, extension := range []string{".crt", ".key"} {
		h.write("other/ca"+extension, h.read("other/apiserver"+extension))
	}
	h.write(joinFile, fmt.Sprintf(`{kind: JoinConfiguration, nodeRegistration: {name: cp1},
  controlPlane: {localAPIEndpoint: {bindPort: %[1]d}},
  discovery: {bootstrapToken: {apiServerEndpoint: "127.0.0.1:%[1]d"}}}`, server.Port))
	// The API server's certificate lacks the VIP.
	h.check(os.Remove(h.path("etc/kubernetes/pki/apiserver.crt")))

	h.wantSaid(h.applyOnMachine("--set=kube_vip_leasename=another"), "differs from what kube-vip on other runs")
	h.wantFiles(false, manifestPath, joinFile)
	h.wantSaid(h.applyOnMachine("--set=kube_vip_rollout_timeout=1", "--set=kube_cert_dir=/other"), "others is unknown")
	h.wantSaid(h.applyOnMachine(), "mounts /"+adminConf)
	h.wantFiles(true, manifestPath, joinFile)
	h.wantFiles(false, stateDir+"/unchecked.json")

	admin, err := os.ReadFile(server.Dir + "/" + apiserver.AdminConf)
	h.check(err)
	h.write(adminConf, string(admin))
	h.write(kubeadmRan, "")
	h.wantSaid(h.say("settle"), "Set up the handover at a drain", "Applied the Deployment", "handover at shutdown")
	h.wantSaid(h.say("settle"), "Nothing to change")
	h.wantSaid(kubectl("get", "deployments", "--output=yaml"), "delay-drain", "kind: Node")
	// A reboot empties /run.
	h.check(errors.Join(os.RemoveAll(h.path("run/cluster-api")), os.RemoveAll(h.path("run/kubeadm"))))
	h.wantSaid(h.applyOnMachine(), "Nothing to change")
	h.wantSaid(h.say("before-drain"), "is not cordoned")
	h.say("settle", "--set=kube_vip_drain_handover=false")
	if left := kubectl("get", "deployments", "--output=name"); left != "" || h.exists(systemd+"kubevip-drain.socket") {
		t.Errorf("turned off, it leaves its socket or %q", left)
	}
}

func TestLiveADrainHandsOver(t *testing.T) {
	c := newCluster(t)
	c.holder = "cp1"
	c.interceptWith(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/api/v1/nodes/cp1" {
			_, _ = fmt.Fprint(w, `{"spec": {"unschedulable": true}}`)
		}
		return r.URL.Path == "/api/v1/nodes/cp1"
	})
	c.wantSaid(c.say("before-drain", "--check"), "cp1 would hand the VIP 127.0.0.100 to cp2.")
}

func TestLiveANodeThatCouldNotLookBeforeItJoinedLooksAfterwards(t *testing.T) {
	for lease, conflicts := range map[string]bool{"plndr-cp-lock": false, "another": true, "for-long": false} {
		t.Run(lease, func(t *testing.T) {
			c := newCluster(t)
			c.check(os.Remove(c.path(kubeadmRan)))
			c.check(os.Remove(c.path(manifestPath)))
			c.applyOnMachine("--node-name=cp1", "--set=kube_vip_leasename="+lease,
				fmt.Sprint("--set=kube_apiserver_port=", c.options["apiserver_port"]))
			c.write(kubeadmRan, "")
			if lease == "for-long" {
				c.check(os.Chtimes(c.path(stateDir+"/unchecked.json"), time.Time{}, time.Now().Add(-2*time.Hour)))
			}
			// The second would write the manifest again.
			for range 2 {
				out := c.say("settle")
				if strings.Contains(out, "side by side") != conflicts || c.exists(manifestPath) == conflicts {
					t.Errorf("the manifest exists: %t, after %s", c.exists(manifestPath), out)
				}
			}
		})
	}
}
