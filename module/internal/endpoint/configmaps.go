package endpoint

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// The ConfigMaps that kubeadm makes.
const (
	KubeadmConfig = "ConfigMap kube-system/kubeadm-config"
	ClusterInfo   = "ConfigMap kube-public/cluster-info"
	kubeProxy     = "ConfigMap kube-system/kube-proxy"
)

// ConfigMaps are those that may name the endpoint. The last two are Calico's.
var ConfigMaps = []string{
	KubeadmConfig, ClusterInfo, kubeProxy, "ConfigMap kube-system/kube-router-cfg",
	"ConfigMap kube-system/kubernetes-services-endpoint", "ConfigMap tigera-operator/kubernetes-services-endpoint",
}

// A pod that must not depend on kube-proxy is given the endpoint in these variables.
const (
	hostVariable = "KUBERNETES_SERVICE_HOST"
	portVariable = "KUBERNETES_SERVICE_PORT"
)

// ClusterConfigurationKey is in KubeadmConfig.
const ClusterConfigurationKey = "ClusterConfiguration"

// Place names an object.
func Place(kind string, object metav1.ObjectMeta) string {
	return kind + " " + object.Namespace + "/" + object.Name
}

// SplitPlace is the reverse.
func SplitPlace(place string) (kind, namespace, name string) {
	kind, rest, _ := strings.Cut(place, " ")
	namespace, name, _ = strings.Cut(rest, "/")
	return kind, namespace, name
}

// owner is who would put an object back as it was.
func owner(object metav1.ObjectMeta) string {
	if release := object.Annotations["meta.helm.sh/release-name"]; release != "" {
		return "the Helm release " + release
	} else if controller := metav1.GetControllerOf(&object); controller != nil {
		return "the " + controller.Kind + " " + controller.Name
	} else if object.Annotations["argocd.argoproj.io/tracking-id"] != "" {
		return "Argo CD"
	} else if object.Labels["kustomize.toolkit.fluxcd.io/name"] != "" {
		return "Flux"
	}
	return ""
}

func fromVariables(variables map[string]string) Endpoint {
	if strings.Contains(variables[hostVariable], "$(") {
		return ""
	}
	return New(variables[hostVariable], cmp.Or(variables[portVariable], "443"))
}

func (m Move) variables() map[string]string {
	return map[string]string{hostVariable: m.To.Host(), portVariable: m.To.Port()}
}

// InConfigMap lists its references. KubeadmConfig always has one, since no control plane can join while that is empty.
func InConfigMap(object corev1.ConfigMap) (references []Reference) {
	place := Place("ConfigMap", object.ObjectMeta)
	found := []Endpoint{fromVariables(object.Data)}
	for _, key := range slices.Sorted(maps.Keys(object.Data)) {
		found = append(found, Find([]byte(object.Data[key]))...)
	}
	found = slices.DeleteFunc(found, func(named Endpoint) bool { return named == "" })
	if place == KubeadmConfig && len(found) == 0 {
		found = []Endpoint{""}
	}
	for _, named := range slices.Compact(found) {
		references = append(references,
			Reference{Place: place, Endpoint: named, OfThisCluster: true, Owner: owner(object.ObjectMeta)})
	}
	return references
}

// RewriteConfigMap gives the entries that change. A control plane that joins gets the names into its certificate.
func (m Move) RewriteConfigMap(object corev1.ConfigMap, names []string) (data map[string]string, err error) {
	data = map[string]string{}
	if m.Leaves(fromVariables(object.Data)) {
		data = m.variables()
	}
	for key, text := range object.Data {
		var rewritten []byte
		switch {
		case key == ClusterConfigurationKey:
			rewritten, err = editClusterConfiguration(text, names, func(config map[string]any) {
				if old, _ := config["controlPlaneEndpoint"].(string); old == "" || m.Leaves(Parse(old)) {
					config["controlPlaneEndpoint"] = m.To
				}
			})
		case slices.ContainsFunc(Find([]byte(text)), m.Leaves):
			rewritten, err = m.Rewrite([]byte(text))
		default:
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		data[key] = string(rewritten)
	}
	return data, nil
}

// CertSANs lists those of a ClusterConfiguration.
func CertSANs(text string) []string {
	var config struct {
		APIServer struct {
			CertSANs []string `json:"certSANs"`
		} `json:"apiServer"`
	}
	_ = yaml.Unmarshal([]byte(text), &config) // The edit says what is wrong with it.
	return config.APIServer.CertSANs
}

// editClusterConfiguration adds names to certSANs, and makes a further edit. It writes YAML as kubeadm does.
func editClusterConfiguration(text string, names []string, edit func(config map[string]any)) ([]byte, error) {
	var config map[string]any
	if err := yaml.Unmarshal([]byte(text), &config); err != nil || config == nil {
		return nil, fmt.Errorf("it is not a %s; correct it", ClusterConfigurationKey)
	}
	server, _ := config["apiServer"].(map[string]any)
	if server == nil {
		server = map[string]any{}
	}
	all := CertSANs(text)
	for _, name := range names {
		if !slices.Contains(all, name) {
			all = append(all, name)
		}
	}
	server["certSANs"], config["apiServer"] = all, server
	edit(config)
	return yaml.Marshal(config)
}

// CertificateConfig is the configuration with which kubeadm makes a node's certificate in another directory.
func CertificateConfig(stored corev1.ConfigMap, names []string, directory, node, address string) ([]byte, error) {
	type object = map[string]any
	// With a socket named, kubeadm looks for none.
	init := object{
		"kind": "InitConfiguration", "localAPIEndpoint": object{"advertiseAddress": address},
		"nodeRegistration": object{"name": node, "criSocket": "unix:///run/unused.sock"},
	}
	cluster, err := editClusterConfiguration(stored.Data[ClusterConfigurationKey], names, func(config object) {
		config["certificatesDir"], init["apiVersion"] = directory, config["apiVersion"]
	})
	first, fault := yaml.Marshal(init)
	return slices.Concat(first, []byte("---\n"), cluster), cmp.Or(err, fault)
}
