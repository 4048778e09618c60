package keepalived

import (
	"path"
	"strings"
	"testing"
)

func TestAddresses(t *testing.T) {
	for text, want := range map[string]string{
		"a {\n virtual_ipaddress {\n 192.0.2.100/24 dev eth0\n 2001:DB8::1\n }\n}":       "192.0.2.100 2001:db8::1",
		"virtual_ipaddress { 192.0.2.100 }\nunicast_peer { 192.0.2.12 }":                 "192.0.2.100",
		"\ufeffvirtual_ipaddress\r\n{\r\n\t192.0.2.100 ! a\r\n # 192.0.2.9\r\n}\r\n":     "192.0.2.100",
		"virtual_ipaddress_excluded {\n @cp1 192.0.2.5\n}\nstatic_ipaddress {192.0.2.6}": "192.0.2.5 192.0.2.6",
		"virtual_server 192.0.2.7 80 {\n real_server 192.0.2.11 80 {\n }\n}":             "192.0.2.7:80",
		"# a\rvirtual_ipaddress {\r 192.0.2.100\r 192.0.2.101\r}":                        "192.0.2.100 192.0.2.101",
		"include conf.d/*.conf":             "192.0.2.8",
		"include /etc/keepalived/main.conf": `"/etc/keepalived/main.conf" includes itself`,
		"virtual_ipaddress {\n ${VIP}\n}":   `"/etc/keepalived/main.conf" has "$" in the place of an address`,
	} {
		files := map[string]string{
			"/etc/keepalived/main.conf": text, "/etc/keepalived/conf.d/a.conf": "virtual_ipaddress {\n192.0.2.8\n}",
		}
		addresses, err := Addresses("/etc/keepalived/main.conf", func(pattern string) (map[string][]byte, error) {
			found := map[string][]byte{}
			for name, text := range files {
				if matches, _ := path.Match(pattern, name); matches {
					found[name] = []byte(text)
				}
			}
			return found, nil
		})
		have := strings.Join(addresses, " ")
		if err != nil {
			have = err.Error()
		}
		if have != want {
			t.Errorf("%q gives %s, want %s", text, have, want)
		}
	}
}
