package migration

import (
	"strings"

	"vipboot.kubevip/module/internal/report"
)

type format = report.Format

// How many of a list a message names.
const (
	mostNamed   = 5
	mostClients = 30
)

// The steps.
const (
	noteTheMove       format = "Note the move %s in the ConfigMap kube-system/kubevip-migration."
	addNames          format = "Add %s to the certificate of the API server on %s."
	startBeside       format = "Start kube-vip on %s, beside keepalived."
	stopKeepalived    format = "Stop keepalived on %s."
	disableKeepalived format = "Disable keepalived on %s."
	restoreKeepalived format = "Take kube-vip off %s, and leave the address to keepalived."
	rollOut           format = "Roll kube-vip out with %s."
	repointNode       format = "Point %s at %s in %s, and restart what reads those."
	reconnectNode     format = "Restart the clients on %s, and see them use %s."
	rollOutAgain             = "Roll kube-vip out again, so that it loads its rewritten kubeconfig."
	repointObject     format = "Point the %s at %s."
	restartWorkload   format = "Roll the %s out with %s."
	dropAddresses     format = "Roll kube-vip out without %s."
	takeOff           format = "Take %s off %s."
	endTheMove               = "Delete the ConfigMap kube-system/kubevip-migration."
)

// How a run ends.
const (
	nothingToMove format = "The cluster uses %s already."
	moved         format = "The move is finished, and the cluster uses %s."
	finishLater   format = "The cluster uses %s, and %s is still served. Move your own clients, " +
		"and then run migrate with -e kube_vip_migrate_finish=true."
	wouldServeBoth format = "Go on serving %s, until a run with -e kube_vip_migrate_finish=true."
	runAgainLater  format = "The cluster uses %s. Keep %s working until all of the above have moved, " +
		"and then run migrate again."
	cannotFinish format = "The move cannot be finished, as %s may still be in use. Move what the report lists, " +
		"and run again."
	notAllMoved format = "Some of the cluster has not moved, and still depends on %s. Correct what the report lists, " +
		"and run again."
	nothingChanged          = "Nothing was changed."
	stoppedHalfway          = "The move has stopped, and no endpoint was taken away. Run migrate again to go on."
	keepalivedIsBack        = "kube-vip has not taken over, so the address stays with keepalived."
	keepsChanging           = "The cluster keeps changing under it. See that no other run is under way."
	hadNoEffect      format = "This step has had no effect, so something else may have undone it: %s"
)

// What still uses an old endpoint.
const (
	nodeUnreached  format = "The Node %s could not be examined: %s"
	nodesNotInPlay format = "The play has no host for these Nodes: %s. Add them to the group that " +
		"kube_vip_worker_group names, or delete the Nodes if they are gone."
	notRestarted   format = "The %s has yet to restart, as %s."
	waitsForNodes  format = "these Nodes are not Ready: %s"
	waitsForDNS           = "the name still leads to the old address"
	changeItThere  format = "%s names %s, and belongs to %s. Change it there to %s."
	changeDNS      format = "In DNS, %s still leads to %s. Change the record to %s, and run migrate again."
	stillConnected format = "Still connected to %s: %s."
)

// Refusals.
const (
	noControlPlanes = "No host of the group that kube_vip_group names runs an API server. Correct the inventory."
	noAddress       = "There is no VIP to move to. Set kube_vip_address and kube_vip_controlplane_enabled."
	notInPlay       = "it is not in the play"
	notKubeadm      = "The cluster has no ConfigMap kubeadm-config, so kubeadm has not made it. " +
		"Move it with its own installer."
	recordIsNewer = "A newer release of vipboot.kubevip has begun a move. Go on with that release."

	controlPlaneMissing        format = "A move needs every control plane, and %s could not be examined: %s."
	controlPlaneNotInInventory format = "The Node %s is a control plane that the inventory lacks. Add it, " +
		"or delete the Node if it is gone."
	inventoriesDiffer    format = "The inventory gives %s another VIP or endpoint than %s. Give all the same."
	endpointIsOldAddress format = "The inventory's endpoint is still %s, which kube-vip is to drop. " +
		"Change loadbalancer_apiserver and apiserver_loadbalancer_domain_name too."
	endpointIsUnknown  format = "%s could not look up the cluster's endpoint: %s. Repair its DNS, and run again."
	nameDoesNotResolve format = "%s does not resolve on %s. Add the record first."
	goesToProxy        format = "%s on %s would send its requests for the new endpoint to a proxy. " +
		"First add %s to its NO_PROXY, which with kubespray is additional_no_proxy."
	cannotBeUsed format = "No kubelet was pointed at %s, since a client on %s cannot use it: %s. " +
		"Check the routes and firewalls between them."
	haveItSigned format = "The certificate of the API server on %s lacks %s, and cannot be made here, as %s. " +
		"Have one signed for %s, and put it in place of the present one."

	wrongAPIServerPort format = "The API server on %s listens on port %s, and not on kube_apiserver_port (%s). " +
		"Set that to the API server's own port, and not to a proxy's."
	apiServerIsBound format = "The API server on %s listens only on %s, and kube-vip needs it on the VIP. " +
		"First move any proxy such as HAProxy off port %s, and then give the API servers --bind-address=0.0.0.0, " +
		"which with kubespray is kube_apiserver_bind_address and upgrade-cluster.yml."
	nothingListens format = "If %s held the VIP, nothing would answer on %s, as kube-vip maps no ports. " +
		"Run that proxy on every control plane, or first make the endpoint the API server's port %s."

	balancerPortChanges format = "kube-vip balances only one port, and clients still use %d. " +
		"Keep that port and kube_vip_lb_enable as they are."
	linkChanges = "kube-vip holds the old and the new address on one interface, and in one mode. " +
		"Keep those as they are during the move."

	keepalivedUnreadable format = "What keepalived on %s holds is unknown, as %s. Correct that."
	keepalivedHasMore    format = "keepalived on %s also holds %s, which would go down with it. " +
		"Move that elsewhere first, or give kube-vip an address of its own."
	keepalivedUnmanaged format = "keepalived on %s is neither keepalived.service nor a static pod of its own, " +
		"so it cannot be stopped and brought back. Give kube-vip an address of its own."
	keepalivedNeedsARP = "Clients look for keepalived's address on its link. Set kube_vip_arp_enabled, " +
		"or give kube-vip an address of its own."
	kubeVIPDoesNotServe format = "Seen from %s, no kube-vip accepts clients on %s. Check kube_vip_interface, " +
		"and the firewalls of the other control planes."
)

// sentence gives an error's text its full stop.
func sentence(text string) string {
	if text == "" {
		return ""
	}
	return strings.TrimSuffix(text, ".") + "."
}
