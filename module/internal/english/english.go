// Package english puts lists into messages and tables.
package english

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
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

// Table lays rows out in columns.
func Table(rows [][]string) []string {
	var text strings.Builder
	writer := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		// Nothing fails that goes to memory.
		_, _ = fmt.Fprintln(writer, strings.Join(row, "\t"))
	}
	_ = writer.Flush()
	return strings.Split(strings.TrimSuffix(text.String(), "\n"), "\n")
}
