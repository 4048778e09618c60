package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"vipboot.kubevip/module/internal/desired"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/operation"
	"vipboot.kubevip/module/internal/settings"
	"vipboot.kubevip/module/internal/varsfile"
)

const usage = `kubevip_manifest writes kube-vip's static pod with the right kubeconfig.

Usage:
  kubevip_manifest render --vars FILE [--init]   print the manifest
  kubevip_manifest apply  --vars FILE [--init]   write it; run this before kubeadm
  kubevip_manifest settle                        move to the final credentials; run this after kubeadm
  kubevip_manifest status [--json]               report on this node; exits 1 on any problem
  kubevip_manifest status --metrics              the same for Prometheus; exits 0 whenever it could print
  kubevip_manifest status --report               the same with all that a bug report needs
  kubevip_manifest handover [--to NODE]          move what this node holds to another; run this before maintenance
  kubevip_manifest renew [--force]               renew kubeadm's certificates and kube-vip's, with the API up
  kubevip_manifest import [FILE]                 print the variables of a kube-vip that runs, or of that manifest
  kubevip_manifest remove [--force]              take kube-vip away
  kubevip_manifest ARGUMENTS.json                run as an Ansible module ("-" reads standard input)

For systemd units and scripts:
  kubevip_manifest before-renewal                hand over, and keep other nodes from doing the same
  kubevip_manifest after-renewal                 wait for the API server, and have kube-vip load its new certificate
  kubevip_manifest before-shutdown               hand over within 25s, if the node is shutting down
  kubevip_manifest before-drain                  hand over, if the Node is cordoned
  kubevip_manifest delay-shutdown, delay-drain   in a pod: at SIGTERM, wait for that on the host

All but render and apply reuse the settings last applied. Where a message says
to run the role, run apply.

Flags:
`

type flags struct {
	*pflag.FlagSet
	files, sets                                            []string
	nodeName, kubeVersion, dest, root, to                  string
	timeout                                                time.Duration
	init, check, force, json, metrics, report, help, about bool
}

func newFlags() *flags {
	f := &flags{FlagSet: pflag.NewFlagSet("kubevip_manifest", pflag.ContinueOnError)}
	f.SortFlags = false
	f.SetOutput(io.Discard)
	f.StringArrayVar(&f.files, "vars", nil, "a kubespray group_vars `FILE`, or - for standard input; later files win")
	f.StringArrayVar(&f.sets, "set", nil, "one variable as `NAME=VALUE`, always text; wins over the files")
	f.StringVar(&f.nodeName, "node-name", "", "the Node's `NAME` (default: the host name)")
	f.BoolVar(&f.init, "init", false, "this node runs kubeadm init (default: what Cluster API's files say, else no)")
	f.StringVar(&f.kubeVersion, "kube-version", "", "the Kubernetes `VERSION` (default: kube_version, else kubeadm's)")
	f.StringVar(&f.dest, "dest", "", "the manifest's `PATH` (default: /etc/kubernetes/manifests/kube-vip.yml)")
	f.StringVar(&f.root, "root", "", "a `DIRECTORY` that stands for the node's root")
	f.StringVar(&f.to, "to", "", "the `NODE` to hand over to (default: the best one that is able)")
	f.DurationVar(&f.timeout, "timeout", 0,
		"stop after this `DURATION`, as at SIGTERM; ending in order takes up to 20s more")
	f.BoolVar(&f.check, "check", false, "say what would change, and change nothing")
	f.BoolVar(&f.force, "force", false, "go on although the API will go down")
	f.BoolVar(&f.json, "json", false, "print the status as JSON")
	f.BoolVar(&f.metrics, "metrics", false, "print the status as Prometheus's text")
	f.BoolVar(&f.report, "report", false, "print the status with the manifest and the logs, without secrets")
	f.BoolVarP(&f.help, "help", "h", false, "print this help")
	f.BoolVar(&f.about, "version", false, "print the version")
	return f
}

// request turns the flags into the module's options.
func (f *flags) request(command string, stdin io.Reader) (request operation.Request, warnings []string, err error) {
	reuses := command != "render" && command != "apply"
	if !reuses && len(f.files)+len(f.sets) == 0 {
		return request, nil, fmt.Errorf("%s needs settings; give --vars FILE", command)
	}
	variables, err := f.variables(stdin)
	if err != nil {
		return request, nil, err
	}
	hostname, _ := os.Hostname()
	if !reuses {
		variables.SetDefault("inventory_hostname", hostname)
	}
	request.Source = desired.Source{
		Input: variables.Input(), Check: f.check,
		Fallbacks: map[string]any{"inventory_hostname": hostname, "init_node": false},
	}
	request.User, request.Relay.BugReport = cmp.Or(os.Getenv("SUDO_USER"), os.Getenv("LOGNAME")), f.report
	values := request.Input.Values
	// The command says what to do, and --init who is first.
	delete(values, "state")
	for option, given := range map[string]bool{"force": f.force, "reuse_settings": reuses} {
		if given {
			values[option] = true
		}
	}
	if f.Changed("init") {
		values["init_node"], values["control_plane_hosts"], values["first_control_plane"] = f.init, nil, nil
	}
	if f.dest != "" {
		values["dest"] = f.dest
	}
	// settle is apply with the settings last applied.
	request.Name = strings.Replace(command, "settle", "apply", 1)
	request.Settles = command == "settle"
	// A command moves only what its own node holds.
	delete(values, "handover_from")
	if f.to != "" {
		values["handover_to"] = f.to
	}
	if command == "remove" {
		values["state"] = "absent"
	}
	parsed := settings.Parse(request.Input)
	if err := errors.Join(f.checkDest(parsed.Options), anchorPaths(values, parsed.Options)); err != nil {
		return request, nil, err
	}
	if reuses {
		warnings = unresolvedWarnings(parsed, request.Input.Unresolved)
	}
	return request, append(warnings, variables.Warnings...), nil
}

// unresolvedWarnings names the variables whose error would vanish behind the value last applied.
func unresolvedWarnings(parsed settings.Parsed, unresolved map[string]string) (warnings []string) {
	for _, option := range slices.Sorted(maps.Keys(unresolved)) {
		warnings = append(warnings, fmt.Sprintf("%s is ignored, and any value last applied is kept: %s.",
			parsed.Name(option), unresolved[option]))
	}
	return warnings
}

func (f *flags) variables(stdin io.Reader) (*varsfile.Variables, error) {
	variables := &varsfile.Variables{}
	for _, file := range f.files {
		text, err := readFile(file, stdin, varsfile.MaxBytes)
		if err != nil {
			return nil, fmt.Errorf("cannot read --vars %s: %w", file, err)
		}
		if err := variables.Add(file, text); err != nil {
			return nil, err
		}
	}
	for _, assignment := range f.sets {
		name, value, found := strings.Cut(assignment, "=")
		if !found {
			return nil, errors.New("--set takes NAME=VALUE, and one has no '='")
		}
		variables.Set(name, value)
	}
	for name, value := range map[string]string{
		"inventory_hostname": f.nodeName, "kube_override_hostname": f.nodeName, "kube_version": f.kubeVersion,
		"kube_vip_node_root": f.root,
	} {
		if value != "" {
			variables.Set(name, value)
		}
	}
	return variables, nil
}

// readFile takes pipes too, for <(ansible-vault view ...).
func readFile(name string, stdin io.Reader, limit int64) ([]byte, error) {
	if name == "-" {
		return node.ReadAtMost(stdin, limit)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer func() { _ = file.Close() }()
	return node.ReadAtMost(file, limit)
}
