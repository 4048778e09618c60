package operation

import (
	"cmp"
	"strings"

	"vipboot.kubevip/module/internal/endpoint"
	"vipboot.kubevip/module/internal/settings"
)

// useOwnAPIServer goes by its manifest, since the inventory may mean a proxy. The flags are empty on a worker.
func (c *call) useOwnAPIServer() map[string]string {
	flags := c.apiServerFlags()
	if len(flags) > 0 {
		c.API.Host, c.API.Port = cmp.Or(settings.BoundAddress(flags["bind-address"]), "127.0.0.1"), flags["secure-port"]
	}
	return flags
}

func (c *call) apiServerFlags() map[string]string {
	pod, _ := c.StaticPod("kube-apiserver")
	flags := map[string]string{}
	for _, argument := range pod.Arguments() {
		name, value, _ := strings.Cut(strings.TrimPrefix(argument, "--"), "=")
		flags[name] = value
	}
	if len(flags) > 0 {
		flags["secure-port"] = cmp.Or(flags["secure-port"], "6443")
	}
	return flags
}

func ownAPIServer(flags map[string]string) endpoint.Endpoint {
	return endpoint.New(flags["advertise-address"], flags["secure-port"])
}
