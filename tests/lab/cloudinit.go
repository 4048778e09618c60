package lab

import (
	"fmt"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"
)

// KubeadmConfigSpec has what kubeadm needs on this node, as Cluster API spells it.
func (n *Node) KubeadmConfigSpec(t testing.TB) Vars {
	t.Helper()
	documents := map[any]Vars{}
	for _, verb := range []string{"init", "join"} {
		text, err := n.kubeadmConfig(verb, Patience)
		check(t, err)
		for part := range strings.SplitSeq(text, "\n---\n") {
			var document map[string]any
			check(t, yaml.Unmarshal([]byte(part), &document))
			documents[document["kind"]] = document
			for key := range strings.FieldsSeq("apiVersion kind timeouts kubernetesVersion controlPlaneEndpoint") {
				delete(document, key)
			}
		}
	}
	delete(documents["ClusterConfiguration"]["apiServer"].(map[string]any), "certSANs")
	const patches = "/etc/kubernetes/patches"
	documents["InitConfiguration"]["patches"] = Vars{"directory": patches}
	documents["JoinConfiguration"]["patches"] = Vars{"directory": patches}
	// The token stays, so that the controller needs no way into the lab.
	documents["JoinConfiguration"]["discovery"] = Vars{"bootstrapToken": Vars{"token": bootstrapToken}}
	return Vars{
		"clusterConfiguration": documents["ClusterConfiguration"], "initConfiguration": documents["InitConfiguration"],
		"joinConfiguration": documents["JoinConfiguration"],
		"files": []any{Vars{
			"path":    patches + "/kubeletconfiguration+merge.json",
			"content": string(toJSON(documents["KubeletConfiguration"])),
		}},
	}
}

// Its only source is a folder, and it touches neither the network nor the disks.
const cloudInitConfig = `datasource_list: [NoCloud]
network: {config: disabled}
cloud_init_modules: [write-files]
cloud_config_modules: [runcmd]
cloud_final_modules: [scripts-user]
`

// CloudInit runs the user data as at a first boot, and gives what that has printed.
// The node gets kube-vip's image under its public name, as if it had pulled that.
func (n *Node) CloudInit(t testing.TB, userData string) string {
	t.Helper()
	const seed = "/var/lib/cloud/seed/nocloud/"
	n.WriteFile(t, "/etc/cloud/cloud.cfg.d/99-lab.cfg", cloudInitConfig)
	n.WriteFile(t, seed+"meta-data", fmt.Sprintf("{instance-id: %s, local-hostname: %[1]s}", n))
	n.WriteFile(t, seed+"user-data", userData)
	version := ":" + n.lab.KubeVIPVersion
	_, err := n.ctr("images", "tag", ImageRepo+version, "ghcr.io/kube-vip/kube-vip"+version)
	check(t, err)
	out := n.Run(t, "sh", "-c", `for stage in "init --local" init "modules --mode=config" "modules --mode=final"; do
		cloud-init $stage
	done 2>&1 || true`)
	if n.lab.watcherConfig == "" {
		n.lab.watcherConfig, _ = n.Try("cat", AdminConf)
	}
	return out
}
