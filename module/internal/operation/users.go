package operation

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/endpoint"
	"vipboot.kubevip/module/internal/english"
	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/migration"
	"vipboot.kubevip/module/internal/network"
	"vipboot.kubevip/module/internal/settings"
)

// endpointBlocker refuses while anything is known to use the VIP.
func (c *call) endpointBlocker(ctx context.Context, harm string) []string {
	s, claim := c.Settings, c.Dest.Found.Claim()
	if len(claim.Addresses) == 0 || !c.KubeadmRan {
		return nil
	}
	vips := slices.Concat(claim.Addresses, resolveAll(ctx, claim.Addresses...))
	references, fileFault := c.nodeReferences(c.apiServerFlags(), true)
	cluster, clusterFault := c.API.References(ctx)
	references = slices.Concat([]endpoint.Reference{
		{Place: s.Name("loadbalancer_apiserver"), Endpoint: endpoint.New(s.EndpointAddress(), claim.Port)},
	}, references, cluster.References)

	var users []string
	leadsToVIP := map[string]fact.Flag{"": fact.No("")}
	for _, reference := range references {
		host := reference.Endpoint.Host()
		if _, asked := leadsToVIP[host]; !asked {
			leadsToVIP[host] = leadsTo(ctx, host, vips)
		}
		if answer := leadsToVIP[host]; answer.IsPresent() {
			users = append(users, reference.Place)
		} else if answer.IsUnknown() && reference.OfThisCluster {
			users = append(users, reference.Place+" (whose "+host+" may be the VIP, as "+answer.Why()+")")
		}
	}
	connected, connectionFault := c.connectedNodes(ctx, vips, claim.Port)
	users = append(users, connected...)
	if len(users) == 0 {
		return c.unsearched(ctx, harm, cmp.Or(fileFault, clusterFault, connectionFault))
	}
	return []string{fmt.Sprintf("%s: the cluster's endpoint is still the VIP %s, according to %s. "+
		"Move the endpoint first, with vipboot.kubevip.migrate, or set %s=true.",
		harm, strings.Join(claim.Addresses, ","), english.AtMost(15, slices.Compact(users)), s.Name("force"))}
}

// unsearched refuses for a search that is incomplete, unless the VIP serves nobody anyway.
func (c *call) unsearched(ctx context.Context, harm string, fault error) []string {
	if fault == nil {
		return nil
	}
	claim := c.Dest.Found.Claim()
	if slices.ContainsFunc(claim.Addresses, func(vip string) bool {
		return answersAt(ctx, endpoint.New(vip, claim.Port)).IsPresent()
	}) {
		return []string{fmt.Sprintf("%s, if anything still uses the VIP. Not all could be searched: %v. "+
			"Correct that, or set %s=true.", harm, fault, c.Settings.Name("force"))}
	}
	c.warn("The VIP does not answer, and whether anything names it is unknown: %v.", fault)
	return nil
}

func leadsTo(ctx context.Context, host string, vips []string) fact.Flag {
	if settings.IsVIP(host, vips) {
		return fact.Yes()
	}
	answer := network.LookUp(ctx, host)
	if answer.IsUnknown() {
		return answer.Flag()
	} else if slices.ContainsFunc(answer.Value(), func(address string) bool { return settings.IsVIP(address, vips) }) {
		return fact.Yes()
	}
	return fact.No("")
}

// connectedNodes finds the workers that use the VIP without a look at their files, as each keeps a connection open.
func (c *call) connectedNodes(ctx context.Context, vips []string, port string) (users []string, err error) {
	var watched []endpoint.Endpoint
	for _, vip := range vips {
		watched = append(watched, endpoint.New(vip, port))
	}
	open, socketFault := connections(ctx, migration.Target{Watched: watched})
	members, err := c.API.Members(ctx)
	for _, member := range members {
		isFromIt := func(from migration.Connection) bool { return slices.Contains(member.Addresses, from.Address) }
		switch {
		// The control planes are asked themselves, and they dial the VIP in this very run.
		case member.ControlPlane:
		case slices.ContainsFunc(open, isFromIt):
			users = append(users, "a connection from the Node "+member.Name)
		case member.NotReady:
			c.warn("The Node %s is not Ready, so whether it uses the VIP is unknown.", member.Name)
		}
	}
	return users, cmp.Or(socketFault, err)
}

// connections leaves out an old name that leads to the new endpoint.
func connections(ctx context.Context, target migration.Target) (found []migration.Connection, err error) {
	kept := resolveAll(ctx, target.KeptHosts()...)
	var servers []netip.AddrPort
	for _, old := range target.Watched {
		for _, address := range resolveAll(ctx, old.Host()) {
			server, err := netip.ParseAddrPort(net.JoinHostPort(address, old.Port()))
			if err == nil && (old.Port() != target.To.Port() || !slices.Contains(kept, address)) {
				servers = append(servers, server)
			}
		}
	}
	if servers == nil {
		return nil, nil
	}
	open, err := network.Connections(servers)
	for _, connection := range open {
		found = append(found, migration.Connection{
			Program: connection.Program, Address: connection.Address,
			Endpoint: endpoint.Parse(connection.Server.String()),
		})
	}
	return found, err
}
