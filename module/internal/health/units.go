package health

import (
	"slices"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/run"
	"vipboot.kubevip/module/internal/units"
)

// Units is what status has seen of the node's systemd units. It is zero on a node that the role does not manage.
type Units struct {
	Features []units.Feature
	// Impossible says why the node cannot have any, and Fault why they could not be seen.
	Impossible string
	Fault      error
	Found      units.Found
	// CanRunCommand is about the binary that they all call, and PodRuns about the pod that waits for a handover.
	CanRunCommand, PodRuns, DrainPodRuns bool
	// PodAge is that of the pod's manifest, and Kubelet the kubelet's configuration.
	PodAge  time.Duration
	Kubelet []byte
	// HasCAKey is false with an external CA, where kubeadm renews nothing.
	HasCAKey bool
}

// UnitStatus is how it stands with one feature.
type UnitStatus string

// The statuses of a feature.
const (
	UnitsOff UnitStatus = "off"
	// UnitsMissing means that it is wanted, and was not set up.
	UnitsMissing UnitStatus = "missing"
	UnitsBroken  UnitStatus = "broken"
	UnitsUnknown UnitStatus = "unknown"
	UnitsReady   UnitStatus = "ready"
)

// checkUnits finds a problem only in what was set up, so that an update of the collection turns no status red.
func (u Units) checkUnits(report *Report) {
	report.Units = map[string]UnitStatus{}
	report.note(u.Fault != nil, "The systemd units could not be examined: %v.", u.Fault)
	var impossible []string
	for _, feature := range u.Features {
		status, fault := u.statusOf(feature)
		report.Units[feature.Name] = status
		if status == UnitsMissing && u.Impossible != "" {
			impossible = append(impossible, feature.Title)
			continue
		}
		report.note(status == UnitsMissing, "This node lacks %s. The role sets it up.", feature.Title)
		report.note(status == UnitsUnknown && fault != "", "This node has %s, but %s.", feature.Title, fault)
		report.problem(status == UnitsBroken,
			"Run the role. If that does not help, read journalctl -u kubelet -u 'kubevip-*'.",
			"This node has %s, but %s.", feature.Title, fault)
	}
	report.note(u.Found.States[units.RenewalService].Failed,
		"The last renewal of the certificates has failed or was put off. See journalctl -u %s.", units.RenewalService)
	const needed = run.ShutdownTimeout + run.ShutdownGracePeriod
	wait, limited := units.TimeForPod(u.Kubelet)
	report.note(report.Units[units.Shutdown] == UnitsReady && limited && wait < needed,
		"At a shutdown the kubelet gives ordinary pods %s, and the handover may need %s. "+
			"Raise the kubelet's shutdownGracePeriod.", wait, needed)
	report.note(impossible != nil, "This node cannot have %s, as %s.", strings.Join(impossible, " or "), u.Impossible)
}

func (u Units) statusOf(feature units.Feature) (status UnitStatus, fault string) {
	switch {
	case u.Fault != nil:
		return UnitsUnknown, ""
	case feature.IsInstalled(u.Found):
	case feature.Wanted:
		return UnitsMissing, ""
	default:
		return UnitsOff, ""
	}
	// The kubelet may take 20 s to see a new manifest.
	const startTime = time.Minute
	fault, lacksPod := u.faultOf(feature), feature.Name == units.Shutdown && !u.PodRuns
	switch {
	case fault != "":
		return UnitsBroken, fault
	case feature.Name == units.Drain && !u.DrainPodRuns:
		return UnitsUnknown, "its pod does not run, as is right only while the Node is cordoned"
	case lacksPod && u.PodAge < startTime:
		return UnitsUnknown, "its pod has yet to start"
	case lacksPod:
		return UnitsBroken, "the pod kubevip-handover does not run"
	}
	return UnitsReady, ""
}

func (u Units) faultOf(feature units.Feature) string {
	for _, file := range feature.Files {
		if _, exists := u.Found.Files[file.Path]; !exists && file.Text != nil {
			return file.Path + " is missing"
		}
	}
	for _, name := range feature.Enabled {
		if state := u.Found.States[name]; !state.Active {
			return name + " is not active"
		} else if !state.Enabled {
			return name + " is not enabled"
		}
	}
	failed := slices.IndexFunc(feature.Others, func(name string) bool { return u.Found.States[name].Failed })
	switch {
	case !u.CanRunCommand:
		return "its binary cannot be run"
	// A renewal that has failed is over, and what it has left shows as a problem of its own.
	case feature.Name == units.Metrics && failed >= 0:
		return feature.Others[failed] + " has failed"
	}
	return ""
}

// nextRenewal is when kubespray's timer will renew the certificate that kube-vip has loaded, and have it load the new
// one. It is zero if that will not happen, or too late.
func (e Evidence) nextRenewal() time.Time {
	const margin = 24 * time.Hour
	timer := e.Units.Found.States[units.RenewalTimer]
	handsOver := slices.ContainsFunc(e.Units.Features, func(feature units.Feature) bool {
		status, _ := e.Units.statusOf(feature)
		return feature.Name == units.Renewal && status == UnitsReady
	})
	works := timer.Active && timer.Enabled && e.Units.HasCAKey && !e.Units.Found.States[units.RenewalService].Failed
	if !handsOver || !works || credentials.IsOwn(e.Manifest.Kubeconfig) || !timer.Next.Add(margin).Before(e.Expires) {
		return time.Time{}
	}
	return timer.Next
}
