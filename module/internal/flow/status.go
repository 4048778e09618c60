package flow

import (
	"time"

	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/status"
)

// reportStatus finds drift by running the ordinary flow in check mode.
func (r *run) reportStatus() {
	running := r.files.manifest
	claim := running.Claim()
	sight := r.look(running)
	findings := status.Findings{
		Node: r.settings.Node, Manifest: running, Sight: sight, APIFault: r.api.fault, Now: time.Now(),
		CarriesVIP: claim.Lease != "" && node.Carries(claim.Addresses),
		Scars:      r.scars(), Rivals: r.rivals(), Unverified: r.files.journal != nil,
	}
	findings.Proof, findings.Denial = r.prove(running.Kubeconfig(), credentials.LeaseRights(claim.MainLease()))
	if config, err := r.kubeconfig(running.Kubeconfig()); err == nil && config.Certificate != nil {
		findings.Expires = config.Certificate.NotAfter
	}
	if findings.Refusal = r.plan(); findings.Refusal == nil {
		findings.Drift = r.differs() || r.identity.renewed != nil || (r.identity.planned && r.rbacChanges(false).Any())
		findings.Moves = r.out.Decision.Kubeconfig != running.Kubeconfig()
	}
	r.out = Outcome{Dest: r.out.Dest, Status: new(status.Judge(findings))}
}
