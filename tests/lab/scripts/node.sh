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
mkdir /run/lab /run/kubernetes-bin /run/sshd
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

hostname "$NAME"
if [ ! -e "$disk/installed" ]; then
	rm -rf /etc/{hostname,hosts,machine-id,resolv.conf,kubernetes,cni}
	echo "$NAME" >/etc/hostname
	printf '127.0.0.1 localhost\n%s %s\n' "$ADDRESS" "$NAME" >/etc/hosts
	tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
	touch /etc/resolv.conf
	mkdir -p /etc/kubernetes/manifests
	install -m 644 "$state/user_key.pub" /etc/ssh/lab_authorized_keys
	touch "$disk/installed"
fi

# The hub has no route out, so these default routes lead nowhere.
ip link set lo up
ip link set eth0 up
ip address add "$ADDRESS/24" dev eth0
ip address add "$ADDRESS6/64" dev eth0 nodad
ip route add default via 192.0.2.1
ip route add default via 2001:db8::1

/usr/sbin/sshd -f "$state/scripts/sshd_config" -h "$state/host_key" -E /var/log/sshd.log
# sshd writes this file once it listens.
until [ -s /run/sshd.pid ]; do sleep 0.02; done

[ -z "$KUBE_BIN" ] || bash "$state/scripts/kubernetes.sh"

touch /run/lab-booted
cat >/dev/null # Until the test ends. Meanwhile bash reaps orphans.
