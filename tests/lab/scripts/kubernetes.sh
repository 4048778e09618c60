#!/bin/bash
# The part of a node's boot that starts containerd and the kubelet's supervisor.
set -eu
[ $PPID = 1 ] && [ -d /run/lab ] || exit # Never on the host itself.
state=/run/lab/state

# The kubelet sets these for the whole machine unless they already read as it wants.
mount --bind -o ro /proc/sys /proc/sys
mkdir /run/sysctl
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
	kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
	name=${setting%=*}
	echo "${setting#*=}" >"/run/sysctl/${name##*/}"
	mount --bind "/run/sysctl/${name##*/}" "/proc/sys/$name"
done

mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
mkdir /sys/fs/cgroup/memory
for hierarchy in $HIERARCHIES; do
	mkdir "/sys/fs/cgroup/$hierarchy"
	mount -t cgroup -o "$hierarchy" cgroup "/sys/fs/cgroup/$hierarchy"
	# With no system.slice, all pods together would weigh as one thread of Ansible's, which then starves the API server.
	if [ -e "/sys/fs/cgroup/$hierarchy/cpu.shares" ]; then
		mkdir "/sys/fs/cgroup/$hierarchy/k8s.io"
		echo 16384 >"/sys/fs/cgroup/$hierarchy/k8s.io/cpu.shares"
	fi
done

# Volumes that the kubelet mounts must reach containerd. Its memory cgroup must not.
mount --make-rshared /
mount --make-private /sys/fs/cgroup

ln -sf /run/kubernetes-bin/{kubeadm,kubectl,kubelet} /usr/local/bin/
install -m 755 "$state/scripts/systemctl.sh" /usr/local/bin/systemctl

containerd --config "$state/scripts/containerd.toml" >>/var/log/containerd.log 2>&1 &
until [ -S /run/containerd/containerd.sock ]; do
	kill -0 $!
	sleep 0.05
done
if [ ! -e /var/lib/images-imported ]; then
	ctr --namespace k8s.io images import "$state/images.tar"
	touch /var/lib/images-imported
fi

unshare --mount --propagation unchanged bash "$state/scripts/kubelet.sh" >>/var/log/kubelet.log 2>&1 &
