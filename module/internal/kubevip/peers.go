package kubevip

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"vipboot.kubevip/module/internal/release"
)

// MaxPasswordBytes is the kernel's limit for a TCP MD5 key.
const MaxPasswordBytes = 80

const unnumbered = "unnumbered:"

// Peer is one entry of bgp_peers. No error about it quotes a field after the host,
// because a misplaced password could be in any of them.
type Peer struct {
	Host     string
	AS       uint32
	Password string
	Multihop bool
	// MayLackColon means that the entry ends in a password which reads like a value for multihop.
	MayLackColon bool
}

var errSeparator = errors.New("a listed peer's password cannot hold ':' or ','")

// Format spells the peer so that the release reads every field back unchanged.
func (p Peer) Format(v release.Version) (string, error) {
	address, err := netip.ParseAddr(strings.Trim(p.Host, "[]"))
	switch {
	case err != nil || strings.ContainsAny(address.Zone(), ",/[]"):
		return "", errors.New("its address is not an IP address")
	case strings.ContainsAny(p.Password, ":,"):
		return "", errSeparator
	case strings.Contains(p.Password, "/") && PeerSlashOptions.Has(v):
		return "", fmt.Errorf("a listed peer's password cannot hold '/' in kube-vip %s", v)
	}
	host := address.String()
	if address.Is6() {
		host = "[" + host + "]"
	}
	text := fmt.Sprintf("%s:%d:%s:%t", host, p.AS, p.Password, p.Multihop)
	_, err = ParsePeer(text, v)
	return text, err
}

// ParsePeer reads one entry as the release does, and fails where that would fail or misread it.
func ParsePeer(text string, v release.Version) (Peer, error) {
	if PeerSlashOptions.Has(v) {
		var options string
		var found bool
		text, options, found = strings.Cut(text, "/")
		if found && !validOptions(options) {
			return Peer{}, fmt.Errorf("in kube-vip %s a '/' starts the options (%s), so a password cannot hold one",
				v, optionNames)
		}
	}
	host, fields, err := cutHost(text, v)
	if err != nil {
		return Peer{}, err
	}
	peer := Peer{Host: host}
	if len(fields) == 0 {
		if strings.HasPrefix(host, unnumbered) {
			return peer, nil
		}
		return Peer{}, errors.New("it has no AS number")
	}
	as, err := strconv.ParseUint(fields[0], 10, 32)
	if err != nil || (as == 0 && !strings.HasPrefix(host, unnumbered)) {
		return Peer{}, errors.New("its AS is not a number from 1 to 4294967295")
	}
	peer.AS = uint32(as)
	if len(fields) > 1 {
		peer.Password = fields[1]
	}
	if len(peer.Password) > MaxPasswordBytes {
		return Peer{}, fmt.Errorf("its password is longer than %d bytes", MaxPasswordBytes)
	}
	if PeerColonOptions.Has(v) && strings.Contains(peer.Password, "/mpbgp_") {
		return Peer{}, fmt.Errorf("kube-vip %s would read the '/' options as part of the password; "+
			"they are now the sixth field", v)
	}
	if len(fields) > 2 && (fields[2] != "" || !PeerUnnumbered.Has(v)) {
		peer.Multihop, err = strconv.ParseBool(fields[2])
		if err != nil {
			return Peer{}, fmt.Errorf("its fourth field, multihop, is not true or false (%w)", errSeparator)
		}
	}
	return peer, checkTail(fields[min(3, len(fields)):], v)
}

func cutHost(text string, v release.Version) (host string, fields []string, err error) {
	if rest, found := strings.CutPrefix(text, unnumbered); found {
		fields = strings.Split(rest, ":")
		if !PeerUnnumbered.Has(v) {
			return "", nil, fmt.Errorf("unnumbered peers need kube-vip %s", PeerUnnumbered.From)
		}
		if fields[0] == "" {
			return "", nil, errors.New("it names no interface")
		}
		return unnumbered + fields[0], fields[1:], nil
	}
	fields = strings.Split(text, ":")
	host = fields[0]
	if rest, found := strings.CutPrefix(text, "["); found {
		host, rest, found = strings.Cut(rest, "]")
		fields = strings.Split(rest, ":")
		if !found || fields[0] != "" {
			return "", nil, errors.New("its '[' is not closed by ']:'")
		}
	}
	if _, err := netip.ParseAddr(host); err != nil {
		return "", nil, errors.New(
			"it does not start with an IP address (an IPv6 address needs brackets, as in [2001:db8::1]:64512)")
	}
	return host, fields[1:], nil
}

// checkTail checks port, options and BFD. Fields that the release ignores may hold anything.
func checkTail(fields []string, v release.Version) error {
	if len(fields) == 0 || !PeerPort.Has(v) {
		return nil
	}
	if _, err := strconv.ParseUint(fields[0], 10, 16); err != nil && (fields[0] != "" || !PeerColonOptions.Has(v)) {
		return errors.New("its fifth field is not a port")
	}
	if !PeerColonOptions.Has(v) {
		return nil
	}
	if len(fields) > 1 && fields[1] != "" && !validOptions(fields[1]) {
		return fmt.Errorf("its sixth field is not name=value pairs of %s", optionNames)
	}
	if len(fields) > 2 && fields[2] != "" && !validBFD(fields[2]) {
		return errors.New("its seventh field, BFD, is not enabled;receive;transmit;multiplier")
	}
	return nil
}

const optionNames = "mpbgp_nexthop, mpbgp_ipv4, mpbgp_ipv6"

func validOptions(text string) bool {
	for option := range strings.SplitSeq(text, ";") {
		name, _, found := strings.Cut(option, "=")
		if !found || !slices.Contains(strings.Split(optionNames, ", "), name) {
			return false
		}
	}
	return true
}

func validBFD(text string) bool {
	parts := strings.Split(text, ";")
	if _, err := strconv.ParseBool(parts[0]); err != nil || len(parts) < 4 {
		return false
	}
	return !slices.ContainsFunc(parts[1:4], func(number string) bool {
		_, err := strconv.ParseUint(number, 10, 32)
		return err != nil && number != ""
	})
}

// PeerPasswords finds what may be a password in a bgp_peers value of any release, valid or not.
func PeerPasswords(list string) []string {
	var passwords []string
	for entry := range strings.SplitSeq(list, ",") {
		entry = strings.TrimPrefix(strings.TrimSpace(entry), unnumbered)
		if strings.HasPrefix(entry, "[") {
			_, entry, _ = strings.Cut(entry, "]")
		}
		if fields := strings.Split(entry, ":"); len(fields) > 2 && fields[2] != "" {
			passwords = append(passwords, fields[2])
		}
	}
	return passwords
}

// PeerAddresses lists the IP addresses in a bgp_peers value of any release, and that of bgp_peeraddress.
func PeerAddresses(list, single string) (addresses []string) {
	hosts := []string{strings.Trim(single, "[]")}
	for entry := range strings.SplitSeq(list, ",") {
		host, _, _ := cutHost(strings.TrimSpace(entry), Oldest)
		hosts = append(hosts, host)
	}
	for _, host := range hosts {
		if address, err := netip.ParseAddr(host); err == nil {
			addresses = append(addresses, address.Unmap().WithZone("").String())
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

// Peers lists all that kube-vip is given, as far as they can be read. The one in bgp_peeraddress comes last.
func (c Config) Peers() (peers []Peer) {
	for entry := range strings.SplitSeq(c.Get("bgp_peers"), ",") {
		if peer, err := ParsePeer(entry, c.Release); err == nil {
			peer.MayLackColon = (peer.Password == "true" || peer.Password == "false") &&
				strings.HasSuffix(entry, fmt.Sprint(peer.AS, ":", peer.Password))
			peers = append(peers, peer)
		}
	}
	if host := strings.Trim(c.Get("bgp_peeraddress"), "[]"); host != "" {
		peers = append(peers, Peer{Host: host, AS: uint32(c.Number("bgp_peeras")), Multihop: c.On("bgp_multihop")})
	}
	return peers
}
