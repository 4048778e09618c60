#!/bin/bash
# The part of a node's boot that gives it its name, its network and an sshd.
set -eu
[ $PPID = 1 ] && [ -d /run/lab ] || exit # Never on the host itself.
state=/run/lab/state

hostname "$NAME"
if [ ! -e "$state/$NAME/installed" ]; then
	rm -rf /etc/{hostname,hosts,machine-id,resolv.conf,kubernetes,cni}
	echo "$NAME" >/etc/hostname
	printf '127.0.0.1 localhost\n%s %s\n' "$ADDRESS" "$NAME" >/etc/hosts
	tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
	touch /etc/resolv.conf
	install -m 644 "$state/user_key.pub" /etc/ssh/lab_authorized_keys
	touch "$state/$NAME/installed"
fi

# The hub has no route out, so these default routes lead nowhere.
ip link set lo up
ip link set eth0 up
ip address add "$ADDRESS/24" dev eth0
ip address add "$ADDRESS6/64" dev eth0 nodad
ip route add default via 192.0.2.1
ip route add default via 2001:db8::1

mkdir /run/sshd
/usr/sbin/sshd -f "$state/scripts/sshd_config" -h "$state/host_key" -E /var/log/sshd.log
# sshd writes this file once it listens.
until [ -s /run/sshd.pid ]; do sleep 0.02; done
