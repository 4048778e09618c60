package node

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"slices"

	certutil "k8s.io/client-go/util/cert"
)

// ServingCertificate is the API server's, with the files that its flags name.
type ServingCertificate struct {
	*x509.Certificate
	File, KeyFile, CAFile string
}

func (n Node) certificate(name string) (*x509.Certificate, error) {
	text, err := n.Read(name, MaxKubeconfigBytes)
	if err != nil {
		return nil, err
	}
	chain, err := certutil.ParseCertsPEM(text)
	if err != nil {
		return nil, fmt.Errorf("%q holds no certificate", name)
	}
	return chain[0], nil
}

// ServingCertificate reads it.
func (n Node) ServingCertificate(flags map[string]string) (found ServingCertificate, err error) {
	found = ServingCertificate{
		File: flags["tls-cert-file"], KeyFile: flags["tls-private-key-file"], CAFile: flags["client-ca-file"],
	}
	found.Certificate, err = n.certificate(found.File)
	return found, err
}

// Names lists its DNS names and its addresses.
func (c ServingCertificate) Names() []string {
	names := slices.Clone(c.DNSNames)
	for _, address := range c.IPAddresses {
		names = append(names, address.String())
	}
	return names
}

// Lacks picks the names for which a client would reject it.
func (c ServingCertificate) Lacks(names []string) (missing []string) {
	for _, name := range names {
		if c.VerifyHostname(name) != nil {
			missing = append(missing, name)
		}
	}
	return missing
}

func (c ServingCertificate) caKeyFile() string { return path.Join(path.Dir(c.CAFile), "ca.key") }

// Kubeadm is the program's path, or is empty. sudo may have left its directory out of PATH.
func (n Node) Kubeadm() string {
	for _, name := range []string{n.Path("kubeadm"), n.Path("/usr/local/bin/kubeadm"), n.Path("/opt/bin/kubeadm")} {
		if found, err := exec.LookPath(name); err == nil {
			return found
		}
	}
	return ""
}

// CannotSign says why kubeadm could not replace the certificate with one that clients trust alike, or is empty.
func (n Node) CannotSign(c ServingCertificate) string {
	ca, err := n.certificate(c.CAFile)
	switch {
	case err != nil:
		return err.Error()
	case c.CheckSignatureFrom(ca) != nil:
		return "another CA than " + c.CAFile + " has signed it"
	case n.KindOf(c.caKeyFile()) != Regular:
		return "the node has no " + c.caKeyFile()
	case n.Kubeadm() == "":
		return "the node has no kubeadm"
	}
	return ""
}

// ReplaceCertificate has kubeadm make one in a directory of its own, so that the API server is never without.
// config gives kubeadm's configuration for that directory.
func (n Node) ReplaceCertificate(
	ctx context.Context, old ServingCertificate, names []string, config func(directory string) ([]byte, error),
) error {
	directory := n.Path(path.Join(path.Dir(old.File), ".kubevip"))
	defer func() { _ = os.RemoveAll(directory) }()
	file := func(name string) string { return path.Join(directory, name) }
	text, err := config(directory)
	err = cmp.Or(err, os.RemoveAll(directory), os.Mkdir(directory, 0o700),
		os.WriteFile(file("kubeadm.yml"), text, 0o600),
		os.Symlink(n.Path(old.CAFile), file("ca.crt")), os.Symlink(n.Path(old.caKeyFile()), file("ca.key")))
	if err != nil {
		return err
	}
	_, err = Node{}.runTool(ctx, n.Kubeadm(), "init", "phase", "certs", "apiserver", "--config="+file("kubeadm.yml"))
	if err != nil {
		return err
	}
	pair, err := tls.LoadX509KeyPair(file("apiserver.crt"), file("apiserver.key"))
	if err != nil {
		return fmt.Errorf("kubeadm has made no usable certificate: %w", err)
	} else if missing := (ServingCertificate{Certificate: pair.Leaf}).Lacks(names); missing != nil {
		return fmt.Errorf("kubeadm has made a certificate without %v, so the old one stays", missing)
	}
	backups := NewBackupDirectory()
	for made, name := range map[string]string{"apiserver.key": old.KeyFile, "apiserver.crt": old.File} {
		if err := n.prepareReplacement(file(made), name, backups); err != nil {
			return err
		}
	}
	// The certificate goes last, so that after a kill in between it still lacks the names, and both are made again.
	err = os.Rename(file("apiserver.key"), n.Path(old.KeyFile))
	if err == nil {
		err = os.Rename(file("apiserver.crt"), n.Path(old.File))
	}
	return cmp.Or(err, syncDirectory(n.Path(path.Dir(old.File))))
}

// prepareReplacement backs a file up, and makes the one that is to replace it durable and of the same mode.
func (n Node) prepareReplacement(made, name, backups string) error {
	old, err := n.Read(name, MaxKubeconfigBytes)
	file, fault := n.Inspect(name)
	if err := errors.Join(err, fault); err != nil {
		return err
	}
	_, err = n.BackUpInto(backups, name, old)
	return cmp.Or(err, os.Chmod(made, file.Mode), syncDirectory(made))
}
