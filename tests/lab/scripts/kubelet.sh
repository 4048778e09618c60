#!/bin/bash
# Keeps the kubelet running while systemctl.sh says so, as systemd would.
set -u

# The kubelet insists on a memory cgroup. It may read the host's, and runc sees none.
mount -t cgroup -o memory cgroup /sys/fs/cgroup/memory &&
	mount -o remount,bind,ro /sys/fs/cgroup/memory || exit

while sleep 0.2; do
	[ -e /var/lib/kubelet-enabled ] && [ -e /var/lib/kubelet/kubeadm-flags.env ] || continue
	# shellcheck source=/dev/null
	. /var/lib/kubelet/kubeadm-flags.env
	# An empty enforceNodeAllocatable in the file would turn into "pods".
	# shellcheck disable=SC2086
	kubelet --config=/var/lib/kubelet/config.yaml --node-ip="$ADDRESS" --enforce-node-allocatable= \
		--kubeconfig=/etc/kubernetes/kubelet.conf --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf \
		$KUBELET_KUBEADM_ARGS &
	echo $! >/run/kubelet.pid
	wait $!
	rm /run/kubelet.pid
done
