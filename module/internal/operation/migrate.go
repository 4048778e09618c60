package operation

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vipboot.kubevip/module/internal/kube"
	"vipboot.kubevip/module/internal/migration"
	"vipboot.kubevip/module/internal/report"
)

// planMigration does no I/O, so any host will do.
func (c *call) planMigration(context.Context) error {
	request := c.Relay.Migration.Request
	request.Check = c.Check
	c.out.Relay.Plan = new(migration.Next(request))
	return nil
}

// migrationStep ends what it has begun, also after a signal, because half a step may leave the node cut off.
func (c *call) migrationStep(ctx context.Context) error {
	step := c.Relay.Migration.Step
	do, known := map[migration.Action]func(context.Context, migration.Step) error{
		migration.StoreRecord:       c.storeRecord,
		migration.DeleteRecord:      c.storeRecord,
		migration.AddNames:          c.addCertificateNames,
		migration.StopKeepalived:    c.stopKeepalived,
		migration.DisableKeepalived: c.disableKeepalived,
		migration.RestoreKeepalived: c.restoreKeepalived,
		migration.RepointNode:       c.repointNode,
		migration.RepointConfigMap:  c.repointConfigMap,
		migration.RestartWorkload:   c.restartWorkload,
		migration.ReleaseAddresses:  c.releaseAddresses,
	}[step.Action]
	if !known {
		return fmt.Errorf("there is no step %.100q; install one release of the collection", step.Action)
	} else if err := interrupted(ctx); err != nil {
		return err
	}
	c.useOwnAPIServer()
	err := c.Changes.Do(step.Text, func() error { return do(context.WithoutCancel(ctx), step) })
	if err != nil {
		return fmt.Errorf("%s has failed at this step: %s The cause: %w", step.Host, step.Text, err)
	}
	c.events = append(c.events, kube.Event{
		Reason: "EndpointMigration", Time: metav1.Now(),
		Message: fmt.Sprintf("Done in %s: %s", report.Origin(report.Migration, c.User), step.Text),
	})
	return nil
}

func (c *call) storeRecord(ctx context.Context, step migration.Step) error {
	return c.API.EditRecord(ctx, func(*migration.Record) *migration.Record { return step.Record })
}

// tidyUp takes the binary off a host that has had it only for the move.
func (c *call) tidyUp(context.Context) error {
	if !c.Changes.Check && !c.Dest.Found.IsKubeVIP() {
		c.Node.RemoveUnusedBinaries()
	}
	return nil
}
