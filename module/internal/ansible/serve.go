package ansible

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"strconv"
	"time"

	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/operation"
)

const (
	// The action plugin puts the binary's CRC-32 here, and replaces a copy that then gives no result.
	// Its name holds a SHA-256, but checking that on each run would cost more than the run.
	checksumVariable = "KUBEVIP_CRC32"
	exitDamaged      = 86
)

var errNoInput = errors.New("the arguments are empty, not one JSON object; let Ansible write them, or see --help")

// Serve answers the arguments in the file at name, or on stdin for "-", and returns the exit code.
func Serve(ctx context.Context, name string, stdin io.Reader, stdout io.Writer) int {
	if want := os.Getenv(checksumVariable); want != "" && !hasChecksum(want) {
		return exitDamaged
	}
	result := NewResult(answer(ctx, name, stdin))
	encoder := json.NewEncoder(stdout)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(result) != nil || result.Failed {
		return 1
	}
	return 0
}

func answer(ctx context.Context, name string, stdin io.Reader) (out operation.Result, err error) {
	var text []byte
	if name == "-" {
		text, err = node.ReadAtMost(stdin, MaxBytes)
	} else {
		text, err = node.Node{}.Read(name, MaxBytes)
	}
	if err != nil {
		return out, fmt.Errorf("the arguments are unusable: %w; see --help", err)
	}
	if len(text) == 0 {
		return out, errNoInput
	}
	request, err := ParseArguments(text)
	if err != nil {
		return out, err
	}
	return operation.Run(ctx, request)
}

// hasChecksum reads the binary once, and then makes the sum its time of modification.
// Any later write changes that again.
func hasChecksum(want string) bool {
	name, _ := os.Executable()
	seconds, _ := strconv.ParseUint(want, 16, 32)
	// Some file systems hold no later time than 2038, and the past upsets no backup.
	seal := time.Unix(int64(seconds>>2), 0)
	self, err := os.Open(name)
	if err != nil {
		return false
	}
	defer func() { _ = self.Close() }()
	if info, err := self.Stat(); err == nil && info.ModTime().Equal(seal) {
		return true
	}
	sum := crc32.NewIEEE()
	_, _ = io.Copy(sum, self)
	if fmt.Sprintf("%08x", sum.Sum32()) != want {
		return false
	}
	_ = os.Chtimes(name, time.Time{}, seal) // Without it, the next run only takes longer.
	return true
}
