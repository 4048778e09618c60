package lab

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"
)

// Patience is how long the lab waits for what should take seconds. It allows
// for a busy machine, and for the kubelet's back-off between restarts.
var Patience = 2 * time.Minute

// Eventually fails the test unless try succeeds within Patience.
func Eventually(t testing.TB, try func() error) {
	t.Helper()
	check(t, poll(try))
}

func poll(try func() error) error {
	deadline := time.Now().Add(Patience)
	for pause := 25 * time.Millisecond; ; pause = min(2*pause, Patience/300) {
		err := try()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("after %s: %w", Patience, err)
		}
		time.Sleep(pause)
	}
}

// each calls do for all nodes at once.
func each(nodes []*Node, do func(*Node) error) error {
	errs := make([]error, len(nodes))
	var group sync.WaitGroup
	for i, n := range nodes {
		group.Go(func() { errs[i] = do(n) })
	}
	group.Wait()
	return errors.Join(errs...)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
