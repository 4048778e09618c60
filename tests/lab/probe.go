package lab

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const (
	probeInterval = 50 * time.Millisecond
	// Shorter than TCP's first retransmission, which would hide a second of outage.
	connectTimeout = 500 * time.Millisecond
	answerTimeout  = 3 * time.Second
)

// Outage is what a probe saw. Its durations are exact to about 50 ms.
type Outage struct {
	Total, Longest   time.Duration
	Failed, Requests int
	// First is the error of the first request that failed.
	First error
	// Gaps has, for each stretch of failures, its time and first error, to be held against the logs.
	Gaps []string
}

func (o Outage) String() string {
	return fmt.Sprintf("down %.2f s, at most %.2f s at a time (%d of %d requests failed)",
		o.Total.Seconds(), o.Longest.Seconds(), o.Failed, o.Requests)
}

type sample struct {
	sent time.Time
	err  error
}

// Ready asks for /readyz through the VIP once, from the hub.
func (l *Lab) Ready() error { return l.ReadyAt(l.VIP) }

// ReadyAt is Ready for another address.
func (l *Lab) ReadyAt(address string) error { return l.readyz(net.JoinHostPort(address, apiPort)) }

// Probe calls Ready every 50 ms, without waiting for earlier answers, until
// stop is called or the test ends.
func (l *Lab) Probe(t testing.TB) (stop func() Outage) { return l.ProbeAt(t, l.VIP) }

// ProbeAt is Probe for another address, such as a Service's. The API servers answer on all that their node has.
func (l *Lab) ProbeAt(t testing.TB, address string) (stop func() Outage) {
	return l.probe(t, func() error { return l.ReadyAt(address) }, false)
}

func (l *Lab) probe(t testing.TB, ask func() error, fromFirstAnswer bool) (stop func() Outage) {
	l.favour(t)
	var samples []*sample
	var group sync.WaitGroup
	done := make(chan struct{})
	group.Go(func() {
		tick := time.NewTicker(probeInterval)
		defer tick.Stop()
		for {
			setRealTime()
			s := &sample{sent: time.Now()}
			samples = append(samples, s)
			group.Go(func() { s.err = ask() })
			select {
			case <-done:
				return
			case <-tick.C:
			}
		}
	})
	stop = sync.OnceValue(func() Outage {
		end := time.Now()
		close(done)
		group.Wait()
		if first := slices.IndexFunc(samples, func(s *sample) bool { return s.err == nil }); fromFirstAnswer {
			samples = samples[max(0, first):]
		}
		return summarize(samples, end)
	})
	t.Cleanup(func() { stop() })
	return stop
}

// summarize counts the time from each failed request to the next as outage.
func summarize(samples []*sample, end time.Time) Outage {
	o := Outage{Requests: len(samples)}
	var stretch time.Duration
	for i, s := range samples {
		if s.err == nil {
			stretch = 0
			continue
		}
		next := end
		if i+1 < len(samples) {
			next = samples[i+1].sent
		}
		o.Failed++
		if o.First == nil {
			o.First = s.err
		}
		if stretch == 0 {
			o.Gaps = append(o.Gaps, s.sent.Format("15:04:05.00 ")+s.err.Error())
		}
		stretch += next.Sub(s.sent)
		o.Total += next.Sub(s.sent)
		o.Longest = max(o.Longest, stretch)
	}
	return o
}

// readyz sends no credential, and may be called before the CA exists.
func (l *Lab) readyz(endpoint string) error {
	return l.readyzWith(endpoint, &tls.Config{InsecureSkipVerify: true})
}

func (l *Lab) readyzWith(endpoint string, trust *tls.Config) error {
	client := http.Client{Timeout: answerTimeout, Transport: &http.Transport{
		DialContext: l.dial,
		// A kept connection would say nothing about where the VIP is now.
		DisableKeepAlives: true,
		TLSClientConfig:   trust,
	}}
	response, err := client.Get("https://" + endpoint + "/readyz")
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s/readyz: %s", endpoint, response.Status)
	}
	return errors.Join(err, response.Body.Close())
}

// dial connects from the hub. A socket stays in the network namespace of the
// thread that made it.
func (l *Lab) dial(ctx context.Context, network, address string) (net.Conn, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return nil, err
	}
	defer func() { _ = home.Close() }()
	hub, err := os.Open("/proc/" + l.Hub.pid() + "/ns/net")
	if err != nil {
		return nil, err
	}
	defer func() { _ = hub.Close() }()

	if err := unix.Setns(int(hub.Fd()), unix.CLONE_NEWNET); err != nil {
		return nil, err
	}
	defer func() {
		if err := unix.Setns(int(home.Fd()), unix.CLONE_NEWNET); err != nil {
			panic(fmt.Errorf("a thread is stuck in the lab's network: %w", err))
		}
	}()
	return (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, network, address)
}
