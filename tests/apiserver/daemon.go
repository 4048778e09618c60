package apiserver

import (
	"bytes"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"
)

type daemon struct {
	name   string
	output bytes.Buffer // to be read only once ended is closed
	ended  chan struct{}
}

// startDaemon runs a program until the test ends, however it ends.
func startDaemon(t testing.TB, program string, args ...string) *daemon {
	t.Helper()
	d := &daemon{name: filepath.Base(program), ended: make(chan struct{})}
	cmd := exec.Command(program, args...)
	cmd.Env = []string{}
	cmd.Stdout, cmd.Stderr = &d.output, &d.output
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	started := make(chan error)
	go func() {
		defer close(d.ended)
		// Pdeathsig follows the thread that started the process, so keep that thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		started <- cmd.Start()
		_ = cmd.Wait() // Any end but the kill below is a failure, which waitUntil reports.
	}()
	check(t, <-started)
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // It fails only if the process has ended.
		<-d.ended
		if t.Failed() {
			out := d.output.Bytes()
			t.Logf("the last output of %s:\n%s", d.name, out[max(0, len(out)-1500):])
		}
	})
	return d
}

// waitUntil fails the test if try does not succeed in time, or a daemon ends.
func waitUntil(t testing.TB, try func() error, daemons ...*daemon) {
	t.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	for err := try(); err != nil; err = try() {
		for _, d := range daemons {
			select {
			case <-d.ended:
				t.Fatalf("%s has ended", d.name)
			default:
			}
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(200 * time.Millisecond)
	}
}

type port struct {
	number   int
	listener *net.TCPListener
}

func reservePort(t testing.TB) port {
	t.Helper()
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	return port{listener.Addr().(*net.TCPAddr).Port, listener}
}

func (p port) release(t testing.TB) (address string) {
	t.Helper()
	check(t, p.listener.Close())
	return p.listener.Addr().String()
}

// RunController starts one with admin.conf, and with the server's certificate for its webhooks, which nothing calls.
func (s *Server) RunController(t testing.TB, program string, args ...string) {
	t.Helper()
	webhooks := reservePort(t)
	webhooks.release(t)
	startDaemon(t, program, append(args, "--kubeconfig="+filepath.Join(s.Dir, AdminConf),
		fmt.Sprint("--webhook-port=", webhooks.number), "--webhook-cert-dir="+filepath.Join(s.Dir, "pki"),
		"--webhook-cert-name=apiserver.crt", "--webhook-key-name=apiserver.key")...)
}
