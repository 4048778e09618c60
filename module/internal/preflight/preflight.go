// Package preflight checks a Pod against the node's network, the inventory and its own release. It does no I/O.
package preflight

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/settings"
)

// Environment is what a Pod is checked against.
type Environment struct {
	Settings settings.Settings
	Host     settings.Host
	// Inventory has the addresses of each of its hosts. It is only read out when the VIP is new.
	Inventory map[string][]string
	Names     Names
	// APIServer has the flags in the manifest of the node's API server.
	APIServer map[string]string
}

// Names has the answers for the DNS names that were looked up on the node.
type Names map[string]fact.Fact[[]string]

type finding struct {
	// kind is the same wherever the same setting is at fault in the same way.
	// It is "" where a running Pod proves nothing.
	kind, text string
	fatal      bool
}

type checker struct {
	Environment
	config    kubevip.Config
	container corev1.Container
	findings  []finding
}

// Check gives what cannot work and what is doubtful. What the node's manifest has already counts as doubtful.
func (w Environment) Check(wanted, running manifest.Manifest) (faults, warnings []string) {
	findings := w.examine(wanted)
	var known []finding
	if slices.ContainsFunc(findings, func(f finding) bool { return f.fatal }) && running.Pod != nil {
		known = w.examine(running)
	}
	for _, found := range findings {
		if found.fatal &&
			(found.kind == "" || !slices.ContainsFunc(known, func(f finding) bool { return f.kind == found.kind })) {
			faults = append(faults, found.text)
		} else {
			warnings = append(warnings, found.text)
		}
	}
	return faults, warnings
}

func (w Environment) examine(pod manifest.Manifest) []finding {
	c := checker{Environment: w, config: pod.ConfigFor(w.Settings.Release), container: pod.Container()}
	for _, check := range []func(){
		c.checkRelease, c.checkAddresses, c.checkNames, c.checkMetalLB, c.checkLinks, c.checkAPIServer, c.checkImage,
		c.checkResources,
		c.checkFlags, c.checkIptables, c.checkProxy, c.checkLogLevel, c.checkBGP, c.checkKubespray,
	} {
		check()
	}
	return c.findings
}

func (c *checker) refuse(kind, format string, values ...any) {
	c.findings = append(c.findings, finding{kind, fmt.Sprintf(format, values...), true})
}

func (c *checker) warn(format string, values ...any) {
	c.findings = append(c.findings, finding{text: fmt.Sprintf(format, values...)})
}

// name is what the user knows one of kube-vip's settings as.
func (c *checker) name(setting string) string {
	if owner := settings.OwnerOf(setting); owner != "" {
		return c.Settings.Name(owner)
	}
	return setting
}

func (c *checker) checkRelease() {
	for _, defect := range kubevip.Defects {
		if !defect.Hits(c.config) {
			continue
		}
		var names []string
		for _, setting := range defect.Settings {
			names = append(names, c.name(setting))
		}
		remedy := "No release has a fix yet, so unset it."
		if !defect.In.Until.IsZero() {
			remedy = fmt.Sprintf("Use %s or later, which has the fix.", defect.In.Until)
		}
		c.findings = append(c.findings,
			finding{defect.Source, fmt.Sprintf("kube-vip %s is broken for this value of %s: %s. %s",
				c.config.Release, strings.Join(names, " and "), defect.Effect, remedy), defect.Fatal})
	}
}
