package health

import (
	"strings"
	"testing"
	"time"

	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/settings"
	"vipboot.kubevip/module/internal/units"
)

// withAllUnits has a certificate that ends in 20 days, and a timer that fires in 10.
func withAllUnits() Evidence {
	const day = 24 * time.Hour
	e := Evidence{View: &fact.View{}, Now: time.Unix(1e9, 0)}
	e.Expires, e.Manifest.Kubeconfig = e.Now.Add(20*day), credentials.AdminConf
	e.Units = Units{
		Features: units.Features(units.Situation{HasRenewalTimer: true, Settings: settings.Parse(settings.Input{
			Values: map[string]any{"shutdown_handover": true, "textfile_dir": "/metrics"},
		})}),
		Found: units.Found{Files: map[string][]byte{}, States: map[string]units.State{
			units.RenewalTimer: {Enabled: true, Active: true, Next: e.Now.Add(10 * day)},
		}},
		CanRunCommand: true, PodRuns: true, DrainPodRuns: true, PodAge: time.Hour, HasCAKey: true,
	}
	for _, feature := range e.Units.Features {
		for _, file := range feature.Files {
			e.Units.Found.Files[file.Path] = file.Text
		}
		for _, name := range feature.Enabled {
			e.Units.Found.States[name] = units.State{Enabled: true, Active: true}
		}
	}
	return e
}

func TestUnitsThatCouldNotRun(t *testing.T) {
	const socket = "kubevip-handover.socket"
	for want, change := range map[string]func(*Units){
		"":               func(*Units) {},
		"is not active":  func(u *Units) { u.Found.States[socket] = units.State{Enabled: true} },
		"is not enabled": func(u *Units) { u.Found.States[socket] = units.State{Active: true} },
		"is missing":     func(u *Units) { delete(u.Found.Files, units.Directory+"/"+socket) },
		"cannot be run":  func(u *Units) { u.CanRunCommand = false },
		"does not run":   func(u *Units) { u.PodRuns = false },
	} {
		seen, report := withAllUnits().Units, Report{}
		change(&seen)
		seen.checkUnits(&report)
		isReady := report.Units[units.Shutdown] == UnitsReady
		if isReady != (want == "") || (!isReady && !strings.Contains(report.Problems[0].Problem, want)) {
			t.Errorf("want %q, have %+v", want, report)
		}
	}
}

func TestACertificateThatTheTimerRenewsInTimeIsNoProblem(t *testing.T) {
	for name, change := range map[string]func(*Evidence){
		"in time":          func(*Evidence) {},
		"too late":         func(e *Evidence) { e.Expires = e.Units.Found.States[units.RenewalTimer].Next },
		"a stopped timer":  func(e *Evidence) { delete(e.Units.Found.States, units.RenewalTimer) },
		"an external CA":   func(e *Evidence) { e.Units.HasCAKey = false },
		"no drop-in":       func(e *Evidence) { e.Units.Found.Files = nil },
		"not from kubeadm": func(e *Evidence) { e.Manifest.Kubeconfig = "/etc/mine.conf" },
		"it failed last time": func(e *Evidence) {
			e.Units.Found.States[units.RenewalService] = units.State{Failed: true}
		},
	} {
		e, report := withAllUnits(), Report{}
		change(&e)
		e.checkPod(&report)
		last := len(report.Problems) - 1
		isProblem := last >= 0 && strings.Contains(report.Problems[last].Problem, "ends on")
		hasSample := strings.Contains(Metrics(e, report), "\nkubevip_certificate_renewal_timestamp_seconds")
		if isProblem == (name == "in time") || hasSample == isProblem {
			t.Errorf("%s: %+v, and a sample: %t", name, report.Problems, hasSample)
		}
	}
}

func TestNotesOnTheHandoverAtShutdown(t *testing.T) {
	for config, want := range map[string]string{
		"":                        "",
		"shutdownGracePeriod: 0s": "",
		"{shutdownGracePeriod: 1m0s, shutdownGracePeriodCriticalPods: 20s}":        "",
		`{"shutdownGracePeriod": "30s", "shutdownGracePeriodCriticalPods": "30s"}`: "ordinary pods 0s",
		"\ufeffshutdownGracePeriod: 20s\r\n":                                       "ordinary pods 20s",
		`shutdownGracePeriodByPodPriority: [{priority: 9, shutdownGracePeriodSeconds: 60},
  {priority: 0, shutdownGracePeriodSeconds: 5}, {priority: -1, shutdownGracePeriodSeconds: 60}]`: "ordinary pods 5s",
	} {
		seen, report := withAllUnits().Units, Report{}
		seen.Kubelet = []byte(config)
		seen.checkUnits(&report)
		if notes := strings.Join(report.Notes, ""); (notes == "") != (want == "") || !strings.Contains(notes, want) {
			t.Errorf("%s: %q", config, notes)
		}
	}
	seen, report := withAllUnits().Units, Report{}
	seen.PodRuns, seen.PodAge = false, time.Second
	seen.checkUnits(&report)
	if report.Units[units.Shutdown] != UnitsUnknown || report.Problems != nil || len(report.Notes) != 1 {
		t.Errorf("a pod that has yet to start: %+v", report)
	}
}

func TestADrainPodThatDoesNotRunIsNotReady(t *testing.T) {
	seen, report := withAllUnits().Units, Report{}
	seen.DrainPodRuns = false
	seen.checkUnits(&report)
	if report.Units[units.Drain] != UnitsUnknown || report.Problems != nil || len(report.Notes) != 1 {
		t.Errorf("%+v", report)
	}
}
