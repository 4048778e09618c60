#!/bin/bash
# PID 1 of namespaces inside a node: a systemd that starts the units given, from /root/units, and then shuts down.
set -eu
[ $$ = 1 ] && [ -d /run/lab ] || exit # Never on the host itself.

cd /root/units
bare='[Unit]\nDefaultDependencies=no\n'
for target in basic sysinit network-online shutdown; do
	printf "$bare" >"$target.target"
done
printf "${bare}Requires=shutdown.target\nAfter=shutdown.target\nSuccessAction=exit-force\n[Service]\nType=oneshot\nExecStart=true\n" >end.service
printf "${bare}Requires=end.service\nAllowIsolate=yes\n" >poweroff.target
printf "[Unit]\nAfter=$*\n[Service]\nExecStart=sh -c 'kill -s RTMIN+4 1'\n" >power-button.service
printf "[Unit]\nWants=$* power-button.service\n" >default.target

# It would raise the host's limits, and write to its console.
mount --bind -o ro /proc/sys /proc/sys
mount -t tmpfs tmpfs /dev
mknod -m 666 /dev/null c 1 3
mknod -m 666 /dev/urandom c 1 9
touch /root/console /dev/console
mount --bind /root/console /dev/console
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /sys/fs/cgroup
mkdir /sys/fs/cgroup/systemd
mount -t cgroup -o none,name=systemd cgroup /sys/fs/cgroup/systemd
# With this, systemd mounts no other hierarchy.
mount -o remount,ro /sys/fs/cgroup
exec env container=lab SYSTEMD_UNIT_PATH=/root/units SYSTEMD_GENERATOR_PATH=/none /lib/systemd/systemd --log-target=console
