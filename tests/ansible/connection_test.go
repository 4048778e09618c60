package ansible

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"vipboot.kubevip/tests/lab"
	"vipboot.kubevip/tests/lab/programs"
)

// As amazon.aws.aws_ssm does, but with no sign of it.
const deafConnection = `
from ansible.plugins.connection import ssh

DOCUMENTATION = ssh.DOCUMENTATION.replace("name: ssh", "name: deaf", 1)

class Connection(ssh.Connection):
    def exec_command(self, cmd, in_data=None, sudoable=True):
        return super().exec_command(cmd + " </dev/null", None, sudoable)
`

func TestConnections(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("the ssh hosts need root")
	}
	debian, strategies, err := programs.DebianAnsible()
	check(t, err)
	check(t, programs.Debian(map[string]string{"/usr/bin/sudo": "sudo"}))
	plugins := t.TempDir()
	writeFile(t, plugins+"/deaf.py", deafConnection)
	become := []string{"ANSIBLE_REMOTE_USER=operator1", "ANSIBLE_BECOME=1"}
	ways := []struct {
		name, only string
		env        []string
	}{
		{"ssh", "2.14", nil},
		{"ssh without pipelining", "2.14", []string{"ANSIBLE_PIPELINING=0"}},
		{"become", "", become},
		{"become without pipelining", "", append([]string{"ANSIBLE_PIPELINING=0"}, become...)},
		{
			"paramiko", "",
			append([]string{"ANSIBLE_TRANSPORT=paramiko_ssh", "ANSIBLE_PARAMIKO_RECORD_HOST_KEYS=0"}, become...),
		},
		{
			"Mitogen", "2.14", append([]string{
				"ANSIBLE_STRATEGY=mitogen_linear", "ANSIBLE_STRATEGY_PLUGINS=" + strategies,
			}, become...),
		},
		{
			"standard input is dropped", "2.20",
			[]string{"ANSIBLE_TRANSPORT=deaf", "ANSIBLE_CONNECTION_PLUGINS=" + plugins},
		},
	}
	// The oldest and the newest release. TestUnusualNodes covers those between.
	for _, release := range []string{"2.14", "2.20"} {
		t.Run(release, func(t *testing.T) {
			bin := debian
			if release != "2.14" {
				bin, err = programs.Ansible(release)
				check(t, err)
			}
			t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
			l := lab.New(t, lab.Options{Hosts: 2})
			for _, host := range l.Hosts {
				host.Run(t, "sh", "-ec",
					`useradd -m -p '*' operator1; echo 'operator1 ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/lab`)
				host.PretendKubeadmRan(t, false)
			}
			for index, way := range ways {
				if way.only != "" && way.only != release {
					continue
				}
				t.Run(way.name, func(t *testing.T) { uploadAndRollOut(t, l, way.env, 10+index) })
			}
		})
	}
}

// uploadAndRollOut uploads the binary, and carries a rollout from one host to the other.
func uploadAndRollOut(t *testing.T, l *lab.Lab, env []string, leaseDuration int) {
	l.Hosts[1].Run(t, "rm", "-rf", stateDirectory)
	play := lab.Play{Env: env, Vars: lab.Vars{"kube_vip_leaseduration": leaseDuration}}
	result := l.Ansible(t, play).MustSucceed(t).MustSay(t, "Changed ", "host1 -> host2")
	if result.Changed["host2"] == 0 {
		t.Errorf("host2 did not finish the rollout:\n%s", result.Output)
	}
	for _, host := range l.Hosts {
		text := host.ReadFile(t, lab.Manifest)
		if !strings.Contains(text, fmt.Sprintf(`"%d"`, leaseDuration)) || !strings.Contains(text, host.Name) {
			t.Errorf("%s has:\n%s", host, text)
		}
	}
	l.Ansible(t, play).MustChangeNothing(t)
}

func TestANodeCannotSteerTheController(t *testing.T) {
	l := lab.New(t, lab.Options{Hosts: 1})
	l.Ansible(t, lab.Play{}).MustSucceed(t)
	host := l.Hosts[0]
	resident := residents(t, host)[0]
	for answer, want := range map[string]string{
		`"add_host":{"host_name":"intruder"}`:                      "the key 'add_host'",
		`"ansible_facts":{"ansible_python_interpreter":"/bin/sh"}`: "the key 'ansible_python_interpreter'",
		`"next":"../../remove"`:                                    "next has a value",
		`"next_hosts":["localhost"]`:                               "next_hosts names a host",
		`"warnings":[{"a":1}]`:                                     "warnings has a value",
	} {
		host.Run(t, "rm", resident)
		host.WriteFile(t, resident, "#!/bin/sh\necho '{\"changed\":false,"+answer+"}'\n")
		host.Run(t, "chmod", "700", resident)
		l.Ansible(t, lab.Play{}).MustFail(t).MustSay(t, "The node's answer is not one", want)
	}
}
