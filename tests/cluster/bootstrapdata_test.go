//go:build cluster

package cluster

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"vipboot.kubevip/tests/apiserver"
	"vipboot.kubevip/tests/lab"
	"vipboot.kubevip/tests/lab/programs"
)

// management is a cluster with Cluster API's kubeadm bootstrap controller. The test stands in for the other ones.
type management struct {
	*testing.T
	server *apiserver.Server
	lab    *lab.Lab
}

func (m management) kubectl(arguments ...string) string {
	m.Helper()
	out, err := m.server.Kubectl(apiserver.AdminConf, arguments...)
	must(m.T, err)
	return strings.TrimSpace(out)
}

func (m management) create(text string) (uid string) {
	m.Helper()
	file := filepath.Join(m.TempDir(), "object.yaml")
	must(m.T, os.WriteFile(file, []byte("---\n"+text), 0o600))
	return m.kubectl("create", "--validate=strict", "--filename="+file, "--output=jsonpath={.metadata.uid}")
}

// example is the guide's KubeadmControlPlane, with its variables filled in as by clusterctl.
func (m management) example() string {
	guide, err := os.ReadFile("../../docs/guides/cluster-api.md")
	must(m.T, err)
	values := map[string]string{
		"CLUSTER_NAME": "lab", "CONTROL_PLANE_ENDPOINT_IP": m.lab.VIP, "KUBERNETES_VERSION": "v" + m.lab.KubeVersion,
		"KUBE_VIP_VERSION": m.lab.KubeVIPVersion,
	}
	return os.Expand(string(regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(guide)[1]),
		func(name string) string { return values[name] })
}

// bootstrapData gives the user data with which the first node runs init, and that with which each node joins.
func bootstrapData(t *testing.T, l *lab.Lab) (first string, joins map[*lab.Node]string) {
	folder, err := programs.ClusterAPI()
	must(t, err)
	m := management{t, apiserver.Start(t), l}
	m.server.BindAdmins(t)
	m.kubectl("create", "--filename="+folder+"/crds")
	m.kubectl("wait", "--for=condition=Established", "crds", "--all")
	m.server.RunController(t, folder+"/controller", "--health-addr=0", "--diagnostics-address=0")
	m.create(m.example())
	m.create(fmt.Sprintf(`{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: lab},
		spec: {controlPlaneEndpoint: {host: %q, port: %s}}}`, l.VIP, l.Port))
	m.kubectl("patch", "cluster/lab", "--subresource=status", "--type=merge",
		`--patch={"status": {"initialization": {"infrastructureProvisioned": true}}}`)
	first = m.userData("first", l.Nodes[0])
	m.kubectl("patch", "cluster/lab", "--subresource=status", "--type=merge", `--patch={"status": {"conditions": [{
		"type": "ControlPlaneInitialized", "status": "True", "reason": "Initialized", "message": "",
		"lastTransitionTime": "2030-01-01T00:00:00Z"}]}}`)
	joins = map[*lab.Node]string{}
	for _, n := range l.Nodes {
		joins[n] = m.userData(n.Name, n)
	}
	return first, joins
}

func (m management) userData(name string, n *lab.Node) string {
	var controlPlane struct {
		Spec struct {
			Config map[string]any `yaml:"kubeadmConfigSpec"`
		}
	}
	must(m.T, yaml.Unmarshal([]byte(m.example()), &controlPlane))
	spec := n.KubeadmConfigSpec(m)
	for key, value := range controlPlane.Spec.Config {
		ours, _ := spec[key].([]any)
		spec[key] = slices.Concat(ours, value.([]any))
	}
	uid := m.create(fmt.Sprintf(`{apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine,
		metadata: {name: %[1]s, labels: {cluster.x-k8s.io/cluster-name: lab, cluster.x-k8s.io/control-plane: ""}},
		spec: {clusterName: lab, version: v%s,
			bootstrap: {configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfig, name: %[1]s}},
			infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: LabMachine, name: %[1]s}}}`,
		name, m.lab.KubeVersion))
	config, err := yaml.Marshal(lab.Vars{
		"apiVersion": "bootstrap.cluster.x-k8s.io/v1beta2", "kind": "KubeadmConfig", "spec": spec,
		"metadata": lab.Vars{"name": name, "ownerReferences": []lab.Vars{
			{"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Machine", "name": name, "uid": uid},
		}},
	})
	must(m.T, err)
	m.create(string(config))
	m.kubectl("wait", "--for=create", "--timeout=90s", "secret/"+name)
	data, err := base64.StdEncoding.DecodeString(m.kubectl("get", "secret/"+name, "--output=jsonpath={.data.value}"))
	must(m.T, err)
	return string(data)
}
