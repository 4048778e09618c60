// Package sandbox runs a user's template in a child process, which can be stopped and whose memory is bounded.
package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"vipboot.kubevip/module/internal/manifest"
)

// Command is the hidden argument that makes the binary the child.
const Command = "__template"

const (
	cpuLimit = 500 * time.Millisecond
	// The limit is on CPU time, so that a busy node refuses no sound template. This one is for a stuck child.
	wallLimit = 20 * time.Second
)

type reply struct {
	Text  []byte
	Error string
}

// Render runs data.TemplateText and returns text that decodes.
func Render(ctx context.Context, data manifest.Data) ([]byte, error) {
	request, err := json.Marshal(data)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, wallLimit)
	defer cancel()
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	child := exec.CommandContext(ctx, self, Command)
	child.Stdin = bytes.NewReader(request)
	child.Env = []string{"GOMAXPROCS=2"}
	output, err := child.Output()
	if child.ProcessState == nil {
		return nil, fmt.Errorf("cannot start %q to run it: %w", self, err)
	}
	var answer reply
	if json.Unmarshal(output, &answer) != nil {
		return nil, fmt.Errorf("it needs more than %s or %d MB; look for an endless loop", cpuLimit, memoryLimit>>20)
	}
	if answer.Error != "" {
		return nil, errors.New(answer.Error)
	}
	return answer.Text, nil
}

// Serve is the child. It ends without a reply when it passes a limit.
func Serve(input io.Reader, output io.Writer) error {
	if err := limitMemory(); err != nil {
		return err
	}
	var data manifest.Data
	if err := json.NewDecoder(input).Decode(&data); err != nil {
		return err
	}
	done := make(chan reply, 1)
	start := cpuTime()
	go func() {
		text, err := manifest.Render(data.TemplateText, data)
		if err == nil {
			_, err = manifest.Checked(text, data)
		}
		if err != nil {
			done <- reply{Error: err.Error()}
		} else {
			done <- reply{Text: text}
		}
	}()
	for cpuTime()-start < cpuLimit {
		select {
		case answer := <-done:
			return json.NewEncoder(output).Encode(answer)
		case <-time.After(10 * time.Millisecond):
		}
	}
	return errors.New("out of time")
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on bad arguments.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
