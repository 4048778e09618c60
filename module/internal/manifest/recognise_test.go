package manifest

import (
	"fmt"
	"strings"
	"testing"
)

func podOf(name, image, arguments string) Manifest {
	return Found(fmt.Appendf(nil, "---\n{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: kube-system}, "+
		"spec: {containers: [{name: c, image: %q, args: [%s]}]}}",
		name, image, strings.ReplaceAll(arguments, " ", ", ")))
}

func TestKubeVIPIsKnownByItsContent(t *testing.T) {
	for pod, want := range map[[2]string]bool{
		{"mirror.example/kube-vip@sha256:ab", "manager"}: true, {"kube-vip-iptables", ""}: true,
		{"kube-vip-fips:1", "manager"}:                true,
		{"failover:1", "manager --controlplane=true"}: true, {"kube-vip-cloud-provider:1", "--leader-elect"}: false,
		{"kube-vip/probe:1", "--name=kube-vip"}: false, {"operator:1", "manager"}: false,
		{"proxy:1", "--services"}: false,
	} {
		if found := podOf("other", pod[0], pod[1]); found.IsKubeVIP() != want || (want && !MayBeKubeVIP(found.Text)) {
			t.Errorf("%q: want %t", pod, want)
		}
	}
}

func TestWhatStartsWithABraceIsJSON(t *testing.T) {
	escaped := `{"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [{"name": "\ud83d\ude00", ` +
		`"image": "mirror\/kube-vip"}]}}`
	if found, err := Decode([]byte(escaped)); found.Container().Image != "mirror/kube-vip" {
		t.Error(err)
	}
	if flow := podOf("vip", "kube-vip", "").Text; Found(flow[len("---"):]).Pod != nil {
		t.Error("the kubelet cannot read YAML that starts so")
	}
}

func TestChoose(t *testing.T) {
	const ours, theirs = "manager --arp --controlplane --address=192.0.2.100", "manager --arp --controlplane " +
		"--address=192.0.2.200"
	job := podOf("kube-vip", "kube-vip", ours).Claim()
	for name, test := range map[string]struct {
		// Each file is its name, the Pod's, and the arguments.
		files         []string
		noJob, byName bool
		// want is the file to write, the one that runs, the copies and the number of namesakes.
		want string
	}{
		"none":                             {want: "m  [] 0"},
		"another file":                     {files: []string{"a vip " + ours}, want: "a a [] 0"},
		"another VIP under the same lease": {files: []string{"a vip " + theirs}, want: "a a [] 0"},
		"another VIP and lease":            {files: []string{"a vip " + theirs + " -n other"}, want: "m  [] 0"},
		"the same under our name": {
			files: []string{"a kube-vip " + theirs + " --leaseName=other"}, want: "m  [] 1",
		},
		"the VIP counts before the lease": {files: []string{"a one " + theirs, "b two " + ours}, want: "b b [] 0"},
		"our file is for another job": {
			files: []string{"a vip " + ours, "m other " + theirs + " --leaseName=other"}, want: "a a [] 0",
		},
		"a copy that is hidden": {
			files: []string{"a kube-vip " + ours, "m kube-vip " + ours}, want: "m m [a] 0",
		},
		"a copy that hides": {
			files: []string{"m kube-vip " + ours, "m~ kube-vip " + ours}, want: "m m~ [m~] 0",
		},
		"a copy that runs too": {files: []string{"m kube-vip " + ours, "z vip " + ours}, want: "m m [z] 0"},
		"a neighbour under the same lease": {
			files: []string{"m kube-vip " + ours, "z vip " + theirs}, want: "m m [] 0",
		},
		"hidden settings": {files: []string{"a vip manager --config-file=f"}, want: "a a [] 0"},
		"hidden settings, for a removal": {
			files: []string{"a vip manager --config-file=f"}, byName: true, want: "m  [] 0",
		},
		"no settings": {
			files: []string{"a svc manager --arp --services", "b vip " + theirs}, noJob: true, want: "b b [] 0",
		},
		"no settings, for a removal": {
			files: []string{"b vip " + theirs}, noJob: true, byName: true, want: "m  [] 0",
		},
		"no settings, and two": {
			files: []string{"a one " + ours, "b two " + theirs + " -n other"}, noJob: true, want: "two kube-vips",
		},
	} {
		var files []File
		for _, file := range test.files {
			parts := strings.SplitN(file, " ", 3)
			files = append(files, File{parts[0], podOf(parts[1], "kube-vip:v1.0.3", parts[2])})
		}
		choice, err := Choose("m", files, map[bool]Claim{false: job}[test.noJob], test.byName)
		got := fmt.Sprint(choice.Path, " ", choice.Running.Path, " ", choice.Copies, " ", len(choice.SameName))
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, test.want) {
			t.Errorf("%s: %s, want %s", name, got, test.want)
		}
	}
}
