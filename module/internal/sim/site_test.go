package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/endpoint"
	"vipboot.kubevip/module/internal/migration"
)

// A site is a cluster as a move sees it: who names which endpoint, and what serves one.
// A rollout is one write for each node here, as the rest of this package has its details.

const (
	oldAddress, newAddress = "192.0.2.100", "192.0.2.101"
	balancer, endpointName = "198.51.100.7", "api.example.com"
	kubeletConf            = "/etc/kubernetes/kubelet.conf"
	adminConf              = "/etc/kubernetes/admin.conf"
	proxyConfig            = "ConfigMap kube-system/kube-proxy"
	proxy, cilium          = "DaemonSet kube-system/kube-proxy", "DaemonSet kube-system/cilium"
)

// A client keeps the address that it has looked up at its start.
type client struct {
	endpoint endpoint.Endpoint
	address  string
}

type machine struct {
	name, address string
	controlPlane  bool
	files         map[string]endpoint.Endpoint
	// hostsEntry is the address of endpointName in /etc/hosts, or is empty.
	hostsEntry     string
	kubelet, proxy client
	unverified     bool

	certificate []string
	// pod has kube-vip's addresses, and loadedOld means that it has started before admin.conf was rewritten.
	pod, previous []string
	loadedOld     bool
	keepalived    migration.Keepalived
	bridged       bool

	fault string
}

type site struct {
	machines   []*machine
	configMaps map[string]endpoint.Endpoint
	certSANs   []string
	record     *migration.Record
	// dns is the address of endpointName, and name what the inventory says of the endpoint.
	dns, name string
	// helm is a DaemonSet of a Helm release, and outsider a client that is no Node. Each is zero if there is none.
	helm, outsider client
	haproxy        bool

	story, violations []string
	// budget is how many more writes a run may make before it is killed.
	budget int
}

// starts are the ways in which a cluster may have its endpoint.
var starts = map[string]endpoint.Endpoint{
	"kube-vip": oldAddress + ":6443", "a name in /etc/hosts": endpointName + ":6443",
	"a name in DNS": endpointName + ":6443", "the first control plane": "192.0.2.11:6443",
	"a load balancer": balancer + ":6443", "keepalived": oldAddress + ":6443",
	"keepalived and HAProxy": oldAddress + ":8443", "a name for a load balancer": endpointName + ":6443",
}

func newSite(start string, controlPlanes, workers int) *site {
	named := starts[start]
	s := &site{haproxy: named.Port() == "8443", configMaps: map[string]endpoint.Endpoint{
		endpoint.KubeadmConfig: named, endpoint.ClusterInfo: named, proxyConfig: named,
	}}
	switch start {
	case "a name in DNS":
		s.dns = oldAddress
	case "a name for a load balancer":
		s.dns, s.name = balancer, endpointName
	}
	for index := range controlPlanes + workers {
		m := &machine{
			name: fmt.Sprint("worker", index-controlPlanes+1), address: fmt.Sprint("192.0.2.", 11+index),
			files: map[string]endpoint.Endpoint{kubeletConf: named},
		}
		if start == "a name in /etc/hosts" {
			m.hostsEntry = oldAddress
		}
		if index < controlPlanes {
			m.name, m.controlPlane, m.files[adminConf] = fmt.Sprint("cp", index+1), true, named
			m.certificate = []string{m.address, named.Host()}
			if strings.HasPrefix(start, "keepalived") {
				m.keepalived = migration.Keepalived{Addresses: []string{oldAddress}, Runs: true, Enabled: true}
			} else if strings.HasPrefix(start, "a name in") || start == "kube-vip" {
				m.pod = []string{oldAddress}
			}
		}
		m.kubelet, m.proxy = s.connect(m, named), s.connect(m, named)
		s.machines = append(s.machines, m)
	}
	return s
}

func (s *site) machine(name string) *machine {
	return s.machines[slices.IndexFunc(s.machines, func(m *machine) bool { return m.name == name })]
}

func (s *site) where(fits func(*machine) bool) []*machine {
	return slices.DeleteFunc(slices.Clone(s.machines), func(m *machine) bool { return !fits(m) })
}

func (s *site) controlPlanes() []*machine {
	return s.where(func(m *machine) bool { return m.controlPlane })
}

func (s *site) withKubeVIP() []*machine {
	return s.where(func(m *machine) bool { return m.pod != nil })
}

// master is the machine whose keepalived has the address, or nil.
func (s *site) master() *machine {
	return append(s.where(func(m *machine) bool { return m.keepalived.Runs }), nil)[0]
}

func (s *site) connect(from *machine, named endpoint.Endpoint) client {
	if named.IsName() {
		return client{named, cmp.Or(from.hostsEntry, s.dns)}
	}
	return client{named, named.Host()}
}

// serves wants every kube-vip to have the address, since any may lead, and every certificate that it may meet.
func (s *site) serves(c client) bool {
	servers := s.where(func(m *machine) bool { return m.address == c.address })
	pods := s.withKubeVIP()
	held := len(pods) > 0 &&
		!slices.ContainsFunc(pods, func(m *machine) bool { return !slices.Contains(m.pod, c.address) })
	kept := c.address == oldAddress &&
		(s.master() != nil || slices.ContainsFunc(s.machines, func(m *machine) bool { return m.bridged }))
	if held || kept || c.address == balancer {
		servers = s.controlPlanes()
	}
	return len(servers) > 0 && (c.endpoint.Port() == "6443" || s.haproxy) &&
		!slices.ContainsFunc(servers, func(m *machine) bool {
			return !slices.Contains(m.certificate, c.endpoint.Host())
		})
}

// clients has all that use the API now, and all that would after a restart.
func (s *site) clients() map[string]client {
	all := map[string]client{"the Helm release": s.helm, "the outsider": s.outsider}
	for _, m := range s.machines {
		all["the kubelet on "+m.name], all["kube-proxy on "+m.name] = m.kubelet, m.proxy
		for place, named := range m.files {
			all[place+" on "+m.name] = s.connect(m, named)
		}
		for place, named := range s.configMaps {
			all[place+" for "+m.name] = s.connect(m, named)
		}
	}
	maps.DeleteFunc(all, func(_ string, c client) bool { return c.endpoint == "" })
	return all
}

// write makes one change unless the run has been killed, and checks that every client is still served.
func (s *site) write(change func()) {
	s.budget--
	if s.budget < 0 {
		return
	}
	change()
	for name, c := range s.clients() {
		isFiltered := func(m *machine) bool { return m.fault == "filtered" && strings.HasSuffix(name, " "+m.name) }
		if !s.serves(c) || (c.address == newAddress && slices.ContainsFunc(s.machines, isFiltered)) {
			s.violations = append(s.violations, fmt.Sprintf("nothing serves %s at %s", name, c.endpoint))
		}
	}
}

func (s *site) survey(m *machine, inventory migration.Inventory, target migration.Target) migration.Node {
	found := migration.Node{Host: m.name, Name: m.name, Unverified: m.unverified}
	for _, place := range slices.Sorted(maps.Keys(m.files)) {
		found.References = append(found.References,
			endpoint.Reference{Place: place, Endpoint: m.files[place], OfThisCluster: true})
	}
	if target.To != "" {
		probe := s.connect(m, target.To)
		if target.To.IsName() {
			found.Resolved, found.InHostsFile = []string{probe.address}, m.hostsEntry != ""
			found.ResolvedName, found.NameFails = target.To.Host(), !found.InHostsFile && !s.serves(probe)
			probe.address = target.NameAddress
		}
		if !s.serves(probe) || (m.fault == "filtered" && probe.address == newAddress) {
			found.Unreachable = "no answer"
		}
		found.Target, found.Connections = target.Digest(), s.connections(m, target)
	}
	if m.controlPlane {
		found.ControlPlane = s.surveyControlPlane(m, inventory, target)
	}
	return found
}

func (s *site) connections(m *machine, target migration.Target) (found []migration.Connection) {
	note := func(c client, connection migration.Connection) {
		connection.Endpoint = endpoint.New(c.address, c.endpoint.Port())
		if slices.Contains(target.Watched, connection.Endpoint) {
			found = append(found, connection)
		}
	}
	note(m.kubelet, migration.Connection{Program: "kubelet"})
	note(m.proxy, migration.Connection{Program: "kube-proxy"})
	if m == s.machines[0] {
		note(s.outsider, migration.Connection{Address: "203.0.113.9"})
	}
	return found
}

func (s *site) surveyControlPlane(
	m *machine, inventory migration.Inventory, target migration.Target,
) *migration.ControlPlane {
	own := &migration.ControlPlane{
		Inventory: inventory, APIServer: endpoint.New(m.address, "6443"), Ports: []string{"6443"},
		CertificateNames: m.certificate, Addresses: m.pod, Keepalived: m.keepalived, Cluster: s.cluster(),
		EndpointAddresses: []string{s.connect(m, s.configMaps[endpoint.ClusterInfo]).address},
		NeedsRollout: m.loadedOld || m.bridged || !slices.Equal(m.previous, target.Previous) ||
			!slices.Equal(m.pod, slices.Concat(inventory.Addresses, target.Previous)),
	}
	own.Keepalived.HasAddress = m == s.master() || m.bridged
	own.Keepalived.OtherServes = slices.ContainsFunc(s.withKubeVIP(), func(other *machine) bool {
		return other != m && other.fault != "firewall"
	})
	for _, name := range target.CertificateNames() {
		if !slices.Contains(m.certificate, name) {
			own.MissingNames = append(own.MissingNames, name)
		}
	}
	if s.haproxy && m.fault != "no HAProxy" {
		own.Ports = append(own.Ports, "8443")
	}
	if m.fault == "external CA" {
		own.CannotSign = "the node has no ca.key"
	}
	return own
}

func (s *site) cluster() *migration.Cluster {
	cluster := &migration.Cluster{
		Readers: map[string][]string{proxyConfig: {proxy}}, CertSANs: s.certSANs, Record: s.record,
	}
	for _, place := range slices.Sorted(maps.Keys(s.configMaps)) {
		cluster.References = append(cluster.References,
			endpoint.Reference{Place: place, Endpoint: s.configMaps[place], OfThisCluster: true})
	}
	if s.helm.endpoint != "" {
		cluster.References = append(cluster.References, endpoint.Reference{
			Place: cilium, Endpoint: s.helm.endpoint, OfThisCluster: true, Owner: "the Helm release cilium",
		})
	}
	for _, m := range s.machines {
		cluster.Members = append(cluster.Members,
			migration.Member{Name: m.name, ControlPlane: m.controlPlane, NotReady: m.fault == "down"})
	}
	return cluster
}

func (s *site) take(step migration.Step, target migration.Target) (failure string) {
	m := s.machine(step.Host)
	switch step.Action {
	case migration.StoreRecord, migration.DeleteRecord:
		s.write(func() { s.record = step.Record })
	case migration.AddNames:
		s.write(func() { m.certificate = slices.Concat(m.certificate, step.Subjects) })
	case migration.StopKeepalived:
		s.write(func() { m.bridged = m.bridged || m == s.master() })
		s.write(func() { m.keepalived.Runs, m.keepalived.Stopped = false, true })
	case migration.DisableKeepalived:
		s.write(func() { m.keepalived = migration.Keepalived{} })
	case migration.RestoreKeepalived:
		s.write(func() { m.keepalived.Runs, m.keepalived.Stopped, m.pod, m.bridged = true, false, nil, false })
	case migration.RepointNode:
		return s.repoint(m, step.Subjects, target)
	case migration.RepointConfigMap:
		s.write(func() {
			s.configMaps[step.Subjects[0]] = target.To
			s.certSANs = slices.Concat(s.certSANs, target.CertificateNames())
		})
	case migration.RestartWorkload:
		for _, each := range s.where(func(*machine) bool { return step.Subjects[0] == proxy }) {
			s.write(func() { each.proxy = s.connect(each, s.configMaps[proxyConfig]) })
		}
		s.write(func() {
			record := *s.record
			record.Restart = slices.DeleteFunc(slices.Clone(record.Restart),
				func(p string) bool { return p == step.Subjects[0] })
			s.record = &record
			if step.Subjects[0] == cilium {
				s.helm = s.connect(m, s.helm.endpoint)
			}
		})
	case migration.ReleaseAddresses:
	}
	return ""
}

func (s *site) repoint(m *machine, files []string, target migration.Target) (failure string) {
	if m.fault == "hardened" {
		return "the kubelet on " + m.name + " has not reported; the old files are back"
	}
	s.write(func() { m.unverified = true })
	for _, name := range files {
		s.write(func() {
			if name == endpoint.HostsFile {
				m.hostsEntry = target.NameAddress
			} else {
				m.files[name], m.loadedOld = target.To, m.loadedOld || name == adminConf
			}
		})
	}
	s.write(func() { m.kubelet = s.connect(m, m.files[kubeletConf]) })
	s.write(func() { m.unverified = false })
	return ""
}

func (s *site) rollOut(rollout migration.Rollout, inventory migration.Inventory) (failure string) {
	for _, m := range slices.Backward(s.controlPlanes()) {
		switch {
		case slices.Contains(rollout.Skipped, m.name):
		case m.fault == "absent image":
			return "the pod on " + m.name + " is ErrImageNeverPull"
		case m == s.master() && m.pod == nil && slices.Contains(inventory.Addresses, oldAddress):
			s.violations = append(s.violations, "kube-vip has taken the address off keepalived's master")
		default:
			s.write(func() {
				m.pod, m.previous = slices.Concat(inventory.Addresses, rollout.Previous), rollout.Previous
				m.loadedOld, m.bridged = false, false
			})
		}
	}
	return ""
}
