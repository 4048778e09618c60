package lab

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gopkg.in/yaml.v3"

	"vipboot.kubevip/tests/lab/programs"
)

const (
	mirrorAddress = HubAddress + ":5000"
	// The releases that kubespray is told it gets.
	etcdVersion, containerdVersion = "3.5.16", "1.7.29"
)

// mirror is what an offline kubespray downloads from: files, and a registry.
type mirror struct {
	files, blobs files
	// images has the manifests by the last part of a name, with the tag if that matters.
	images map[string]Vars
	vars   Vars
}

// startMirror serves the programs of Debian and conda-forge from the hub, and points kubespray's variables there.
func (l *Lab) startMirror(t testing.TB, kubeVIP string, versions []string) {
	t.Helper()
	m := &mirror{files: files{}, blobs: files{}, images: map[string]Vars{}, vars: l.Vars}
	settings, err := scripts.ReadFile("scripts/kubespray.yml")
	check(t, err)
	check(t, yaml.Unmarshal(settings, &m.vars))
	m.addTools(t)
	m.addImage(t, "pause", "/bin/sleep", "/pause", "infinity")
	m.addImage(t, "kube-vip:"+l.KubeVIPVersion, kubeVIP, "/kube-vip")
	for _, version := range versions {
		m.addKubernetes(t, version)
	}
	for _, name := range []string{"kube_vip_image_repo", "k8s_image_pull_policy"} {
		delete(m.vars, name)
	}
	maps.Copy(m.vars, Vars{
		"kube_image_repo": registry, "github_image_repo": registry, "quay_image_repo": registry,
		"etcd_version": etcdVersion, "containerd_version": containerdVersion,
		"containerd_registries_mirrors": []Vars{{
			"prefix": registry, "mirrors": []Vars{
				{"host": "http://" + mirrorAddress, "capabilities": []string{"pull", "resolve"}},
			},
		}},
	})
	listener := l.Hub.listen(t, mirrorAddress)
	go func() { _ = http.Serve(listener, m) }()
}

func read(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(name)
	check(t, err)
	return data
}

func (m *mirror) addFile(name string, data []byte) (url, checksum string) {
	m.files["/"+name] = data
	return "http://" + mirrorAddress + "/" + name, fmt.Sprintf("sha256:%x", sha256.Sum256(data))
}

func (m *mirror) addTools(t testing.TB) {
	check(t, programs.Debian(map[string]string{
		"/usr/bin/containerd": "containerd", "/usr/sbin/runc": "runc",
		"/usr/lib/cni/bridge": "containernetworking-plugins",
	}))
	etcd, err := programs.StackedEtcd()
	check(t, err)
	crictl, err := programs.Crictl()
	check(t, err)
	archive := func(tool, checksumVariable, folder string, programs ...string) {
		contents := files{}
		for _, program := range programs {
			contents[path.Join(folder, filepath.Base(program))] = read(t, program)
		}
		// The images are pulled with crictl, and kubespray installs this all the same.
		if tool == "nerdctl" {
			contents[tool] = []byte("#!/bin/sh\n")
		}
		packed, err := contents.tarGzip()
		check(t, err)
		m.vars[tool+"_download_url"], m.vars[checksumVariable] = m.addFile(tool+".tar.gz", packed)
	}
	archive("containerd", "containerd_archive_checksum", "bin", "/usr/bin/containerd",
		"/usr/bin/containerd-shim-runc-v2", "/usr/bin/ctr")
	archive("cni", "cni_binary_checksum", "", "/usr/lib/cni/bridge", "/usr/lib/cni/host-local", "/usr/lib/cni/loopback")
	archive("etcd", "etcd_binary_checksum", "etcd-v"+etcdVersion+"-linux-"+architecture, etcd+"/etcd",
		etcd+"/etcdctl", etcd+"/etcdutl")
	archive("crictl", "crictl_binary_checksum", "", crictl)
	archive("nerdctl", "nerdctl_archive_checksum", "")
	m.vars["runc_download_url"], m.vars["runc_binary_checksum"] = m.addFile("runc", read(t, "/usr/sbin/runc"))
	m.addImage(t, "etcd", etcd+"/etcd", "/usr/local/bin/etcd")
}

func (m *mirror) addKubernetes(t testing.TB, version string) {
	bin, err := programs.Kubernetes(version)
	check(t, err)
	for _, name := range []string{"kubeadm", "kubectl", "kubelet"} {
		_, checksum := m.addFile(version+"/"+name, read(t, filepath.Join(bin, name)))
		key := "lab_" + name + "_checksums"
		if m.vars[key] == nil {
			m.vars[key] = Vars{}
		}
		m.vars[key].(Vars)[version] = checksum
		m.vars[name+"_binary_checksum"] = "{{ " + key + "[kube_version] }}"
		m.vars[name+"_download_url"] = "http://" + mirrorAddress + "/{{ kube_version }}/" + name
	}
	for _, name := range []string{APIServer, "kube-controller-manager", "kube-scheduler", kubeProxy} {
		m.addImage(t, name+":v"+version, filepath.Join(bin, name), "/usr/local/bin/"+name)
	}
}

func (m *mirror) addImage(t testing.TB, name, program string, entrypoint ...string) {
	entries, err := m.blobs.addImage([]string{name}, program, entrypoint...)
	check(t, err)
	m.images[name] = entries[0]
}

func (m *mirror) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	data, found := m.files[r.URL.Path]
	if repository, reference, isManifest := strings.Cut(r.URL.Path, "/manifests/"); isManifest {
		w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
		r.URL.Path = m.digestOf(path.Base(repository), reference)
	}
	if digest := path.Base(r.URL.Path); strings.HasPrefix(digest, "sha256:") {
		w.Header().Set("Docker-Content-Digest", digest)
		data, found = m.blobs["blobs/"+strings.Replace(digest, ":", "/", 1)]
	}
	if !found {
		http.NotFound(w, r)
		return
	}
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
}

func (m *mirror) digestOf(name, reference string) string {
	// kubeadm pulls it, although it is turned off.
	if name == "coredns" {
		name = "pause"
	}
	for _, key := range []string{name + ":" + reference, name} {
		if entry := m.images[key]; entry != nil && !strings.HasPrefix(reference, "sha256:") {
			return entry["digest"].(string)
		}
	}
	return reference
}
