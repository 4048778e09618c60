package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/json"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"

	"vipboot.kubevip/module/internal/kubevip"
)

// PodName is the name in the manifest. The kubelet appends the Node's.
const PodName = "kube-vip"

// reloadAnnotation restarts the pod, because kube-vip never reloads its kubeconfig, and a new pod has no back-off.
const reloadAnnotation = "vipboot.kubevip/kubeconfig-digest"

// previousAnnotation lists the addresses that the Pod serves only until a move is finished.
const previousAnnotation = "vipboot.kubevip/previous-address"

// Manifest is a file's text and what it decodes to. Pod is nil if it is no Pod.
type Manifest struct {
	Text []byte
	Pod  *corev1.Pod
}

var secondDocument = regexp.MustCompile(`(?ms)^[^#\s-].*^---.*^[^#\s]`)

// Decode reads a file as leniently as the kubelet does, and says why it is no Pod.
func Decode(text []byte) (Manifest, error) {
	pod, err := decode(text, false)
	if err != nil && !errors.Is(err, errNoPod) {
		// The decoders quote values, which may be passwords.
		err = errors.New(cmp.Or(faultPlace.FindString(err.Error()), "it") + " is not valid for a Pod in YAML or JSON")
	}
	return Manifest{Text: text, Pod: pod}, err
}

var (
	faultPlace = regexp.MustCompile(`line \d+|field [\w.]+`)
	errNoPod   = errors.New("it is not a v1 Pod with a container")
)

func decode(text []byte, strict bool) (*corev1.Pod, error) {
	// An empty scheme decodes straight into the Pod, and saves registering every core type.
	scheme := runtime.NewScheme()
	// For the kubelet, what starts with a brace is JSON. That has escapes which YAML lacks.
	options := json.SerializerOptions{Yaml: !kubeyaml.IsJSONBuffer(text), Strict: strict}
	serializer := json.NewSerializerWithOptions(json.DefaultMetaFactory, scheme, scheme, options)
	pod := &corev1.Pod{}
	if _, _, err := serializer.Decode(text, nil, pod); err != nil {
		return nil, err
	}
	if pod.APIVersion != "v1" || pod.Kind != "Pod" || len(pod.Spec.Containers) == 0 {
		return nil, errNoPod
	}
	return pod, nil
}

// Found is Decode for a file on the node, which may be anything.
func Found(text []byte) Manifest {
	found, _ := Decode(text)
	return found
}

// Checked decodes rendered text strictly and makes sure that it can do kube-vip's job.
func Checked(text []byte, data Data) (Manifest, error) {
	pod, err := decode(text, true)
	if err != nil {
		return Manifest{}, err
	}
	if secondDocument.Match(text) {
		return Manifest{}, errors.New("it holds several YAML documents, and the kubelet reads one")
	}
	rendered := Manifest{Text: text, Pod: pod}
	return rendered, rendered.check(data)
}

func (m Manifest) check(data Data) error {
	source := m.hostPathAt(kubevip.KubeconfigPath)
	switch {
	case !m.HasOurName():
		return fmt.Errorf("the Pod must be %s in %s", PodName, kubevip.Namespace)
	case !m.Pod.Spec.HostNetwork:
		return errors.New("the Pod must have hostNetwork: true")
	case source == nil || source.Path != data.Kubeconfig || source.Type == nil || *source.Type != corev1.HostPathFile:
		return fmt.Errorf("the Pod must mount .Kubeconfig, as a hostPath of type File, at %s", kubevip.KubeconfigPath)
	case m.Container().Image == "" || m.Container().Name == "":
		return errors.New("the container needs a name and an image")
	}
	secrets := map[string]string{"bgp_peerpass": data.BGPPeerpass, "bgp_peers": data.PeerList}
	seen := map[string]bool{}
	for _, entry := range m.Container().Env {
		from := entry.ValueFrom
		switch {
		case seen[entry.Name]:
			return fmt.Errorf("env has %s twice", entry.Name)
		case from != nil && (from.SecretKeyRef != nil || from.ConfigMapKeyRef != nil):
			return fmt.Errorf("env %s refers to an API object, which a static pod cannot", entry.Name)
		case secrets[entry.Name] != "" && m.Env()[entry.Name] != secrets[entry.Name]:
			return fmt.Errorf("env %s would not reach kube-vip as it was given; spell it with literal", entry.Name)
		}
		seen[entry.Name] = true
	}
	return nil
}

// Equal reports whether both decode to the same Pod.
func (m Manifest) Equal(other Manifest) bool {
	return m.Pod != nil && other.Pod != nil && equality.Semantic.DeepEqual(m.Pod, other.Pod)
}

// Fingerprint is the same for Pods that differ only in layout or in their reload mark. It is "" for no Pod.
func (m Manifest) Fingerprint() string {
	if m.Pod == nil {
		return ""
	}
	marked, _ := m.WithReloadMark("any")
	return Digest(marked.Text)
}

// Changes names the settings in which the next Pod differs, without their values.
func (m Manifest) Changes(next Manifest) (names []string) {
	if m.Pod == nil || next.Pod == nil {
		return []string{"the manifest (it was missing or invalid)"}
	}
	if m.Container().Image != next.Container().Image {
		names = append(names, "the image")
	}
	if m.Kubeconfig() != next.Kubeconfig() {
		names = append(names, "the kubeconfig")
	}
	before, after := m.Config(), next.Config()
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(before.Given(), after.Given())))) {
		if before.Get(name) != after.Get(name) && name != "vip_nodename" {
			names = append(names, name)
		}
	}
	if names != nil {
		return names
	}
	fields := slices.Concat(differingFields(m.Container(), next.Container()),
		differingFields(m.Pod.Spec, next.Pod.Spec), differingFields(m.Pod.ObjectMeta, next.Pod.ObjectMeta))
	return slices.DeleteFunc(fields, func(name string) bool { return name == "containers" })
}

// differingFields names them as a manifest does.
func differingFields[T any](a, b T) (names []string) {
	for field, value := range reflect.ValueOf(a).Fields() {
		if !equality.Semantic.DeepEqual(value.Interface(), reflect.ValueOf(b).FieldByIndex(field.Index).Interface()) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			names = append(names, name)
		}
	}
	return names
}

// ReloadMark is what last caused a restart, such as the digest of a kubeconfig, or "".
func (m Manifest) ReloadMark() string {
	if m.Pod == nil {
		return ""
	}
	return m.Pod.Annotations[reloadAnnotation]
}

// WithReloadMark gives a copy that carries the mark. A new mark makes the kubelet replace the pod.
func (m Manifest) WithReloadMark(mark string) (Manifest, error) {
	return m.annotated(reloadAnnotation, mark)
}

// WithPrevious gives a copy that marks some of its addresses as old ones.
func (m Manifest) WithPrevious(addresses []string) (Manifest, error) {
	return m.annotated(previousAnnotation, strings.Join(addresses, ","))
}

func (m Manifest) annotated(name, value string) (Manifest, error) {
	if value == "" {
		return m, nil
	}
	pod := m.Pod.DeepCopy()
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, name, value)
	text, err := encode(pod)
	return Manifest{Text: text, Pod: pod}, err
}

func encode(pod *corev1.Pod) ([]byte, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(pod)
	if err != nil {
		return nil, err
	}
	delete(fields, "status")
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(quoteOddTexts(fields)), encoder.Close())
	return text.Bytes(), err
}

// quoteOddTexts keeps yaml.v3 from its block style, which loses a leading line break.
func quoteOddTexts(value any) any {
	switch typed := value.(type) {
	case map[string]any:
		for key, item := range typed {
			typed[key] = quoteOddTexts(item)
		}
	case []any:
		for index, item := range typed {
			typed[index] = quoteOddTexts(item)
		}
	case string:
		if quoted(typed) != `"`+typed+`"` {
			return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: typed}
		}
	}
	return value
}
