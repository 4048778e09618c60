package binary

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"
	"gopkg.in/yaml.v3"
)

var record = flag.Bool("record", false, "write the golden manifests anew, and fail")

func TestGoldenManifests(t *testing.T) {
	cases, _ := filepath.Glob("../../testdata/manifests/*")
	if len(cases) == 0 {
		t.Fatal("there are no cases")
	}
	for _, folder := range cases {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			h, golden := newHost(t), host{T: t, root: folder}
			if golden.exists("node") {
				h.check(os.CopyFS(h.root, os.DirFS(golden.path("node"))))
			}
			var input options
			h.check(yaml.Unmarshal([]byte(golden.read("input.yml")), &input))
			if r := h.run(input); !r.Changed || r.Failed {
				t.Fatal(r.text)
			}
			if *record {
				golden.write("want.yml", h.read(manifestPath))
				t.Fatal("recorded; read the diff, then run without -record")
			}
			if diff := cmp.Diff(golden.read("want.yml"), h.read(manifestPath)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if again := h.run(input); again.Changed {
				t.Errorf("a rerun gives %s", again.text)
			}
		})
	}
}

func TestCommandLine(t *testing.T) {
	t.Setenv("PATH", filepath.Dir(program)+":"+os.Getenv("PATH"))
	testscript.Run(t, testscript.Params{Dir: "../../testdata/scripts"})
}

func TestArgumentsComeFromAFile(t *testing.T) {
	h := newHost(t)
	h.write("args", string(h.arguments(options{"_ansible_new_key": 1})))
	if r := h.execute(exec.Command(program, h.path("args"))); !r.Changed || !r.Facts.First || r.Facts.Reason == "" {
		t.Error(r.text)
	}
	h.refuses(h.execute(exec.Command(program, h.path("absent"))), "no such file")
}

func TestTheSamePodIsLeftAlone(t *testing.T) {
	h := newHost(t)
	h.mounts(nil, superAdmin, true)
	relaid := "# a comment\n" + strings.ReplaceAll(h.read(manifestPath), `"`, "'")
	h.write(manifestPath, relaid)
	h.mounts(nil, superAdmin, false)
	h.check(os.Chmod(h.path(manifestPath), 0o666))
	h.mounts(nil, superAdmin, true)
	if info, _ := os.Stat(h.path(manifestPath)); info.Mode() != 0o640 || h.read(manifestPath) != relaid {
		t.Errorf("the mode is %s, and the text:\n%s", info.Mode(), h.read(manifestPath))
	}
}

func TestGivenFactsAreTrusted(t *testing.T) {
	newHost(t).mounts(options{"kubelet_config_exists": true}, adminConf, true)
	newHost(t).mounts(options{"kubelet_config_exists": "yes", "super_admin_conf_exists": true}, superAdmin, true)
	newHost(t, kubeadmRan, superAdmin).mounts(options{"super_admin_conf_exists": false}, adminConf, true)
}

func TestCheckModeAndRefusalsTouchNothing(t *testing.T) {
	h := newHost(t)
	h.check(os.MkdirAll(h.path(adminConf), 0o755))
	before := h.snapshot()
	r := h.mounts(options{"_ansible_check_mode": true, "_ansible_diff": true}, superAdmin, true)
	if !strings.Contains(r.Diff.After, superAdmin) {
		t.Error(r.text)
	}
	h.refuses(h.run(options{"address": "127.0.0.300", "interface": "absent0", "peers": options{"cp2": "joined"}}),
		"3 problems", "address", "absent0", "kube_control_plane")
	if diff := cmp.Diff(before, h.snapshot()); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyAnEmptyDirectoryIsRemoved(t *testing.T) {
	h := newHost(t, kubeadmRan, adminConf, superAdmin+"/data")
	if r := h.mounts(nil, adminConf, true); !h.exists(superAdmin+"/data") || !strings.Contains(r.text, "holds data") {
		t.Error(r.text)
	}
	h.check(os.Remove(h.path(superAdmin + "/data")))
	r := h.mounts(nil, adminConf, true)
	if h.exists(superAdmin) || !strings.Contains(r.Msg, "Removed the empty directory") {
		t.Error(r.text)
	}
}

func TestAMountedFileThatIsGoneMeansBootstrap(t *testing.T) {
	h := newHost(t, kubeadmRan, adminConf, superAdmin)
	h.mounts(nil, superAdmin, true)
	h.mounts(options{"control_plane_hosts": "cp2,cp1"}, superAdmin, false)
	h.check(os.Remove(h.path(superAdmin)))
	h.mounts(nil, adminConf, true)
}

func TestALeaseNameThatKubesprayNeverPassedStaysUnused(t *testing.T) {
	h := newHost(t, kubeadmRan, adminConf)
	h.options["leader_election_enabled"] = false
	h.mounts(nil, adminConf, true)
	h.write(manifestPath, strings.Replace(h.read(manifestPath),
		`- {name: "vip_leasename", value: "plndr-cp-lock"}`, "", 1))
	if r := h.mounts(options{"leasename": "other"}, adminConf, false); !strings.Contains(r.text, "never reached") {
		t.Error(r.text)
	}
}

func TestScopedNeedsTheCAsKey(t *testing.T) {
	h := newHost(t, kubeadmRan, adminConf)
	h.refuses(h.run(options{"credentials": "scoped"}), "ca.key", "admin_conf")
}

func TestATemplateOfTheUsersOwn(t *testing.T) {
	h := newHost(t)
	builtIn := host{T: t, root: "../../templates"}.read("pod.yml.tmpl")
	h.write("own.tmpl", strings.Replace(builtIn, "  labels:", "  labels:\n    site: {{ .Node | upper | text }}", 1))
	h.mounts(options{"template": h.path("own.tmpl")}, superAdmin, true)
	if !strings.Contains(h.read(manifestPath), `site: "CP1"`) {
		t.Error(h.read(manifestPath))
	}
	r := h.run(options{"template_text": "{{ fail .BGPPeerpass }}", "bgp_peerpass": "s3cret"})
	h.refuses(r, "template")
	if strings.Contains(r.text, "s3cret") {
		t.Error(r.text)
	}
}

func TestSettleKeepsAnImageThatOnlyTheManifestKnows(t *testing.T) {
	h := newHost(t)
	h.mounts(options{"image_repo": "mirror.example:5000/kube-vip", "image_tag": "v0.8.9"}, superAdmin, true)
	h.check(os.RemoveAll(h.path(stateDir)))
	h.mounts(options{"reuse_settings": true}, superAdmin, false)
}

// testdata/formats holds what each format left on a node. Those files never change.
func TestEveryStoredFormatOpens(t *testing.T) {
	h := newHost(t)
	h.check(os.CopyFS(h.root, os.DirFS("../../testdata/formats/1")))
	h.options = asStep("_prepare", nil, options{"node_root": h.root, "reuse_settings": true, "mode": "0644"})
	r := h.run(nil)
	if r.Failed || r.Next != "rollouts" || !strings.Contains(h.read(manifestPath), "mirror.example/kube-vip:v1.0.4") {
		t.Errorf("want the stored settings, and the unfinished change taken up: %s", r.text)
	}
}

func TestAnotherPodIsNotOverwritten(t *testing.T) {
	h := newHost(t)
	const etcd = "{apiVersion: v1, kind: Pod, metadata: {name: etcd}, spec: {containers: [{name: etcd, image: etcd}]}}"
	h.write(manifestPath, "---\n"+etcd)
	h.refuses(h.run(options{"force": true}), "another pod, etcd")
	if !strings.Contains(h.read(manifestPath), etcd) {
		t.Error("the file has changed")
	}
}

func TestAWorkerThatIsPromotedIsFresh(t *testing.T) {
	r := newHost(t, kubeadmRan).mounts(asStep("_prepare", nil, options{"control_plane_hosts": "cp2,cp1"}),
		adminConf, true)
	if r.Next != "" {
		t.Error(r.text)
	}
}

func TestAFirstControlPlaneThatIsNoneIsRefused(t *testing.T) {
	h := newHost(t)
	h.refuses(h.run(options{"first_control_plane": "cp01"}), `"cp01"`, "one of cp1, cp2")
	r := newHost(t, kubeadmRan, adminConf).mounts(options{"first_control_plane": "cp01"}, adminConf, true)
	if !strings.Contains(r.text, "is not a control plane") {
		t.Errorf("want a warning once the cluster exists: %s", r.text)
	}
}

func TestAWriteAtOnceClosesTheJournal(t *testing.T) {
	for _, unguarded := range []options{{"force": true}, {"rollout_timeout": 0}} {
		h := newHost(t)
		h.check(os.CopyFS(h.root, os.DirFS("../../testdata/formats/1")))
		h.mounts(unguarded, adminConf, true)
		if h.exists(journalPath) {
			t.Errorf("%v leaves the journal", unguarded)
		}
	}
}

func TestPolicyIsNeverRecalled(t *testing.T) {
	h := newHost(t, kubeadmRan, adminConf)
	const record = stateDir + "/settings.json"
	h.mounts(options{"rollout_timeout": 0}, adminConf, true)
	if strings.Contains(h.read(record), "rollout") {
		t.Errorf("the record is %s", h.read(record))
	}
	// Release 1.0.0 stored it.
	h.write(record, strings.Replace(h.read(record), `"options": {`,
		`"extra": ["rollout_timeout"], "options": {"rollout_timeout": 0,`, 1))
	h.options = asStep("_prepare", nil, options{"node_root": h.root, "reuse_settings": true})
	if r := h.run(aChange); r.Next != "rollouts" || r.Changed {
		t.Errorf("want a rollout, not a write at once: %s", r.text)
	}
}

func TestTheCommandLineKeepsWhatTheInventorySet(t *testing.T) {
	h := newHost(t)
	origin := options{"from_variables": true, "inventory": []string{"address", "arp_enabled", "controlplane_enabled"}}
	h.mounts(options{"_kubevip": options{"origin": origin}}, superAdmin, true)
	out, _ := exec.Command(program, "status", "--json", "--root", h.root).Output()
	if !strings.Contains(string(out),
		`"drift":false`) {
		t.Errorf("the status is %s", out)
	}
}
