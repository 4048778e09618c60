package kubevip

import (
	"bufio"
	"io"
	"regexp"
	"slices"
	"strings"
)

var faultLine = regexp.MustCompile(`(?i)\b(error|fatal|panic|unknown (flag|command)|invalid|failed)\b|^[EF]\d{4} `)

// Cause picks from a container's log the lines that say why it ended. They need not be the last:
// usage text and stack traces follow them, and the runtime mixes the two output streams.
func Cause(lines []string) string {
	const most = 3
	var faults, plain []string
	for _, line := range lines {
		if line == "" || line[0] == ' ' || line[0] == '\t' {
			continue
		}
		plain = append(plain, line)
		if faultLine.MatchString(line) && !slices.Contains(faults, line) {
			faults = append(faults, line)
		}
		if strings.HasPrefix(line, "panic:") {
			break
		}
	}
	if len(faults) == 0 {
		faults = plain
	}
	return strings.Join(faults[max(0, len(faults)-most):], " | ")
}

var sessionLine = regexp.MustCompile(`\bPeer (Up|Down)\b.*?\bKey="?([0-9a-f.:]+)`)

// Sessions tells for each BGP peer in a log whether its session was last said to be up.
func Sessions(log io.Reader) (map[string]bool, error) {
	states, lines := map[string]bool{}, bufio.NewScanner(log)
	for lines.Scan() {
		if found := sessionLine.FindSubmatch(lines.Bytes()); found != nil {
			states[string(found[2])] = string(found[1]) == "Up"
		}
	}
	return states, lines.Err()
}
