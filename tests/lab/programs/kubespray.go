package programs

import (
	"path/filepath"
	"runtime"
)

// nodePackages are what a node needs to boot, and what kubespray would install if it had a route out.
const nodePackages = "systemd,systemd-sysv,dbus,openssh-server,python3,python3-apt,sudo,procps,kmod,ca-certificates," +
	"apparmor,apt-transport-https,bash-completion,conntrack,curl,e2fsprogs,ebtables,gnupg,iproute2,ipset,iptables," +
	"iputils-ping," +
	"ipvsadm,libseccomp2,mergerfs,openssl,rsync,socat,software-properties-common,unzip,xfsprogs"

// DebianRoot returns a root file system that boots systemd. It needs root.
func DebianRoot() (string, error) {
	return debianTree("debian-node", "apt", "bookworm", nodePackages+",keepalived,haproxy")
}

// CloudInitRoot is DebianRoot with cloud-init.
func CloudInitRoot() (string, error) {
	return debianTree("debian-cloud-init", "apt", "bookworm",
		"systemd,systemd-sysv,dbus,openssh-server,procps,kmod,iproute2,iptables,cloud-init")
}

// VirtualMachineRoot returns a root file system with Debian's kernel and SELinux policy. It needs root.
func VirtualMachineRoot() (string, error) {
	return debianTree("debian-vm", "apt", "bookworm", "systemd,systemd-sysv,dbus,udev,kmod,procps,openssh-server,"+
		"linux-image-cloud-"+runtime.GOARCH+",containerd,runc,iproute2,iptables,ipset,ipvsadm,"+
		"selinux-policy-default,selinux-utils,policycoreutils")
}

// StackedEtcd returns the folder with etcd and its tools, of a release that kubeadm can run as a pod. It needs root.
func StackedEtcd() (string, error) {
	tree, err := debianTree("debian-etcd", "extract", "trixie", "etcd-server,etcd-client")
	return filepath.Join(tree, "usr/bin"), err
}

func debianTree(name, variant, suite, packages string) (string, error) {
	if err := Debian(map[string]string{"/usr/bin/mmdebstrap": "mmdebstrap"}); err != nil {
		return "", err
	}
	return cached(name, func(tree string) error {
		// Its mounts stay in a namespace of its own.
		return install([]string{suite, tree}, "unshare", "--mount", "mmdebstrap", "--quiet", "--variant="+variant,
			"--include="+packages)
	})
}

// Crictl returns the path of crictl, which neither Debian nor conda-forge has.
func Crictl() (string, error) {
	bin, err := cached("crictl", func(bin string) error {
		return install([]string{"sigs.k8s.io/cri-tools/cmd/crictl@v1.34.0"}, "env", "CGO_ENABLED=0", "GOBIN="+bin,
			"go", "install")
	})
	return filepath.Join(bin, "crictl"), err
}

// KubesprayAnsible returns the folder with an Ansible that kubespray v2.30 accepts,
// and a path with the collections that it needs.
func KubesprayAnsible() (bin, collections string, err error) {
	bin, err = conda("ansible-kubespray", "ansible-core=2.17.6", "python=3.12", "netaddr", "jmespath")
	if err != nil {
		return "", "", err
	}
	// The package would bring a newer ansible-core.
	collections, err = conda("ansible-collections", "--no-deps", "ansible=12")
	return bin, filepath.Dir(collections), err
}
