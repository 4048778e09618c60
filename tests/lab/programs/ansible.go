package programs

import "path/filepath"

// Ansible returns the folder with the programs of one release of ansible-core, with paramiko.
func Ansible(release string) (string, error) {
	return conda("ansible-"+release, "ansible-core="+release, "python=3.12", "paramiko=3")
}

// The packages are only unpacked, since they would put a second Ansible on everyone's PATH.
const unpackAnsible = `
mkdir -p "$0/bin"; cd "$0"
apt-get download "$@"
for package in *.deb; do dpkg-deb --extract "$package" .; done
for program in ansible-playbook ansible-galaxy; do
	printf '#!/bin/sh\nPYTHONPATH="%s" exec "%s" "$@"\n' \
		"$PWD/usr/lib/python3/dist-packages" "$PWD/usr/bin/$program" >"bin/$program"
	chmod +x "bin/$program"
done`

// DebianAnsible returns the folder with Debian's Ansible, and that with Mitogen's strategies. It needs root.
func DebianAnsible() (bin, strategies string, err error) {
	needed := map[string]string{}
	for _, name := range []string{"cryptography", "jinja2", "packaging", "paramiko", "resolvelib", "yaml"} {
		needed["/usr/lib/python3/dist-packages/"+name] = "python3-" + name
	}
	needed["/usr/lib/python3.11/distutils/version.py"] = "python3-distutils"
	if err := Debian(needed); err != nil {
		return "", "", err
	}
	tree, err := cached("debian-ansible", func(tree string) error {
		return install([]string{"ansible-core", "ansible-mitogen", "python3-mitogen"}, "sh", "-ec", unpackAnsible, tree)
	})
	return filepath.Join(tree, "bin"), filepath.Join(tree,
		"usr/lib/python3/dist-packages/ansible_mitogen/plugins/strategy"), err
}

// Promtool returns the path of Debian's promtool. Installing it needs root.
func Promtool() (string, error) {
	const path = "/usr/bin/promtool"
	return path, Debian(map[string]string{path: "prometheus"})
}
