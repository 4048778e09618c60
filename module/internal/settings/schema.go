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
	Name string
	// Topic is the title of its group.
	Option, Variable, Default, Topic string
	Choices, Env                     []string
	Min, Max                         int64
	Secret                           bool
	Type                             reflect.Type

	feature string
	once    bool
	index   []int
}

// Fields lists the options in the order of Options.
var Fields = sync.OnceValue(func() []Field {
	var fields []Field
	options := reflect.TypeFor[Options]()
	for _, member := range reflect.VisibleFields(options) {
		if member.Anonymous {
			continue
		}
		tag := func(key string) string {
			if value := member.Tag.Get(key); value != "=" {
				return value
			}
			return member.Tag.Get("option")
		}
		field := Field{
			Name: member.Name, Option: tag("option"), Variable: tag("var"), Default: tag("default"),
			Topic:   options.Field(member.Index[0]).Tag.Get("topic"),
			Choices: splitList(tag("choices")), Env: splitList(tag("env")), Secret: tag("secret") != "",
			Type: member.Type, feature: tag("for"), once: tag("once") != "", index: member.Index,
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
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}
