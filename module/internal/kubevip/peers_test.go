package kubevip

import (
	"slices"
	"strings"
	"testing"

	"vipboot.kubevip/module/internal/release"
)

// One release for each of the four syntaxes.
var syntaxes = []release.Version{{0, 8, 9}, {1, 0, 3}, {1, 2, 0}, {1, 2, 3}}

// Each peer is taken (y) or refused (n) by each syntax.
var peers = map[string]string{
	"192.0.2.1:64512":                                        "yyyy",
	"[2001:db8::1]:64512:s3cret:true":                        "yyyy",
	"192.0.2.1:64512:s3cret:":                                "nnyy",
	"192.0.2.1:64512:s3/cret":                                "ynny",
	"192.0.2.1:64512:s3cret/mpbgp_nexthop=fixed":             "yyyn",
	"192.0.2.1:64512:s3cret:false:":                          "ynny",
	"192.0.2.1:64512:s3cret:false::mpbgp_nexthop=fixed":      "ynny",
	"192.0.2.1:64512:s3cret:false:179::true;300;300;3":       "yyyy",
	"192.0.2.1:64512:s3cret:false:179::true":                 "yyyn",
	"unnumbered:eth0":                                        "nnyy",
	"192.0.2.1":                                              "nnnn",
	"192.0.2.1:0":                                            "nnnn",
	"192.0.2.1:4294967296":                                   "nnnn",
	"192.0.2.1:s3cret":                                       "nnnn",
	"192.0.2.1:64512:my:s3cret":                              "nnnn",
	"2001:db8::1:64512":                                      "nnnn",
	"[2001:db8::1:64512:s3cret":                              "nnnn",
	"192.0.2.1:64512:" + strings.Repeat("s3cret", 14) + ":f": "nnnn",
}

func TestEachSyntax(t *testing.T) {
	for text, taken := range peers {
		for index, version := range syntaxes {
			_, err := ParsePeer(text, version)
			if (err == nil) != (taken[index] == 'y') || (err != nil && strings.Contains(err.Error(), "cret")) {
				t.Errorf("%q in %s: %v", text, version, err)
			}
		}
	}
}

func FuzzPeer(f *testing.F) {
	for text := range peers {
		f.Add(text, "pa$$ word", uint8(len(text)))
	}
	f.Fuzz(func(t *testing.T, text, password string, syntax uint8) {
		version := syntaxes[int(syntax)%len(syntaxes)]
		peer, err := ParsePeer(text, version)
		if err != nil || strings.HasPrefix(peer.Host, unnumbered) {
			return
		}
		peer.Password = password
		spelt, err := peer.Format(version)
		if err != nil {
			return
		}
		back, err := ParsePeer(spelt, version)
		if err != nil || back.Password != password || back.AS != peer.AS || back.Multihop != peer.Multihop {
			t.Errorf("%+v is spelt %q and read as %+v, %v", peer, spelt, back, err)
		}
		if password != "" && !slices.Contains(PeerPasswords(spelt), password) {
			t.Errorf("the password in %q would not be hidden", spelt)
		}
	})
}
