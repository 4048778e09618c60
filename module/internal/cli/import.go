package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"vipboot.kubevip/module/internal/adopt"
	"vipboot.kubevip/module/internal/manifest"
)

func importFile(name string, stdin io.Reader, stdout io.Writer, tell func(string)) error {
	text, err := readFile(name, stdin, manifest.MaxBytes)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w; give the manifest of kube-vip's static pod", name, err)
	}
	pod, err := manifest.Decode(text)
	if err != nil {
		return fmt.Errorf("the kubelet would not run %s: %w; give the manifest of kube-vip's static pod", name, err)
	}
	imported, err := adopt.Import(pod)
	if err != nil {
		return fmt.Errorf("cannot import %s: %w", name, err)
	}
	return printImport(imported, stdout, tell)
}

// printImport keeps others from reading a file that the shell has opened for passwords.
func printImport(imported adopt.Imported, stdout io.Writer, tell func(string)) error {
	for _, note := range imported.Notes {
		tell("warning: " + note)
	}
	if file, isFile := stdout.(*os.File); isFile && imported.HasSecrets() {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && file.Chmod(0o600) != nil {
			return errors.New("the variables may hold passwords, and the output file cannot be given mode 0600; write to a file of your own")
		}
	}
	_, err := io.WriteString(stdout, imported.Document())
	return err
}
