package kubevip

// Mode is how kube-vip leads clients to an address. It is named after the variable that turns it on.
type Mode string

// The modes.
const (
	ARP       Mode = "vip_arp"
	BGP       Mode = "bgp_enable"
	Table     Mode = "vip_routingtable"
	WireGuard Mode = "vip_wireguard"
)

// OnLink reports whether clients find the holder by ARP or NDP. Then a temporary copy of the VIP can keep serving
// without kube-vip, and the holder's answer on the link proves that it serves. In any other mode clients follow
// a route, which ends with the kube-vip that made it.
func (m Mode) OnLink() bool { return m == ARP }

// HasSessions reports whether a node serves only while a BGP session is up, which is then the proof.
func (m Mode) HasSessions() bool { return m == BGP }

// WritesRoutes reports whether a node serves only while its routing table has the VIP, which is then the proof.
func (m Mode) WritesRoutes() bool { return m == Table }
