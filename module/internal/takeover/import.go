package takeover

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/english"
	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/release"
	"vipboot.kubevip/module/internal/settings"
	"vipboot.kubevip/templates"
)

// Imported is the variables that reproduce one Pod.
type Imported struct {
	// Options has JSON values by option.
	Options map[string]any `json:"options"`
	// Notes tell what cannot be kept. They hold no password.
	Notes []string `json:"notes"`
}

// Import renders what it has found and compares that with the Pod, so whatever it misses is among its notes.
func Import(pod manifest.Manifest) (Imported, error) {
	config := pod.Config()
	if !pod.IsKubeVIP() {
		return Imported{}, errors.New("it is another pod, not kube-vip; name kube-vip's manifest")
	} else if why := config.Hidden(); why != "" {
		return Imported{}, fmt.Errorf("its settings cannot be seen, as %s; write the variables by hand", why)
	}
	container := pod.Container()
	options := map[string]any{}
	options["image_repo"], options["image_tag"] = settings.SplitImage(container.Image)
	if policy := pullPolicy(container); policy != "IfNotPresent" {
		options["image_pull_policy"] = policy
	}
	if resources := amounts(container); len(resources) > 0 {
		options["resources"] = resources
	}
	if own := ownKubeconfig(pod); own != "" {
		options["admin_conf"] = own
	}
	importOptions(config, options)
	importExtras(config, options)
	var imported Imported
	if assumed := oldestToRead(config); config.Release.IsZero() && !assumed.IsZero() {
		options["version"] = strings.TrimPrefix(assumed.String(), "v")
		imported.Notes = []string{
			fmt.Sprintf("The image's tag names no release, so kube_vip_version is %s, which reads these settings. "+
				"Set it to the one that runs.", assumed),
		}
	}
	// By way of JSON, so that the values are those that the module gets.
	text, _ := json.Marshal(options)
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(&imported.Options)
	for _, note := range verify(pod, imported.Options) {
		imported.Notes = append(imported.Notes, manifest.ScrubLong(note, pod.Secrets()))
	}
	return imported, err
}

// oldestToRead is the first release that reads every setting. It is zero if the default one does.
func oldestToRead(config kubevip.Config) (oldest release.Version) {
	usual, _ := release.Parse(settings.Parse(settings.Input{}).Version)
	for _, name := range config.Given() {
		if first := kubevip.Env[name].ReadBy.From; first.AtLeast(oldest) && !usual.AtLeast(first) {
			oldest = first
		}
	}
	return oldest
}

func usable(config kubevip.Config, name string) bool {
	return config.Acts(name) && !manifest.IsFromKubelet(config.Get(name))
}

// importOptions leaves out what our defaults give anyway. kubespray's are the same.
func importOptions(config kubevip.Config, options map[string]any) {
	for _, field := range settings.Fields() {
		if len(field.Env) == 0 || !usable(config, field.Env[0]) {
			continue
		}
		value := config.Get(field.Env[0])
		switch {
		case field.Option == "cidr":
			if _, has6 := config.Families(); !has6 {
				options[field.Option] = strings.TrimSuffix(value, ",128")
			} else {
				options[field.Option] = value
			}
			if value == config.Default("vip_subnet") {
				delete(options, field.Option)
			}
		case field.Option == "metrics_port":
			importMetrics(value, options)
		case field.Option == "loadbalancer_apiserver":
			if addresses := config.Addresses(); value != config.Get("port") && len(addresses) > 0 {
				options[field.Option] = map[string]any{"address": addresses[0], "port": config.Number("lb_port")}
			}
		case field.Option == "leader_election_enabled":
			if elects := value == "true"; elects != config.On("vip_arp") {
				options[field.Option] = elects
			}
		case value == "" || value == field.Default || (value == "0" && field.Type.Kind() == reflect.Int64):
		case field.Option == "bgppeers":
			options[field.Option] = strings.FieldsFunc(value, func(r rune) bool { return r == ',' })
		default:
			options[field.Option] = typed(field.Env[0], value)
		}
	}
}

func importMetrics(listen string, options map[string]any) {
	port, err := strconv.ParseUint(strings.TrimPrefix(listen, ":"), 10, 16)
	switch {
	case listen == "":
		options["close_metrics_port"] = true
	case err != nil || listen != fmt.Sprint(":", port):
		options["extra_args"] = []string{"--prometheusHTTPServer=" + listen}
	case port != kubevip.DefaultMetricsPort:
		options["metrics_enabled"], options["metrics_port"] = true, port
	}
}

func typed(name, value string) any {
	number, err := strconv.ParseInt(value, 10, 64)
	kind := kubevip.Env[name].Kind
	switch {
	case kind == kubevip.Bool && (value == "true" || value == "false"):
		return value == "true"
	case kind != kubevip.Text && kind != kubevip.Bool && err == nil:
		return number
	}
	return value
}

func importExtras(config kubevip.Config, options map[string]any) {
	env := map[string]any{}
	arguments, _ := options["extra_args"].([]string)
	for _, name := range config.Given() {
		value := config.Get(name)
		switch {
		case !usable(config, name), value == config.Default(name), settings.OwnerOf(name) != "":
		case strings.HasPrefix(name, "--"):
			arguments = append(arguments, name+"="+value)
		default:
			env[name] = typed(name, value)
		}
	}
	if len(env) > 0 {
		options["extra_env"] = env
	}
	if len(arguments) > 0 {
		options["extra_args"] = arguments
	}
}

// verify lists what a Pod that is made of the options would not keep.
func verify(pod manifest.Manifest, options map[string]any) (notes []string) {
	// These stand for what each node has of its own.
	values := map[string]any{"inventory_hostname": "node", "init_node": false, "node_ip": "192.0.2.1"}
	for option, value := range options {
		values[option] = value
	}
	parsed := settings.Parse(settings.Input{Values: values, Origin: settings.Origin{FromVariables: true}})
	checked, warnings, problems := settings.Check(parsed, settings.Host{Elsewhere: true})
	data := manifest.NewData(checked, credentials.AdminConf)
	if checked.AdminConf != "" {
		data.Kubeconfig = checked.AdminConf
	}
	if len(problems) > 0 {
		return slices.Concat([]string{
			"The role will refuse these variables until the following is corrected.",
		}, problems)
	}
	text, err := manifest.Render(templates.Pod, data)
	next := manifest.Found(text)
	if err != nil || next.Pod == nil {
		return []string{"The role will refuse these variables, as they make no Pod. Remove the longest."}
	}
	for _, found := range Compare(pod, next) {
		if found.Secret || found.Old == "" {
			notes = append(notes, fmt.Sprintf("Not kept: the value of %.100q. Decide it with %s.",
				found.Setting, checked.Name(found.Options[0])))
		} else {
			notes = append(notes, fmt.Sprintf("Not kept: %s, which is %.100q. Decide it with %s.",
				found.Setting, found.Old, checked.Name(found.Options[0])))
		}
	}
	config := pod.Config()
	for _, name := range config.Given() {
		if !config.Reads(name) && name != "vip_subnet" {
			notes = append(notes, fmt.Sprintf("Left out: %s, which kube-vip %s does not read.", name, config.Release))
		}
	}
	if parts := Leftovers(pod, next); len(parts) > 0 {
		notes = append(notes, "Not kept without a template of your own: "+List(parts)+".")
	}
	if options["image_pull_policy"] != nil {
		notes = append(notes, "kubespray applies "+checked.Name("image_pull_policy")+" to its other pods too.")
	}
	return append(notes, warnings...)
}

// List joins the first few items.
func List(items []string) string { return english.AtMost(25, items) }
