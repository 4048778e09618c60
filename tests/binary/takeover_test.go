package binary

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const theirPath = "etc/kubernetes/manifests/kube-vip.yaml"

// theirPod is for the host's VIP, in the way of kube-vip's generator.
func theirPod(t *testing.T, changes ...string) string {
	return strings.NewReplacer(append(changes, "v1.2.3", "v1.0.3")...).
		Replace(host{T: t, root: "../../testdata/foreign"}.read("generated/pod.yaml"))
}

func (h host) manifests() (names []string) {
	entries, err := os.ReadDir(h.path(filepath.Dir(manifestPath)))
	h.check(err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func (h host) hasBackupOf(text string) bool {
	for name, content := range h.snapshot() {
		if strings.Contains(name, "/backups/") && content == text {
			return true
		}
	}
	return false
}

func TestATakeoverKeepsTheFileAndLosesNothing(t *testing.T) {
	h := newHost(t, kubeadmRan, adminConf)
	old, stale := theirPod(t, "[manager]", "[manager, --enableNodeLabeling]"), theirPod(t)
	h.write(theirPath, stale)
	h.write(theirPath+".bak", old)
	before := h.snapshot()
	h.refuses(h.run(options{"force": true}), "kube-vip.yaml.bak",
		"enable_node_labeling (true, would be false)", "import")
	if diff := cmp.Diff(before, h.snapshot()); diff != "" {
		t.Fatal(diff)
	}

	h.mounts(options{"enable_node_labeling": true}, adminConf, true)
	names := h.manifests()
	if !slices.Equal(names, []string{"kube-vip.yaml"}) || !h.hasBackupOf(old) || !h.hasBackupOf(stale) {
		t.Fatalf("the files are %q, or a backup is missing", names)
	}
	h.mounts(options{"enable_node_labeling": true}, adminConf, false)
	// Now the file is ours, whatever is done to it.
	h.write(theirPath, theirPod(t, "[manager]", "[manager, --enableNodeLabeling, --services]"))
	h.mounts(options{"enable_node_labeling": true}, adminConf, true)
	if r := h.run(options{"state": "absent"}); r.Failed || h.manifests() != nil {
		t.Error(r.text)
	}
}

func TestNoDefaultReplacesWhatCameFromATakeover(t *testing.T) {
	imported := options{
		"services_enabled": true, "leaseduration": 15, "image_repo": "mirror.example/kube-vip",
		"extra_env": options{"vip_loglevel": -4},
	}
	for name, after := range map[string]func(host){
		"as it is": func(host) {},
		"when its backup is gone": func(h host) {
			h.check(os.RemoveAll(h.path(stateDir + "/backups")))
		},
		"when the manifest is gone": func(h host) { h.check(os.Remove(h.path(theirPath))) },
		"as release 1.1.0 left it":  func(h host) { h.check(os.Remove(h.path(stateDir + "/taken-over.yml"))) },
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, kubeadmRan, adminConf)
			h.write(theirPath, theirPod(t, "[manager]", "[manager, --services, --leaseDuration=15, --log=-4]",
				"ghcr.io/kube-vip", "mirror.example"))
			h.mounts(imported, adminConf, true)
			after(h)
			h.refuses(h.run(nil), "came from the takeover", "services_enabled", "leaseduration (15, would be 5)",
				"image_repo", "vip_loglevel")

			// What is stated is a decision, and what was set later goes back to its default as on any Pod.
			decided := maps.Clone(imported)
			decided["leaseduration"], decided["services_enabled"], decided["retryperiod"] = 20, nil, 2
			h.mounts(decided, adminConf, true)
			h.mounts(options{"image_repo": imported["image_repo"], "extra_env": imported["extra_env"]}, adminConf, true)
			h.refuses(h.run(nil), "image_repo")
		})
	}
}

func TestNoDefaultRaisesTheReleaseThatWasTakenOver(t *testing.T) {
	h := newHost(t, kubeadmRan, adminConf)
	h.write(theirPath, theirPod(t, "v1.2.3", "v1.0.1"))
	h.mounts(options{"image_tag": "v1.0.1"}, adminConf, true)
	h.refuses(h.run(nil), "came from the takeover", "image_tag (v1.0.1, would be v1.0.3)")
	h.mounts(options{"image_tag": "v1.0.2"}, adminConf, true)
	h.mounts(nil, adminConf, true)
}

func TestAPodThatRunsWithoutKubeadmIsGuarded(t *testing.T) {
	const distro = "etc/rancher/rke2/rke2.yaml"
	h := newHost(t, distro)
	h.write(theirPath, strings.Replace(theirPod(t), "{path: /etc/kubernetes/admin.conf", "{path: /"+distro, 1))
	h.refuses(h.run(nil), "admin_conf (/"+distro)
	h.mounts(options{"admin_conf": "/" + distro}, distro, true)
	h.mounts(nil, distro, false)
}

func TestAPrefixIsKeptOnAnOldRelease(t *testing.T) {
	const onTheLink = `"vip_subnet", value: "/24"`
	h, old := newHost(t), options{"version": "0.8.0", "cidr": 24}
	h.mounts(old, superAdmin, true)
	if !strings.Contains(h.read(manifestPath), onTheLink) {
		t.Fatal(h.read(manifestPath))
	}
	// So release 1.1.0 wrote it, and an update restarts nothing.
	h.write(manifestPath, strings.Replace(h.read(manifestPath), "        - {name: "+onTheLink+"}\n", "", 1))
	h.says(h.mounts(old, superAdmin, false), "never reached the link")
}

func TestKubespraysPodIsForeignOnlyIfEdited(t *testing.T) {
	sprayed := func(file, env string) host {
		h := newHost(t, kubeadmRan, adminConf)
		h.write(file, theirPod(t, "{name: dhcp_mode, value: ipv4}", env,
			"namespace: kube-system}",
			"namespace: kube-system, labels: {k8s-app: kube-vip, addonmanager.kubernetes.io/mode: Reconcile}}"))
		return h
	}
	const ofItsTemplate = `{name: vip_leaseduration, value: "15"}`
	h := sprayed(manifestPath, ofItsTemplate)
	h.says(h.mounts(nil, adminConf, true), "go back to their defaults: leaseduration (15, would be 5)")
	h = sprayed(theirPath, ofItsTemplate)
	h.refuses(h.run(nil), "leaseduration")
	h = sprayed(manifestPath, `{name: vip_arpRate, value: "1000"}`)
	h.refuses(h.run(nil), "vip_arpRate")
}

func TestAnotherKubeVIPIsLeftAlone(t *testing.T) {
	h := newHost(t, kubeadmRan, adminConf)
	other := []string{"127.0.0.100", "127.0.0.200", "[manager]", "[manager, --leaseName=other]"}
	h.write(theirPath, theirPod(t, other...))
	h.refuses(h.run(nil), "kube-vip.yaml", "under the same name")

	h.write(theirPath, theirPod(t, append(other, "{name: kube-vip,", "{name: ingress,")...))
	if r := h.mounts(nil, adminConf, true); r.Warnings != nil {
		t.Error(r.text)
	}
	for range 2 {
		out, err := exec.Command(program, "remove", "--root", h.root).CombinedOutput()
		if err != nil || !slices.Equal(h.manifests(), []string{"kube-vip.yaml"}) {
			t.Fatalf("%v: %s", err, out)
		}
	}
}

func TestAnotherKubeVIPInOurFileIsLeftAlone(t *testing.T) {
	h := newHost(t)
	h.write(manifestPath, theirPod(t, "127.0.0.100", "127.0.0.200", "[manager]", "[manager, --leaseName=other]",
		"{name: kube-vip,", "{name: ingress,"))
	h.refuses(h.run(nil), "for other addresses and leases")
	h.refuses(h.run(options{"state": "absent", "force": true}), "for other addresses and leases")
}

func TestACopyRestartsNothingAndIsNotLostInSilence(t *testing.T) {
	h := newHost(t, kubeadmRan, adminConf)
	h.mounts(nil, adminConf, true)
	for file, name := range map[string]string{manifestPath + ".bak": "kube-vip", theirPath: "second"} {
		h.write(file, theirPod(t, "[manager]", "[manager, --services]", "{name: kube-vip,", "{name: "+name+","))
		if r := h.mounts(nil, adminConf, false); !strings.Contains(r.text, "second manifest") {
			t.Error(r.text)
		}
		h.refuses(h.run(aChange), file, "services_enabled")
		h.check(os.Remove(h.path(file)))
	}
}

func TestApplyKeepsWhatRolesSupplied(t *testing.T) {
	h := newHost(t)
	origin := options{
		"from_variables": true, "inventory": []string{"leaseduration"}, "extra": []string{"renewdeadline"},
	}
	h.mounts(options{
		"_kubevip": options{"origin": origin}, "image_repo": "mirror.example/kube-vip", "leaseduration": 19,
		"renewdeadline": 17,
	}, superAdmin, true)
	h.mounts(options{"reuse_settings": true, "keep_defaults": true}, superAdmin, true)
	text := h.read(manifestPath)
	if !strings.Contains(text, "mirror.example") || strings.Contains(text, `"19"`) ||
		strings.Contains(text, `"17"`) {
		t.Error(text)
	}
}

func TestADefaultThatLowersTheReleaseIsNamed(t *testing.T) {
	h := newHost(t, kubeadmRan, adminConf)
	h.options["rollout_timeout"] = 0
	for _, changes := range []options{{"version": "1.2.3"}, nil, {"version": "1.2.3"}, {"version": "1.0.3"}} {
		r := h.mounts(changes, adminConf, true)
		if strings.Contains(r.text, "A default lowers kube-vip from v1.2.3") != (changes == nil) {
			t.Errorf("with %v: %s", changes, r.text)
		}
	}
}

func TestHiddenSettingsAreNotTakenOver(t *testing.T) {
	h := newHost(t, kubeadmRan, adminConf)
	hidden, _, _ := strings.Cut(theirPod(t, "[manager]", "[manager, --config-file=/vip.yml]"), "      env:")
	h.write(theirPath, hidden)
	for _, changes := range []options{nil, {"state": "absent"}, {"step": "handover"}, {"step": "import"}} {
		h.refuses(h.run(changes), "cannot be seen, as it reads its settings from a file")
	}
	if r := h.run(options{"step": "status"}); !strings.Contains(r.text, "Whether the VIP works is unknown") {
		t.Error(r.text)
	}
	h.mounts(options{"force": true, "image_pull_policy": "Never", "extra_args": nil}, adminConf, true)
}

func TestWhatCannotWorkIsRefusedUnlessItRuns(t *testing.T) {
	h := newHost(t)
	h.options["control_plane_hosts"], h.options["pods_subnet"] = "cp2,cp1", "127.0.0.96/28"
	h.refuses(h.run(nil), "pods_subnet")
	peer := options{"addresses": []string{"127.0.0.100"}, "lease": "plndr-cp-lock", "mode": "vip_arp"}
	r := h.mounts(asStep("apply", options{"claims": options{"cp2": peer}}, nil), adminConf, true)
	if len(r.Warnings) != 1 {
		t.Errorf("want a warning on a node that joins such a cluster: %s", r.text)
	}
	if r := h.mounts(aChange, adminConf, true); len(r.Warnings) != 1 {
		t.Errorf("want a warning about what the manifest has: %s", r.text)
	}
	h.check(os.Remove(h.path(manifestPath)))
	h.mounts(nil, adminConf, true)
}

func TestRenderGuardsItsPasswords(t *testing.T) {
	for password, want := range map[string]os.FileMode{"": 0o640, "s3cret": 0o600} {
		h := newHost(t, "out.yml")
		out, err := os.OpenFile(h.path("out.yml"), os.O_WRONLY, 0)
		h.check(err)
		command := exec.Command(program, "render", "--init", "--set=kube_vip_services_enabled=true",
			"--set=kube_vip_bgp_enabled=true",
			"--set=ip=127.0.0.1", "--set=kube_vip_bgp_peeraddress=127.0.0.2", "--set=kube_vip_bgp_peerpass="+password)
		command.Stdout = out
		h.check(command.Run())
		if info, _ := out.Stat(); info.Mode() != want || info.Size() == 0 {
			t.Errorf("with the password %q the mode is %s", password, info.Mode())
		}
	}
}

func TestAPasswordInAMistypedFlagStaysHidden(t *testing.T) {
	for _, words := range [][]string{
		{"--peerPass s3cret"}, {"--peerPass:s3cret"}, {"-peerPass=s3cret"}, {"--peerPas=s3cret"},
		{"--peerPas", "s3cret"}, {"--log=0", "peerPass=s3cret"},
		{"--peerPass\ns3cret"}, {"--peerPass=", "s3cret"}, {"--peerPass", "=", "s3cret"},
	} {
		h := newHost(t)
		r := h.mounts(options{"extra_args": words, "force": true, "_ansible_diff": true}, superAdmin, true)
		if strings.Contains(r.text+h.mounts(options{"_ansible_diff": true}, superAdmin, true).text, "s3cret") {
			t.Errorf("%q: %s", words, r.text)
		}
	}
}

func TestImportGuardsItsPasswords(t *testing.T) {
	h := newHost(t, "vars.yml")
	out, err := os.OpenFile(h.path("vars.yml"), os.O_WRONLY, 0)
	h.check(err)
	command := exec.Command(program, "import", "../../testdata/foreign/bgp/pod.yaml")
	var stderr strings.Builder
	command.Stdout, command.Stderr = out, &stderr
	h.check(command.Run())
	info, _ := out.Stat()
	if info.Mode() != 0o600 || !strings.Contains(h.read("vars.yml"), "s3cret") ||
		strings.Contains(stderr.String(), "s3cret") {
		t.Errorf("the mode is %s, and it says %s", info.Mode(), &stderr)
	}
	h.write("broken.yml",
		"apiVersion: v1\nkind: Pod\nspec: {containers: [{env: [{name: bgp_peerpass, value: *s3cret}]}]}\n")
	for file, want := range map[string]string{
		h.path("broken.yml"): "not valid for a Pod", "/dev/zero": "larger than the limit of 256 KiB",
	} {
		said, err := exec.Command(program, "import", file).CombinedOutput()
		if err == nil || !strings.Contains(string(said), want) || strings.Contains(string(said), "s3cret") {
			t.Errorf("%s: %s", file, said)
		}
	}
}

// adopt makes the cluster one that the role has never seen.
func (c *cluster) adopt(pod string) {
	c.check(os.RemoveAll(c.path(stateDir)))
	c.check(os.Remove(c.path(manifestPath)))
	c.write(theirPath, pod)
	c.check(os.Chmod(c.path(theirPath), 0o600))
	c.Lock()
	defer c.Unlock()
	c.file, c.theirs = theirPath, pod
}

func TestLiveAFailedTakeoverBringsTheOldFileBack(t *testing.T) {
	c := newCluster(t)
	old := theirPod(t, "{name: kube-vip,", "{name: vip,", "[manager]",
		fmt.Sprintf("[manager, --port=%d]", c.options["apiserver_port"]))
	c.adopt(old)
	out, _ := c.commandLine("status", "--node-name=cp1").Output()
	said := string(out)
	if !strings.Contains(said, "Running") || !strings.Contains(said, "run import") ||
		strings.Contains(said, "Correct the settings") {
		t.Error(said)
	}
	r := c.run(options{"image_tag": absentTag})
	info, _ := os.Stat(c.path(theirPath))
	if !strings.Contains(r.Msg, "is back and runs") || c.read(theirPath) != old || info.Mode() != 0o600 {
		t.Fatal(r.text)
	}
	r = c.mounts(nil, adminConf, true)
	if !r.Verified || len(c.manifests()) != 1 || !strings.Contains(r.text, "the Pod's name") {
		t.Error(r.text)
	}
}
