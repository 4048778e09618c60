package lab

import (
	"io"
	"net"
	"os"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

// listen opens a socket of the test's on the machine.
func (m *Machine) listen(t testing.TB, address string) (listener net.Listener) {
	t.Helper()
	namespace, err := os.Open("/proc/" + m.pid() + "/ns/net")
	check(t, err)
	failed := make(chan error)
	go func() {
		// The thread stays locked, so that it ends with the goroutine and nothing else runs in that namespace.
		runtime.LockOSThread()
		err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET)
		if err == nil {
			listener, err = net.Listen("tcp", address)
		}
		failed <- err
	}()
	check(t, <-failed)
	check(t, namespace.Close())
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// Forward makes an address on the machine lead to one on the test's own loopback.
func (m *Machine) Forward(t testing.TB, from, to string) {
	t.Helper()
	listener := m.listen(t, from)
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if server, err := net.Dial("tcp", to); err == nil {
				go pour(client, server)
				go pour(server, client)
			}
		}
	}()
}

func pour(to, from net.Conn) {
	_, _ = io.Copy(to, from)
	_ = to.Close()
}
