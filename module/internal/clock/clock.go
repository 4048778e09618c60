// Package clock waits in ways that a context can cut short.
package clock

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Sleep gives the context's error if that ends first.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Poll reports whether the condition came to hold before the timeout.
func Poll(ctx context.Context, interval, timeout time.Duration, holds func() bool) bool {
	condition := func(context.Context) (bool, error) { return holds(), nil }
	return wait.PollUntilContextTimeout(ctx, interval, timeout, true, condition) == nil
}

// WithGrace gives a context that ends that much later than its parent.
func WithGrace(parent context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() {
		_ = Sleep(ctx, grace) // It ends either way.
		cancel()
	})
	return ctx, func() {
		stop()
		cancel()
	}
}
