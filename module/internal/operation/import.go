package operation

import (
	"context"
	"fmt"

	"vipboot.kubevip/module/internal/settings"
	"vipboot.kubevip/module/internal/takeover"
)

// importRunning needs no settings. Those that there are tell one kube-vip from another.
func (c *call) importRunning(context.Context) error {
	if c.Dest.Found.Pod == nil {
		return settings.Refusal{
			fmt.Sprintf("Neither %q nor a file beside it runs this kube-vip. "+
				"Correct the address, or the manifests' directory.", c.Dest.Path),
		}
	}
	imported, err := takeover.Import(c.Dest.Found)
	if err != nil {
		return settings.Refusal{fmt.Sprintf("%q cannot be imported: %v.", c.Dest.Path, err)}
	}
	c.out.Imported = &imported
	return nil
}

// mergeImports splits the hosts' variables into what they share and what differs.
func (c *call) mergeImports(context.Context) error {
	documents, summary := takeover.Merge(c.Relay.Imports, c.Relay.Complete)
	c.out.Relay.Documents, c.out.Report = &documents, summary
	return nil
}
