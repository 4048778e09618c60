// Package ansible runs the installed collection under real Ansible, against ssh hosts with no cluster.
package ansible

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"vipboot.kubevip/tests/lab"
)

const stateDirectory = "/var/lib/vipboot.kubevip"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// wantCommands checks that a play changes nothing, with that many ssh commands on each host.
func wantCommands(t *testing.T, l *lab.Lab, play lab.Play, hosts []*lab.Node, want int) {
	t.Helper()
	var before []int
	for _, host := range hosts {
		before = append(before, host.SSHCommands(t))
	}
	l.Ansible(t, play).MustChangeNothing(t)
	for index, host := range hosts {
		if commands := host.SSHCommands(t) - before[index]; commands != want {
			t.Errorf("%s ran %d ssh commands, want %d", host, commands, want)
		}
	}
}

// installRerunReorder is the whole story, for any play that applies the role to three fresh hosts.
func installRerunReorder(t *testing.T, l *lab.Lab, play lab.Play) {
	t.Helper()
	hosts := l.Hosts[:3]
	play.ControlPlanes = hosts
	l.Ansible(t, play).MustSucceed(t)
	lab.WantMounts(t, hosts, lab.SuperAdminConf, lab.AdminConf)
	l.Ansible(t, play).MustChangeNothing(t)
	for index, host := range hosts {
		host.PretendKubeadmRan(t, index == 0)
	}
	play.ControlPlanes = slices.Concat(hosts[1:], hosts[:1])
	l.Ansible(t, play).MustSucceed(t)
	for _, host := range hosts {
		if mounted := host.MountedKubeconfig(t); !host.Exists(mounted) {
			t.Errorf("%s mounts %s, which it lacks", host, mounted)
		}
	}
}

func wantToldOnce(t *testing.T, result lab.Result, cause string) {
	t.Helper()
	if told := len(regexp.MustCompile(`(?m)^fatal.*`+cause).FindAllString(result.Output, -1)); told != 1 {
		t.Errorf("%q is told %d times:\n%s", cause, told, result.Output)
	}
}

func TestRole(t *testing.T) {
	l := lab.New(t, lab.Options{Hosts: 4})
	hosts, worker := l.Hosts[:3], l.Hosts[3]
	play := lab.Play{ControlPlanes: hosts, Workers: []*lab.Node{worker}}

	l.Ansible(t, lab.Play{ControlPlanes: hosts, Args: []string{"--check", "--diff"}}).MustSucceed(t).MustSay(t,
		"+ path: "+lab.SuperAdminConf)
	refused := l.Ansible(t, lab.Play{ControlPlanes: hosts, Vars: lab.Vars{"kube_vip_address": worker.Address + "0000"}})
	wantToldOnce(t, refused.MustFail(t), "kube_vip_address")
	if strings.Contains(refused.Output, `"run"`) {
		t.Errorf("the state of the run is printed:\n%s", refused.Output)
	}
	if hosts[0].Exists(stateDirectory) || hosts[0].Exists(lab.Manifest) {
		t.Fatal("check mode or a refusal left something on the node")
	}
	installRerunReorder(t, l, play)
	wantCommands(t, l, play, hosts, 1)
	if worker.SSHCommands(t) > 0 {
		t.Error("the worker was contacted")
	}

	t.Run("the step after kubeadm is free once the state is final", func(t *testing.T) {
		wantCommands(t, l,
			lab.Play{ControlPlanes: hosts, Vars: lab.Vars{"kube_vip_credentials": "kubespray"}, Playbook: `
- {hosts: all, gather_facts: false, roles: [vipboot.kubevip.kube_vip]}
- hosts: kube_control_plane
  gather_facts: false
  tasks:
    - import_role: {name: vipboot.kubevip.kube_vip, tasks_from: settle}
    - assert:
        that:
          - kubevip_first_control_plane == (inventory_hostname == 'host1')
          - kubevip_kubeconfig is match('/etc/kubernetes/')
          - kubevip_reason is search('control plane')
`}, hosts, 1)
	})

	t.Run("a change on the last host alone is made", func(t *testing.T) {
		l.Ansible(t, play).MustSucceed(t)
		output := l.Ansible(t, lab.Play{
			ControlPlanes: hosts, HostVars: map[string]lab.Vars{
				"host3": {"kube_vip_extra_env": lab.Vars{"vip_arpRate": "1234"}},
			},
		}).MustSucceed(t).Output
		if strings.Count(output, "\nChanged vip_arpRate on host3") != 1 || strings.Contains(output, "(item=)") {
			t.Errorf("want one summary, and no turn that was not taken:\n%s", output)
		}
		if !strings.Contains(hosts[2].ReadFile(t, lab.Manifest), "1234") {
			t.Error("host1 had nothing to do, and skipped the rollout for host3 as well")
		}
	})

	t.Run("a value is evaluated once, under any strategy", func(t *testing.T) {
		for strategy, playbook := range map[string]string{"linear": "", "free": `
- {hosts: all, gather_facts: false, strategy: free, roles: [vipboot.kubevip.kube_vip]}
- name: Each host keeps the state of its own run
  hosts: all
  gather_facts: false
  tasks: [assert: {that: "kubevip_turn.results[0].run.summary.initiator == inventory_hostname"}]
`} {
			changing := lab.Vars{"kube_vip_extra_env": lab.Vars{"vip_arpRate": "{{ 1000000 + now().microsecond }}"}}
			l.Ansible(t, lab.Play{ControlPlanes: hosts, Vars: changing, Playbook: playbook}).MustSucceed(t)
			for _, host := range hosts {
				left := host.Run(t, "ls", stateDirectory)
				if strings.Contains(left, "stage") || !strings.Contains(host.ReadFile(t, lab.Manifest), "vip_arpRate") {
					t.Errorf("under %s, %s is unchanged or keeps %s", strategy, host, left)
				}
			}
		}
	})

	t.Run("a refusal on one host stops the others before any write", func(t *testing.T) {
		before := hosts[0].ReadFile(t, lab.Manifest)
		change := lab.Vars{"kube_vip_leaseduration": 6}
		refused := lab.Play{
			ControlPlanes: hosts, Vars: change,
			HostVars: map[string]lab.Vars{"host2": {"kube_vip_interface": "absent0"}},
		}
		wantToldOnce(t, l.Ansible(t, refused).MustFail(t).MustSay(t, "The result of host1 says why"),
			"The run was refused on host2")
		if hosts[0].ReadFile(t, lab.Manifest) != before {
			t.Error("host1 was written")
		}
		l.Ansible(t, lab.Play{ControlPlanes: hosts, Vars: change, Args: []string{"--check"}}).MustSucceed(t).MustSay(t,
			"host1, host2 and host3 would be written at once")
	})

	t.Run("a host that is lost in the rollout is named", func(t *testing.T) {
		// Its login shell fails as soon as the plan has left a stage.
		hosts[1].WriteFile(t, "/root/shell",
			"#!/bin/sh\nls "+stateDirectory+"/stage-* >/dev/null 2>&1 && exit 255\nexec sh \"$@\"\n")
		hosts[1].Run(t, "chmod", "+x", "/root/shell")
		l.Ansible(t, lab.Play{
			ControlPlanes: hosts, Vars: lab.Vars{"kube_vip_leaseduration": 9},
			HostVars: map[string]lab.Vars{"host2": {"ansible_shell_executable": "/root/shell"}},
			Playbook: "- hosts: all\n  any_errors_fatal: true\n  gather_facts: false\n  roles: " +
				"[vipboot.kubevip.kube_vip]\n",
		}).MustFail(t).MustSay(t, "host2 could not be reached in its turn")
		l.Ansible(t, lab.Play{ControlPlanes: hosts}).MustSucceed(t)
		wantCommands(t, l, play, hosts, 1)
	})

	t.Run("a failure is told once, whichever calls are lost", func(t *testing.T) {
		// The host's login shell fails, as ssh does, on each call whose arguments match.
		losing := func(host *lab.Node, pattern string) lab.Vars {
			host.WriteFile(t, "/root/shell", "#!/bin/sh\ninput=$(cat)\ncase $input in "+pattern+
				") exit 255;; esac\nprintf %s \"$input\" | sh \"$@\"\n")
			host.Run(t, "chmod", "+x", "/root/shell")
			return lab.Vars{"ansible_shell_executable": "/root/shell"}
		}
		lost := lab.Play{ControlPlanes: hosts, Vars: lab.Vars{
			"kube_vip_leaseduration": 8,
		}, HostVars: map[string]lab.Vars{
			"host1": losing(hosts[0], `*'"step": "_finish"'*`), "host2": {"kube_vip_interface": "absent0"},
		}}
		wantToldOnce(t, l.Ansible(t, lost).MustFail(t).MustSay(t, "[host1]: UNREACHABLE",
			"The result of host1 says why"), "was refused on host2")

		for _, host := range hosts {
			lost.HostVars[host.Name] = losing(host, `*'"step": "_turn"'*'"state": {'*`)
		}
		cutOff := l.Ansible(t, lost).MustFail(t).MustSay(t, "the result of host1 says why; run again to finish")
		wantToldOnce(t, cutOff, "no control plane could be reached")
		l.Ansible(t, lab.Play{ControlPlanes: hosts}).MustSucceed(t)
	})

	t.Run("a new node needs the lease that the others run", func(t *testing.T) {
		hosts[0].Run(t, "ip", "address", "add", l.VIP, "dev", "eth0")
		defer hosts[0].Run(t, "ip", "address", "delete", l.VIP+"/32", "dev", "eth0")
		join := lab.Play{
			ControlPlanes: l.Hosts, Args: []string{"--limit", worker.Name},
			Vars: lab.Vars{"kube_vip_leasename": "other"},
		}
		l.Ansible(t, join).MustFail(t).MustSay(t, "kube_vip_leasename differs from what kube-vip on host1 runs")
		if worker.Exists(lab.Manifest) {
			t.Error("the node was written")
		}
	})

	t.Run("a fresh first node does not found a second cluster", func(t *testing.T) {
		first := lab.Play{ControlPlanes: []*lab.Node{worker, hosts[0]}, Args: []string{"--limit", worker.Name}}
		l.Ansible(t, first).MustFail(t).MustSay(t, "end of kube_control_plane")
		first.HostVars = map[string]lab.Vars{hosts[0].Name: {"ansible_port": 1}}
		l.Ansible(t, first).MustSucceed(t).MustSay(t, "[WARNING]", "host1 could not be asked")
	})

	t.Run("status reports an unreachable node too", func(t *testing.T) {
		status := lab.Play{
			ControlPlanes: hosts, Playbook: "vipboot.kubevip.status",
			HostVars: map[string]lab.Vars{"host1": {"ansible_port": 1}},
			Vars:     lab.Vars{"kube_vip_report_file": filepath.Join(t.TempDir(), "report.txt")},
		}
		l.Ansible(t, status).MustFail(t).MustSay(t, "UNITS host1 ?", "host1: It could not be examined",
			"host2: The node's API server does not report", "The API is down", "kube-vip does not run")
		report, err := os.ReadFile(status.Vars["kube_vip_report_file"].(string))
		check(t, err)
		lab.Result{Output: string(report)}.MustSay(t, "host1: It could not", "== host2: status", "== host3: status")
	})

	t.Run("remove takes the binary too", func(t *testing.T) {
		remove := lab.Play{
			ControlPlanes: hosts, Playbook: "vipboot.kubevip.remove",
			Vars: lab.Vars{"loadbalancer_apiserver": lab.Vars{"address": "192.0.2.200"}},
		}
		l.Ansible(t, remove).MustSucceed(t)
		if hosts[0].Exists(stateDirectory) || hosts[0].Exists(lab.Manifest) {
			t.Error("something remains")
		}
	})
}

func TestPlaybooksFindTheInventory(t *testing.T) {
	l := lab.New(t, lab.Options{Hosts: 1})
	l.Ansible(t, lab.Play{}).MustSucceed(t)
	folder := t.TempDir()
	writeFile(t, folder+"/group_vars/k8s_cluster/addons.yml", "kube_vip_leaseduration: 15\n")
	args := []string{"--inventory", writeFile(t, folder+"/inventory.ini", "[kube_node]\n")}
	l.Ansible(t, lab.Play{Playbook: "vipboot.kubevip.status", Args: args}).MustSay(t, "There is drift")
	l.Ansible(t, lab.Play{Playbook: "vipboot.kubevip.settle", Args: args}).MustSucceed(t).MustSay(t,
		"This node will run kubeadm init")
	if text := l.Hosts[0].ReadFile(t, lab.Manifest); !strings.Contains(text, `"vip_leaseduration", value: "15"`) {
		t.Errorf("group_vars/k8s_cluster was not read:\n%s", text)
	}

	l.Ansible(t, lab.Play{Args: []string{"--extra-vars=kube_vip_leaseduration=20"}}).MustSucceed(t)
	for range 2 {
		l.Ansible(t, lab.Play{Playbook: "vipboot.kubevip.settle", Args: args}).MustChangeNothing(t)
	}
	for _, playbook := range []string{"vipboot.kubevip.settle", "vipboot.kubevip.apply"} {
		l.Ansible(t, lab.Play{Playbook: playbook, Vars: lab.Vars{"kube_vip_enabled": false}}).MustFail(t).MustSay(t,
			"kube_vip_enabled is false")
	}

	for _, playbook := range []string{"status", "settle", "remove", "handover", "drill"} {
		l.Ansible(t, lab.Play{
			Playbook: "vipboot.kubevip." + playbook, ControlPlanes: []*lab.Node{}, Workers: l.Hosts,
			Args: []string{"--tags=kube-vip"},
		}).
			MustFail(t).MustSay(t, "no host in the group kube_control_plane")
	}
	l.Ansible(t, lab.Play{
		Playbook: "vipboot.kubevip.status", ControlPlanes: []*lab.Node{}, Workers: l.Hosts,
		Args: []string{"--limit=host1"},
	}).
		MustFail(t).MustSay(t, "no host in the group kube_control_plane")
}

func TestVariables(t *testing.T) {
	l := lab.New(t, lab.Options{Hosts: 1})
	folder := t.TempDir()
	password := writeFile(t, folder+"/password", "open")
	vaulted, err := exec.Command("ansible-vault", "encrypt_string", "--vault-password-file", password, "--name",
		"kube_vip_bgp_peerpass", "s3cret$").Output()
	check(t, err)
	builtIn, err := os.ReadFile("../../templates/pod.yml.tmpl")
	check(t, err)
	// A plugin wins over Jinja's filter or test of the same name.
	writeFile(t, folder+"/own.py", "class FilterModule:\n  def filters(self): return {'title': 'own-{}'.format}\n"+
		"class TestModule:\n  def tests(self): return {'odd': bool}\n")
	play := lab.Play{
		Env: []string{"ANSIBLE_FILTER_PLUGINS=" + folder, "ANSIBLE_TEST_PLUGINS=" + folder},
		Vars: lab.Vars{
			"kube_vip_leasename": "{{ 'LEASE' | lower | title if 2 is odd }}", "kube_vip_leader_election_enabled": true,
			"kube_vip_arp_enabled": "no", "kube_vip_bgp_enabled": "{{ 1 == 1 }}", "kube_vip_router": lab.HubAddress,
			"kube_vip_bgppeers": []any{
				lab.Vars{"address": "{{ kube_vip_router }}", "as": 1, "password": "s3cret2"},
			},
			"kube_vip_bgp_peeraddress": "192.0.2.9", "kube_vip_interface": "{{ omit }}",
			"kube_vip_metrics_port": "{{ undefined_and_unused }}",
			"kube_vip_template": writeFile(t, folder+"/own.tmpl",
				strings.Replace(string(builtIn), "  labels:", "  labels:\n    own: {{ .Node }}", 1)),
		},
		Args: []string{
			"-vvv", "--diff", "--vault-password-file", password, "--extra-vars",
			"@" + writeFile(t, folder+"/vault.yml", string(vaulted)),
		},
	}
	// At -vvv the output also holds every command line.
	result := l.Ansible(t, play).MustSucceed(t)
	if strings.Contains(result.Output, "s3cret") || strings.Contains(result.Output, "WARNING") {
		t.Errorf("a password or a warning is shown:\n%s", result.Output)
	}
	for _, want := range []string{`"s3cret$$"`, `"192.0.2.1:1:s3cret2:false"`, "own: host1", "own-lease"} {
		if text := l.Hosts[0].ReadFile(t, lab.Manifest); !strings.Contains(text, want) {
			t.Errorf("the manifest lacks %s:\n%s", want, text)
		}
	}
	l.Ansible(t, lab.Play{Vars: lab.Vars{"kube_vip_address": "{{ nowhere }}", "kube_vip_template": "absent.tmpl"}}).
		MustFail(t).MustSay(t, "kube_vip_address has no value", "'nowhere' is undefined", "absent.tmpl")
	l.Ansible(t, lab.Play{Vars: lab.Vars{"kube_vip_enabled": "false"}, Playbook: `
- {hosts: all, gather_facts: false, roles: [vipboot.kubevip.kube_vip], tasks: [assert: {that: kubevip_result.disabled}]}
`}).MustChangeNothing(t)
}
