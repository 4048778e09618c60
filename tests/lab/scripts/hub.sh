#!/bin/bash
# PID 1 of the hub. It sees the host's files, so that it can run the host's Ansible.
set -eu
[ $$ = 1 ] # Never on the host itself.

mount -t proc proc /proc
mount -t tmpfs tmpfs /run

ip link set lo up
# Left to itself, a bridge borrows a port's MAC address and changes it when that node goes.
ip link add br0 address 02:00:00:00:00:01 type bridge mcast_snooping 0
ip address add 192.0.2.1/24 dev br0
ip address add 2001:db8::1/64 dev br0 nodad
ip link set br0 up

for key in host_key user_key; do
	ssh-keygen -q -t ed25519 -N '' -f "$LAB/state/$key"
done

# etcd is outside the nodes, so any of them may stop, and in memory, so a slow disk costs no lease.
# A watch that names no version waits until the API server's cache has caught up with etcd. Before 3.4.31 the
# server cannot ask etcd how far that is, and fails the watch with "Too large resource version" unless etcd says so unasked.
if [ -n "$ETCD" ]; then
	"$ETCD" --data-dir=/run/etcd --listen-client-urls="$URL" --advertise-client-urls="$URL" \
		--experimental-watch-progress-notify-interval=1s >"$LAB/logs/hub/etcd.log" 2>&1 &
fi

touch /run/lab-booted
cat >/dev/null # Until the test ends. Meanwhile bash reaps orphans.
