package operation

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"vipboot.kubevip/module/internal/endpoint"
	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/health"
	"vipboot.kubevip/module/internal/network"
)

// A move's search for the places that name an endpoint also guards remove, and is a part of status.

func (c *call) nodeReferences(flags map[string]string, owned bool) ([]endpoint.Reference, error) {
	return c.Node.References(owned, func(named endpoint.Endpoint) bool {
		return named == ownAPIServer(flags) || (named.IsLoopback() && named.Port() == flags["secure-port"])
	})
}

func resolveAll(ctx context.Context, hosts ...string) (addresses []string) {
	for _, host := range hosts {
		if host != "" {
			addresses = append(addresses, network.Resolve(ctx, host)...)
		}
	}
	return addresses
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
