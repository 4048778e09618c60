package kubevip

import (
	"bufio"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"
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

// LogLine is one line of a container's log, with the time that the runtime has put before it.
type LogLine struct {
	Time time.Time
	Text string
}

// Texts leaves the times out.
func Texts(lines []LogLine) (texts []string) {
	for _, line := range lines {
		texts = append(texts, line.Text)
	}
	return texts
}

// The lines about the election are client-go's and kube-vip's own, in the spelling of each release.
var (
	leaderLine = regexp.MustCompile(
		`\bNew leader\b.*?\bleader="?([\w.-]+)|Node \[([\w.-]+)\] is assuming leadership`)
	leaseErrorLine = regexp.MustCompile(
		`(?i)\] "?(?:failed to (?:update|release)|error retrieving)[\w ]* (?:lock|lease)\b.*?(?::| err=) ?(.*)`)
	conflictLine = regexp.MustCompile(`cannot be fulfilled on leases\S* \\?"([\w.-]+)`)
	timeoutError = regexp.MustCompile(`(?i)deadline|time(d )?out|etcdserver`)
)

// Leader is the holder of the control plane's lease that the line announces, or "".
func (l LogLine) Leader() string {
	if found := leaderLine.FindStringSubmatch(l.Text); found != nil {
		return found[1] + found[2]
	}
	return ""
}

// LeaseError is why a request for a lease has failed, or "". A conflict is an answer, and so no failure.
func (l LogLine) LeaseError() string {
	if found := leaseErrorLine.FindStringSubmatch(l.Text); found != nil && !l.has("cannot be fulfilled") {
		return strings.TrimSuffix(found[1], ", falling back to slow path")
	}
	return ""
}

// LastConflict is when a renewal last found the lease changed, after which the holder reads it at once.
// It is zero if a request has failed since. The holder names its successor only as it exits, so this is the one sign.
func LastConflict(lines []LogLine, lease string) time.Time {
	for _, line := range slices.Backward(lines) {
		if found := conflictLine.FindStringSubmatch(line.Text); found != nil && found[1] == lease {
			return line.Time
		} else if line.LeaseError() != "" {
			break
		}
	}
	return time.Time{}
}

// TimesOut reports whether the line is a LeaseError for lack of an answer.
func (l LogLine) TimesOut() bool { return timeoutError.MatchString(l.LeaseError()) }

// Campaigns reports whether kube-vip makes its first request for a lease now.
func (l LogLine) Campaigns() bool { return l.has("attempting to acquire leader lease") }

// GivesUpLease reports whether the renew deadline has just passed.
func (l LogLine) GivesUpLease() bool { return l.has("failed to renew lease") }

// GotSIGTERM reports whether kube-vip is being stopped.
func (l LogLine) GotSIGTERM() bool {
	return l.has("received termination") || l.has("received kube-vip termination")
}

// IsFault reports whether the line tells of an error.
func (l LogLine) IsFault() bool { return faultLine.MatchString(l.Text) }

func (l LogLine) has(text string) bool { return strings.Contains(strings.ToLower(l.Text), text) }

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
