// Package keepalived reads which addresses a keepalived.conf has. It does no I/O.
package keepalived

import (
	"fmt"
	"net"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"
)

// ConfigFiles are where keepalived looks if it is given none.
var ConfigFiles = []string{"/etc/keepalived/keepalived.conf", "/usr/local/etc/keepalived/keepalived.conf"}

// Read gives the texts of the files that match a pattern, by their paths.
type Read func(pattern string) (map[string][]byte, error)

var (
	plainLines = strings.NewReplacer("\ufeff", "", "\r", "\n")
	comment    = regexp.MustCompile(`(?m)(^|\s)[#!].*$`)
	token      = regexp.MustCompile(`"[^"\n]*"|[{}\n]|[^\s{}]+`)
)

// addressBlocks have one address on each line, which keepalived takes off when it stops.
var addressBlocks = []string{"virtual_ipaddress", "virtual_ipaddress_excluded", "static_ipaddress"}

const deepestInclude = 10

type parser struct {
	read      Read
	addresses []string
	// block is the innermost one that is open, and keyword the first word of the last line that had any.
	block, keyword string
}

// Addresses lists all that keepalived holds with that configuration, and as ADDRESS:PORT all that it balances.
func Addresses(name string, read Read) ([]string, error) {
	p := parser{read: read}
	err := p.include(name, 0)
	return slices.Compact(slices.Sorted(slices.Values(p.addresses))), err
}

func (p *parser) include(pattern string, depth int) error {
	if depth > deepestInclude {
		return fmt.Errorf("%q includes itself", pattern)
	}
	files, err := p.read(pattern)
	if err != nil {
		return err
	}
	for name, text := range files {
		var words []string
		bare := comment.ReplaceAllString(plainLines.Replace(string(text)), "")
		for _, word := range token.FindAllString(bare+"\n", -1) {
			if word != "\n" && word != "{" && word != "}" {
				words = append(words, strings.Trim(word, `"`))
				continue
			}
			if err := p.line(name, words, depth); err != nil {
				return err
			}
			words, p.block = nil, map[string]string{"\n": p.block, "{": p.keyword}[word]
		}
	}
	return nil
}

func (p *parser) line(file string, words []string, depth int) error {
	// A line for one host alone begins with its name.
	if len(words) > 0 && strings.HasPrefix(words[0], "@") {
		words = words[1:]
	}
	if len(words) == 0 {
		return nil
	}
	p.keyword = words[0]
	switch {
	case strings.HasPrefix(p.keyword, "include") && len(words) > 1:
		if !path.IsAbs(words[1]) {
			words[1] = path.Join(path.Dir(file), words[1])
		}
		return p.include(words[1], depth+1)
	case p.keyword == "virtual_server" && len(words) > 2:
		p.addresses = append(p.addresses, net.JoinHostPort(words[1], words[2]))
	case slices.Contains(addressBlocks, p.block):
		return p.add(file, words[0])
	}
	return nil
}

func (p *parser) add(file, word string) error {
	text, _, _ := strings.Cut(word, "/")
	address, err := netip.ParseAddr(text)
	if err != nil {
		return fmt.Errorf("%q has %.40q in the place of an address", file, word)
	}
	p.addresses = append(p.addresses, address.String())
	return nil
}
