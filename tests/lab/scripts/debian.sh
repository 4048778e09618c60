#!/bin/bash
# PID 1 of a node that kubespray installs: a Debian of its own, which ends by becoming systemd.
set -eu
[ $$ = 1 ] # Never on the host itself.

disk=$LAB/state/$NAME
mkdir -p "$disk"/{upper,work,root,lib}
mount -t overlay overlay -o "lowerdir=$DEBIAN,upperdir=$disk/upper,workdir=$disk/work" "$disk/root"
cd "$disk/root"
# containerd's overlays cannot lie on another.
mkdir -p var/lib/containerd
mount --bind "$disk/lib" var/lib/containerd
mount --bind "$LAB/logs/$NAME" var/log
mount -t proc proc proc
mount -t sysfs -o ro sysfs sys
mount -t tmpfs -o mode=755 tmpfs run
mkdir run/lab run/host
mount --bind "$LAB" run/lab

# It gets none of the host's disks, nor its console or its kernel log.
mount -t tmpfs -o mode=755 tmpfs dev
for device in null zero full random urandom tty; do
	touch "dev/$device"
	mount --bind "/dev/$device" "dev/$device"
done
touch dev/console dev/kmsg var/log/console.log
mount --bind var/log/console.log dev/console
mount --bind /dev/null dev/kmsg
mkdir dev/pts
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s pts/ptmx dev/ptmx

pivot_root . run/host
cd /
umount --lazy /run/host
scripts=/run/lab/state/scripts
bash "$scripts/confine.sh"
# What kubespray sets here belongs to the node's own network.
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,rw /proc/sys/net
mkdir /sys/fs/cgroup/systemd
mount -t cgroup -o none,name=systemd cgroup /sys/fs/cgroup/systemd
mount --make-rshared /
mount --make-private /sys/fs/cgroup
# With these, systemd mounts no other hierarchy, and so cannot write to the host's memory cgroup.
mount -t tmpfs -o ro tmpfs /sys/fs/cgroup/memory
mount -o remount,ro /sys/fs/cgroup

# kubespray updates apt's lists, which must not wait for a mirror.
rm -f /etc/apt/sources.list /etc/systemd/system/*.wants/* /etc/systemd/system/sshd.service
install -D -m 644 "$scripts/kubelet.conf" /usr/lib/systemd/system/kubelet.service.d/lab.conf
install -D -m 644 "$scripts/containerd.conf" /usr/lib/systemd/system/containerd.service.d/lab.conf

harmless=(setpriv --bounding-set=-sys_module,-sys_time,-sys_rawio,-sys_boot)
"${harmless[@]}" bash "$scripts/network.sh"
(
	trap '' TERM HUP
	until [ -S /run/dbus/system_bus_socket ]; do sleep 0.1; done
	touch /run/lab-booted
	cat >/dev/null # Until the test ends.
	kill -s RTMIN+14 1
) <&0 &
exec "${harmless[@]}" env --ignore-environment container=lab /lib/systemd/systemd --unit=multi-user.target \
	systemd.mask=console-getty.service </dev/null
