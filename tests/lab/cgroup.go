package lab

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// systemdHierarchy has no controller.
// A systemd in a node must have a group of its own there, or it would take the host's.
const systemdHierarchy = "name=systemd"

// controllers are those that runc and systemd need. Memory is left out, so that the
// host's limit on the test still covers the lab.
var controllers = []string{"cpu", "cpuacct", "cpuset", "devices", "freezer", "blkio", "pids", systemdHierarchy}

// cgroup is the test's own group in one cgroup v1 hierarchy.
type cgroup struct {
	controllers string // as mounted, such as "cpu,cpuacct"
	dir         string
}

func requireCgroups(t testing.TB) []cgroup {
	t.Helper()
	own, err := os.ReadFile("/proc/self/cgroup")
	check(t, err)
	var groups []cgroup
	for line := range strings.Lines(string(own)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		first, _, _ := strings.Cut(fields[1], ",")
		if slices.Contains(controllers, first) {
			groups = append(groups, cgroup{
				fields[1], filepath.Join("/sys/fs/cgroup", strings.TrimPrefix(fields[1], "name="), fields[2]),
			})
		}
	}
	if len(groups) == 0 {
		t.Skip("the lab's nodes need cgroup v1, and this machine has only cgroup v2")
	}
	return groups
}

func (l *Lab) cgroupName() string { return filepath.Base(l.dir) }

// create makes a group below c, whose parent must exist.
func (c cgroup) create(name string) error {
	dir := filepath.Join(c.dir, name)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for controller := range strings.SplitSeq(c.controllers, ",") {
		switch controller {
		case "cpu":
			// A lease is lost in three seconds, so a busy neighbour must not starve the lab.
			if err := os.WriteFile(filepath.Join(dir, "cpu.shares"), []byte("4096"), 0); err != nil {
				return err
			}
		case "cpuset":
			// A new cpuset is empty, and takes no process until it is filled.
			for _, file := range []string{"cpuset.cpus", "cpuset.mems"} {
				value, err := os.ReadFile(filepath.Join(c.dir, file))
				if err != nil {
					return err
				}
				if err := os.WriteFile(filepath.Join(dir, file), value, 0); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// favour puts a lab that is being measured before those that are still coming up, which take all the CPU they can get.
func (l *Lab) favour(t testing.TB) {
	for _, group := range l.cgroups {
		if slices.Contains(strings.Split(group.controllers, ","), "cpu") {
			check(t, os.WriteFile(filepath.Join(group.dir, l.cgroupName(), "cpu.shares"), []byte("32768"), 0))
		}
	}
}

// setRealTime keeps the probe from counting its own wait for a CPU as an outage.
// A nice value would count only within the test's own group, which the favoured labs outweigh.
// The flag that keeps child processes from inheriting the priority also keeps it from new threads, so call this often.
func setRealTime() {
	threads, _ := filepath.Glob("/proc/self/task/*") // Only a bad pattern fails.
	for _, thread := range threads {
		id, _ := strconv.Atoi(filepath.Base(thread))
		_ = unix.SchedSetAttr(id, &unix.SchedAttr{
			Policy: unix.SCHED_RR, Priority: 1, Flags: unix.SCHED_FLAG_RESET_ON_FORK,
		}, 0) // It may have ended.
	}
}

// confine moves a process to the machine's own group in every hierarchy.
func (l *Lab) confine(machine, pid string) error {
	// A new group for each boot: the kubelet spends seconds on every stale container's.
	name := filepath.Join(l.cgroupName(), machine+"-"+pid)
	for _, group := range l.cgroups {
		if err := group.create(name); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(group.dir, name, "cgroup.procs"), []byte(pid), 0); err != nil {
			return err
		}
	}
	return nil
}
