package node

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/units"
)

const systemdTimeout = 30 * time.Second

// HasSystemd reports whether systemd runs the node.
func (n Node) HasSystemd() bool { return n.KindOf("/run/systemd/system") != Missing }

// runTool gives what a program has printed, also if it fails.
func (n Node) runTool(ctx context.Context, program string, arguments ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, systemdTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, n.Path(program), arguments...)
	var stderr bytes.Buffer
	command.Env, command.Stderr = append(os.Environ(), "TZ=UTC", "LC_ALL=C"), &stderr
	out, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w: %.300s", path.Base(program), arguments[0], err,
			strings.Join(strings.Fields(stderr.String()), " "))
	}
	return strings.TrimSpace(string(out)), err
}

func (n Node) systemctl(ctx context.Context, arguments ...string) (string, error) {
	return n.runTool(ctx, "/bin/systemctl", arguments...)
}

// RestartKubelet leaves the pods running.
func (n Node) RestartKubelet(ctx context.Context) error {
	_, err := n.systemctl(ctx, "restart", "kubelet")
	return err
}

// IsShuttingDown asks systemd, and logind for the time before that in which the kubelet ends the pods.
func (n Node) IsShuttingDown(ctx context.Context) (bool, error) {
	// It fails for any state but running.
	if state, _ := n.systemctl(ctx, "is-system-running"); state == "stopping" {
		return true, nil
	}
	answer, err := n.runTool(ctx, "/usr/bin/busctl", "get-property", "org.freedesktop.login1",
		"/org/freedesktop/login1", "org.freedesktop.login1.Manager", "PreparingForShutdown")
	return answer == "b true", err
}

// FindUnits reads the features' files, and asks systemd once.
func (n Node) FindUnits(ctx context.Context, features []units.Feature) (units.Found, error) {
	found := units.Found{Files: map[string][]byte{}}
	names := []string{units.RenewalTimer}
	for _, feature := range features {
		names = slices.Concat(names, feature.Enabled, feature.Others)
		for _, file := range feature.Files {
			if target, _ := os.Readlink(n.Path(file.Path)); target == os.DevNull {
				found.Masks = append(found.Masks, file.Path)
			} else if text, err := n.Read(file.Path, manifest.MaxBytes); err == nil {
				found.Files[file.Path] = text
			} else if !errors.Is(err, fs.ErrNotExist) {
				return found, err
			}
		}
	}
	shown, err := n.systemctl(ctx, append([]string{
		"show", "--property=Id,UnitFileState,ActiveState,NeedDaemonReload,NextElapseUSecRealtime",
	}, names...)...)
	found.States = parseStates(shown)
	return found, err
}

func parseStates(shown string) map[string]units.State {
	states := map[string]units.State{}
	for paragraph := range strings.SplitSeq(shown, "\n\n") {
		values := map[string]string{}
		for line := range strings.SplitSeq(paragraph, "\n") {
			name, value, _ := strings.Cut(line, "=")
			values[name] = value
		}
		next, _ := time.Parse("Mon "+time.DateTime+" MST", values["NextElapseUSecRealtime"])
		states[values["Id"]] = units.State{
			Enabled: values["UnitFileState"] == "enabled", Active: values["ActiveState"] == "active",
			Failed: values["ActiveState"] == "failed", Stale: values["NeedDaemonReload"] == "yes", Next: next,
		}
	}
	return states
}

// ApplyUnits stops at the first step that fails. The next run plans what is left.
func (n Node) ApplyUnits(ctx context.Context, steps units.Steps) error {
	each := func(names []string, verb ...string) (err error) {
		if names != nil {
			_, err = n.systemctl(ctx, append(verb, names...)...)
		}
		return err
	}
	if err := errors.Join(each(steps.Disable, "disable", "--no-reload"), each(steps.StopFirst, "stop")); err != nil {
		return err
	}
	if err := n.changeUnitFiles(steps); err != nil {
		return err
	}
	if steps.Reload {
		if _, err := n.systemctl(ctx, "daemon-reload"); err != nil {
			return err
		}
	}
	return errors.Join(each(steps.Stop, "stop"), each(steps.Start, "enable", "--now"))
}

func (n Node) changeUnitFiles(steps units.Steps) error {
	for _, file := range steps.BackUp {
		if err := n.keepAs(path.Join(backupDirectory, path.Base(file.Path)), file.Text); err != nil {
			return err
		}
	}
	for _, name := range steps.Remove {
		if err := n.Remove(name); err != nil {
			return err
		}
		if strings.HasSuffix(path.Dir(name), ".d") {
			_ = n.RemoveEmptyDirectory(path.Dir(name)) // It stays if it has other drop-ins.
		}
	}
	for _, file := range steps.Write {
		// systemd warns of a unit that others cannot read, and the CIS benchmark of a manifest that they can.
		mode := fs.FileMode(0o600)
		if strings.HasPrefix(file.Path, units.Directory) {
			mode = 0o644
		}
		if err := n.MakeDirectory(path.Dir(file.Path), 0o755); err != nil {
			return err
		}
		if err := n.Write(file.Path, file.Text, mode); err != nil {
			return err
		}
	}
	return nil
}
