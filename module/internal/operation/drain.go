package operation

import (
	"context"
	"fmt"

	"vipboot.kubevip/module/internal/run"
	"vipboot.kubevip/module/internal/units"
)

// beforeDrain is asked whenever the pod ends, which it also does when it is replaced or its node shuts down.
func (c *call) beforeDrain(ctx context.Context) error {
	own, err := c.API.OwnNode(ctx)
	if err != nil {
		return fmt.Errorf("whether the Node is being drained is unknown, so nothing is handed over: %w", err)
	} else if !own.Spec.Unschedulable {
		c.out.Report = []string{"The Node is not cordoned, so nothing is handed over."}
		return nil
	}
	_, err = c.handOver(ctx, run.Maintenance{Drain: true})
	return err
}

// applyDrainPod keeps the Deployment in line with the feature. The units tell whether there may be one to delete.
func (c *call) applyDrainPod(ctx context.Context, feature units.Feature, found units.Found) {
	var err error
	switch {
	case feature.Wanted:
		err = c.putDrainPod(ctx)
	case feature.IsInstalled(found) && !c.Changes.Check:
		err = c.API.DeleteDeployment(ctx, units.DrainName(c.API.Local(ctx).Node))
	}
	if err != nil {
		c.warn("The Deployment %s is not as it should be: %v. Correct that, and run again.",
			units.DrainName(c.API.Local(ctx).Node), err)
	}
}

func (c *call) putDrainPod(ctx context.Context) error {
	own, err := c.API.OwnNode(ctx)
	if err != nil {
		return err
	}
	name, object := units.DrainName(own.Name), units.DrainDeployment(own, c.Dest.Found.Container())
	changed, err := c.API.ApplyDeployment(ctx, name, object, c.Changes.Check)
	if changed {
		c.Changes.Notes = append(c.Changes.Notes, "Applied the Deployment "+name+".")
	}
	return err
}
