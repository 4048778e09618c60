package ansible

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"os"

	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/steps"
)

const (
	// The action plugin puts the binary's CRC-32 here, and replaces a copy that then gives no result.
	// Its name holds a SHA-256, but checking that on each run would cost more than the run.
	checksumVariable = "KUBEVIP_CRC32"
	exitDamaged      = 86
)

// Serve answers the arguments in the file at name, or on stdin for "-", and returns the exit code.
func Serve(name string, stdin io.Reader, stdout io.Writer) int {
	if want := os.Getenv(checksumVariable); want != "" && want != ownChecksum() {
		return exitDamaged
	}
	result := NewResult(answer(name, stdin))
	encoder := json.NewEncoder(stdout)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(result) != nil || result.Failed {
		return 1
	}
	return 0
}

func answer(name string, stdin io.Reader) (out steps.Outcome, err error) {
	var text []byte
	if name == "-" {
		text, err = node.ReadAtMost(stdin, MaxBytes)
	} else {
		text, err = node.Node{}.Read(name, MaxBytes)
	}
	if err != nil {
		return out, fmt.Errorf("the arguments are unusable: %w; see --help", err)
	}
	request, err := ParseArguments(text)
	if err != nil {
		return out, err
	}
	return steps.Run(request)
}

func ownChecksum() string {
	name, _ := os.Executable()
	self, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer func() { _ = self.Close() }()
	sum := crc32.NewIEEE()
	// The wrapper keeps io.Copy from using the file's own, smaller buffer.
	_, _ = io.CopyBuffer(sum, struct{ io.Reader }{self}, make([]byte, 256<<10))
	return fmt.Sprintf("%08x", sum.Sum32())
}
