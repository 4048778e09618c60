// Package ansible speaks the binary-module protocol: an arguments file in, one JSON result out.
package ansible

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"vipboot.kubevip/module/internal/operation"
	"vipboot.kubevip/module/internal/settings"
)

// Limits on the arguments, far above real use.
const (
	MaxBytes = 1 << 20
	maxDepth = 32
)

// The action plugin adds this key beside Ansible's own.
const privateKey = "_kubevip"

// private is what the role tells the module beside the options.
type private struct {
	Step   string            `json:"step"`
	Origin settings.Origin   `json:"origin"`
	Relay  operation.RelayIn `json:"relay"`
	User   string            `json:"user"`
}

// ParseArguments reads the arguments file. No error quotes it, since it holds passwords.
func ParseArguments(text []byte) (operation.Request, error) {
	var request operation.Request
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var values map[string]any
	err := decoder.Decode(&values)
	if _, end := decoder.Token(); err != nil || values == nil || !errors.Is(end, io.EOF) {
		return request, fmt.Errorf("the arguments are not one JSON object of at most %d levels (near byte %d); "+
			"let Ansible write them, or see --help", maxDepth, offset(err, decoder))
	}
	if wrapped, isWrapped := values["ANSIBLE_MODULE_ARGS"].(map[string]any); isWrapped && len(values) == 1 {
		values = wrapped
	}
	request.Check, request.Diff = values["_ansible_check_mode"] == true, values["_ansible_diff"] == true
	var role private
	encoded, _ := json.Marshal(values[privateKey])
	decoder = json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	if decoder.Decode(&role) != nil {
		return request, errors.New(privateKey + " is for the action plugin alone; remove it")
	}
	request.Name, request.Input.Origin, request.Relay = role.Step, role.Origin, role.Relay
	request.User = role.User
	for name, value := range values {
		if strings.HasPrefix(name, "_ansible_") || name == privateKey {
			delete(values, name)
		} else if deeperThan(value, maxDepth) {
			return request, fmt.Errorf("%.100s is nested deeper than the limit of %d levels; flatten it",
				name, maxDepth)
		}
	}
	request.Input.Values, request.Inventory = values, request.Input.FromVariables
	return request, nil
}

func offset(err error, decoder *json.Decoder) int64 {
	if syntax, isSyntax := errors.AsType[*json.SyntaxError](err); isSyntax {
		return syntax.Offset
	}
	return decoder.InputOffset()
}

func deeperThan(value any, levels int) bool {
	if levels < 0 {
		return true
	}
	switch typed := value.(type) {
	case []any:
		for _, item := range typed {
			if deeperThan(item, levels-1) {
				return true
			}
		}
	case map[string]any:
		for _, item := range typed {
			if deeperThan(item, levels-1) {
				return true
			}
		}
	}
	return false
}
