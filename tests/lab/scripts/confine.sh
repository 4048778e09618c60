#!/bin/bash
# The part of a node's boot that keeps the kubelet and runc away from the host's sysctls and cgroups.
set -eu
[ $PPID = 1 ] && [ -d /run/lab ] || exit # Never on the host itself.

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
