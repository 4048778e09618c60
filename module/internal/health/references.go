package health

import (
	"maps"
	"slices"

	"vipboot.kubevip/module/internal/endpoint"
	"vipboot.kubevip/module/internal/english"
	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/migration"
)

// References is the evidence on the places that name an endpoint.
type References struct {
	Found []endpoint.Reference
	// Answers says whether a server is there, for each endpoint that was tried.
	Answers map[endpoint.Endpoint]fact.Flag
	// Fault is why not all could be searched.
	Fault error
	// Move is nil unless one is unfinished.
	Move *migration.Record
}

func (r References) check(report *Report, previous []string) {
	for _, named := range slices.Sorted(maps.Keys(r.Answers)) {
		var places []string
		for _, reference := range r.Found {
			if reference.Endpoint == named {
				places = append(places, reference.Place)
			}
		}
		answer := r.Answers[named]
		report.problem(answer.IsAbsent(), "Bring that endpoint back, or run vipboot.kubevip.migrate.",
			"Nothing serves %s, which is named in %s: %s.", named, english.And(places), answer.Why())
		report.note(answer.IsUnknown(), "Whether anything serves %s is unknown: %s.", named, answer.Why())
	}
	report.note(r.Fault != nil, "Not all places that name the endpoint could be searched: %v.", r.Fault)
	const finish = "Run vipboot.kubevip.migrate, and at last with -e kube_vip_migrate_finish=true."
	if r.Move != nil {
		report.note(true, "The move %s is unfinished. "+finish, migration.Describe(*r.Move))
	} else {
		report.note(previous != nil, "The move from %s is unfinished. "+finish, english.And(previous))
	}
}

// EvaluateWorker makes the report of a node without kube-vip.
func EvaluateWorker(name string, references References) Report {
	report := Report{Node: name, Problems: []Problem{}, Notes: []string{}}
	references.check(&report, nil)
	return report
}
