// Package binary drives the built program as Ansible and operators do. Its VIP is on
// loopback, so that nothing it dials leaves the machine.
package binary

import (
	"bytes"
	"context"
	"encoding/json"
	"log"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	manifestPath = "etc/kubernetes/manifests/kube-vip.yml"
	adminConf    = "etc/kubernetes/admin.conf"
	superAdmin   = "etc/kubernetes/super-admin.conf"
	scopedConf   = "etc/kubernetes/kube-vip-scoped.conf"
	kubeadmRan   = "var/lib/kubelet/config.yaml"
	stateDir     = "var/lib/vipboot.kubevip"
)

var program string

func TestMain(m *testing.M) {
	directory, err := os.MkdirTemp("", "kubevip-binary-")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(directory) }()
	program = filepath.Join(directory, "kubevip_manifest")
	build := exec.Command("go", "build", "-buildvcs=false", "-trimpath", "-ldflags=-s -w", "-o", program,
		"../../module")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		log.Panicf("%v\n%s", err, out)
	}
	m.Run()
}

type options = map[string]any

type result struct {
	Changed, Failed, Final, Verified, Refused bool
	Msg, Next                                 string
	Status                                    struct {
		Holder bool
		Works  *bool `json:"vip_works"`
		Drift  *bool
	}
	Warnings []string
	Diff     struct{ Before, After string }
	Facts    struct {
		First      bool   `json:"kubevip_first_control_plane"`
		Kubeconfig string `json:"kubevip_kubeconfig"`
		Reason     string `json:"kubevip_reason"`
	} `json:"ansible_facts"`

	text      string
	took, cpu time.Duration
	megabytes int64
}

// asStep makes the options those of one of the role's private steps.
func asStep(name string, relay, changes options) options {
	all := options{"_kubevip": options{"step": name, "relay": relay}}
	maps.Copy(all, changes)
	return all
}

// host is a folder that stands for a node, with the options that every run on it gets.
type host struct {
	*testing.T
	root    string
	options options
	// certified are the addresses in the certificate of its API server.
	certified []net.IP
}

func newHost(t *testing.T, files ...string) host {
	h := host{t, t.TempDir(), options{
		"inventory_hostname": "cp1", "control_plane_hosts": []string{"cp1", "cp2"}, "interface": "lo",
		"address": "127.0.0.100", "arp_enabled": true, "controlplane_enabled": true,
	}, []net.IP{net.ParseIP("127.0.0.100")}}
	h.options["node_root"] = h.root
	for _, file := range files {
		h.write(file, "")
	}
	return h
}

func (h host) check(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h host) path(name string) string { return filepath.Join(h.root, name) }

func (h host) write(name, text string) {
	h.Helper()
	h.check(os.MkdirAll(filepath.Dir(h.path(name)), 0o755))
	h.check(os.WriteFile(h.path(name), []byte(text), 0o640))
}

func (h host) read(name string) string {
	h.Helper()
	text, err := os.ReadFile(h.path(name))
	h.check(err)
	return string(text)
}

func (h host) exists(name string) bool {
	_, err := os.Lstat(h.path(name))
	return err == nil
}

func (h host) arguments(changes options) []byte {
	all := maps.Clone(h.options)
	maps.Copy(all, changes)
	text, err := json.Marshal(all)
	h.check(err)
	return text
}

func (h host) command(arguments []byte, wrapper ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), 90*time.Second)
	h.Cleanup(cancel)
	words := slices.Concat(wrapper, []string{program, "-"})
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	command.Stdin = bytes.NewReader(arguments)
	return command
}

// execute holds every run to the protocol: one JSON object, a matching exit code, and nothing else.
func (h host) execute(command *exec.Cmd) result {
	h.Helper()
	var stderr bytes.Buffer
	command.Stderr = &stderr
	started := time.Now()
	out, err := command.Output()
	r := result{text: string(out), took: time.Since(started)}
	if json.Unmarshal(out, &r) != nil || r.Failed != (err != nil) || stderr.Len() > 0 ||
		strings.Contains(r.Msg, "internal error") || len(r.Msg) > 2000 {
		h.Fatalf("the run ended with %v and printed:\n%.3000s\n%.3000s", err, out, &stderr)
	}
	return measured(r, command)
}

func measured(r result, command *exec.Cmd) result {
	r.cpu = command.ProcessState.UserTime() + command.ProcessState.SystemTime()
	r.megabytes = command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10
	return r
}

func (h host) run(changes options) result {
	h.Helper()
	return h.execute(h.command(h.arguments(changes)))
}

// mounts runs, and wants success with that kubeconfig and that value of changed.
func (h host) mounts(changes options, kubeconfig string, changed bool) result {
	h.Helper()
	r := h.run(changes)
	if r.Failed || r.Changed != changed || r.Facts.Kubeconfig != "/"+kubeconfig {
		h.Fatalf("want %s and changed %t, have %s", kubeconfig, changed, r.text)
	}
	return r
}

func (h host) refuses(r result, words ...string) {
	h.Helper()
	for _, word := range words {
		if !r.Failed || r.Changed || !strings.Contains(r.Msg, word) {
			h.Fatalf("want a refusal with %q, have %s", word, r.text)
		}
	}
}

// snapshot is every file with its content, and every folder.
func (h host) snapshot() map[string]string {
	files := map[string]string{}
	h.check(filepath.WalkDir(h.root, func(path string, entry os.DirEntry, err error) error {
		if name := strings.TrimPrefix(path, h.root); err == nil && entry.Type().IsRegular() {
			files[name] = h.read(name)
		} else {
			files[name] = "not a file"
		}
		return err
	}))
	return files
}
