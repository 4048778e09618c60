package credentials

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// CheckPeers is for a fresh first control plane, on which kubeadm init would found a cluster.
// peers says of each other control plane whether it is "joined", "fresh" or "unreachable".
func CheckPeers(host, group string, peers map[string]any) (refusal, warning string) {
	var joined, unknown []string
	for _, peer := range slices.Sorted(maps.Keys(peers)) {
		if state, _ := peers[peer].(string); state == "joined" {
			joined = append(joined, peer)
		} else if state != "fresh" {
			unknown = append(unknown, peer)
		}
	}
	remedy := fmt.Sprintf("Move %s to the end of %s, and keep first_kube_control_plane off it, so that it joins.",
		host, group)
	if len(joined) > 0 {
		refusal = fmt.Sprintf("%s is the first control plane and has never run kubeadm, "+
			"but there already is a cluster on %s: kubespray would found a second one on the same VIP. %s",
			host, strings.Join(joined, ", "), remedy)
	} else if len(unknown) > 0 {
		warning = fmt.Sprintf("%s will found a new cluster, and %s could not be asked whether there already is one. "+
			"If there is, stop. %s",
			host, strings.Join(unknown, ", "), remedy)
	}
	return refusal, warning
}
