package cli

import (
	"context"
	"fmt"
	"io"
	"net"
	"path"
	"time"

	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/run"
	"vipboot.kubevip/module/internal/units"
)

// delay is all that the pods kubevip-handover and kubevip-drain do. Once one is told to end, it asks the host for the
// handover, and waits for that.
func delay(ctx context.Context, host node.Node, command string) error {
	socket := units.Socket
	if command == units.DelayDrain {
		socket = units.DrainSocket
	}
	<-ctx.Done()
	connection, err := net.Dial("unix", host.Path(socket))
	if err != nil {
		return fmt.Errorf("no handover could be asked for: %w", err)
	}
	defer func() { _ = connection.Close() }()
	// The kubelet bounds this wait. The host says nothing, and hangs up when it is done.
	_, _ = io.Copy(io.Discard, connection)
	return nil
}

// shutdownMark keeps the pod and the unit from each holding one shutdown up.
var shutdownMark = path.Join(units.RunDirectory, "shutdown")

// whyNoShutdownHandover is empty if there is to be one.
// The pod also ends when it is replaced, and a unit can be stopped.
func whyNoShutdownHandover(ctx context.Context, host node.Node, check bool) (string, error) {
	// /run is emptied at boot. An older mark is that of a shutdown which has failed.
	const longestShutdown = 10 * time.Minute
	if isGoingDown, err := host.IsShuttingDown(ctx); err != nil {
		return "", fmt.Errorf("whether the node is shutting down is unknown, so nothing is handed over: %w", err)
	} else if !isGoingDown {
		return "The node is not shutting down, so nothing is handed over.", nil
	}
	if mark, _ := host.Inspect(shutdownMark); time.Since(mark.Modified) < longestShutdown {
		return "This shutdown has had its handover.", nil
	}
	if !check {
		_ = host.Write(shutdownMark, nil, 0o600) // Without it, the handover is only tried twice.
	}
	return "", nil
}

func beforeShutdown(ctx context.Context, f *flags, stdin io.Reader, stdout io.Writer, tell func(string)) error {
	ctx, cancel := context.WithTimeoutCause(ctx, run.ShutdownTimeout,
		fmt.Errorf("a shutdown waits no longer than %s", run.ShutdownTimeout))
	defer cancel()
	why, err := whyNoShutdownHandover(ctx, node.Node{Root: f.root}, f.check)
	if err != nil {
		return err
	} else if why != "" {
		_, err = fmt.Fprintln(stdout, why)
		return err
	}
	return execute(ctx, f, stdin, stdout, tell)
}
