package network

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"vipboot.kubevip/module/internal/clock"
	"vipboot.kubevip/module/internal/manifest"
)

// processes lists the directories in /proc of the kube-vips that serve the claim.
// Another may run beside it, for other addresses.
func processes(claim manifest.Claim) (found []string) {
	directories, _ := filepath.Glob("/proc/[0-9]*")
	own, _ := os.Readlink("/proc/self/ns/net")
	for _, directory := range directories {
		arguments, _ := os.ReadFile(directory + "/cmdline")
		if !bytes.Contains(arguments, []byte("\x00manager\x00")) {
			continue
		} else if theirs, _ := os.Readlink(directory + "/ns/net"); theirs != own {
			continue
		}
		environment, _ := os.ReadFile(directory + "/environ")
		words := bytes.FieldsFunc(slices.Concat(arguments, environment), func(r rune) bool {
			return r == 0 || r == '=' || r == ','
		})
		if slices.ContainsFunc(words, func(word []byte) bool {
			return slices.Contains(claim.Addresses, string(word)) ||
				(claim.Addresses == nil && string(word) == "svc_enable")
		}) {
			found = append(found, directory)
		}
	}
	return found
}

// Runs reports whether a kube-vip for the claim runs on this machine, whatever the kubelet says.
func Runs(claim manifest.Claim) bool { return processes(claim) != nil }

// RunsKubeVIP is Runs, for reconcile.Network.
func (*Network) RunsKubeVIP(claim manifest.Claim) bool { return Runs(claim) }

// Started is when the oldest kube-vip for the claim started on this machine. It is zero if none runs.
func Started(claim manifest.Claim) (started time.Time) {
	// The field starttime counts hundredths of a second from the boot. It is the 20th after the program's name.
	const field, tick = 19, 10 * time.Millisecond
	var uptime unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime) // Every kernel that runs Kubernetes has that clock.
	booted := time.Now().Add(-time.Duration(uptime.Nano()))
	for _, directory := range processes(claim) {
		stat, _ := os.ReadFile(directory + "/stat")
		if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > field {
			ticks, _ := strconv.ParseInt(string(fields[field]), 10, 64)
			if own := booted.Add(time.Duration(ticks) * tick); started.IsZero() || own.Before(started) {
				started = own
			}
		}
	}
	return started
}

// Kill stops the kube-vip that holds the claim's VIPs, as a kubelet would.
// One for Services alone cannot be told from another's.
func Kill(ctx context.Context, claim manifest.Claim) {
	const grace = 5 * time.Second
	for _, signal := range []unix.Signal{unix.SIGTERM, unix.SIGKILL} {
		if claim.Addresses == nil {
			return
		}
		for _, directory := range processes(claim) {
			if id, err := strconv.Atoi(filepath.Base(directory)); err == nil {
				_ = unix.Kill(id, signal) // It may have ended by itself.
			}
		}
		clock.Poll(ctx, 100*time.Millisecond, grace, func() bool { return !Runs(claim) })
	}
}

// socketsOf gives the inodes of that kube-vip's sockets.
func socketsOf(claim manifest.Claim) (map[uint32]bool, error) {
	directories, inodes := processes(claim), map[uint32]bool{}
	if directories == nil {
		return nil, errors.New("no kube-vip process is found")
	}
	for _, directory := range directories {
		files, err := os.ReadDir(directory + "/fd")
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			var inode uint32
			target, _ := os.Readlink(filepath.Join(directory, "fd", file.Name()))
			if _, err := fmt.Sscanf(target, "socket:[%d]", &inode); err == nil {
				inodes[inode] = true
			}
		}
	}
	return inodes, nil
}
