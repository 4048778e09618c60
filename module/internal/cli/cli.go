// Package cli is the command line, for clusters that are made without Ansible.
package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/health"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/operation"
	"vipboot.kubevip/module/internal/units"
)

// Commands lists the words that are not the path of an arguments file.
var Commands = []string{
	"render", "apply", "settle", "status", "handover", "renew", "import", "remove",
	"before-renewal", "after-renewal", "before-shutdown", "before-drain", manifest.DelayShutdown, units.DelayDrain,
}

const (
	exitUsage = 2
	// exitPutOff is EX_TEMPFAIL, which the drop-in for kubespray's timer looks for.
	exitPutOff = 75
)

// Main runs one command and returns the exit code.
func Main(ctx context.Context, arguments []string, stdin io.Reader, stdout, stderr io.Writer) int {
	tell := func(line string) { _, _ = fmt.Fprintln(stderr, line) }
	f := newFlags()
	err := f.Parse(arguments)
	if f.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, f.timeout, fmt.Errorf("--timeout of %s has passed", f.timeout))
		defer cancel()
	}
	switch {
	case err != nil:
		tell(fmt.Sprintf("error: %v; see --help", err))
		return exitUsage
	case f.help:
		_, err = io.WriteString(stdout, usage+f.FlagUsages())
	case f.about:
		_, err = fmt.Fprintln(stdout, "kubevip_manifest", operation.Version)
	case f.NArg() == 2 && f.Arg(0) == "import":
		err = importFile(f.Arg(1), stdin, stdout, tell)
	case f.NArg() != 1 || !slices.Contains(Commands, f.Arg(0)):
		tell("error: give one command of " + strings.Join(Commands, ", ") + "; see --help")
		return exitUsage
	case f.Changed("to") && (f.Arg(0) != "handover" || f.to == ""):
		tell("error: --to goes with handover, and takes a node's name; see --help")
		return exitUsage
	case (f.metrics || f.report) && (f.Arg(0) != "status" || f.json || f.metrics == f.report):
		tell("error: --metrics and --report go with status, and not with --json or with each other; see --help")
		return exitUsage
	case f.metrics:
		err = printMetrics(ctx, f, stdin, stdout, tell)
	case f.Arg(0) == manifest.DelayShutdown, f.Arg(0) == units.DelayDrain:
		err = delay(ctx, node.Node{Root: f.root}, f.Arg(0))
	case f.Arg(0) == "before-shutdown":
		err = beforeShutdown(ctx, f, stdin, stdout, tell)
	case f.Arg(0) == "apply":
		err = f.gateKubeadm(execute(ctx, f, stdin, stdout, tell))
	default:
		err = execute(ctx, f, stdin, stdout, tell)
	}
	if err == nil {
		return 0
	}
	tell("error: " + err.Error())
	if errors.Is(err, operation.ErrPutOff) {
		return exitPutOff
	}
	return 1
}

func execute(ctx context.Context, f *flags, stdin io.Reader, stdout io.Writer, tell func(string)) error {
	command := f.Arg(0)
	request, warnings, err := f.request(command, stdin)
	if err == nil && command == "apply" {
		err = f.askMachine(ctx, &request, tell)
	}
	if err != nil {
		return err
	}
	request.Progress = tell
	out, err := operation.Run(ctx, request)
	notes, warnings := out.Notes, append(warnings, out.Warnings...)
	for _, warning := range warnings {
		tell("warning: " + warning)
	}
	switch {
	case err != nil:
		return err
	case command == "render":
		return printText(stdout, out.Pod.Manifest, manifest.Found(out.Pod.Manifest).MayHoldSecrets())
	case command == "import":
		return printImport(*out.Imported, stdout, tell)
	case f.report:
		_, err = io.WriteString(stdout, out.Relay.BugReport)
		return err
	case command == "status":
		return printStatus(*out.Status, f.json, stdout)
	case command == "handover", command == "before-renewal", command == "before-shutdown", command == "before-drain":
		notes = out.Report
	case len(notes) == 0:
		notes = []string{"Nothing to change."}
	case f.check:
		notes = append([]string{"Nothing was changed. Without --check this would be reported:"}, notes...)
	}
	if out.Pod.Kubeconfig != "" {
		notes = append(notes, "kube-vip mounts "+out.Pod.Kubeconfig+". "+out.Pod.Reason)
	}
	_, err = fmt.Fprintln(stdout, strings.Join(notes, "\n"))
	return err
}

// printMetrics turns a failure into a sample too, which a timer's old file would hide.
func printMetrics(ctx context.Context, f *flags, stdin io.Reader, stdout io.Writer, tell func(string)) error {
	var out operation.Result
	request, _, err := f.request("status", stdin)
	request.Metrics = true
	if err == nil {
		out, err = operation.Run(ctx, request)
	}
	if err != nil {
		tell("error: " + err.Error())
		hostname, _ := os.Hostname()
		out.Metrics = health.FailedMetrics(strings.ToLower(cmp.Or(f.nodeName, hostname)), time.Now())
	}
	_, err = io.WriteString(stdout, out.Metrics)
	return err
}

func printStatus(status health.Report, asJSON bool, stdout io.Writer) (err error) {
	if asJSON {
		err = json.NewEncoder(stdout).Encode(status)
	} else {
		_, err = fmt.Fprintln(stdout, strings.Join(status.Lines(), "\n"))
	}
	if err == nil && len(status.Problems) > 0 {
		return fmt.Errorf("problems on %s: %d", status.Node, len(status.Problems))
	}
	return err
}
