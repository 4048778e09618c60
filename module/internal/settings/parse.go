package settings

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Input is what a user wrote.
type Input struct {
	// Values holds JSON values by option name.
	Values map[string]any
	Origin
}

// Origin says how variables became Values. It is zero where options were given directly.
type Origin struct {
	// FromVariables makes messages name variables rather than options.
	FromVariables bool `json:"from_variables"`
	// Unresolved says, by option, why its variable has no value.
	Unresolved map[string]string `json:"unresolved"`
	// Unread lists the kube_vip_ variables that map to no option.
	Unread []string `json:"unread"`
	// Inventory lists the options whose variables the inventory sets, and Extra those that -e sets.
	Inventory []string `json:"inventory"`
	Extra     []string `json:"extra"`
	// Defaults lists the options whose variables have the value that a role gives them, such as kubespray's.
	Defaults []string `json:"defaults"`
}

// Parsed is Input in Go's types, with defaults filled in and the faults of spelling noted.
type Parsed struct {
	Options
	input  Input
	faults map[string]string
}

// Parse never fails: an option that cannot be read keeps its default, and Check reports it.
func Parse(input Input) Parsed {
	parsed := Parsed{input: input, faults: map[string]string{}}
	target := reflect.ValueOf(&parsed.Options).Elem()
	for _, field := range Fields() {
		for _, value := range []any{field.Default, input.Values[field.Option]} {
			if isUnset(value) {
				continue
			}
			if typed, err := field.read(field.respell(field.unquote(value))); err != nil {
				parsed.faults[field.Option] = fmt.Sprintf("%s %v.", parsed.show(field.Option), err)
			} else {
				target.FieldByIndex(field.index).Set(reflect.ValueOf(typed))
			}
		}
		if why, unresolved := input.Unresolved[field.Option]; unresolved {
			parsed.faults[field.Option] = fmt.Sprintf("%s has no value: %s.",
				parsed.Name(field.Option), strings.TrimRight(why, "."))
		}
	}
	if !parsed.Given("leader_election_enabled") {
		parsed.LeaderElectionEnabled = parsed.ARPEnabled
	}
	return parsed
}

// unquote reads a list or a mapping that has come as JSON text, as from an INI inventory or from -e NAME=VALUE.
func (f Field) unquote(value any) any {
	text, isText := value.(string)
	composite := f.Type.Kind() == reflect.Map || f.Type.Kind() == reflect.Slice || f.Option == "address"
	text = strings.TrimSpace(text)
	if !isText || !composite || !strings.ContainsAny(text[:1], "[{") || !json.Valid([]byte(text)) {
		return value
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // It is valid.
	return value
}

// respell covers the options that users write in a second type.
func (f Field) respell(value any) any {
	switch typed := value.(type) {
	case []any:
		if texts, err := asTexts(typed); err == nil && (f.Option == "address" || f.Option == "cidr") {
			return strings.Join(texts, ",")
		}
	case json.Number:
		// YAML has turned an unquoted 0640 into 416.
		if bits, err := typed.Int64(); err == nil && f.Option == "mode" {
			return fmt.Sprintf("%#o", bits)
		}
	case string:
		if f.Option == "extra_args" {
			return splitArguments(typed)
		}
	}
	return value
}

// splitArguments parts a string at spaces, and at the commas that come before a flag.
func splitArguments(text string) []any {
	var arguments []any
	for argument := range strings.FieldsSeq(strings.NewReplacer(",-", " -", ", -", " -").Replace(text)) {
		arguments = append(arguments, argument)
	}
	return arguments
}

// Given reports whether the user set the option.
func (p Parsed) Given(option string) bool { return !isUnset(p.input.Values[option]) }

// Written is the option's value as the user wrote it.
func (p Parsed) Written(option string) any { return p.input.Values[option] }

// Stated reports whether the operator has decided the option, if only to leave it empty.
func (p Parsed) Stated(option string) bool {
	_, present := p.input.Values[option]
	return present && !slices.Contains(p.input.Defaults, option)
}

func (p Parsed) isLike(other Parsed, field Field) bool {
	own := reflect.ValueOf(p.Options).FieldByIndex(field.index)
	theirs := reflect.ValueOf(other.Options).FieldByIndex(field.index)
	return reflect.DeepEqual(own.Interface(), theirs.Interface()) ||
		(own.Kind() == reflect.Slice && own.Len()+theirs.Len() == 0)
}

// Name is the option's name as the user wrote it.
func (p Parsed) Name(option string) string {
	if field := fieldOf(option); p.input.FromVariables && field.Variable != "" {
		return field.Variable
	}
	return option
}

// show is the option's name and, unless it is secret, its value.
func (p Parsed) show(option string) string {
	field := fieldOf(option)
	switch {
	case field.Secret:
		return p.Name(option)
	case p.Given(option):
		return fmt.Sprintf("%s (%s)", p.Name(option), quote(p.input.Values[option]))
	case field.Default != "":
		return fmt.Sprintf("%s (%s by default)", p.Name(option), field.Default)
	}
	return p.Name(option) + " (unset)"
}

func quote(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It came from JSON.
	return shorten(strings.TrimSpace(text.String()))
}

func shorten(text string) string {
	const limit = 100
	if len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "..."
	}
	return text
}

// CheckControls refuses the faults that matter even where no manifest is rendered.
func (p Parsed) CheckControls() error {
	c := checker{Settings: Settings{Parsed: p}}
	c.checkNames()
	for _, field := range Fields() {
		if fault, found := p.faults[field.Option]; found && field.once && field.feature == "" {
			c.refuse("%s", fault)
		}
	}
	return c.refusal()
}

// features says which are on. A switch that is itself misspelt may be meant to be.
func (c *checker) features() map[string]bool {
	return map[string]bool{
		"":             true,
		"controlplane": c.ControlplaneEnabled || c.misspelt("controlplane_enabled"),
		"services":     c.ServicesEnabled || c.misspelt("services_enabled"),
		"bgp":          c.BGPEnabled || c.misspelt("bgp_enabled"),
		"metrics":      c.MetricsEnabled || c.misspelt("metrics_enabled"),
		"balancer":     c.LBEnable || c.misspelt("lb_enable"),
		"election":     c.Elects() || c.misspelt("arp_enabled", "leader_election_enabled"),
		"check":        c.APICheckAddress != "" || c.misspelt("control_plane_health_check_address"),
	}
}

// checkSpelling refuses a fault only where the option is used, as kubespray never looks at the others.
func (c *checker) checkSpelling() {
	used := c.features()
	for _, field := range Fields() {
		fault, found := c.faults[field.Option]
		_, unresolved := c.input.Unresolved[field.Option]
		switch {
		case found && used[field.feature]:
			c.refuse("%s", fault)
		case found && !unresolved:
			c.warn("%s It is ignored for now.", fault)
		}
	}
}
