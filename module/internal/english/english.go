// Package english puts lists into messages.
package english

import (
	"fmt"
	"slices"
	"strings"
)

// And joins names as a sentence does.
func And(names []string) string {
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
}

// AtMost joins the first names, and counts the rest.
func AtMost(most int, names []string) string {
	if len(names) > most {
		names = append(slices.Clip(names[:most]), fmt.Sprintf("%d more", len(names)-most))
	}
	return And(names)
}
