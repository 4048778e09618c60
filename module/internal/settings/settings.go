package settings

import (
	"fmt"
	"io/fs"
	"net/netip"
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/release"
)

// Settings is checked options and all that follows from them.
type Settings struct {
	Parsed

	// Release is the kube-vip that runs. Kubernetes is zero if no version was given.
	Release, Kubernetes release.Version
	Image               string
	// Node is the name of the Node, and the node's identity in elections.
	Node string
	// First reports whether this node runs kubeadm init.
	First bool
	// VIPs is empty where the VIP is a DNS name or unset.
	VIPs           []netip.Addr
	MaskName, Mask string
	// LinkMask is the value of vip_subnet where that is not MaskName, and is needed to set the prefix on the link.
	LinkMask string
	// APIHost is the address of the node's own API server.
	APIHost string
	// KubernetesAddr is set where the release would otherwise dial the VIP.
	KubernetesAddr string
	LBPort         int64
	// PeerList is the value of bgp_peers.
	PeerList string
	Env      map[string]string
	FileMode fs.FileMode
}

// Host is what the checks know about the node.
type Host struct {
	// Elsewhere means that the manifest is for another machine, so this one's network proves nothing.
	Elsewhere        bool
	Interfaces       []Interface
	DefaultInterface string
	// Gateways are those of all default routes. Multipath means that the first of them has several.
	Gateways             []netip.Addr
	Multipath, LacksIPVS bool
}

// Interface is one network interface of the node.
type Interface struct {
	Name string
	// NoCarrier means that it is up, and that its link is not.
	Down, NoCarrier bool
	IPv6Disabled    bool
	MACBytes        int
	Addresses       []netip.Prefix
}

// Refusal lists every reason why nothing was written.
type Refusal []string

func (r Refusal) Error() string {
	if len(r) == 1 {
		return "Nothing was changed. " + r[0]
	}
	text := fmt.Sprintf("Nothing was changed. There are %d problems.", len(r))
	for index, problem := range r {
		text += fmt.Sprintf("\n%d. %s", index+1, problem)
	}
	return text
}

// Check derives the settings. They are usable only if problems is empty.
func Check(parsed Parsed, host Host) (checked Settings, warnings []string, problems Refusal) {
	c := checker{Settings: Settings{Parsed: parsed}, host: host}
	for _, check := range []func(){
		c.checkNames, c.checkSpelling, c.checkEffect, c.checkPosition, c.checkPaths, c.checkImage,
		c.checkModes, c.checkLeases, c.checkAddress, c.checkMask, c.checkInterfaces,
		c.checkAPIServer, c.checkEndpoint, c.checkPorts, c.checkKubeProxy, c.checkBalancer,
		c.checkBGP, c.checkAPICheck, c.checkExtraEnv, c.checkExtraArgs, c.checkResources,
	} {
		check()
	}
	return c.Settings, c.warnings, c.problems
}

// Elects reports whether kube-vip takes any lease.
func (o Options) Elects() bool {
	return o.ARPEnabled || o.LeaderElectionEnabled || (o.ServicesEnabled && o.EnableServicesElection)
}

type checker struct {
	Settings
	host     Host
	warnings []string
	problems Refusal
	meanings meanings
}

func (c *checker) refuse(format string, values ...any) {
	c.problems = append(c.problems, fmt.Sprintf(format, values...))
}

func (c *checker) warn(format string, values ...any) {
	c.warnings = append(c.warnings, fmt.Sprintf(format, values...))
}

// refuseOrWarn refuses if the fault is fatal.
func (c *checker) refuseOrWarn(fatal bool, format string, values ...any) {
	if fatal {
		c.refuse(format, values...)
	} else {
		c.warn(format, values...)
	}
}

// misspelt reports whether one of the options is already refused, so that no check reports what only follows from that.
func (c *checker) misspelt(options ...string) bool {
	return slices.ContainsFunc(options, func(option string) bool { return c.faults[option] != "" })
}

func (c *checker) refusal() error {
	if len(c.problems) == 0 {
		return nil
	}
	return c.problems
}

func (c *checker) showAll(options ...string) string {
	shown := make([]string, len(options))
	for index, option := range options {
		shown[index] = c.show(option)
	}
	return strings.Join(shown, " and ")
}
