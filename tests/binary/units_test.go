package binary

import (
	"context"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

const (
	systemd      = "etc/systemd/system/"
	shutdownUnit = systemd + "kubevip-handover.service"
	metricsUnit  = systemd + "kubevip-metrics.service"
	renewalHook  = systemd + "k8s-certs-renew.service.d/kubevip.conf"
	handoverPod  = "etc/kubernetes/manifests/kubevip-handover.yml"
)

// The cluster tests have a real systemd. This one keeps a file for each state of a unit, and a log.
const systemctl = `#!/bin/sh
cd "$(dirname "$0")/../run/systemd/system"
verb=$1; shift
case $verb in
is-system-running) cat state; exit ;;
show) ;;
*) echo $verb "$@" >>log; [ ! -e broken ] || { echo "Access denied" >&2; exit 1; } ;;
esac
for unit; do
	case $verb:$unit in
	*:-*) ;;
	enable:*) touch $unit.enabled $unit.active ;;
	disable:*) rm $unit.enabled ;;
	stop:*) rm $unit.active ;;
	show:*)
		echo Id=$unit
		[ -e $unit.enabled ] && echo UnitFileState=enabled
		[ -e $unit.active ] && echo ActiveState=active
		cat $unit.more 2>/dev/null
		echo ;;
	esac
done
`

func (h host) script(name, text string) {
	h.write(name, text)
	h.check(os.Chmod(h.path(name), 0o755))
}

func (h host) withSystemd() host {
	h.script("bin/systemctl", systemctl)
	h.script("usr/bin/busctl", "#!/bin/sh\necho b false\n")
	h.write("run/systemd/system/state", "running")
	h.write("run/systemd/system/log", "")
	h.write("usr/local/bin/kubeadm", "")
	return h
}

// newSystemdHost is a control plane that kubeadm has made, with no API server to ask.
func newSystemdHost(t *testing.T) host {
	t.Parallel()
	h := newHost(t, kubeadmRan, adminConf).withSystemd()
	h.options["rollout_timeout"] = 0
	return h
}

func (h host) wantFiles(exist bool, names ...string) {
	h.Helper()
	for _, name := range names {
		if h.exists(name) != exist {
			h.Errorf("%s exists: %t", name, !exist)
		}
	}
}

func (h host) say(arguments ...string) string {
	out, _ := exec.Command(program, append(arguments, "--root", h.root)...).CombinedOutput()
	return string(out)
}

func (h host) wantSaid(text string, words ...string) {
	h.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			h.Errorf("want %q in:\n%s", word, text)
		}
	}
}

func TestWhichUnitsANodeGets(t *testing.T) {
	unelected := options{"arp_enabled": false, "bgp_enabled": true, "bgp_peeraddress": "127.0.0.2",
		"bgp_routerid": "192.0.2.1"}
	const timer, scope = systemd + "k8s-certs-renew.timer", systemd + "crio-.scope.d"
	shutdown := []string{shutdownUnit, handoverPod}
	only := func(name string, value any) options { return options{"shutdown_handover": false, name: value} }
	for name, test := range map[string]struct {
		changes options
		has     string
		want    []string
	}{
		"by default":        {nil, "", shutdown},
		"no inventory":      {options{"control_plane_hosts": nil, "init_node": false}, "", shutdown},
		"alone":             {options{"control_plane_hosts": "cp1"}, "", nil},
		"alone, but asked":  {options{"control_plane_hosts": "cp1", "shutdown_handover": true}, "", shutdown},
		"no election":       {unelected, "", nil},
		"before kubeadm":    {options{"kubelet_config_exists": false}, "", nil},
		"no static pod":     {options{"dest": "/tmp/kube-vip.yml"}, "", nil},
		"kubespray's timer": {options{"shutdown_handover": false}, timer, []string{renewalHook}},
		"before that timer": {only("auto_renew_certificates", true), "", []string{renewalHook}},
		"all off":           {only("renewal_handover", false), timer, nil},
		"metrics":           {only("textfile_dir", "/metrics"), "", []string{metricsUnit, "metrics"}},
		"CRI-O":             {nil, "etc/crio/crio.conf", []string{shutdownUnit, handoverPod, scope}},
	} {
		t.Run(name, func(t *testing.T) {
			h := newSystemdHost(t)
			if test.has != "" {
				h.write(test.has, "")
			}
			if r := h.run(test.changes); r.Failed {
				t.Fatal(r.text)
			}
			var have []string
			for _, name := range []string{shutdownUnit, handoverPod, scope, renewalHook, metricsUnit, "metrics"} {
				if h.exists(name) {
					have = append(have, name)
				}
			}
			if diff := cmp.Diff(test.want, have); diff != "" {
				t.Error(diff)
			}
			h.wantFiles(have != nil, stateDir+"/kubevip_manifest", "usr/local/bin/kubevip_manifest")
		})
	}
}

func TestUnitsComeAndGo(t *testing.T) {
	h := newSystemdHost(t)
	off := options{"shutdown_handover": false}
	h.mounts(off, adminConf, true)
	before, on := h.snapshot(), options{"renewal_handover": true, "textfile_dir": `/a "b" %h $c`}
	check := maps.Clone(on)
	check["_ansible_check_mode"] = true
	h.mounts(check, adminConf, true)
	if diff := cmp.Diff(before, h.snapshot()); diff != "" {
		t.Fatalf("check mode has installed:\n%s", diff)
	}

	h.mounts(on, adminConf, true)
	log := h.read("run/systemd/system/log")
	h.wantSaid(log, "daemon-reload\nenable --now kubevip-handover.service kubevip-handover.socket",
		"enable --now kubevip-metrics.timer")
	if r := h.mounts(on, adminConf, false); h.read("run/systemd/system/log") != log || r.Warnings != nil {
		t.Errorf("an unchanged run has called systemd, or takes the new pod for a kube-vip: %s", r.text)
	}
	h.check(os.Remove(h.path("run/systemd/system/kubevip-handover.socket.active")))
	h.mounts(on, adminConf, true)
	h.wantFiles(true, "run/systemd/system/kubevip-handover.socket.active")

	h.write(`a "b" %h $c/kubevip.prom`, "")
	h.mounts(off, adminConf, true)
	// A timer whose service has gone would stay behind as failed.
	h.wantSaid(h.read("run/systemd/system/log"), "stop kubevip-metrics.timer\ndaemon-reload")
	h.wantFiles(false, shutdownUnit, handoverPod, metricsUnit, systemd+"k8s-certs-renew.service.d",
		`a "b" %h $c/kubevip.prom`, "run/systemd/system/kubevip-metrics.timer.active",
		"run/systemd/system/kubevip-handover.service.enabled")

	h.mounts(on, adminConf, true)
	h.write(`a "b" %h $c/kubevip.prom`, "")
	h.run(options{"state": "absent", "force": true})
	h.wantFiles(false, shutdownUnit, handoverPod, metricsUnit, renewalHook, `a "b" %h $c/kubevip.prom`,
		"usr/local/bin/kubevip_manifest", stateDir)
}

func TestUnitsThatWereCopiedByHand(t *testing.T) {
	h := newSystemdHost(t)
	h.write(shutdownUnit, "mine")
	h.write(metricsUnit, "my folder")
	h.write("usr/local/bin/kubevip_manifest", "my binary")
	h.mounts(nil, adminConf, true)
	if h.read(shutdownUnit) == "mine" || h.read(stateDir+"/backups/kubevip-handover.service") != "mine" {
		t.Error("the copy was not replaced, or is lost")
	}
	if h.read(metricsUnit) != "my folder" {
		t.Error("the metrics have stopped")
	}
	h.run(options{"state": "absent", "force": true})
	h.wantFiles(false, metricsUnit)
	if h.read("usr/local/bin/kubevip_manifest") != "my binary" {
		t.Error("the operator's binary is gone")
	}
}

func TestUnitsThatCannotBeHad(t *testing.T) {
	h := newSystemdHost(t)
	h.write("run/systemd/system/broken", "")
	h.wantSaid(h.mounts(nil, adminConf, true).text, "systemctl daemon-reload: exit status 1: Access denied")
	h.check(os.RemoveAll(h.path("run/systemd")))
	h.wantSaid(h.mounts(options{"textfile_dir": "/metrics"}, adminConf, false).text,
		"This node cannot have the timer for metrics, as it has no systemd.")
	h.refuses(h.run(options{"textfile_dir": "metrics"}), "textfile_dir", "relative")
}

func TestNoUnitsWhereTheCommandCannotRun(t *testing.T) {
	requireNamespaces(t)
	h := newSystemdHost(t)
	h.check(os.MkdirAll(h.path(stateDir), 0o700))
	r := h.execute(h.command(h.arguments(options{"shutdown_handover": true}), "unshare", "--map-root-user", "--mount",
		"sh", "-ec", `mount -t tmpfs -o noexec,mode=700 tmpfs "$0"; exec "$@"`, h.path(stateDir)))
	h.wantSaid(r.text, "cannot have the handover at shutdown", "mounted with noexec")
	h.wantFiles(false, shutdownUnit, handoverPod)
}

func TestLiveStatusOfTheUnits(t *testing.T) {
	c := newCluster(t)
	c.wantSaid(c.say("status"), "This node cannot have the handover at shutdown, as it has no systemd.")
	c.withSystemd()
	c.wantSaid(c.say("status", "--json"), `"notes":["This node lacks the handover at shutdown.`)
	c.options["control_plane_hosts"] = "cp2,cp1"
	c.mounts(options{"shutdown_handover": false, "textfile_dir": "/metrics"}, adminConf, true)
	c.wantSaid(c.say("status", "--json"), `"units":{"drain":"off","metrics":"ready","renewal":"off","shutdown":"off"}`)
	c.write("run/systemd/system/kubevip-metrics.service.more", "ActiveState=failed\n")
	c.wantSaid(c.say("status", "--json"), `"problem":"This node has the timer for metrics, but kubevip-metrics.service`)
}

func TestLiveOnlyAShutdownHandsOver(t *testing.T) {
	c := newCluster(t)
	c.withSystemd()
	c.wantSaid(c.say("before-shutdown"), "The node is not shutting down")
	c.script("usr/bin/busctl", "#!/bin/sh\nexit 1\n")
	c.wantSaid(c.say("before-shutdown"), "error: whether the node is shutting down is unknown")
	c.script("usr/bin/busctl", "#!/bin/sh\necho b true\n")
	c.check(os.Mkdir(c.path("run/kubevip"), 0o755))
	c.wantSaid(c.say("before-shutdown"), "cp1 holds nothing")
	c.script("usr/bin/busctl", "#!/bin/sh\nexit 1\n")
	c.write("run/systemd/system/state", "stopping")
	c.wantSaid(c.say("before-shutdown"), "This shutdown has had its handover.")
}

func TestThePodEndsOnlyAfterTheHandover(t *testing.T) {
	h := newSystemdHost(t)
	h.check(os.Mkdir(h.path("run/kubevip"), 0o755))
	socket, err := net.ListenUnix("unix", &net.UnixAddr{Name: h.path("run/kubevip/handover.sock")})
	h.check(err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	pod := exec.CommandContext(ctx, program, "delay-shutdown", "--root", h.root)
	h.check(pod.Start())
	h.check(socket.SetDeadline(time.Now().Add(2 * time.Second)))
	if _, err := socket.Accept(); err == nil {
		t.Fatal("it asks before it is told to end")
	}
	h.check(pod.Process.Signal(syscall.SIGTERM))
	h.check(socket.SetDeadline(time.Now().Add(time.Minute)))
	connection, err := socket.Accept()
	h.check(err)
	h.check(connection.SetReadDeadline(time.Now().Add(time.Second)))
	if _, err := connection.Read(make([]byte, 1)); !os.IsTimeout(err) {
		t.Errorf("it does not wait: %v", err)
	}
	h.check(connection.Close())
	h.check(pod.Wait())
}

func TestAMaskedUnitTurnsOnlyItsFeatureOff(t *testing.T) {
	h := newSystemdHost(t)
	h.write(systemd+"k8s-certs-renew.timer", "")
	h.check(os.Symlink(os.DevNull, h.path(shutdownUnit)))
	h.mounts(nil, adminConf, true)
	h.wantFiles(true, renewalHook)
	h.wantFiles(false, handoverPod)
	h.run(options{"state": "absent", "force": true})
	h.wantFiles(false, renewalHook)
	h.wantFiles(true, shutdownUnit)
}

func TestOthersCanReadTheFolderForMetrics(t *testing.T) {
	h := newSystemdHost(t)
	h.execute(h.command(h.arguments(options{"textfile_dir": "/new/metrics"}), "sh", "-c", `umask 077; exec "$0" "$@"`))
	for _, name := range []string{"new", "new/metrics"} {
		if info, err := os.Stat(h.path(name)); err != nil || info.Mode().Perm() != 0o755 {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
}

func TestWhatOrdersTheHandoverBeforeTheControlPlaneEnds(t *testing.T) {
	h := newSystemdHost(t)
	h.mounts(nil, adminConf, true)
	after := strings.Join(regexp.MustCompile(`(?m)^After=.*`).FindAllString(h.read(shutdownUnit), -1), " ")
	h.wantSaid(after, "network.target", "containerd.service", "crio.service", "etcd.service", "kubelet.service")
	if regexp.MustCompile(`(?m)^\s*priority`).MatchString(h.read(handoverPod)) {
		t.Error("with a priority, the pod ends together with the API server")
	}
}

func (c *cluster) beginShutdown() {
	c.withSystemd()
	c.write("run/systemd/system/state", "stopping")
}

func TestLiveAShutdownGoesOnBesideAnotherCall(t *testing.T) {
	c := newCluster(t)
	c.beginShutdown()
	directory, err := os.Open(c.path("etc/kubernetes/manifests"))
	c.check(err)
	defer func() { _ = directory.Close() }()
	c.check(syscall.Flock(int(directory.Fd()), syscall.LOCK_EX))
	c.wantSaid(c.say("before-shutdown"), "cp1 holds nothing")
}

func TestLiveAShutdownHasADeadline(t *testing.T) {
	c := newCluster(t)
	c.beginShutdown()
	c.interceptWith(func(w http.ResponseWriter, r *http.Request) bool {
		isLease := strings.HasSuffix(r.URL.Path, "/plndr-cp-lock")
		if isLease {
			w.WriteHeader(http.StatusInternalServerError)
		}
		return isLease
	})
	c.wantSaid(c.say("before-shutdown"), "a shutdown waits no longer than 20s")
}
