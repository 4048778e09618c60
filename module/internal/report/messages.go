// Package report holds all that a run says to the operator: its messages, each turn's line, and the summaries.
// No decision depends on this text.
package report

import "fmt"

// Format is a message with blanks. A test checks each use against its verbs.
type Format string

// With fills the blanks in.
func (f Format) With(values ...any) string { return fmt.Sprintf(string(f), values...) }

// The run and its lock.
const (
	UnknownWorkflow Format = "There is no workflow %.100q. Install one release of the collection."
	RefusedOn       Format = "The run was refused on %s. Correct that, and run again."
	HostLost        Format = "%s could not be reached in its turn (%s). " +
		"If it had begun, it goes on by itself, and undoes what fails. Run again to finish."
	TooManyTurns = "The nodes disagree about whose turn it is, as they do while the VIP keeps moving. " +
		"Run again when it rests."
	Interrupted      Format = "The run on %s was interrupted: %s. Run again to finish."
	ActionFailed     Format = "On %s the run could not %s: %s."
	NoEvidence       Format = "On %s, %s. Nothing is changed without that evidence. Correct it, and run again."
	LockIsHeld       Format = "another run holds the lock: %s"
	LockTimedOut     Format = "Another run holds the lock: %s. Run again when it has ended."
	LockUnreadable   Format = "the lock cannot be read: %s"
	ChangedByOther   Format = "Another run has changed %s since this one looked at it. Run again."
	ChangeWithdrawn  Format = "The change of %s was withdrawn, by a later run or by its own failure. Run again."
	ChangeImpossible Format = "On %s the change is no longer possible. %v"
	GoesOnAnyway     Format = "The work goes on without a handover, and may take the API down. %s"
	StaysAsItWas     Format = "kube-vip on %s stays as it was for now. %s"
)

// The survey, and the corrections that come with it.
const (
	MayBeAFailover          = "nobody has the VIP, which may be a failover"
	MayHaveStrayVIP         = "this node has an address whose lease names another"
	MayHaveLostVIP          = "the lease names this node, which does not have the VIP"
	KubeletIsSilent         = "its kubelet does not answer"
	KubeconfigDenied Format = "its kubeconfig does not work: %s"
	RemovedStrayVIP  Format = "Took %s off %s on %s, as %s holds it."
	RestoredLostVIP  Format = "%s announced %s without having it, so it was put back on %s. %s"
)

// Writing a node.
const (
	CannotChangeSafely Format = "%s cannot be changed safely, as no API server answers it: %s. " +
		"Correct that, or write it alone with a rollout timeout of 0."
	NoSuccessorToChange Format = "%s has clients, and no other node could take over: %s. Repair one of them first."
	KeptVIPInPlace             = "No other node could take the VIP, so it was kept in place meanwhile."
	OnlyNodeRestarts           = "This is the only control plane, so the VIP is down while its kube-vip restarts."
	BackupFailed        Format = "The previous manifest was not kept: %v."
	VIPStillDown        Format = "The VIP is still down: on %s %s. %s"
	ForcedVIPStaysDown  Format = "The forced change is written, but after %s the API does not answer %s on %s: %s. " +
		"Correct the settings, and run again on all control planes together."
)

// The wait for a pod.
const (
	PodNotReported          = "the kubelet has not reported the new pod"
	PodIs            Format = "the new pod is %s"
	PodRestarted            = "the new pod has restarted"
	PodNotYetStable  Format = "the new pod has not yet run for %s"
	RightsNotProven  Format = "its kubeconfig is not proven: %s"
	SessionLost      Format = "the BGP session with %s, which was up before, is down"
	LeadsWithoutVIP  Format = "kube-vip leads, but has not raised %s"
	APIDoesNotAnswer Format = "the API does not answer on %s: %s"
	VIPNotBack       Format = "the VIP has not come back: %s"
	TimedOut         Format = "after the rollout timeout of %s, %s"
	WithLog          Format = "%s. Its log says: %.900s"
	InitNotFinished         = "kubeadm init has not finished"
	APIServerIsDown         = "its API server is down"

	PodFailed       Format = "kube-vip on %s did not come up: %s."
	ForcedPodFailed        = PodFailed + " A forced change is not rolled back. Correct it, and run again."
	RepairFailed           = PodFailed +
		" No earlier manifest is known to work, so this one stays. Correct it, and run again."
	PodUnobserved       Format = "The new pod on %s was not verified, because %s."
	StillNotAdvertising Format = "%s cannot announce the VIP, as before the change: %s. %s"
)

// Verifying a pod.
const (
	RunsWithoutHolder    Format = "kube-vip runs on %s, but %s."
	LeadsWithoutServing  Format = "kube-vip on %s holds the lease, but %s."
	DidNotServe          Format = "kube-vip on %s did not serve the VIP: %s"
	Served               Format = "It took the VIP over from %s, and served it as seen from there."
	NotSeenToServe       Format = "The new pod on %s runs, but has not been seen to serve the VIP, because %s."
	HolderOutsideRun     Format = "the holder, %s, is not in this run"
	HolderCannotHandOver        = "the holder cannot hand the VIP over"
	NoOtherNodeInRun            = "no other node is in this run"
)

// A rollback.
const (
	RolledBack          Format = "On %s the previous manifest is back and runs."
	RolledBackInVain    Format = "On %s the previous manifest is back, but %s."
	RolledBackToBroken  Format = "On %s the previous manifest is back, which did not work either."
	RolledBackToNothing Format = "%s had no manifest before, and has none now."
)

// A rollout in check mode.
const (
	WouldWriteAtOnce    Format = "The VIP is down, so %s would be written at once."
	WouldRestart        Format = "kube-vip would restart on %s."
	WouldRestartNone           = "No kube-vip would restart."
	WouldNotHandOver           = "No holder would hand the VIP over."
	WouldStayOnOnlyNode Format = "The VIP would stay on %s, the only control plane."
	WouldMoveAndReturn         = "The VIP would move to another node first, and come back to prove the new Pod."
	WouldStayProven     Format = "The VIP would stay on %s, which has proven that Pod."
	WouldStayUnproven   Format = "The VIP would stay on %s, and the new Pod would not be proven, because %s."
	WouldMove           Format = "The VIP would move from %s to %s, to prove the new Pod there."
)

// Choosing a successor.
const (
	NoSuccessorYet       Format = "no successor is able: %s"
	NodeLacks            Format = "on %s %s"
	NoOtherControlPlane         = "there is no other control plane"
	ControlPlanesUnknown Format = "the control planes are not known: %s"
	CannotBeGivenVIP     Format = "%s cannot be given the VIP: %s"
	FailedBefore         Format = "%s, which cost %.1f s of the API"
	SameIdentity         Format = "%s and %s hold the lease under one name, %s. Give each its Node's name."
	NoFallbackYet        Format = "no third node is known to be able, in case the route of %s is filtered"
)

// A handover under way.
const (
	CannotTakeBack        Format = "the VIP could not be taken back after a handover, as %s"
	StandsForNoLease      Format = "%s stands for none of this node's leases"
	LinkCannotBeAsked     Format = "the link cannot be asked who has %s: %s"
	LeaseUnreadable              = "the lease or the lock cannot be read"
	LeaseAboutToBeRenewed        = "the lease is about to be renewed"
	LeaseNotYetTaken      Format = "%s has not taken the lease"
	NoAnswerYet           Format = "%s does not yet answer for %s"
	OldHolderStillLeads          = "the old kube-vip has not let go"
	AwaitingAnnouncement  Format = "%s announces the VIP"
	NoHolderYet                  = "no kube-vip holds the VIP yet"
	NotRunningAgain              = "its kube-vip does not yet run again"
	NoStandbyYet          Format = "%s could not take the VIP back yet: %s. Check it with status."
	ServiceGoesDown       Format = "The Service %s has no endpoints that %s can use, so its address is down while " +
		"that node leads. With the traffic policy Local, turn kube_vip_enableServicesElection on."
	APIServerDied Format = "The API server of %s stopped answering during the handover, " +
		"so the VIP was left to another node. Run status."
	AddressConflict Format = "The machine %s answers for %s too, and takes some clients. " +
		"Run the role on all control planes, which takes a stray VIP off."
)

// Why a handover has failed, and the remedies.
const (
	LeaseNotTaken              = "it did not take the lease that it was offered"
	LeaseLostAgain             = "it lost the lease again"
	ReadTheLog                 = "Read its log in /var/log/pods, and check its kubeconfig."
	CorrectTheInterface        = "Correct its interface, and run the role."
	Firewalled          Format = "it took the VIP, but %s there, as behind a firewall"
	OpenTheFirewall            = "Open that port in its firewall, and check that its API server listens on all " +
		"addresses."
	RouteFiltered  Format = "it took the lease, but %s by way of the router, which may filter its route"
	CheckTheRouter        = "Check that the router accepts its route, and that its firewall lets the API's port " +
		"through."
	TookVIPBut        Format = "it took the VIP, but %s"
	StillHasVIP       Format = "%s still has %s"
	NobodyAnswers     Format = "nobody answers for %s on %s"
	NobodyTookOver           = "no kube-vip has taken the VIP over"
	TemporaryVIPStays Format = "On %s, %s, so a copy of the VIP stays there for an hour. " +
		"Repair kube-vip, and run again."
	CouldNotTakeVIP Format = "%s could not take the VIP: %s"
)

// The operations handover and vacate.
const (
	NoManifestToVacate Format = "%s has no kube-vip manifest, so there is nothing to hand over."
	NoManifest         Format = "%s has no kube-vip manifest, so what it holds is unknown. " +
		"Run the role first, or correct dest."
	OpaqueManifest Format = "What kube-vip on %s holds cannot be seen, as %s. Stop it to make the VIP move."
	DHCPCannotMove        = "DHCP gives each holder an address of its own, so the VIP cannot be handed over. " +
		"Stop kube-vip to make it move."
	NoElection = "There is nothing to hand over: kube-vip elects no holder for the VIP, " +
		"and each node that works announces it."
	OnlyServicesMove        = "The control plane's VIP has no elected holder, so only the Services can move."
	TwoSuccessors    Format = "The hosts name both %.100q and %.100q as the successor. Name one."
	NoSuchNode       Format = "No control plane is named %.100q. Name one of %s."
	NameTheSource           = "Each Service has a holder of its own. " +
		"Name the node to move them away from in kube_vip_handover_from."
	NoHolder          Format = "There is no holder to take the VIP from, as %s. Run status, and repair kube-vip."
	HoldsAlready      Format = "%s holds the VIP already."
	HoldsNothing      Format = "%s holds nothing, so there is nothing to hand over."
	SourceIsSuccessor Format = "%s is named both as the node to leave and as the successor. Name another."
	SourceOutsideRun  Format = "%s holds %s, and only that node can hand it over. " +
		"Include it in the play, or run kubevip_manifest handover there."
	SourceWithoutAPI     Format = "%s cannot hand over, as no API server answers it: %s. Correct that, and run again."
	UnsurveyedHolds      Format = "%s holds %s, and could not be examined: %s. Correct that, and run again."
	UnsurveyedMayHold    Format = "%s may hold the VIP, and could not be examined: %s. Correct that, and run again."
	NamedSuccessorUnable Format = "%s keeps the VIP, as %s cannot take it: %s. Repair that node, or name another."
	NoSuccessor          Format = "%s keeps the VIP, as no other node can take it: %s. " +
		"Run status, and repair one of them first."
	OnlyNodeKeepsVIP Format = "%s keeps the VIP, as no other node can take it: %s. Add one, to have a failover."
	LeaseStays       Format = "The lease %s stays on %s, as no other able node stands for it. " +
		"A Service with the traffic policy Local moves with its pods."
	WouldHandOver Format = "%s would hand %s."
	HandedOver    Format = "%s has handed %s."
)

// The leadership of etcd, and a renewal.
const (
	MovedEtcd     Format = "%s has handed the leadership of etcd to %s."
	WouldMoveEtcd Format = "%s would hand the leadership of etcd to %s."
	etcdMayStall         = " If that member stops abruptly, the API stalls until etcd has elected another. "
	EtcdStays     Format = "The member of etcd on %s still leads, as %s." + etcdMayStall + "Try etcdctl move-leader."
	EtcdUnknown   Format = "Whether the member of etcd on %s leads is unknown: %s." + etcdMayStall +
		"Ask etcdctl endpoint status."
	NoEtcdFollower             = "no other member that stays is healthy"
	NotBackAfterRenewal Format = "after the renewal the API server of %s is not ready: %s; " +
		"repair it, and run status"
	NoKubeletForRenewal Format = "The control plane of %s would not start again, as %s. Start its kubelet."
	NoAPIServerOn       Format = "no API server is ready on %s"
	NoSpareNode         Format = "The API would go down if the control plane of %s restarted, " +
		"as " + NoAPIServerOn + ". Repair that first."
)

// The history.
const (
	FreshStart        = "a start without the kubelet's back-off"
	Unguarded         = "a run without safeguards"
	Migration         = "a migration"
	ChangeOf   Format = "a change of %s"
)

// A drill.
const (
	DrillNeedsHolder     Format = "A drill needs a VIP that works, and %s. Run status, and repair kube-vip."
	HolderOutsideDrill   Format = "%s holds the VIP, and only that node can hand it over. Include it in the play."
	WouldDrill           Format = "The VIP would go from %s to %s, and back to %s."
	NotExamined          Format = "it could not be examined: %s"
	CorrectOrLimit              = "Correct that, or leave it out with --limit."
	HolderNotSeenToServe        = "it holds the lease, but the API was not seen to answer on the VIP"
	RunStatus                   = "Run status, and repair it."
	NoFailover                  = "This is the only control plane, so there is no failover."
	NotInDrill           Format = "%s is not in this play, and was not tried."
	HoldsVIP             Format = "%s holds the VIP."
	DrillFailed          Format = "%s could not serve the VIP. The table gives the cause and the remedy."
)
