// Package sim runs the real reconciler and planner against a model of a cluster, on a simulated clock.
//
// The model has what a rollout depends on: kubelets, kube-vip's elections, the Leases, a Service, a BGP router, and the
// clients' neighbour caches. A run is a rollout, a handover or a drill.
// Its timings are those of kube-vip v1.0.3 with a lease of 5, 3 and 1 s. Each seed draws one schedule of faults,
// overlapping runs and kills, and invariants_test.go says what must hold in all of them. To see one:
//
//	go test ./module/internal/sim -run TestSchedules -seed 17
package sim
