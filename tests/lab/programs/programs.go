// Package programs finds the real programs that tests run, and installs those
// that are missing from Debian and conda-forge. Any number of tests and
// processes may call it at once.
package programs

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// KubeVersion is the Kubernetes release to test: $KUBE_VERSION, or the default.
func KubeVersion() string {
	return strings.TrimPrefix(cmp.Or(os.Getenv("KUBE_VERSION"), "1.34.3"), "v")
}

// Kubernetes returns the folder with kubeadm, kubectl, the kubelet and the
// control plane of one release.
func Kubernetes(version string) (string, error) {
	return conda("kubernetes-"+version, "kubernetes-server="+version, "kubernetes-client="+version)
}

// Etcd returns the path of an etcd server. It needs no root.
func Etcd() (string, error) {
	if path, err := exec.LookPath("etcd"); err == nil {
		return path, nil
	}
	if os.Geteuid() == 0 {
		return "/usr/bin/etcd", Debian(map[string]string{"/usr/bin/etcd": "etcd-server"})
	}
	bin, err := conda("etcd", "etcd")
	return filepath.Join(bin, "etcd"), err
}

// aptInstall hides the service helpers in a private mount namespace, so that
// no daemon is started on the host or enabled for its next boot.
const aptInstall = `
for helper in invoke-rc.d update-rc.d deb-systemd-helper deb-systemd-invoke; do
	if path=$(command -v "$helper"); then mount --bind /bin/true "$path"; fi
done
export DEBIAN_FRONTEND=noninteractive
apt-get update
apt-get install --yes --no-install-recommends -o DPkg::Lock::Timeout=300 "$@"`

// Debian takes a map from file to package, and installs each package whose
// file is missing. Installing needs root.
func Debian(packages map[string]string) error {
	return locked("apt", func(string) error {
		var missing []string
		for file, name := range packages {
			if _, err := os.Stat(file); err != nil {
				missing = append(missing, name)
			}
		}
		if len(missing) == 0 {
			return nil
		}
		return install(missing, "unshare", "--mount", "sh", "-ec", aptInstall, "sh")
	})
}

func conda(name string, packages ...string) (bin string, err error) {
	prefix, err := cached(name, func(prefix string) error {
		return install(packages, "micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels",
			"-c", "conda-forge")
	})
	return filepath.Join(prefix, "bin"), err
}

// cached gives the folder of that name, which fill makes unless it is there.
func cached(name string, fill func(folder string) error) (folder string, err error) {
	err = locked(name, func(path string) error {
		folder = path
		// The mark tells a whole folder from one that was interrupted.
		mark := filepath.Join(folder, ".complete")
		if _, err := os.Stat(mark); err == nil {
			return nil
		}
		if err := os.RemoveAll(folder); err != nil {
			return err
		}
		if err := fill(folder); err != nil {
			return err
		}
		return os.WriteFile(mark, nil, 0o644)
	})
	return folder, err
}

func install(packages []string, program string, args ...string) error {
	out, err := exec.Command(program, append(args, packages...)...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("install %s: %w\n%s", strings.Join(packages, " "), err, out)
	}
	return nil
}

// locked calls do with the path of name in the cache, while no one else may.
func locked(name string, do func(path string) error) (err error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	path := filepath.Join(cache, "vipboot.kubevip", name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	lock, err := os.Create(path + ".lock")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		return fmt.Errorf("lock %q: %w", lock.Name(), err)
	}
	return do(path)
}
