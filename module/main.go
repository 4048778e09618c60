// Command kubevip_manifest writes kube-vip's static pod, as an Ansible module or from the command line.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"vipboot.kubevip/module/internal/ansible"
	"vipboot.kubevip/module/internal/cli"
	"vipboot.kubevip/module/internal/sandbox"
)

func main() { os.Exit(run(os.Args[1:])) }

func run(arguments []string) int {
	if slices.Equal(arguments, []string{sandbox.Command}) {
		if sandbox.Serve(os.Stdin, os.Stdout) != nil {
			return 1
		}
		return 0
	}
	// Each file gets its mode by name, and a strict umask would keep node_exporter out of a folder that is made for it.
	syscall.Umask(0o022)
	// If the connection drops during a change, the node still verifies it and restores on failure.
	signal.Ignore(syscall.SIGHUP, syscall.SIGPIPE)
	// The first signal lets a run end in order, and the second kills it.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	context.AfterFunc(ctx, stop)
	// The action plugin makes garbage collection rare, which suits a call of milliseconds. A rollout lasts minutes.
	time.AfterFunc(time.Second, func() { debug.SetGCPercent(25) })
	if len(arguments) != 1 || meantForTheCommandLine(arguments[0]) {
		return cli.Main(ctx, arguments, os.Stdin, os.Stdout, os.Stderr)
	}
	return ansible.Serve(ctx, arguments[0], os.Stdin, os.Stdout)
}

// meantForTheCommandLine tells a flag or a command, even a mistyped one, from the path of an arguments file.
func meantForTheCommandLine(argument string) bool {
	if strings.HasPrefix(argument, "-") {
		return argument != "-"
	}
	if strings.ContainsAny(argument, "./") {
		return false
	}
	_, err := os.Stat(argument)
	return err != nil || slices.Contains(cli.Commands, argument)
}
