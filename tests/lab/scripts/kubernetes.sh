#!/bin/bash
# The part of a node's boot that starts containerd and the kubelet's supervisor.
set -eu
[ $PPID = 1 ] && [ -d /run/lab ] || exit # Never on the host itself.
state=/run/lab/state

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
