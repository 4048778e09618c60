// Package manifest renders, decodes and compares kube-vip's static pod.
package manifest

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"text/template"

	"github.com/Masterminds/sprig/v3"

	"vipboot.kubevip/module/internal/settings"
)

// MaxBytes bounds what a template prints, and a manifest found on the node.
const MaxBytes = 256 << 10

// Data is what a template sees. docs/reference/pod.md describes it.
type Data struct {
	settings.Options
	Kubeconfig, Image, Release, Node string
	MaskName, Mask, LinkMask         string
	APIHost, KubernetesAddr          string
	PeerList                         string
	LBPort                           int64
	Env                              map[string]string
}

// NewData joins the settings and the chosen kubeconfig.
func NewData(s settings.Settings, kubeconfig string) Data {
	return Data{
		Options: s.Options, Kubeconfig: kubeconfig, Image: s.Image, Release: s.Release.String(), Node: s.Node,
		MaskName: s.MaskName, Mask: s.Mask, LinkMask: s.LinkMask, APIHost: s.APIHost, KubernetesAddr: s.KubernetesAddr,
		PeerList: s.PeerList, LBPort: s.LBPort, Env: s.Env,
	}
}

// Render runs a template. One that is not built in may never end, so it belongs in a sandbox.
func Render(text string, data any) ([]byte, error) {
	parsed, err := template.New("template").Option("missingkey=error").Funcs(functions()).Parse(text)
	if err != nil {
		return nil, err
	}
	var output boundedBuffer
	err = parsed.Execute(&output, data)
	return output.buffer.Bytes(), err
}

var functions = sync.OnceValue(func() template.FuncMap {
	all := sprig.HermeticTxtFuncMap()
	// A result that differs between runs would restart kube-vip on each.
	for name := range all {
		for _, prefix := range []string{"rand", "gen", "shuffle", "bcrypt", "htpasswd", "encryptAES", "ago"} {
			if strings.HasPrefix(name, prefix) {
				delete(all, name)
			}
		}
	}
	all["text"], all["literal"], all["env"] = quoted, literal, envEntry
	all["keys"], all["values"] = sortedKeys, valuesByKey
	return all
})

func sortedKeys(mappings ...map[string]any) []string {
	keys := []string{}
	for _, mapping := range mappings {
		keys = slices.AppendSeq(keys, maps.Keys(mapping))
	}
	slices.Sort(keys)
	return keys
}

func valuesByKey(mapping map[string]any) []any {
	values := []any{}
	for _, key := range sortedKeys(mapping) {
		values = append(values, mapping[key])
	}
	return values
}

// quoted spells any value as one YAML string. YAML knows all of Go's escapes.
func quoted(value any) string { return strconv.QuoteToASCII(fmt.Sprint(value)) }

// literal also doubles each $, which the kubelet undoes in env and args.
func literal(value any) string { return quoted(strings.ReplaceAll(fmt.Sprint(value), "$", "$$")) }

func envEntry(name string, value any) string {
	if value == nil || reflect.ValueOf(value).IsZero() {
		return ""
	}
	return fmt.Sprintf("\n        - {name: %s, value: %s}", quoted(name), literal(value))
}

type boundedBuffer struct{ buffer bytes.Buffer }

func (b *boundedBuffer) Write(text []byte) (int, error) {
	if b.buffer.Len()+len(text) > MaxBytes {
		return 0, fmt.Errorf("it prints more than %d KiB", MaxBytes>>10)
	}
	return b.buffer.Write(text)
}
