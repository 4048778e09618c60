#!/bin/bash
# PID 1 of a node with systemd: a Debian of its own, which ends by becoming systemd.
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
mkdir run/lab run/host run/kubernetes-bin
mount --bind "$LAB" run/lab
# Without kubespray, the lab brings what kubeadm expects of a node.
if [ -n "$KUBE_BIN" ]; then
	mount --bind -o ro "$KUBE_BIN" run/kubernetes-bin
	for program in /usr/bin/{containerd,containerd-shim-runc-v2,ctr} /usr/sbin/runc "$ETCD_BIN/etcdctl" "$KUBE_BIN"/kube{adm,ctl,let}; do
		touch "usr/local/bin/${program##*/}"
		mount --bind -o ro "$program" "usr/local/bin/${program##*/}"
	done
fi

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
# Ansible tells a reboot by this.
cat /proc/sys/kernel/random/uuid >/run/boot_id
mount --bind /run/boot_id /proc/sys/kernel/random/boot_id
mkdir /sys/fs/cgroup/systemd
mount -t cgroup -o none,name=systemd cgroup /sys/fs/cgroup/systemd
mount --make-rshared /
mount --make-private /sys/fs/cgroup
# With these, systemd mounts no other hierarchy, and so cannot write to the host's memory cgroup.
mount -t tmpfs -o ro tmpfs /sys/fs/cgroup/memory
mount -o remount,ro /sys/fs/cgroup

sed "s/NUMBER/${ADDRESS##*.}/" "$scripts/bridge.conflist" >/run/bridge.conflist
if [ ! -e "/run/lab/state/$NAME/installed" ]; then
	# kubespray updates apt's lists, which must not wait for a mirror.
	rm -f /etc/apt/sources.list /etc/systemd/system/*.wants/* /etc/systemd/system/sshd.service
	mkdir -p /var/log/journal
	if [ -n "$KUBE_BIN" ]; then
		mkdir -p /etc/systemd/system/multi-user.target.wants
		for unit in containerd kubelet; do
			install -m 644 "$scripts/$unit.service" /etc/systemd/system/
			ln -s "../$unit.service" /etc/systemd/system/multi-user.target.wants/
		done
		echo "ADDRESS=$ADDRESS" >/etc/default/kubelet
	else
		for unit in kubelet containerd etcd; do
			install -D -m 644 "$scripts/$unit.conf" "/usr/lib/systemd/system/$unit.service.d/lab.conf"
		done
	fi
fi

harmless=(setpriv --bounding-set=-sys_module,-sys_time,-sys_rawio,-sys_boot)
"${harmless[@]}" bash "$scripts/network.sh"
(
	trap '' TERM HUP
	until [ -S /run/dbus/system_bus_socket ]; do sleep 0.1; done
	[ -z "$KUBE_BIN" ] || until [ -e /var/lib/images-imported ]; do sleep 0.1; done
	touch /run/lab-booted
	cat >/dev/null # Until the test ends.
	kill -s RTMIN+14 1
) <&0 &
exec "${harmless[@]}" env --ignore-environment container=lab /lib/systemd/systemd --unit=multi-user.target \
	systemd.mask=console-getty.service </dev/null
