package steps

import (
	"fmt"

	"vipboot.kubevip/module/internal/adopt"
	"vipboot.kubevip/module/internal/settings"
)

// importRunning needs no settings. Those that there are tell one kube-vip from another.
func (c *call) importRunning() error {
	c.Warnings = nil
	if c.Dest.Found.Pod == nil {
		return settings.Refusal{fmt.Sprintf("Neither %q nor a file beside it runs this kube-vip. Correct the address, or the manifests' directory.", c.Dest.Path)}
	}
	imported, err := adopt.Import(c.Dest.Found)
	if err != nil {
		return settings.Refusal{fmt.Sprintf("%q cannot be imported: %v.", c.Dest.Path, err)}
	}
	c.out.Imported = &imported
	return nil
}
