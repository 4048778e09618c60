package network

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"vipboot.kubevip/module/internal/manifest"
)

// processes lists the directories in /proc of the kube-vips that serve the claim. Another may run beside it, for other addresses.
func processes(claim manifest.Claim) (found []string) {
	directories, _ := filepath.Glob("/proc/[0-9]*")
	for _, directory := range directories {
		arguments, _ := os.ReadFile(directory + "/cmdline")
		if !bytes.Contains(arguments, []byte("\x00manager\x00")) {
			continue
		}
		environment, _ := os.ReadFile(directory + "/environ")
		words := bytes.FieldsFunc(slices.Concat(arguments, environment), func(r rune) bool { return r == 0 || r == '=' || r == ',' })
		if slices.ContainsFunc(words, func(word []byte) bool {
			return slices.Contains(claim.Addresses, string(word)) || (claim.Addresses == nil && string(word) == "svc_enable")
		}) {
			found = append(found, directory)
		}
	}
	return found
}

// Runs reports whether a kube-vip for the claim runs on this machine, whatever the kubelet says.
func Runs(claim manifest.Claim) bool { return processes(claim) != nil }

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
