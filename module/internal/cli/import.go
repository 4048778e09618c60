package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/takeover"
)

func importFile(name string, stdin io.Reader, stdout io.Writer, tell func(string)) error {
	text, err := readFile(name, stdin, manifest.MaxBytes)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w; give the manifest of kube-vip's static pod", name, err)
	}
	if replacement, err := takeover.ImportControlPlane(text); err != nil {
		return fmt.Errorf("cannot import %s: %w", name, err)
	} else if replacement != nil {
		for _, note := range replacement.Notes {
			tell("warning: " + note)
		}
		// Any of its files may hold a secret.
		return printText(stdout, []byte(replacement.Document), true)
	}
	imported, err := takeover.ImportFile(text)
	if err != nil {
		return fmt.Errorf("cannot import %s: %w", name, err)
	}
	return printImport(imported, stdout, tell)
}

func printImport(imported takeover.Imported, stdout io.Writer, tell func(string)) error {
	for _, note := range imported.Notes {
		tell("warning: " + note)
	}
	return printText(stdout, []byte(imported.Document()), imported.HasSecrets())
}

// printText keeps others from reading a file that the shell has opened for passwords.
func printText(stdout io.Writer, text []byte, secret bool) error {
	if file, isFile := stdout.(*os.File); isFile && secret {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && file.Chmod(0o600) != nil {
			return errors.New("the output may hold passwords, and its file cannot be given mode 0600; " +
				"write to a file of your own")
		}
	}
	_, err := stdout.Write(text)
	return err
}
