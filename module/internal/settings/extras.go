package settings

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"vipboot.kubevip/module/internal/kubevip"
)

const mostExtras = 200

var (
	envName = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)
	// The Go runtime and its HTTP client read these.
	runtimeEnv = regexp.MustCompile(`^(GO[A-Z]+|TZ|(?i:https?_proxy|no_proxy))$`)
	// A huge exponent would keep the parser of quantities busy for minutes.
	plainQuantity = regexp.MustCompile(`^\d*\.?\d+([a-zA-Z]{0,2}|[eE]\d\d?)$`)
)

// Variables that no option sets by its own tag, with the option that they would undermine.
var undermines = map[string]string{
	"vip_nodename": "node_name", "vip_address": "address", "vip_wireguard": string(ARP),
	"k8s_config_file": "admin_conf",
}

func (c *checker) checkExtraEnv() {
	if len(c.ExtraEnv) > mostExtras {
		c.refuse("%s has more than %d entries. Remove some.", c.Name("extra_env"), mostExtras)
		return
	}
	c.Env = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(c.ExtraEnv)) {
		shown := shorten(name) + " in " + c.Name("extra_env")
		variable, known := kubevip.Env[name]
		owner := OwnerOf(name)
		switch {
		case !envName.MatchString(name):
			c.refuse("A name in %s is not that of an environment variable. "+
				"Use letters, digits and '_', and write name: value.", c.Name("extra_env"))
		case owner != "":
			c.refuse("%s clashes with %s, which manages it. Remove it and use that setting.", shown, c.Name(owner))
			continue
		case !known && !runtimeEnv.MatchString(name):
			c.warn("kube-vip %s does not read %s. %s", c.Release, shown, suggestEnv(name))
		case known && !c.Release.AtLeast(variable.ReadBy.From):
			c.refuse("%s needs kube-vip %s, and the image is %s. Use a newer image or remove it.",
				shown, variable.ReadBy.From, c.Release)
		case known && !variable.ReadBy.Has(c.Release):
			c.warn("kube-vip dropped %s in %s. Remove it.", shown, variable.ReadBy.Until)
		}
		namespace, _ := asText(c.ExtraEnv[name])
		if name == "cp_namespace" && namespace != "" && len(validation.IsDNS1123Label(namespace)) > 0 {
			c.refuse("%s cannot name a namespace. Use lower-case letters, digits and '-'.", shown)
		}
		if value := c.ExtraEnv[name]; value != nil && (name != "kubernetes_addr" || c.KubernetesAddr == "") {
			text, err := spellEnv(value, variable.Kind)
			c.Env[name] = text
			if err != nil && known {
				c.refuse("%s (%s) %v.", shown, quote(value), err)
			} else if err != nil {
				c.refuse("%s %v.", shown, err)
			}
		}
	}
}

func suggestEnv(name string) string {
	if found := cmp.Or(kubevip.Flags[name], envMeanings().of(name)); found != "" {
		return "Did you mean " + found + "?"
	}
	return "Remove it, unless the image is a build of your own."
}

// OwnerOf is the option that manages one of kube-vip's variables, or "".
func OwnerOf(env string) string {
	for _, field := range Fields() {
		if slices.Contains(field.Env, env) {
			return field.Option
		}
	}
	return undermines[env]
}

func spellEnv(value any, kind kubevip.Kind) (string, error) {
	bounds := map[kubevip.Kind][2]int64{
		kubevip.Int32: {math.MinInt32, math.MaxInt32}, kubevip.Uint16: {0, math.MaxUint16},
		kubevip.Uint32: {0, math.MaxUint32},
	}
	_, isBool := value.(bool)
	limits, isNumber := bounds[kind]
	switch {
	case value == "":
		return "", nil
	case isNumber:
		number, err := asInt(value, limits[0], limits[1])
		return strconv.FormatInt(number, 10), err
	case kind == kubevip.JSON:
		return spellObject(value)
	case kind == kubevip.Bool || isBool:
		flag, err := asBool(value)
		return strconv.FormatBool(flag), err
	}
	return asExactText(value)
}

func spellObject(value any) (string, error) {
	text, isText := value.(string)
	if !isText {
		encoded, _ := json.Marshal(value)
		text = string(encoded)
	}
	if json.Unmarshal([]byte(text), new(map[string]string)) != nil {
		return "", errors.New("is not a mapping of texts. Write it as {name: \"value\"}")
	}
	return text, nil
}

func (c *checker) checkExtraArgs() {
	switch {
	case len(c.ExtraArgs) > mostExtras:
		c.refuse("%s has more than %d entries. Remove some.", c.Name("extra_args"), mostExtras)
	case len(c.ExtraArgs) > 0 && !strings.HasPrefix(c.ExtraArgs[0], "-"):
		c.refuse("%s does not start with a flag. Write each as --name=value.", c.Name("extra_args"))
	}
}

func (c *checker) checkResources() {
	amounts := map[string]map[string]resource.Quantity{}
	spelt := map[string]any{}
	for section, value := range c.Resources {
		mapping, err := asMapping(value)
		if (err != nil && value != nil) || (section != "requests" && section != "limits") {
			c.refuse("%s takes only the mappings requests and limits. Write it as {requests: {cpu: 25m}}.",
				c.show("resources"))
			return
		}
		amounts[section] = map[string]resource.Quantity{}
		texts := map[string]string{}
		for name, amount := range mapping {
			texts[name], _ = asText(amount)
			quantity, valid := parseQuantity(texts[name])
			if !valid || !slices.Contains([]string{"cpu", "memory", "ephemeral-storage"}, name) {
				c.refuse("%s takes only amounts of cpu, memory and ephemeral-storage. Write them as 25m or 32Mi.",
					c.show("resources"))
				return
			}
			amounts[section][name] = quantity
		}
		spelt[section] = texts
	}
	for _, name := range slices.Sorted(maps.Keys(amounts["limits"])) {
		if request := amounts["requests"][name]; request.Cmp(amounts["limits"][name]) > 0 {
			c.refuse("%s requests more %s than its limit, so the kubelet would reject the pod. Raise the limit.",
				c.show("resources"), name)
		}
	}
	c.Resources = spelt
}

func parseQuantity(text string) (resource.Quantity, bool) {
	if len(text) > 32 || !plainQuantity.MatchString(text) {
		return resource.Quantity{}, false
	}
	quantity, err := resource.ParseQuantity(text)
	return quantity, err == nil
}
