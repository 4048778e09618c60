// Package endpoint finds and rewrites the places that name the cluster's endpoint. It does no I/O.
package endpoint

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
)

// Endpoint is HOST:PORT, spelt so that equal ones compare equal. It is empty where there is none.
type Endpoint string

// New joins a host and a port.
func New(host, port string) Endpoint {
	host = strings.Trim(strings.ToLower(strings.TrimSpace(host)), "[]")
	if address, err := netip.ParseAddr(host); err == nil {
		host = address.Unmap().String()
	}
	if host == "" {
		return ""
	}
	return Endpoint(net.JoinHostPort(host, strings.TrimSpace(port)))
}

var bracketedIPv4 = regexp.MustCompile(`\[([\d.]+)\]`)

// Parse reads a server's URL, or kubeadm's HOST[:PORT]. A URL with a path is a proxy's, and gives none.
func Parse(text string) Endpoint {
	defaultPort := "443"
	if address, err := netip.ParseAddr(text); err == nil {
		return New(address.String(), "6443")
	} else if !strings.Contains(text, "://") {
		text, defaultPort = "https://"+text, "6443"
	}
	// Calico puts any address into brackets.
	parsed, err := url.Parse(bracketedIPv4.ReplaceAllString(text, "$1"))
	if err != nil || parsed.Scheme != "https" || strings.Trim(parsed.Path, "/") != "" {
		return ""
	}
	return New(parsed.Hostname(), cmp.Or(parsed.Port(), defaultPort))
}

// Host is the address or the name.
func (e Endpoint) Host() string {
	host, _, _ := net.SplitHostPort(string(e))
	return host
}

// Port is never empty.
func (e Endpoint) Port() string {
	_, port, _ := net.SplitHostPort(string(e))
	return port
}

// URL is how a kubeconfig names it.
func (e Endpoint) URL() string { return "https://" + string(e) }

// IsLoopback reports whether it means another machine on each node.
func (e Endpoint) IsLoopback() bool {
	address, _ := netip.ParseAddr(e.Host())
	return e.Host() == "localhost" || address.IsLoopback()
}

// IsName reports whether its host must be looked up.
func (e Endpoint) IsName() bool {
	_, err := netip.ParseAddr(e.Host())
	return err != nil && e != "" && !e.IsLoopback()
}

// Reference is one place that names an endpoint.
type Reference struct {
	// Place is a file's path, or an object as in "ConfigMap kube-system/kube-proxy".
	Place    string   `json:"place"`
	Endpoint Endpoint `json:"endpoint"`
	// OfThisCluster means that the place is known to be about this cluster. A user's kubeconfig may name any.
	OfThisCluster bool `json:"of_this_cluster,omitempty"`
	// Owner is who must change the place, because a change by anyone else would not last. It is empty for most.
	Owner string `json:"owner,omitempty"`
}

// IsKubeadms reports whether kubeadm has written the place, if that is of this cluster.
func (r Reference) IsKubeadms() bool {
	return strings.HasPrefix(r.Place, "/") || r.Place == KubeadmConfig || r.Place == ClusterInfo || r.Place == kubeProxy
}

// Move is a change of the endpoint.
type Move struct {
	From []Endpoint `json:"from,omitempty"`
	To   Endpoint   `json:"to"`
}
