package settings

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/kubevip"
)

func (c *checker) checkBGP() {
	if !c.BGPEnabled {
		return
	}
	c.checkRouterID()
	c.checkPeerList()
	if len(c.Bgppeers) == 0 && c.BGPPeeraddress == "" && c.ExtraEnv["annotation"] == nil &&
		!c.misspelt("bgppeers", "bgp_peeraddress") {
		c.refuse("BGP has no peer. Set %s or %s.", c.Name("bgppeers"), c.Name("bgp_peeraddress"))
	}
	c.BGPPeeraddress = c.plainIP("bgp_peeraddress", c.BGPPeeraddress)
	c.BGPSourceip = c.plainIP("bgp_sourceip", c.BGPSourceip)
	if c.Given("bgp_sourceip") && c.Given("bgp_sourceif") {
		c.refuse("kube-vip takes only one of %s. Unset the other.", c.showAll("bgp_sourceip", "bgp_sourceif"))
	}
	if len(c.BGPPeerpass) > kubevip.MaxPasswordBytes {
		c.refuse("%s is longer than the %d bytes that TCP takes. Shorten it.",
			c.Name("bgp_peerpass"), kubevip.MaxPasswordBytes)
	}
	if c.BGPPeerpass != "" && !c.Given("bgp_peeraddress") {
		c.warn("%s is only for the peer in %s, which is unset. Put the password into each of %s.",
			c.Name("bgp_peerpass"), c.Name("bgp_peeraddress"), c.Name("bgppeers"))
	}
}

func (c *checker) plainIP(option, text string) string {
	address, err := netip.ParseAddr(strings.Trim(text, "[]"))
	if err == nil {
		return address.String()
	}
	if text != "" {
		// A whole peer written here would hold its password after the AS.
		fields := strings.SplitN(text, ":", 3)
		c.refuse("%s (%s) is not an IP address. Give the address alone.",
			c.Name(option), quote(strings.Join(fields[:min(2, len(fields))], ":")))
	}
	return text
}

func (c *checker) checkRouterID() {
	id, isIP := parseIP(c.BGPRouterid)
	switch {
	case isIP && id.Is4():
		c.BGPRouterid = id.String()
		if c.BGPRouterinterface != "" {
			c.warn("%s wins over %s. Unset one of them.", c.show("bgp_routerid"), c.show("bgp_routerinterface"))
		}
	case c.BGPRouterid != "":
		c.refuse("%s is not an IPv4 address. Correct it, or unset it to use the node's.", c.show("bgp_routerid"))
	case c.BGPRouterinterface == "" && !c.misspelt("bgp_routerid", "bgp_routerinterface"):
		own, found := parseIP(c.NodeIP)
		if !found || !own.Is4() {
			own, found = c.host.ownIPv4(c.VIPs)
		}
		c.BGPRouterid = own.String()
		if !found {
			c.refuse("No IPv4 address of the node is known to serve as the BGP router id. Set %s or %s.",
				c.Name("bgp_routerid"), c.Name("node_ip"))
		}
	}
}

func (c *checker) checkPeerList() {
	var spelt []string
	for index, entry := range c.Bgppeers {
		peers, err := c.spellPeers(entry)
		if err != nil {
			c.refuse("Peer %d of %s (hidden, as it may hold a password) cannot work: %v. "+
				"Write it as address:as:password:multihop; %s takes any password.",
				index+1, c.Name("bgppeers"), err, c.Name("bgp_peerpass"))
			if len(c.problems) > 50 {
				break
			}
		}
		spelt = append(spelt, peers...)
	}
	c.PeerList = strings.Join(spelt, ",")
}

func (c *checker) spellPeers(entry any) ([]string, error) {
	if mapping, isMapping := entry.(map[string]any); isMapping {
		peer, err := peerOf(mapping)
		if err != nil {
			return nil, err
		}
		text, err := peer.Format(c.Release)
		return []string{text}, err
	}
	text, err := asText(entry)
	if err != nil && entry != nil {
		return nil, errors.New("it is neither text nor a mapping")
	}
	peers := splitList(text)
	for _, peer := range peers {
		if _, err := kubevip.ParsePeer(peer, c.Release); err != nil {
			return nil, err
		}
	}
	return peers, nil
}

func peerOf(mapping map[string]any) (peer kubevip.Peer, err error) {
	for _, key := range slices.Sorted(maps.Keys(mapping)) {
		value := mapping[key]
		switch {
		case isUnset(value) && (key == "password" || key == "multihop"):
		case key == "address":
			peer.Host, err = asText(value)
		case key == "as":
			var as int64
			as, err = asInt(value, 1, math.MaxUint32)
			peer.AS = uint32(as)
		case key == "password":
			peer.Password, err = asExactText(value)
		case key == "multihop":
			peer.Multihop, err = asBool(value)
		default:
			// The key is not shown: a peer string with a stray ": " reads as a mapping.
			return peer, errors.New("it has a key other than address, as, password and multihop")
		}
		if err != nil {
			return peer, fmt.Errorf("its %s %w", key, err)
		}
	}
	return peer, nil
}

func (c *checker) checkAPICheck() {
	const option = "control_plane_health_check_address"
	if c.APICheckAddress == "" {
		c.APICheckCAPath = ""
		return
	}
	address, err := url.Parse(c.APICheckAddress)
	if err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https") {
		c.refuse("%s is not an http or https URL. Write it as https://kubernetes:%d/readyz.",
			c.show(option), c.APIServerPort)
		return
	}
	if address.Scheme == "https" && c.APICheckCAPath == "" {
		c.APICheckCAPath = path.Join(c.CertDir, "ca.crt")
	}
	acts := c.Runs(BGP) || (c.Runs(Table) && kubevip.TableChecksAPI.Has(c.Release))
	switch {
	case !c.ControlplaneEnabled || !acts:
		c.warn("%s only acts on a control-plane VIP under BGP, or from kube-vip %s in a routing table. Unset it.",
			c.show(option), kubevip.TableChecksAPI.From)
	case c.ControlPlaneLease() != "":
		c.warn("While %s fails, the holder withdraws its route but keeps the lease, so no node announces the VIP. "+
			"Unset it, or set %s to false.",
			c.show(option), c.Name("leader_election_enabled"))
	}
}

// Secrets lists the passwords among the settings.
func (s Settings) Secrets() []string { return append(kubevip.PeerPasswords(s.PeerList), s.BGPPeerpass) }
