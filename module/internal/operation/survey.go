package operation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"vipboot.kubevip/module/internal/endpoint"
	"vipboot.kubevip/module/internal/kube"
	"vipboot.kubevip/module/internal/migration"
	"vipboot.kubevip/module/internal/network"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/process"
	"vipboot.kubevip/module/internal/settings"
)

// surveyEndpoint is each host's call in each round of a move.
func (c *call) surveyEndpoint(ctx context.Context) (err error) {
	target := c.Relay.Migration.Target
	found := migration.Node{
		Host: c.Settings.InventoryHostname, ManifestDir: path.Dir(c.Dest.Path), Unverified: c.Node.HasOpenRewrite(),
	}
	kubelet, name, err := c.Node.KubeletKubeconfig()
	if err != nil {
		return err
	}
	flags := c.useOwnAPIServer()
	found.Name = name
	found.References, err = c.nodeReferences(flags, true)
	if err == nil && name != "" && target.To != "" {
		found.Target, found.Proxy = target.Digest(), proxiedProgram(endpoint.Parse(kubelet.Server), target.To)
		found.Resolved, found.InHostsFile = c.resolve(ctx, target.To)
		found.ResolvedName = target.To.Host()
		found.Connections, err = connections(ctx, target)
		try := func(address endpoint.Endpoint) error {
			client, err := kube.NewFor(kubelet, address.URL(), target.To.Host())
			if err == nil {
				_, err = client.Heartbeat(ctx, name)
			}
			return err
		}
		// A name that has yet to move is tried at the address that it will have.
		address := target.To
		if len(target.StaleAddresses(found.Resolved)) > 0 {
			address = endpoint.New(target.NameAddress, target.To.Port())
			found.NameFails = !found.InHostsFile && try(target.To) != nil
		}
		if fault := try(address); fault != nil {
			found.Unreachable = fault.Error()
		}
	}
	if err == nil && len(flags) > 0 && c.Inventory {
		found.ControlPlane, err = c.surveyControlPlane(ctx, flags, target)
	}
	c.out.Pod, c.out.Warnings, c.out.Relay.Survey = PodResult{}, nil, &found
	return cmp.Or(err, interrupted(ctx))
}

func (c *call) resolve(ctx context.Context, target endpoint.Endpoint) (addresses []string, inHostsFile bool) {
	if !target.IsName() {
		return nil, false
	}
	text, _ := c.Node.Read(endpoint.HostsFile, node.MaxKubeconfigBytes)
	if entries := endpoint.HostsEntries(text, target.Host()); entries != nil {
		return entries, true
	}
	return network.Resolve(ctx, target.Host()), false
}

// proxiedProgram names one that reaches the old endpoint directly, and would send the new one to its HTTP proxy.
func proxiedProgram(old, next endpoint.Endpoint) string {
	for _, program := range append(slices.Clone(migration.Programs), "kube-proxy") {
		for _, p := range process.Find(process.Named(program)) {
			get := func(name string) string { return cmp.Or(p.Getenv(name), p.Getenv(strings.ToLower(name))) }
			config := httpproxy.Config{HTTPSProxy: get("HTTPS_PROXY"), NoProxy: get("NO_PROXY")}
			isProxied := func(named endpoint.Endpoint) bool {
				proxy, _ := config.ProxyFunc()(&url.URL{Scheme: "https", Host: string(named)})
				return proxy != nil
			}
			if isProxied(next) && !isProxied(old) {
				return program
			}
		}
	}
	return ""
}

func (c *call) surveyControlPlane(
	ctx context.Context, flags map[string]string, target migration.Target,
) (*migration.ControlPlane, error) {
	own := &migration.ControlPlane{
		Inventory: c.inventory(), APIServer: ownAPIServer(flags), Addresses: c.Dest.Found.Claim().Addresses,
		BindAddress: settings.BoundAddress(flags["bind-address"]), Keepalived: c.surveyKeepalived(ctx),
	}
	certificate, err := c.Node.ServingCertificate(flags)
	if err != nil {
		return nil, err
	}
	own.CertificateNames, own.MissingNames = certificate.Names(), certificate.Lacks(target.CertificateNames())
	own.CannotSign = c.Node.CannotSign(certificate)
	own.Ports, err = network.ListeningPorts(resolveAll(ctx, own.Inventory.Addresses...))
	if err != nil {
		return nil, err
	}
	c.foreseeRollout(ctx, own, target)

	cluster, err := c.API.References(ctx)
	if err == nil {
		cluster.Members, err = c.API.Members(ctx)
	}
	if err != nil {
		own.Fault = "its API server cannot be asked: " + err.Error()
		return own, nil //nolint:nilerr // The plan says so.
	}
	present, _ := cluster.Endpoint(endpoint.ClusterInfo)
	answer := network.LookUp(ctx, present.Host())
	own.Cluster, own.EndpointAddresses = &cluster, answer.Value()
	if answer.IsUnknown() && present.IsName() {
		own.LookupFault = answer.Why()
	}
	if cluster.Record != nil {
		for _, address := range c.leftovers(ctx, cluster.Record.Previous) {
			own.Leftovers = append(own.Leftovers, address.IP)
		}
	}
	return own, nil
}

func (c *call) inventory() migration.Inventory {
	s := c.Settings
	inventory := migration.Inventory{
		OnLink: s.ARPEnabled, Name: s.EndpointName, Address: endpoint.New(s.EndpointAddress(), "").Host(),
		Port: fmt.Sprint(s.LBPort), APIServerPort: fmt.Sprint(s.APIServerPort), MapsPorts: s.LBEnable,
		KeepsLocalhost: s.EndpointLocalhost, Finish: s.MigrateFinish,
	}
	if s.ControlplaneEnabled {
		inventory.Addresses = s.Addresses()
	}
	if endpoint.New(inventory.Name, "").IsLoopback() {
		inventory.Name, inventory.KeepsLocalhost = "", true
	}
	return inventory
}

// foreseeRollout makes the checks of the rollout before the move has changed anything.
func (c *call) foreseeRollout(ctx context.Context, own *migration.ControlPlane, target migration.Target) {
	c.Previous, c.adopted = &target.Previous, target.Adopted
	change, err := c.preflight(ctx)
	if refusal, refused := errors.AsType[settings.Refusal](err); refused {
		own.Refusals = refusal
	} else if err != nil {
		own.Refusals = []string{err.Error()}
	} else if change.Differs && c.Dest.Found.IsKubeVIP() {
		own.Refusals = c.blockers(ctx)
	}
	if s := c.Settings; s.Force || s.RolloutTimeout == 0 {
		own.Refusals = append(own.Refusals, fmt.Sprintf("A move needs the safeguards of a rollout. Unset %s and %s.",
			s.Name("force"), s.Name("rollout_timeout")))
	}
	claim := c.spec.Pod.Claim()
	if obstacle := migration.Obstacle(c.Dest.Found.Claim(), claim); obstacle != "" && err == nil {
		own.Refusals = append(own.Refusals, obstacle)
	}
	own.Interface, own.Mask = claim.Interface, claim.Mask
	own.NeedsRollout = change.Differs || c.Dest.Journal() != nil || c.Node.Stages() != nil ||
		c.network.HasTemporaryVIP(claim)
}
