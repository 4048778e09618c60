package operation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"vipboot.kubevip/module/internal/endpoint"
	"vipboot.kubevip/module/internal/english"
	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/health"
	"vipboot.kubevip/module/internal/migration"
	"vipboot.kubevip/module/internal/network"
	"vipboot.kubevip/module/internal/settings"
)

// A move's search for the places that name an endpoint also guards remove, and is a part of status.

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
	users = append(users, c.connectedNodes(ctx, vips, claim.Port)...)
	if len(users) == 0 {
		for _, fault := range []error{fileFault, clusterFault} {
			if fault != nil {
				c.warn("Something may still use the VIP, as not all could be searched: %v.", fault)
			}
		}
		return nil
	}
	return []string{fmt.Sprintf("%s: the cluster's endpoint is still the VIP %s, according to %s. "+
		"Move the endpoint first, with vipboot.kubevip.migrate, or set %s=true.",
		harm, strings.Join(claim.Addresses, ","), english.AtMost(15, slices.Compact(users)), s.Name("force"))}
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
func (c *call) connectedNodes(ctx context.Context, vips []string, port string) (users []string) {
	var watched []endpoint.Endpoint
	for _, vip := range vips {
		watched = append(watched, endpoint.New(vip, port))
	}
	open, _ := connections(ctx, migration.Target{Watched: watched})
	members, _ := c.API.Members(ctx)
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
	return users
}

// examineReferences dials each endpoint that is not the VIP, which has its own checks.
func (c *call) examineReferences(ctx context.Context, inCluster bool) (evidence health.References) {
	if !c.KubeadmRan {
		return evidence
	}
	evidence.Found, evidence.Fault = c.nodeReferences(c.apiServerFlags(), false)
	if inCluster && c.API.Local(ctx).Client != nil {
		cluster, err := c.API.References(ctx)
		// On another node, localhost is another machine.
		evidence.Found = append(evidence.Found, slices.DeleteFunc(cluster.References, func(r endpoint.Reference) bool {
			return r.Endpoint.IsLoopback()
		})...)
		evidence.Move, evidence.Fault = cluster.Record, cmp.Or(evidence.Fault, err)
	}
	claim := c.Dest.Found.Claim()
	evidence.Answers = map[endpoint.Endpoint]fact.Flag{}
	var asked []endpoint.Endpoint
	for _, reference := range evidence.Found {
		named := reference.Endpoint
		isVIP := named.Port() == claim.Port && claim.Has(named.Host())
		if reference.OfThisCluster && named != "" && !isVIP && !slices.Contains(asked, named) {
			asked = append(asked, named)
		}
	}
	answers := make([]fact.Flag, len(asked))
	var group sync.WaitGroup
	for index, named := range asked {
		group.Go(func() { answers[index] = answersAt(ctx, named) })
	}
	group.Wait()
	for index, named := range asked {
		evidence.Answers[named] = answers[index]
	}
	return evidence
}

func answersAt(ctx context.Context, named endpoint.Endpoint) fact.Flag {
	if resolved := network.LookUp(ctx, named.Host()); resolved.IsUnknown() {
		return resolved.Flag()
	}
	answer := network.Get(ctx, named.Host(), named.Port(), "/livez/ping")
	if !answer.IsPresent() {
		answer = network.Get(ctx, named.Host(), named.Port(), "/livez/ping") // One packet may be lost.
	}
	return answer.Flag()
}

// statusOfWorker is for one whose Node is not Ready. Any other has an endpoint that works.
func (c *call) statusOfWorker(ctx context.Context) error {
	c.out.Status = new(health.EvaluateWorker(c.Settings.InventoryHostname, c.examineReferences(ctx, false)))
	return interrupted(ctx)
}

// silentWorkers lists those for the role.
func (c *call) silentWorkers(ctx context.Context) (names []string) {
	members, _ := c.API.Members(ctx) // status says why the API does not answer.
	for _, member := range members {
		if member.NotReady && !member.ControlPlane {
			names = append(names, member.Name)
		}
	}
	return names
}
