package lab

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

// ShutDown runs systemctl reboot or poweroff, and gives the time until systemd has stopped its last unit.
// The node is then off. Its link goes first, so that no container that still runs can say goodbye.
func (n *Node) ShutDown(t testing.TB, verb string) time.Duration {
	t.Helper()
	took, err := n.shutDown(verb)
	check(t, err)
	return took
}

// ShutDownTogether is ShutDown for all control planes at once, and gives the longest time.
func (l *Lab) ShutDownTogether(t testing.TB, verb string) time.Duration {
	t.Helper()
	started := time.Now()
	check(t, each(l.Nodes, func(n *Node) error {
		_, err := n.shutDown(verb)
		return err
	}))
	return time.Since(started)
}

func (n *Node) shutDown(verb string) (time.Duration, error) {
	started := time.Now()
	// logind may end the command before it has answered.
	_, said := n.Try("systemctl", verb)
	if err := poll(n.hasStopped); err != nil {
		return 0, errors.Join(err, said)
	}
	return time.Since(started), n.powerOff()
}

func (n *Node) hasStopped() error {
	if name, _ := os.ReadFile("/proc/" + n.pid() + "/comm"); string(name) == "systemd\n" {
		return fmt.Errorf("%s has not shut down", n)
	}
	return nil
}

// RebootWhenAsked boots each node again that a play shuts down, until stop is called. That gives their number.
func (l *Lab) RebootWhenAsked(t testing.TB) (stop func() int) {
	done, count := make(chan struct{}), make(chan int)
	go func() {
		for reboots := 0; ; {
			for _, n := range append(l.Nodes[:len(l.Nodes):len(l.Nodes)], l.Hosts...) {
				if n.hasStopped() == nil {
					reboots++
					if err := errors.Join(n.powerOff(), n.boot()); err != nil {
						t.Error(err)
					}
				}
			}
			select {
			case <-done:
				count <- reboots
				return
			case <-time.After(100 * time.Millisecond):
			}
		}
	}()
	return func() int {
		close(done)
		return <-count
	}
}

// SetGracefulShutdown restarts the kubelet with or without it, and waits until logind knows.
func (n *Node) SetGracefulShutdown(t testing.TB, on bool) {
	t.Helper()
	all, critical := "0s", "0s"
	if on {
		all, critical = "60s", "20s"
	}
	// The first is kubespray's, and wins.
	n.Run(t, "sh", "-ec", `for file in /etc/kubernetes/kubelet-config.yaml /var/lib/kubelet/config.yaml; do
		[ ! -e $file ] || sed -i -e "s/^\(shutdownGracePeriod:\).*/\1 $0/" -e "s/^\(shutdown.*Pods:\).*/\1 $1/" $file
	done; systemctl restart kubelet`, all, critical)
	Eventually(t, n.kubeletSettled)
	n.WaitForGracefulShutdown(t, on)
}

// WaitForGracefulShutdown waits until the kubelet has its lock with logind, or has none.
func (n *Node) WaitForGracefulShutdown(t testing.TB, on bool) {
	t.Helper()
	Eventually(t, func() error {
		locks, err := n.Try("systemd-inhibit", "--list")
		if err == nil && strings.Contains(locks, "kubelet") != on {
			err = fmt.Errorf("logind on %s has:\n%s", n, locks)
		}
		return err
	})
}

// Journal is what the units that match have logged, in all boots.
func (n *Node) Journal(t testing.TB, units string) string {
	t.Helper()
	return n.Run(t, "journalctl", "--no-pager", "--output=short-precise", "--unit="+units)
}
