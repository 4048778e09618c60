package binary

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path"
	"regexp"
	"strings"
	"testing"

	"k8s.io/client-go/util/cert"

	"vipboot.kubevip/tests/apiserver"
)

const kubeletConf = "etc/kubernetes/kubelet.conf"

func moveStep(action string, from, to string, subjects ...string) options {
	return asStep("_migration_step", options{"migration": options{
		"step":   options{"host": "cp1", "action": action, "text": "Do it.", "subjects": subjects},
		"target": options{"from": []string{from}, "to": to},
	}}, nil)
}

const objects = `
{apiVersion: v1, kind: ConfigMap, metadata: {name: kubeadm-config},
  data: {ClusterConfiguration: "controlPlaneEndpoint: $VIP:$PORT"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: kube-proxy},
  data: {kubeconfig.conf: "clusters:\n- cluster:\n    server: https://$VIP:$PORT\n", other: kept}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: kubernetes-services-endpoint},
  data: {KUBERNETES_SERVICE_HOST: $VIP, KUBERNETES_SERVICE_PORT: "$PORT"}}
---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: cilium}, spec: {selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {hostNetwork: true, containers: [{name: agent, image: i, env: [
    {name: KEPT, value: x},
    {name: KUBERNETES_SERVICE_HOST, value: $VIP}, {name: KUBERNETES_SERVICE_PORT, value: "$PORT"}
  ]}]}}}}
`

func TestTheClustersReferencesInARealAPIServer(t *testing.T) {
	server, h := newLiveHost(t)
	kubectl := func(arguments ...string) string {
		out, err := server.Kubectl(apiserver.AdminConf, append(arguments, "--namespace=kube-system")...)
		h.check(err)
		return out
	}
	vip, own := fmt.Sprint("127.0.0.100:", server.Port), fmt.Sprint("127.0.0.1:", server.Port)
	h.write("objects.yml",
		strings.NewReplacer("$VIP", "127.0.0.100", "$PORT", fmt.Sprint(server.Port)).Replace(objects))
	kubectl("apply", "--filename="+h.path("objects.yml"))
	places := []string{
		"ConfigMap kube-system/kubeadm-config", "ConfigMap kube-system/kube-proxy",
		"ConfigMap kube-system/kubernetes-services-endpoint", "DaemonSet kube-system/cilium",
	}
	h.refuses(h.run(options{"state": "absent"}), append(places, "vipboot.kubevip.migrate")...)

	for _, place := range places[:3] {
		h.wantSaid(h.run(moveStep("repoint ConfigMap", vip, own, place)).text, `"changed":true`)
	}
	// No controller runs here, so the test says that the rollout has ended.
	kubectl("patch", "daemonset/cilium", "--subresource=status", `--patch={"status": {"observedGeneration": 2}}`)
	h.wantSaid(h.run(moveStep("restart workload", vip, own, places[3])).text, `"changed":true`)
	all := kubectl("get", "configmaps,daemonsets", "--output=jsonpath={..data}{..env}")
	h.wantSaid(all, `"other":"kept"`, `"KEPT"`, "server: https://"+own, "controlPlaneEndpoint: "+own)
	if strings.Contains(all, "127.0.0.100") {
		t.Error(all)
	}
	backups, err := exec.Command("grep", "-rl", "127.0.0.100", h.path("etc/kubernetes/tmp")).Output()
	if strings.Count(string(backups), "\n") != len(places) {
		t.Errorf("the backups are %s, %v", backups, err)
	}
	if r := h.run(options{"state": "absent"}); r.Failed {
		t.Error(r.text)
	}
}

// withKubelet gives the node a kubelet.conf that names an endpoint.
func (c *cluster) withKubelet(endpoint string) {
	chain, key, err := cert.GenerateSelfSignedCertKey("cp1", nil, nil)
	c.check(err)
	user := fmt.Sprintf(`"client-certificate-data": %q, "client-key-data": %q`,
		base64.StdEncoding.EncodeToString(chain), base64.StdEncoding.EncodeToString(key))
	c.write(kubeletConf, strings.NewReplacer(`"token": "t"`, user,
		`"certificate-authority-data"`, `"server": "https://`+endpoint+`", "certificate-authority-data"`).
		Replace(c.read(adminConf)))
}

func TestLiveStatusIsRedForAnEndpointThatNothingServes(t *testing.T) {
	c := newCluster(t)
	problems := regexp.MustCompile(`kubevip_problems\{.*`).FindString(c.say("status", "--metrics"))
	c.withKubelet("127.0.0.1:1")
	const problem = "Nothing serves 127.0.0.1:1, which is named in /etc/kubernetes/kubelet.conf"
	c.wantSaid(c.say("status", "--json"), `"problem":"`+problem)
	c.wantSaid(c.run(asStep("_status_of_worker", nil, nil)).text, `"problem":"`+problem)
	// The search is too much for every minute.
	c.wantSaid(c.say("status", "--metrics"), cmp.Or(problems, "a count of the problems"))
}

func TestLiveRemoveSeesAWorkersConnection(t *testing.T) {
	c := newCluster(t)
	worker := node("worker1")
	worker.Status.Addresses[0].Address = "127.0.0.77"
	c.interceptWith(func(w http.ResponseWriter, r *http.Request) bool {
		return r.URL.Path == "/api/v1/nodes" && json.NewEncoder(w).Encode(options{"items": []any{worker}}) == nil
	})
	// The process of a client on another machine is not seen, and neither is one in another namespace of process ids.
	requireNamespaces(t)
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP("127.0.0.77")}}
	connection, err := dialer.Dial("tcp", c.vip.Addr().String())
	c.check(err)
	defer func() { _ = connection.Close() }()
	c.refuses(c.execute(c.command(c.arguments(options{"state": "absent"}), "unshare", "--map-root-user", "--pid",
		"--fork", "--mount-proc")), "a connection from the Node worker1")
}

func TestLiveRemoveNeedsAWholeSearchWhileTheVIPAnswers(t *testing.T) {
	for _, list := range []string{"/api/v1/nodes", "/apis/apps/v1/daemonsets"} {
		t.Run(path.Base(list), func(t *testing.T) {
			c := newCluster(t)
			c.interceptWith(func(w http.ResponseWriter, r *http.Request) bool {
				if r.URL.Path == list {
					w.WriteHeader(http.StatusInternalServerError)
				}
				return r.URL.Path == list
			})
			c.refuses(c.run(options{"state": "absent"}), "Not all could be searched")
			c.check(c.vip.Close())
			c.wantSaid(c.run(options{"state": "absent"}).text, "whether anything names it is unknown", `"changed":true`)
		})
	}
}

func TestLiveAKubeletThatDoesNotReportGetsItsOldFilesBack(t *testing.T) {
	c := newRenewal(t)
	old := c.vip.Addr().String()
	c.withKubelet(old)
	before := c.read(kubeletConf)
	c.script("bin/systemctl", "#!/bin/sh\necho \"$@\" >>/restarts\n")
	c.check(os.Symlink("/usr/bin/sh", c.path("bin/sh")))
	c.options["node_root"] = ""
	c.write("arguments", string(c.arguments(moveStep("repoint node", old, "127.0.0.1:1", "/"+kubeletConf))))
	out, _ := exec.Command("unshare", "--map-root-user", "--mount", "--pid", "--fork", "bash", "-ec",
		asANode, c.root, program, "/arguments").CombinedOutput()
	c.wantSaid(string(out), "the kubelet has not reported through 127.0.0.1:1", `; the old files are back"`)
	if c.read(kubeletConf) != before || c.read("restarts") != "restart kubelet\nrestart kubelet\n" {
		t.Errorf("the kubelet has had %q, and now has %s", c.read("restarts"), c.read(kubeletConf))
	}
}

func TestLiveACertificateThatLacksANameIsNotPutInPlace(t *testing.T) {
	c := newCluster(t)
	c.withKubelet("")
	for _, name := range []string{"etc/kubernetes/pki/apiserver", "made/apiserver"} {
		chain, key, err := cert.GenerateSelfSignedCertKey(name[:3], nil, []string{"new"})
		c.check(err)
		c.write(name+".crt", string(chain))
		c.write(name+".key", string(key))
	}
	c.write("etc/kubernetes/manifests/kube-apiserver.yaml", fmt.Sprintf(`{"apiVersion": "v1", "kind": "Pod", "spec":
		{"containers": [{"name": "a", "command": ["a", "--secure-port=%d",
		"--tls-cert-file=/etc/kubernetes/pki/apiserver.crt"]}]}}`, c.options["apiserver_port"]))
	c.script("usr/local/bin/kubeadm", "#!/bin/sh\ncp "+c.path("made")+`/* "$(dirname "${5#*=}")"`)
	c.interceptWith(func(w http.ResponseWriter, r *http.Request) bool {
		stored := options{"data": options{"ClusterConfiguration": "apiVersion: kubeadm.k8s.io/v1beta4"}}
		return strings.HasSuffix(r.URL.Path, "/kubeadm-config") && json.NewEncoder(w).Encode(stored) == nil
	})
	before := c.read("etc/kubernetes/pki/apiserver.crt")
	c.wantSaid(c.run(moveStep("add names", "", "new:6443", "new")).Msg, "a certificate without [etc]")
	if c.read("etc/kubernetes/pki/apiserver.crt") != before || c.exists("etc/kubernetes/pki/.kubevip") {
		t.Error("the directory has changed")
	}
}

func TestAnOldVIPStaysUntilAMoveDropsIt(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.options["address"] = "127.0.0.101"
	move := func(previous ...string) options {
		return asStep("_prepare", options{"migration": options{"rollout": options{"previous": previous}}},
			options{"control_plane_hosts": "cp1"})
	}
	h.run(move("127.0.0.100"))
	h.wantSaid(h.read(manifestPath), "127.0.0.101,127.0.0.100")
	h.mounts(options{"control_plane_hosts": "cp1"}, superAdmin, false)
	h.run(move())
	if text := h.read(manifestPath); strings.Contains(text, "127.0.0.100") {
		t.Error(text)
	}

	peer := options{"addresses": []string{"127.0.0.101", "127.0.0.100"}, "previous": []string{"127.0.0.100"},
		"lease": "plndr-cp-lock"}
	joins := newHost(t)
	joins.run(asStep("apply", options{"claims": options{"cp1": peer}},
		options{"inventory_hostname": "cp2", "address": "127.0.0.101"}))
	joins.wantSaid(joins.read(manifestPath), "127.0.0.101,127.0.0.100")
}

// newLiveHost has a manifest, and the kubeconfigs of a real API server.
func newLiveHost(t *testing.T) (*apiserver.Server, host) {
	t.Helper()
	server, h := apiserver.Start(t), newHost(t, kubeadmRan)
	server.BindAdmins(t)
	h.check(os.CopyFS(h.path("etc/kubernetes"), os.DirFS(server.Dir)))
	h.options["apiserver_port"], h.options["rollout_timeout"] = server.Port, 0
	h.mounts(nil, superAdmin, true)
	return server, h
}
