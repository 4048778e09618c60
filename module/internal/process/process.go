// Package process finds and stops the processes of the pods in the node's own network.
package process

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"vipboot.kubevip/module/internal/clock"
)

// Process is one that was running a moment ago.
type Process struct {
	// Directory is its own in /proc.
	Directory string
	// Arguments begin with the program.
	Arguments []string
}

func (p Process) read(name string) []string {
	text, _ := os.ReadFile(filepath.Join(p.Directory, name)) // It may have ended.
	return strings.Split(strings.TrimSuffix(string(text), "\x00"), "\x00")
}

// Environment gives each entry as NAME=VALUE.
func (p Process) Environment() []string { return p.read("environ") }

// Getenv is empty for a variable that it lacks.
func (p Process) Getenv(name string) string {
	for _, entry := range p.Environment() {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

// Sockets lists their inodes.
func (p Process) Sockets() (inodes []uint32, err error) {
	files, err := os.ReadDir(p.Directory + "/fd")
	for _, file := range files {
		var inode uint32
		target, _ := os.Readlink(filepath.Join(p.Directory, "fd", file.Name()))
		if _, err := fmt.Sscanf(target, "socket:[%d]", &inode); err == nil {
			inodes = append(inodes, inode)
		}
	}
	return inodes, err
}

// Find lists the processes that match, and share this one's network.
func Find(matches func(Process) bool) (found []Process) {
	directories, _ := filepath.Glob("/proc/[0-9]*")
	own, _ := os.Readlink("/proc/self/ns/net")
	for _, directory := range directories {
		candidate := Process{Directory: directory}
		candidate.Arguments = candidate.read("cmdline")
		if !matches(candidate) {
			continue
		}
		if theirs, _ := os.Readlink(directory + "/ns/net"); theirs == own {
			found = append(found, candidate)
		}
	}
	return found
}

// Named matches the processes of a program.
func Named(program string) func(Process) bool {
	return func(p Process) bool { return filepath.Base(p.Arguments[0]) == program }
}

// With matches the process that has just those arguments after its program, and at least those variables.
func With(arguments []string, env map[string]string) func(Process) bool {
	return func(p Process) bool {
		if len(arguments) == 0 || !slices.Equal(p.Arguments[1:], arguments) {
			return false
		}
		environment := p.Environment()
		for name, value := range env {
			if !slices.Contains(environment, name+"="+value) {
				return false
			}
		}
		return true
	}
}

// Started is zero for a process that has ended.
func (p Process) Started() time.Time {
	// The field starttime counts hundredths of a second from the boot. It is the 20th after the program's name.
	const field, tick = 19, 10 * time.Millisecond
	stat, _ := os.ReadFile(p.Directory + "/stat")
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= field {
		return time.Time{}
	}
	ticks, _ := strconv.ParseInt(string(fields[field]), 10, 64)
	return Booted().Add(time.Duration(ticks) * tick)
}

// Booted is when the machine started.
func Booted() time.Time {
	var uptime unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime) // Every kernel that runs Kubernetes has that clock.
	return time.Now().Add(-time.Duration(uptime.Nano()))
}

// Signal sends that to each.
func Signal(processes []Process, signal unix.Signal) {
	for _, p := range processes {
		if id, err := strconv.Atoi(filepath.Base(p.Directory)); err == nil {
			_ = unix.Kill(id, signal) // It may have ended by itself.
		}
	}
}

// Stop ends the processes as a kubelet would. A kubelet that runs then starts their containers anew.
func Stop(ctx context.Context, processes []Process) {
	const grace = 5 * time.Second
	hasEnded := func(p Process) bool { return !slices.Equal(p.read("cmdline"), p.Arguments) }
	for _, signal := range []unix.Signal{unix.SIGTERM, unix.SIGKILL} {
		Signal(processes, signal)
		clock.Poll(ctx, 100*time.Millisecond, grace, func() bool {
			processes = slices.DeleteFunc(processes, hasEnded)
			return len(processes) == 0
		})
	}
}
