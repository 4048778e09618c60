#!/bin/bash
# PID 1 of a node: its own files, its network and an sshd.
set -eu
[ $$ = 1 ] # Never on the host itself.

mount -t proc proc /proc
mount -t tmpfs -o mode=755 tmpfs /run
mount -t tmpfs tmpfs /dev/shm
# Left in place, the host's cgroup mounts would mislead runc even when covered.
umount --lazy /sys
mount -t sysfs sysfs /sys

# What the node needs from the host moves to /run, before the mounts below hide it.
mkdir /run/lab /run/kubernetes-bin
mount --bind "$LAB" /run/lab
[ -z "$KUBE_BIN" ] || mount --bind -o ro "$KUBE_BIN" /run/kubernetes-bin
state=/run/lab/state
disk=$state/$NAME
cd /

for top in etc home opt usr var; do
	mkdir -p "$disk/$top"/{upper,work}
	mount -t overlay overlay -o "lowerdir=/$top,upperdir=$disk/$top/upper,workdir=$disk/$top/work" "/$top"
done
mkdir -p "$disk"/{lib,root,tmp}
chmod 1777 "$disk/tmp"
mount --bind "$disk/lib" /var/lib
mount --bind "$disk/root" /root
mount --bind "$disk/tmp" /tmp
mount --bind "/run/lab/logs/$NAME" /var/log

bash "$state/scripts/network.sh"
mkdir -p /etc/kubernetes/manifests
if [ -n "$KUBE_BIN" ]; then
	bash "$state/scripts/confine.sh"
	bash "$state/scripts/kubernetes.sh"
fi

touch /run/lab-booted
cat >/dev/null # Until the test ends. Meanwhile bash reaps orphans.
