package manifest

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"vipboot.kubevip/module/internal/kubevip"
)

const hidden = "(hidden)"

const secretName = `[\w-]*(pass|peers|key|token|secret)[\w-]*`

var (
	// The dashes may have been left out.
	flagName   = regexp.MustCompile(`^[\w-]+`)
	secretFlag = regexp.MustCompile(`(?i)^` + secretName)
	// A shell's script is one word, with the flags or the variables inside.
	secretInScript = regexp.MustCompile(`(?i)\s--?` + secretName + `|bgp_peer(s|pass)=`)
)

// eachSecret lets visit read and replace every value that may hold a password.
func eachSecret(pod *corev1.Pod, visit func(name, value string) string) {
	for _, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		for index, entry := range container.Env {
			if kubevip.IsSecret(entry.Name) && entry.Value != "" {
				container.Env[index].Value = visit(entry.Name, entry.Value)
			}
		}
		for _, words := range [][]string{container.Command, container.Args} {
			eachSecretWord(words, visit)
		}
	}
}

// eachSecretWord also visits the value of every flag that kube-vip lacks,
// since that may be a slip for one with a password.
func eachSecretWord(words []string, visit func(name, value string) string) {
	for index := 0; index < len(words); index++ {
		word := words[index]
		flag := flagName.FindString(word)
		next := strings.HasPrefix(word, "-") && index+1 < len(words) &&
			(secretFlag.MatchString(flag) || !strings.HasPrefix(words[index+1], "-"))
		secret := secretFlag.MatchString(flag) || (strings.HasPrefix(flag, "--") && !kubevip.IsFlag(flag[2:]))
		switch {
		case secret && next && strings.Trim(word[len(flag):], "=: ") == "":
			// The value is a word of its own, and after a stray space so is the '='.
			for index++; words[index] == "=" && index+1 < len(words); {
				index++
			}
			words[index] = visit(flag, words[index])
		case secret && flag != word:
			words[index] = word[:len(flag)+1] + visit(flag, word[len(flag)+1:])
		case secretInScript.MatchString(word):
			words[index] = visit("script", word)
		}
	}
}

func (m Manifest) secretValues() map[string]string {
	values := map[string]string{}
	if m.Pod != nil {
		eachSecret(m.Pod.DeepCopy(), func(name, value string) string {
			values[name] = value
			return value
		})
	}
	return values
}

// MayHoldSecrets reports whether a diff would hide any of its values.
func (m Manifest) MayHoldSecrets() bool { return len(m.secretValues()) > 0 }

// Secrets lists the passwords in the manifest.
func (m Manifest) Secrets() []string {
	var secrets []string
	for name, value := range m.secretValues() {
		value = strings.ReplaceAll(value, "$$", "$")
		if strings.HasSuffix(name, "peers") {
			secrets = append(secrets, kubevip.PeerPasswords(value)...)
		} else if secretFlag.MatchString(name) {
			secrets = append(secrets, value)
		}
	}
	return secrets
}

// Scrub takes the secrets out of text that others wrote: log lines, errors, a user's template.
func Scrub(text string, secrets []string) string { return Scrubber(secrets).Replace(text) }

// Scrubber is Scrub for many texts.
func Scrubber(secrets []string) *strings.Replacer {
	// The longest go first, so that no part of one survives a shorter one's removal.
	secrets = slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range secrets {
		if secret != "" {
			for _, spelling := range []string{
				literal(secret), quoted(secret), `"` + strings.ReplaceAll(secret, "$", "$$") + `"`,
			} {
				pairs = append(pairs, spelling[1:len(spelling)-1], hidden)
			}
			pairs = append(pairs, secret, hidden)
		}
	}
	return strings.NewReplacer(pairs...)
}

var credential = regexp.MustCompile(`(?i)(\b[\w-]*(?:password|passwd|token|secret|bearer)"?[:= ]+)("[^"]*"|\S+)`)

// HideCredentials is for a log line that may have one which no manifest names.
func HideCredentials(line string) string { return credential.ReplaceAllString(line, "${1}"+hidden) }

// ScrubLong is Scrub for a text whose passwords are already hidden by name. A hidden "a" would garble every line of it.
func ScrubLong(text string, secrets []string) string {
	const shortest = 4
	return Scrub(text, slices.DeleteFunc(slices.Clone(secrets), func(secret string) bool {
		return len(secret) < shortest
	}))
}

// Diff gives both Pods in one layout and without passwords. A password that changed says so.
func Diff(before, after Manifest, secrets []string) (beforeText, afterText string) {
	secrets = slices.Concat(secrets, before.Secrets(), after.Secrets())
	old := before.secretValues()
	show := func(m Manifest) string {
		if m.Pod == nil {
			if len(m.Text) == 0 {
				return ""
			}
			return "# Not a valid Pod. Its text is hidden, as it may hold passwords.\n"
		}
		pod := m.Pod.DeepCopy()
		eachSecret(pod, func(name, value string) string {
			if was, existed := old[name]; existed && was != value {
				return "(hidden, changed)"
			}
			return hidden
		})
		text, _ := encode(pod)
		return ScrubLong(string(text), secrets)
	}
	return show(before), show(after)
}
