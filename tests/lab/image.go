package lab

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"vipboot.kubevip/tests/lab/programs"
)

// Nothing can be pulled from a name under .invalid.
const (
	registry = "lab.invalid"
	// ImageRepo holds kube-vip on every node, with its version as the only tag.
	ImageRepo = registry + "/kube-vip"

	architecture = runtime.GOARCH
	kubeProxy    = "kube-proxy"
)

// thrifty trades memory for CPU time in the lab's Go programs, of which dozens share a few cores.
var thrifty = []string{"GOGC=400", "GOMAXPROCS=1"}

// files maps the names in an archive to their contents.
type files map[string][]byte

// packImages writes the OCI archive that nodes import. The control plane runs
// in the pause image with its programs mounted from the node, which saves
// each node from unpacking 250 MB.
func (l *Lab) packImages(kubeVIP string) error {
	base := []string{registry + "/pause:lab"}
	for _, name := range []string{APIServer, "kube-controller-manager", "kube-scheduler"} {
		base = append(base, fmt.Sprintf("%s/%s:v%s", registry, name, l.KubeVersion))
	}
	archive := files{"oci-layout": []byte(`{"imageLayoutVersion":"1.0.0"}`)}
	pause, err := archive.addImage(base, "/bin/sleep", "/pause", "infinity")
	if err != nil {
		return err
	}
	vip, err := archive.addImage([]string{ImageRepo + ":" + l.KubeVIPVersion}, kubeVIP, "/kube-vip")
	if err != nil {
		return err
	}
	var etcd, proxy []Vars
	if l.hasKubeProxy {
		proxy, err = archive.addImage([]string{registry + "/" + kubeProxy + ":v" + l.KubeVersion},
			filepath.Join(l.kubeBin, kubeProxy), "/usr/local/bin/"+kubeProxy)
		if err != nil {
			return err
		}
	}
	if l.etcdBin != "" {
		etcd, err = archive.addImage([]string{registry + "/etcd:3.5.0-lab"}, l.etcdBin+"/etcd", "/usr/local/bin/etcd")
		if err != nil {
			return err
		}
	}
	archive["index.json"] = toJSON(Vars{"schemaVersion": 2, "manifests": slices.Concat(pause, vip, etcd, proxy)})
	packed, err := archive.tar()
	if err != nil {
		return err
	}
	return os.WriteFile(l.state("images.tar"), packed, 0o644)
}

// addImage adds an image of one program, and returns its entries for the index.
func (archive files) addImage(names []string, program string, entrypoint ...string) ([]Vars, error) {
	layer, err := programLayer(program, entrypoint[0])
	if err != nil {
		return nil, err
	}
	env := []string{systemPath}
	// kube-vip's timing is under test, so it runs as it would anywhere.
	if entrypoint[0] != "/kube-vip" {
		env = append(env, thrifty...)
	}
	layerRef := archive.addBlob("layer.v1.tar", layer)
	configRef := archive.addBlob("config.v1+json", toJSON(Vars{
		"architecture": architecture,
		"os":           "linux",
		"config":       Vars{"Entrypoint": entrypoint, "Env": env},
		"rootfs":       Vars{"type": "layers", "diff_ids": []any{layerRef["digest"]}},
	}))
	manifest := toJSON(Vars{"schemaVersion": 2, "config": configRef, "layers": []Vars{layerRef}})
	var entries []Vars
	for _, name := range names {
		entry := archive.addBlob("manifest.v1+json", manifest)
		entry["annotations"] = Vars{"io.containerd.image.name": name}
		entries = append(entries, entry)
	}
	return entries, nil
}

func (archive files) addBlob(kind string, data []byte) (descriptor Vars) {
	sum := fmt.Sprintf("%x", sha256.Sum256(data))
	archive["blobs/sha256/"+sum] = data
	return Vars{"mediaType": "application/vnd.oci.image." + kind, "digest": "sha256:" + sum, "size": len(data)}
}

// programLayer packs a program as dest, with the shared libraries it needs.
func programLayer(program, dest string) ([]byte, error) {
	sources := map[string]string{dest: program}
	if path.Base(dest) == kubeProxy {
		if err := addIptables(sources); err != nil {
			return nil, err
		}
	}
	// ldd fails on a static program. conda-forge's need the loader all the same, which sleep brings along.
	libraries, _ := exec.Command("ldd", append(slices.Collect(maps.Values(sources)), "/bin/sleep")...).Output()
	for _, found := range regexp.MustCompile(`(/\S+) \(0x`).FindAllSubmatch(libraries, -1) {
		sources[string(found[1])] = string(found[1])
	}
	layer := files{}
	for name, source := range sources {
		data, err := os.ReadFile(source)
		if err != nil {
			return nil, err
		}
		layer[strings.TrimPrefix(path.Clean(name), "/")] = data
	}
	return layer.tar()
}

func addIptables(sources map[string]string) error {
	const program = "/usr/sbin/xtables-nft-multi"
	if err := programs.Debian(map[string]string{program: "iptables"}); err != nil {
		return err
	}
	for _, verb := range []string{"", "-save", "-restore"} {
		sources["/usr/sbin/iptables"+verb], sources["/usr/sbin/ip6tables"+verb] = program, program
	}
	extensions, err := filepath.Glob("/usr/lib/*/xtables/*.so")
	for _, name := range append(extensions, "/etc/protocols") {
		sources[name] = name
	}
	return err
}

func (archive files) tar() ([]byte, error) {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(archive)) {
		err := w.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(archive[name]))})
		_, writeErr := w.Write(archive[name])
		if err := errors.Join(err, writeErr); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return packed.Bytes(), err
}

func (archive files) tarGzip() ([]byte, error) {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.NoCompression)
	plain, err := archive.tar()
	_, writeErr := w.Write(plain)
	err = errors.Join(err, writeErr, w.Close())
	return packed.Bytes(), err
}

// toJSON is for values that are written out in a test, and so always encode.
func toJSON(value any) []byte {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		panic(err)
	}
	return data
}
