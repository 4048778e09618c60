package fact

import (
	"testing"

	"vipboot.kubevip/module/internal/manifest"
)

// A run takes an address that has moved off the holder, which costs the seconds until kube-vip puts it back.
func TestANodesFirstPodMovesNoAddress(t *testing.T) {
	first := manifest.Summary{PodHash: "a", Claim: manifest.Claim{Mask: "32"}}
	next := manifest.Summary{PodHash: "b", Claim: manifest.Claim{Mask: "24"}}
	if Compare(manifest.Summary{}, first).MovesAddress || !Compare(first, next).MovesAddress {
		t.Error("only another mask moves it")
	}
}
