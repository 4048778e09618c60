package settings

import (
	"fmt"
	"reflect"
	"strings"
	"sync"
)

// VariablePrefix starts the name of every variable that is kube-vip's own.
const VariablePrefix = "kube_vip_"

// Field describes one option.
type Field struct {
	// Name is the field's in Options.
	Name                           string
	Option, Variable, Default, Doc string
	Choices, Env                   []string
	Min, Max                       int64
	Secret                         bool
	Type                           reflect.Type

	feature string
	once    bool
	index   int
}

// Fields lists the options in the order of Options.
var Fields = sync.OnceValue(func() []Field {
	var fields []Field
	for index, member := range reflect.VisibleFields(reflect.TypeFor[Options]()) {
		tag := member.Tag.Get
		field := Field{
			Name: member.Name, Option: tag("option"), Variable: tag("var"), Default: tag("default"), Doc: tag("doc"),
			Choices: splitList(tag("choices")), Env: splitList(tag("env")), Secret: tag("secret") != "",
			Type: member.Type, feature: tag("for"), once: tag("once") != "", index: index,
		}
		switch field.Variable {
		case "":
			field.Variable = VariablePrefix + field.Option
		case "-":
			field.Variable = ""
		}
		if bounds := tag("range"); bounds != "" {
			if _, err := fmt.Sscanf(bounds, "%d,%d", &field.Min, &field.Max); err != nil {
				panic(err)
			}
		}
		fields = append(fields, field)
	}
	return fields
})

func fieldOf(option string) Field {
	for _, field := range Fields() {
		if field.Option == option {
			return field
		}
	}
	return Field{}
}

func splitList(text string) []string {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
