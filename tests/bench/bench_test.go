//go:build bench

package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"vipboot.kubevip/tests/apiserver"
	"vipboot.kubevip/tests/lab"
)

type variant struct{ name, body string }

const (
	floor     = "floor"
	role      = "role"
	theirs    = "kubespray's tasks"
	wired     = "role in kubespray"
	theirBase = "floor in kubespray"
	// bareRole has the role's two tasks without its work, and so is what Ansible itself costs.
	bareRole = "floor and an include"
)

func variants(t *testing.T, l *lab.Lab) ([]variant, []string) {
	const bareCommand = "tasks: [{raw: 'true', changed_when: false}]"
	all := []variant{{floor, bareCommand}, {role, "roles: [vipboot.kubevip.kube_vip]"}}
	plain, edited := lab.CopyKubespray(t), lab.CopyKubespray(t)
	if plain == "" {
		t.Log("KUBESPRAY_DIR names no checkout, so there is no comparison with kubespray")
		return all, nil
	}
	l.Wire(t, edited).MustSucceed(t)
	// Each writes a manifest of its own, so that each finds it unchanged.
	const inKubespray = `roles: [kubespray_defaults], vars: {kube_manifest_dir: %s},
  tasks: [{import_role: {name: %s/roles/kubernetes/node, tasks_from: loadbalancer/kube-vip.yml}}]`
	return append(all,
		variant{theirBase, "roles: [kubespray_defaults], " + bareCommand},
		variant{bareRole, "roles: [kubespray_defaults], " +
			`tasks: [{raw: 'true', changed_when: false}, {include_tasks: none.yml, when: "'next' in groups", ` +
			`run_once: true}]`},
		variant{theirs, fmt.Sprintf(inKubespray, "/root", plain)},
		variant{wired, fmt.Sprintf(inKubespray, "/etc/kubernetes/manifests", edited)},
	), lab.KubesprayEnv(plain)
}

func playbook(all []variant, rounds int) string {
	var text strings.Builder
	for range rounds {
		for _, v := range all {
			fmt.Fprintf(&text, "- {name: %q, hosts: kube_control_plane, gather_facts: false,\n  %s}\n", v.name, v.body)
		}
	}
	return text.String() + "- {name: end, hosts: localhost, gather_facts: false}\n"
}

var clock = regexp.MustCompile(`(?m)^clock (\S+) (.*)$`)

// medians gives each play's median time in seconds.
func medians(output string) map[string]float64 {
	samples := map[string][]float64{}
	ticks := clock.FindAllStringSubmatch(output, -1)
	for index := range ticks[1:] {
		start, _ := strconv.ParseFloat(ticks[index][1], 64)
		end, _ := strconv.ParseFloat(ticks[index+1][1], 64)
		samples[ticks[index][2]] = append(samples[ticks[index][2]], end-start)
	}
	result := map[string]float64{}
	for name, times := range samples {
		slices.Sort(times)
		result[name] = times[len(times)/2]
	}
	return result
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func createMirrorPod(t *testing.T, server *apiserver.Server, host *lab.Node) {
	pod := host.Pod(t)
	pod.Name, pod.Spec.NodeName = pod.Name+"-"+host.Name, host.Name
	pod.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "hash"}
	text, err := json.Marshal(pod)
	check(t, err)
	file := filepath.Join(t.TempDir(), "pod.json")
	check(t, os.WriteFile(file, text, 0o644))
	_, err = server.Kubectl(apiserver.AdminConf, "create", "--filename", file)
	check(t, err)
}

// Every host has a real API server on its loopback, and a mirror pod there,
// so the role does all that it does on a running cluster.
func TestUnchangedRun(t *testing.T) {
	l := lab.New(t, lab.Options{Hosts: 30})
	server := apiserver.Start(t)
	server.BindAdmins(t)
	adminConf, err := os.ReadFile(filepath.Join(server.Dir, apiserver.AdminConf))
	check(t, err)
	for _, host := range l.Hosts {
		host.PretendKubeadmRan(t, false)
		host.WriteFile(t, lab.AdminConf, string(adminConf))
		host.Forward(t, "127.0.0.1:6443", fmt.Sprint("127.0.0.1:", server.Port))
	}
	l.Vars["kube_proxy_mode"] = "ipvs"
	all, env := variants(t, l)
	callbacks, err := filepath.Abs("callback_plugins")
	check(t, err)
	env = append(env, "ANSIBLE_CALLBACK_PLUGINS="+callbacks)
	// These hosts have no kubelet, so there is no pod to wait for.
	l.Ansible(t, lab.Play{Playbook: playbook(all, 1), Env: env, Vars: lab.Vars{"kube_vip_rollout_timeout": 0}}).
		MustSucceed(t)
	for _, host := range l.Hosts {
		createMirrorPod(t, server, host)
	}

	before := l.Hosts[0].SSHCommands(t)
	l.Ansible(t, lab.Play{Args: []string{"-v"}}).MustSay(t, "The API server confirms").MustChangeNothing(t)
	if commands := l.Hosts[0].SSHCommands(t) - before; commands != 1 {
		t.Errorf("an unchanged host ran %d ssh commands", commands)
	}

	workers := filepath.Join(t.TempDir(), "workers.ini")
	check(t, os.WriteFile(workers, []byte("[kube_node]\nworker[1:1000]\n"), 0o644))
	// Ansible's cost for each task and play weighs more on few hosts.
	few, many := limits{floors: 2.5, gain: 7.5}, limits{floors: 2.3, gain: 9}
	for _, size := range []struct {
		name          string
		hosts, rounds int
		args          []string
		limits        limits
	}{
		{"3 hosts", 3, 15, nil, few},
		{"3 hosts and 1000 workers", 3, 9, []string{"--inventory", workers}, few},
		{"30 hosts", 30, 3, nil, many},
	} {
		t.Run(size.name, func(t *testing.T) {
			result := l.Ansible(t, lab.Play{
				Playbook: playbook(all, size.rounds), Env: env, ControlPlanes: l.Hosts[:size.hosts], Args: size.args,
			})
			result.MustChangeNothing(t)
			judge(t, all, medians(result.Output), size.limits)
		})
	}
}

// limits are the most that the role may take in floors, and the least that it must gain on kubespray's tasks.
type limits struct{ floors, gain float64 }

func judge(t *testing.T, all []variant, took map[string]float64, want limits) {
	for _, v := range all {
		t.Logf("%-20s %.3f s", v.name, took[v.name])
	}
	for name, base := range map[string]string{role: floor, wired: theirBase} {
		if took[name] == 0 {
			continue
		}
		t.Logf("%s: %.2f times the %s", name, took[name]/took[base], base)
		if took[name] > want.floors*took[base] {
			t.Errorf("want at most %g times", want.floors)
		}
		if took[theirs] == 0 {
			continue
		}
		t.Logf("%s: %.1f times faster than %s", name, took[theirs]/took[name], theirs)
		if took[theirs] < want.gain*took[name] {
			t.Errorf("want at least %g times", want.gain)
		}
	}
}
