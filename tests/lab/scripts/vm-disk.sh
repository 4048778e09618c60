#!/bin/bash
# Makes the virtual machine's disk from a copy of a Debian tree. It starts nothing.
set -eu
state=${LAB:?}/state
mkdir "$state/vm"
cp --archive "$DEBIAN" "$state/vm/root"
cd "$state/vm/root"
cp boot/vmlinuz-* ../vmlinuz
cp boot/initrd.img-* ../initrd.img

echo guest >etc/hostname
printf '127.0.0.1 localhost\n%s guest\n' "$ADDRESS" >etc/hosts
rm -f etc/resolv.conf
touch etc/resolv.conf
printf 'ADDRESS=%s\nMAC=%s\n' "$ADDRESS" "$MAC" >etc/default/lab
install -D -m 600 "$state/user_key.pub" root/.ssh/authorized_keys
install "$KUBE_BIN"/kube{adm,ctl,let,-proxy} "$state/scripts/vm-network.sh" usr/local/bin/
# It stands in for an API server, so the policy for systemd's own copy does not fit it.
install lib/systemd/systemd-socket-proxyd usr/local/bin/
install -m 644 "$state/scripts/containerd.toml" etc/containerd/config.toml
cp "$state/images.tar" var/lib/
mkdir -p var/log/journal etc/kubernetes/manifests etc/systemd/system/containerd.service.d
rm etc/systemd/system/timers.target.wants/*
# Under Debian's policy, logind may not read this file if the kubelet makes it.
mkdir -p etc/systemd/logind.conf.d
printf '[Login]\nInhibitDelayMaxSec=60\n' >etc/systemd/logind.conf.d/99-kubelet.conf

# unit NAME [TARGET]
unit() {
	cat >"etc/systemd/system/$1"
	[ -z "${2:-}" ] || ln -s "../$1" "etc/systemd/system/$2.wants/"
}
unit lab-network.service multi-user.target <<'UNIT'
[Unit]
Before=network.target
Wants=network.target
[Service]
Type=oneshot
RemainAfterExit=yes
EnvironmentFile=/etc/default/lab
ExecStart=/usr/local/bin/vm-network.sh
UNIT
unit kube-apiserver.socket multi-user.target <<'UNIT'
[Socket]
ListenStream=6443
UNIT
# Like a real API server's container, it outlives the units that stop at a shutdown.
unit kube-apiserver.service <<UNIT
[Unit]
Before=kubelet.service
[Service]
ExecStart=/usr/local/bin/systemd-socket-proxyd $API_SERVER
UNIT
unit kubelet.service multi-user.target <<'UNIT'
[Unit]
After=containerd.service
ConditionPathExists=/var/lib/kubelet/config.yaml
[Service]
EnvironmentFile=/etc/default/lab
ExecStart=/usr/local/bin/kubelet --config=/var/lib/kubelet/config.yaml --node-ip=${ADDRESS} --enforce-node-allocatable= \
  --kubeconfig=/etc/kubernetes/kubelet.conf --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf
Restart=always
RestartSec=2
StandardOutput=append:/var/log/kubelet.log
UNIT
unit containerd.service.d/lab.conf <<'UNIT'
[Service]
ExecStartPost=sh -ec 'cd /var/lib; [ ! -e images.tar ] || ctr --namespace k8s.io images import images.tar; rm -f images.tar'
TimeoutStartSec=300
UNIT

# setfiles reaches each file by way of /proc/self/fd.
unshare --mount-proc=proc chroot . setfiles -F -e /proc /etc/selinux/default/contexts/files/file_contexts /
mke2fs -q -t ext4 -d . ../disk 4G
rm -rf "$state/vm/root"
