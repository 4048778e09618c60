package credentials

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"testing"
	"time"
)

var today = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newIssuer(days int64) Issuer {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	ca := &x509.Certificate{
		IsCA: true, BasicConstraintsValid: true, NotBefore: today, NotAfter: today.Add(3650 * day),
		KeyUsage: x509.KeyUsageCertSign,
	}
	ca.Subject.CommonName = "kubernetes"
	return Issuer{
		CA: pem.EncodeToMemory(&pem.Block{
			Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, ca, ca, key.Public(), key)),
		}),
		Key:  pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: must(x509.MarshalECPrivateKey(key))}),
		Node: "cp1", Server: "https://127.0.0.1:6443", Days: days, Now: today,
	}
}

func TestIssueGivesANewNameInNoGroup(t *testing.T) {
	issuer := newIssuer(0)
	first := must(ParseKubeconfig(must(issuer.Issue()))).Certificate
	second := must(ParseKubeconfig(must(issuer.Issue()))).Certificate
	if first.Subject.CommonName == second.Subject.CommonName || first.Subject.Organization != nil ||
		!first.NotAfter.Equal(today.Add(3650*day)) {
		t.Errorf("issued %s until %s, then %s", first.Subject, first.NotAfter, second.Subject)
	}
}

func TestWhenACertificateIsRenewed(t *testing.T) {
	for name, test := range map[string]struct {
		days   int64
		change func(*Issuer)
		kept   bool
	}{
		"a day later":              {365, func(i *Issuer) { i.Now = today.Add(day) }, true},
		"near its end":             {365, func(i *Issuer) { i.Now = today.Add(310 * day) }, false},
		"short-lived and fresh":    {3, func(i *Issuer) { i.Now = today.Add(time.Hour) }, true},
		"near the end of the CA":   {0, func(i *Issuer) { i.Now = today.Add(3640 * day) }, true},
		"with kubeadm's":           {365, func(i *Issuer) { i.Now, i.Renews = today.Add(day), true }, false},
		"with kubeadm's, in vain":  {0, func(i *Issuer) { i.Now, i.Renews = today.Add(day), true }, true},
		"another CA":               {0, func(i *Issuer) { i.CA = newIssuer(0).CA }, false},
		"another node":             {0, func(i *Issuer) { i.Node = "cp2" }, false},
		"a shorter life is wanted": {0, func(i *Issuer) { i.Days = 90 }, false},
	} {
		issuer := newIssuer(test.days)
		existing := must(ParseKubeconfig(must(issuer.Issue())))
		test.change(&issuer)
		if issuer.Keeps(existing) != test.kept {
			t.Errorf("%s: want kept to be %t", name, test.kept)
		}
	}
}
