package operation

import (
	"context"
	"slices"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/migration"
	"vipboot.kubevip/module/internal/network"
)

// leftovers picks the dropped VIPs that the node still has, and that no Service shares.
func (c *call) leftovers(ctx context.Context, dropped []string) []fact.Address {
	claim := c.Dest.Found.Claim()
	kept := resolveAll(ctx, claim.Addresses...)
	if claim.Services {
		services := c.API.Services(ctx, claim)
		if services.IsUnknown() {
			return nil
		}
		for _, service := range services.Value() {
			kept = append(kept, service.IPs...)
		}
	}
	ips := slices.DeleteFunc(resolveAll(ctx, dropped...), func(ip string) bool {
		return slices.Contains(kept, ip) || c.Settings.IsANodes(ip)
	})
	return slices.Concat(fact.Where(c.network.Addresses(ctx, ips, claim, fact.Probe{}), fact.Address.Local),
		network.Routed(ips, claim.Table))
}

func (c *call) releaseAddresses(ctx context.Context, step migration.Step) error {
	return c.network.ReleaseVIP(c.leftovers(ctx, step.Subjects))
}
