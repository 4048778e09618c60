package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// MaxTextBytes bounds one value, a template included. The kernel passes no longer one to a process.
const MaxTextBytes = 128 << 10

func isUnset(value any) bool {
	text, isText := value.(string)
	return value == nil || (isText && strings.TrimSpace(text) == "")
}

// read converts a value, as Ansible users spell it, to the field's type.
func (f Field) read(value any) (any, error) {
	switch f.Type {
	case reflect.TypeFor[bool]():
		return asBool(value)
	case reflect.TypeFor[int64]():
		return asInt(value, f.Min, f.Max)
	case reflect.TypeFor[[]string]():
		return asTexts(value)
	case reflect.TypeFor[[]any]():
		return asList(value), nil
	case reflect.TypeFor[map[string]any]():
		return asMapping(value)
	}
	if f.Secret {
		return asExactText(value)
	}
	text, err := asText(value)
	if err != nil || f.Choices == nil {
		return text, err
	}
	if at := slices.IndexFunc(f.Choices, func(choice string) bool { return strings.EqualFold(choice, text) }); at >= 0 {
		return f.Choices[at], nil
	}
	return nil, fmt.Errorf("is not a choice. Use one of %s", strings.Join(f.Choices, ", "))
}

func asBool(value any) (bool, error) {
	if flag, isBool := value.(bool); isBool {
		return flag, nil
	}
	text, _ := asText(value)
	switch strings.ToLower(text) {
	case "true", "yes", "on", "y", "t", "1":
		return true, nil
	case "false", "no", "off", "n", "f", "0":
		return false, nil
	}
	return false, errors.New("is not a boolean. Write true or false")
}

func asInt(value any, lowest, highest int64) (int64, error) {
	text, _ := asText(value)
	number, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, 64)
	if err != nil || number < lowest || number > highest {
		return 0, fmt.Errorf("is out of range or no number. Write a whole number from %d to %d, with no unit",
			lowest, highest)
	}
	return number, nil
}

func asText(value any) (string, error) {
	if number, isNumber := value.(json.Number); isNumber {
		return number.String(), nil
	}
	text, err := asExactText(value)
	return strings.TrimSpace(text), err
}

// asExactText keeps spaces, and refuses what YAML has already changed: 1.10 arrives as 1.1, and yes as true.
func asExactText(value any) (string, error) {
	switch typed := value.(type) {
	case string:
		if len(typed) > MaxTextBytes {
			return "", fmt.Errorf("is longer than %d KiB. Shorten it", MaxTextBytes>>10)
		}
		if strings.ContainsRune(typed, 0) || !utf8.ValidString(typed) {
			return "", errors.New("holds a NUL or bytes that are not UTF-8. Remove them")
		}
		return typed, nil
	case json.Number:
		if !strings.ContainsAny(typed.String(), ".eE") {
			return typed.String(), nil
		}
	}
	return "", errors.New("is not text. Write one value, in quotes")
}

func asList(value any) []any {
	switch typed := value.(type) {
	case []any:
		return typed
	case string:
		var items []any
		for _, item := range splitList(typed) {
			items = append(items, item)
		}
		return items
	}
	return []any{value}
}

func asTexts(value any) ([]string, error) {
	var texts []string
	for _, item := range asList(value) {
		if isUnset(item) {
			continue
		}
		text, err := asText(item)
		if err != nil {
			return nil, errors.New("is not a list of texts. Write one value in each item, in quotes")
		}
		texts = append(texts, text)
	}
	return texts, nil
}

func asMapping(value any) (map[string]any, error) {
	if mapping, isMapping := value.(map[string]any); isMapping {
		return mapping, nil
	}
	if _, isText := value.(string); isText {
		return nil,
			errors.New("is text, and no JSON. Write it as a mapping in a YAML file, or as {\"name\": \"value\"}")
	}
	return nil, errors.New("is not a mapping. Write it as {name: value}")
}
