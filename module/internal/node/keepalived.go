package node

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"

	"vipboot.kubevip/module/internal/keepalived"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/migration"
	"vipboot.kubevip/module/internal/process"
)

const (
	keepalivedUnit = "keepalived.service"
	// stoppedFile exists from before keepalived is stopped until kube-vip has taken over.
	stoppedFile = StateDirectory + "/keepalived.json"
)

// stopped is what brings keepalived back.
type stopped struct {
	Format    int      `json:"format"`
	Addresses []string `json:"addresses"`
	Manifest  string   `json:"manifest,omitempty"`
	Backup    string   `json:"backup,omitempty"`
}

// RunsKeepalived reports whether any process of it is left.
func (n Node) RunsKeepalived() bool { return n.keepalivedProcesses() != nil }

func (n Node) keepalivedProcesses() []process.Process {
	return process.Find(func(p process.Process) bool { return n.Root == "" && process.Named("keepalived")(p) })
}

// Keepalived finds it as a unit or as a static pod. What it holds on the link is left to the caller.
func (n Node) Keepalived(ctx context.Context, manifestDirectory string) (found migration.Keepalived) {
	running, active := n.keepalivedProcesses(), false
	found.Runs, found.Manifest = running != nil, n.keepalivedManifest(manifestDirectory)
	if n.HasSystemd() {
		shown, _ := n.systemctl(ctx, "show", "--property=Id,UnitFileState,ActiveState", keepalivedUnit)
		state := parseStates(shown)[keepalivedUnit]
		found.Enabled, active = state.Enabled, state.Active
	}
	found.Unmanaged = found.Runs && found.Manifest == "" && !active
	var before stopped
	found.Stopped, _ = n.Load(stoppedFile, &before)
	var err error
	switch {
	case found.Runs:
		// A pod has its own files.
		found.Addresses, err = Node{Root: running[0].Directory + "/root"}.keepalivedAddresses(running[0].Arguments)
	case found.Stopped:
		found.Addresses = before.Addresses
	case found.Enabled:
		found.Addresses, err = n.keepalivedAddresses(nil)
	}
	if err != nil {
		found.Fault = err.Error()
	}
	return found
}

// keepalivedManifest leaves out a pod that also runs something else, such as HAProxy.
func (n Node) keepalivedManifest(directory string) string {
	for _, name := range n.Glob(path.Join(directory, "[^.]*")) {
		text, _ := n.Read(name, manifest.MaxBytes)
		isOther := func(c corev1.Container) bool { return !strings.Contains(c.Name+c.Image, "keepalived") }
		if pod := manifest.Found(text).Pod; pod != nil && !slices.ContainsFunc(pod.Spec.Containers, isOther) {
			return name
		}
	}
	return ""
}

func (n Node) keepalivedAddresses(arguments []string) ([]string, error) {
	flags := pflag.NewFlagSet("keepalived", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	file := flags.StringP("use-file", "f", "", "")
	_ = flags.Parse(arguments) // keepalived has accepted them.
	candidates := append([]string{*file}, keepalived.ConfigFiles...)
	at := slices.IndexFunc(candidates, func(name string) bool { return n.KindOf(name) == Regular })
	if at < 0 {
		return nil, errors.New("its configuration is not found")
	}
	return keepalived.Addresses(candidates[at], func(pattern string) (texts map[string][]byte, err error) {
		texts = map[string][]byte{}
		for _, name := range n.Glob(pattern) {
			text, fault := n.Read(name, manifest.MaxBytes)
			texts[name], err = text, errors.Join(err, fault)
		}
		return texts, err
	})
}

// StopKeepalived leaves a unit enabled, so that a reboot brings it back until kube-vip has taken over.
func (n Node) StopKeepalived(ctx context.Context, found migration.Keepalived) error {
	note := stopped{Format: 1, Addresses: found.Addresses, Manifest: found.Manifest}
	if found.Manifest != "" {
		text, err := n.Read(found.Manifest, manifest.MaxBytes)
		if err == nil {
			note.Backup, err = n.BackUpInto(NewBackupDirectory(), found.Manifest, text)
		}
		if err != nil {
			return err
		}
	}
	if err := n.Store(stoppedFile, note); err != nil {
		return err
	} else if found.Manifest != "" {
		return n.Remove(found.Manifest)
	}
	_, err := n.systemctl(ctx, "stop", keepalivedUnit)
	return err
}

// DisableKeepalived deletes nothing of it.
func (n Node) DisableKeepalived(ctx context.Context, found migration.Keepalived) error {
	if found.Enabled {
		if _, err := n.systemctl(ctx, "disable", keepalivedUnit); err != nil {
			return err
		}
	}
	return n.Remove(stoppedFile)
}

// RestoreKeepalived undoes StopKeepalived, if there has been one.
func (n Node) RestoreKeepalived(ctx context.Context) error {
	var note stopped
	found, err := n.Load(stoppedFile, &note)
	switch {
	case !found:
		return err
	case note.Manifest == "":
		_, err = n.systemctl(ctx, "start", keepalivedUnit)
	default:
		var text []byte
		text, err = n.Read(note.Backup, manifest.MaxBytes)
		if err == nil {
			err = n.Write(note.Manifest, text, 0o600)
		}
	}
	if err != nil {
		return err
	}
	return n.Remove(stoppedFile)
}
