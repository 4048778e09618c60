package credentials

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net/url"
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientapi "k8s.io/client-go/tools/clientcmd/api"
)

const (
	day = 24 * time.Hour
	// WarnBefore is how long before a mounted certificate's end a run warns.
	WarnBefore  = 30 * day
	renewBefore = 60 * day
	clockSkew   = 5 * time.Minute

	// ServerName is in every API server's certificate, whatever address it is reached by.
	ServerName = "kubernetes"
)

// Kubeconfig is what the current context of a kubeconfig holds.
type Kubeconfig struct {
	Server string
	CA     []byte
	// Certificate is nil if the user has none.
	Certificate *x509.Certificate
	User        *clientapi.AuthInfo
}

// HostOf gives the name or the address in a server's URL, or "".
func HostOf(server string) string {
	if parsed, err := url.Parse(server); err == nil {
		return parsed.Hostname()
	}
	return ""
}

// Expired reports whether the user has a certificate that has ended.
func (k Kubeconfig) Expired(now time.Time) bool {
	return k.Certificate != nil && now.After(k.Certificate.NotAfter)
}

// RenewalAdvice is the remedy for a kubeconfig whose certificate is near its end.
func RenewalAdvice(kubeconfig string) string {
	if IsOwn(kubeconfig) {
		return "Renew it, and run settle."
	}
	return "Run kubevip_manifest renew on the node, which renews it with the API up."
}

// ParseKubeconfig hides the parser's error, which may quote a key.
func ParseKubeconfig(text []byte) (Kubeconfig, error) {
	config, err := clientcmd.Load(text)
	if err != nil {
		return Kubeconfig{}, errors.New("it is not a kubeconfig")
	}
	current := config.Contexts[config.CurrentContext]
	if current == nil || config.Clusters[current.Cluster] == nil || config.AuthInfos[current.AuthInfo] == nil {
		return Kubeconfig{}, errors.New("it has no complete current context")
	}
	cluster, user := config.Clusters[current.Cluster], config.AuthInfos[current.AuthInfo]
	parsed := Kubeconfig{Server: cluster.Server, CA: cluster.CertificateAuthorityData, User: user}
	if block, _ := pem.Decode(user.ClientCertificateData); block != nil {
		parsed.Certificate, _ = x509.ParseCertificate(block.Bytes)
	}
	return parsed, nil
}

// Issuer makes one node's scoped kubeconfig.
type Issuer struct {
	// CA is the cluster's ca.crt, and Key its ca.key.
	CA, Key      []byte
	Node, Server string
	// Days is the certificate's lifetime, or 0 for as long as the CA.
	Days int64
	Now  time.Time
	// Renews replaces a certificate however far it is from its end, if a new one would last longer.
	Renews bool
}

func (i Issuer) notAfter(ca *x509.Certificate) time.Time {
	if end := i.Now.Add(time.Duration(i.Days) * day); i.Days > 0 && end.Before(ca.NotAfter) {
		return end
	}
	return ca.NotAfter
}

// Keeps reports whether the existing kubeconfig is still the right one.
func (i Issuer) Keeps(existing Kubeconfig) bool {
	block, _ := pem.Decode(i.CA)
	own := existing.Certificate
	if block == nil || own == nil {
		return false
	}
	ca, err := x509.ParseCertificate(block.Bytes)
	if err != nil || own.CheckSignatureFrom(ca) != nil || !bytes.Equal(existing.CA, i.CA) ||
		existing.Server != i.Server ||
		!strings.HasPrefix(own.Subject.CommonName, namePrefix+i.Node+":") {
		return false
	}
	if _, err := tls.X509KeyPair(existing.User.ClientCertificateData, existing.User.ClientKeyData); err != nil {
		return false
	}
	nearsEnd := i.Renews || own.NotAfter.Sub(i.Now) < min(renewBefore, own.NotAfter.Sub(own.NotBefore)/3)
	// Near the CA's own end a new certificate would last no longer, and each run would restart kube-vip.
	gain := i.notAfter(ca).Truncate(time.Second).Sub(own.NotAfter)
	return gain > -clockSkew && (!nearsEnd || gain <= 0)
}

// Issue signs a certificate for a name that was never used before. Certificates cannot be
// revoked, but an old one is worthless once its name leaves the binding.
func (i Issuer) Issue() ([]byte, error) { return i.issue(i.notAfter) }

// IssueForALook is for a node that has yet to join, and has the CA. It lasts for minutes, and is never stored.
func (i Issuer) IssueForALook(group string) ([]byte, error) {
	return i.issue(func(*x509.Certificate) time.Time { return i.Now.Add(clockSkew) }, group)
}

func (i Issuer) issue(notAfter func(ca *x509.Certificate) time.Time, groups ...string) ([]byte, error) {
	ca, err := tls.X509KeyPair(i.CA, i.Key)
	if err != nil {
		return nil, errors.New("ca.crt and ca.key are not a certificate and its key")
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject: pkix.Name{
			CommonName: namePrefix + i.Node + ":" + strings.ToLower(rand.Text()[:8]), Organization: groups,
		},
		NotBefore: i.Now.Add(-clockSkew), NotAfter: notAfter(ca.Leaf),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
		BasicConstraintsValid: true,
	}, ca.Leaf, key.Public(), ca.PrivateKey)
	if err != nil {
		return nil, err
	}
	keyBytes, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return nil, err
	}
	const name = "kube-vip"
	return clientcmd.Write(clientapi.Config{
		CurrentContext: name,
		Contexts:       map[string]*clientapi.Context{name: {Cluster: name, AuthInfo: name}},
		Clusters: map[string]*clientapi.Cluster{
			name: {Server: i.Server, TLSServerName: ServerName, CertificateAuthorityData: i.CA},
		},
		AuthInfos: map[string]*clientapi.AuthInfo{name: {
			ClientCertificateData: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
			ClientKeyData:         pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyBytes}),
		}},
	})
}
