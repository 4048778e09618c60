#!/bin/bash
# As much of systemctl as kubeadm uses. The only service is the kubelet.
set -eu

stop() {
	rm -f /var/lib/kubelet-enabled
	if pid=$(cat /run/kubelet.pid 2>/dev/null); then
		kill "$pid" || true
		while kill -0 "$pid" 2>/dev/null; do sleep 0.05; done
	fi
}

case "$*" in
daemon-reload | "status kubelet" | "is-enabled kubelet") ;;
"is-active kubelet") [ -e /run/kubelet.pid ] && echo active ;;
"start kubelet") touch /var/lib/kubelet-enabled ;;
"stop kubelet") stop ;;
"restart kubelet")
	stop
	touch /var/lib/kubelet-enabled
	;;
*)
	echo "Loaded: not-found"
	exit 4
	;;
esac
