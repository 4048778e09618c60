package settings

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"vipboot.kubevip/module/internal/release"
)

// ManifestName is the file that kubespray writes too.
const ManifestName = "kube-vip.yml"

// ManifestPath is where the manifest goes.
func (o Options) ManifestPath() string {
	return path.Clean(cmp.Or(o.Dest, path.Join(o.ManifestDir, ManifestName)))
}

// OtherControlPlanes lists the inventory's control planes without this one.
func (o Options) OtherControlPlanes() []string {
	return slices.DeleteFunc(slices.Clone(o.ControlPlaneHosts), func(host string) bool {
		return host == o.InventoryHostname
	})
}

func (c *checker) checkPosition() {
	c.Node = strings.ToLower(cmp.Or(c.NodeName, c.InventoryHostname))
	if c.Node == "" && !c.misspelt("inventory_hostname", "node_name") {
		c.refuse("inventory_hostname is unset. Give this host's name.")
	}
	switch {
	case c.FirstControlPlane != "":
		c.First = c.FirstControlPlane == c.InventoryHostname
	case len(c.ControlPlaneHosts) > 0:
		c.First = c.ControlPlaneHosts[0] == c.InventoryHostname
	case c.Given("init_node"):
		c.First = c.InitNode
	case !c.misspelt("control_plane_hosts", "first_control_plane"):
		c.refuse("Nothing says which node runs kubeadm init. " +
			"Set control_plane_hosts, first_control_plane or init_node.")
	}
	if len(c.ControlPlaneHosts) > 0 && !slices.Contains(c.ControlPlaneHosts, c.InventoryHostname) {
		c.refuse("%s is not in %s. Run this on control planes only.",
			c.show("inventory_hostname"), c.show("control_plane_hosts"))
	}
	if c.KubeVersion != "" {
		c.Kubernetes = c.parseVersion("kube_version", c.KubeVersion)
	}
}

func (c *checker) parseVersion(option, text string) release.Version {
	version, err := release.Parse(text)
	if err != nil {
		c.refuse("%s %v. Correct it.", c.show(option), err)
	} else if _, isNumber := c.input.Values[option].(json.Number); isNumber && option == "kube_version" &&
		version[1] < 10 {
		c.refuse("%s is a number, and YAML drops the zero of 1.30. Put it in quotes.", c.show(option))
	}
	return version
}

func (c *checker) checkPaths() {
	for _, given := range [][2]string{
		{"manifest_dir", c.ManifestDir}, {"cert_dir", c.CertDir}, {"textfile_dir", c.TextfileDir},
		{"control_plane_health_check_ca_path", c.APICheckCAPath},
	} {
		if given[1] != "" && !path.IsAbs(given[1]) {
			c.refuse("%s is a relative path. Start it with a slash.", c.show(given[0]))
		}
	}
	if strings.HasPrefix(path.Base(c.ManifestPath()), ".") {
		c.refuse("%s starts with a dot, so the kubelet would ignore it. Choose another name.", c.show("dest"))
	}
	if slices.Contains(strings.Split(c.AdminConf, "/"), "..") {
		c.refuse("%s holds '..', which a hostPath must not. Give the full path.", c.show("admin_conf"))
	}
	bits, err := strconv.ParseUint(c.Mode, 8, 9)
	c.FileMode = fs.FileMode(bits)
	if err != nil || bits&0o400 == 0 {
		c.refuse("%s is not a mode that its owner can read. Write it in quotes, as \"0640\".", c.show("mode"))
	}
	if c.Credentials == "scoped" && c.AdminConf != "" {
		c.warn("%s wins over %s. Unset one of them.", c.show("admin_conf"), c.show("credentials"))
	}
}
