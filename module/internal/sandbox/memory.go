package sandbox

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

const (
	memoryLimit = 200 << 20
	// Go has reserved this much for its heap before main runs.
	firstArena = 64 << 20
)

// limitMemory also bounds the address space. Go maps its heap over space that it has reserved,
// which the limit on data lets through, so that one allocation of any size would succeed.
func limitMemory() error {
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return err
	}
	var pages uint64
	if _, err := fmt.Sscan(string(statm), &pages); err != nil {
		return err
	}
	reserved := pages * uint64(os.Getpagesize())
	return errors.Join(lowerLimit(syscall.RLIMIT_DATA, memoryLimit),
		lowerLimit(syscall.RLIMIT_AS, reserved+memoryLimit-firstArena))
}

// lowerLimit keeps an inherited limit that is lower, since it may not be raised.
func lowerLimit(resource int, limit uint64) error {
	var inherited syscall.Rlimit
	if err := syscall.Getrlimit(resource, &inherited); err != nil {
		return err
	}
	limit = min(inherited.Max, limit)
	return syscall.Setrlimit(resource, &syscall.Rlimit{Cur: limit, Max: limit})
}
