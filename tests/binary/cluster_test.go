package binary

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
)

const (
	journalPath = stateDir + "/change.json"
	absentTag   = "v1.0.99"
	unknownFlag = "--no-such-flag"
)

// cluster stands in for a live cluster of two.
// The host is cp1, with a kubelet that follows its manifest, and cp2 holds the VIP.
type cluster struct {
	host
	sync.Mutex
	// file is the manifest of cp1, and theirs the text of that of cp2.
	file, theirs string
	holder       string
	// unreported takes the mirror pod of cp1 away.
	unreported bool
	// deadKubelet stops the heartbeats of cp1, and closes its port.
	deadKubelet bool
	lock        *coordinationv1.Lease
	locks       int
	vip         net.Listener
	// looks counts the reads of kube-vip's lease.
	looks int
	// intercept, if set, may answer a request in the cluster's place.
	intercept func(http.ResponseWriter, *http.Request) (answered bool)
}

func newCluster(t *testing.T) *cluster { return newClusterOn(newHost(t)) }

func newClusterOn(h host) *cluster {
	t := h.T
	t.Parallel()
	c := &cluster{host: h, holder: "cp2", file: manifestPath}
	serve(c.host, c.answer)
	c.mounts(options{"inventory_hostname": "cp2"}, adminConf, true)
	c.theirs = c.read(manifestPath)
	c.mounts(options{"control_plane_hosts": "cp2,cp1"}, adminConf, true)
	c.write(kubeadmRan, "")

	vip, err := net.Listen("tcp", fmt.Sprint("127.0.0.100:", c.options["apiserver_port"]))
	c.check(err)
	c.vip = vip
	t.Cleanup(func() { _ = vip.Close() })
	go func() {
		for client, err := vip.Accept(); err == nil; client, err = vip.Accept() {
			if server, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", c.options["apiserver_port"])); err == nil {
				go func() { _, _ = io.Copy(server, client); _ = server.Close() }()
				go func() { _, _ = io.Copy(client, server); _ = client.Close() }()
			}
		}
	}()
	return c
}

func (c *cluster) interceptWith(intercept func(http.ResponseWriter, *http.Request) (answered bool)) {
	c.Lock()
	defer c.Unlock()
	c.intercept = intercept
}

func (c *cluster) answer(w http.ResponseWriter, r *http.Request) {
	c.Lock()
	intercept := c.intercept
	c.Unlock()
	if intercept != nil && intercept(w, r) {
		return
	}
	c.Lock()
	defer c.Unlock()
	var object any
	name := path.Base(r.URL.Path)
	switch {
	case name == "readyz", name == "ping":
		object = "ok"
	case name == "selfsubjectaccessreviews":
		object = options{"status": options{"allowed": true}}
	case name == "daemonsets", name == "deployments":
		object = options{}
	case name == "nodes":
		object = corev1.NodeList{Items: []corev1.Node{node("cp1"), node("cp2")}}
	case name == "leases", name == "vipboot-kubevip-run":
		object = c.answerForTheLock(r)
	case name == "plndr-cp-lock":
		c.looks++
		object = renewed(c.holder)
	case strings.HasSuffix(r.URL.Path, "/kube-node-lease/leases/cp1") && c.deadKubelet:
		object = coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{ResourceVersion: "1"},
			Spec:       coordinationv1.LeaseSpec{LeaseDurationSeconds: new(int32(5))},
		}
	case strings.Contains(r.URL.Path, "/kube-node-lease/"):
		object = renewed(name)
	case name == "cp1", name == "cp2":
		object = node(name)
	case name == "pods":
		object = corev1.PodList{
			Items: c.mirrors(path.Base(strings.ReplaceAll(r.URL.Query().Get("fieldSelector"), "=", "/"))),
		}
	case strings.Contains(r.URL.Path, "/pods/"):
		if found := c.mirrors(name[len(name)-len("cp1"):]); found != nil && found[0].Name == name {
			object = found[0]
		}
	}
	if object == nil {
		w.WriteHeader(http.StatusNotFound)
	}
	_ = json.NewEncoder(w).Encode(object)
}

func node(name string) corev1.Node {
	return corev1.Node{
		// cp2 is older than cp1.
		ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.Unix(1e9-int64(name[len(name)-1]), 0)},
		Status: corev1.NodeStatus{
			Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}},
			// Nothing listens there, so only the heartbeats speak for a kubelet.
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: 1}},
		},
	}
}

// renewed is stamped by a clock that is far off.
func renewed(holder string) coordinationv1.Lease {
	return coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{ResourceVersion: fmt.Sprint(time.Now().UnixNano())},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: &holder, RenewTime: new(metav1.NewMicroTime(time.Now().Add(-time.Hour))),
		},
	}
}

func (c *cluster) answerForTheLock(r *http.Request) any {
	switch r.Method {
	case http.MethodDelete:
		c.lock = nil
		return "deleted"
	case http.MethodPost, http.MethodPatch:
		c.lock = &coordinationv1.Lease{}
		_ = json.NewDecoder(r.Body).Decode(c.lock)
		c.locks++
		c.lock.ResourceVersion = fmt.Sprint(c.locks)
	}
	if c.lock == nil {
		return nil
	}
	return c.lock
}

func (c *cluster) mirrors(node string) []corev1.Pod {
	text, _ := os.ReadFile(c.path(c.file))
	info, err := os.Stat(c.path(c.file))
	switch {
	case node == "cp2", node == "cp1" && c.deadKubelet:
		return []corev1.Pod{mirror(node, strings.ReplaceAll(c.theirs, "cp2", node), time.Unix(1, 0))}
	case node == "cp1" && err == nil && !c.unreported:
		return []corev1.Pod{mirror(node, string(text), info.ModTime())}
	}
	return nil
}

func mirror(node, manifest string, read time.Time) (pod corev1.Pod) {
	_ = yaml.Unmarshal([]byte(manifest), &pod)
	if pod.Spec.Containers == nil {
		return pod
	}
	pod.Name += "-" + node
	pod.Annotations = map[string]string{
		corev1.MirrorPodAnnotationKey: "hash", "kubernetes.io/config.hash": "hash",
		"kubernetes.io/config.seen": read.Format(time.RFC3339Nano),
	}
	state := corev1.ContainerState{
		Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(read.Add(time.Second))},
	}
	container := pod.Spec.Containers[0]
	if strings.HasSuffix(container.Image, absentTag) {
		state = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImageNeverPull"}}
	} else if slices.Contains(container.Args, unknownFlag) {
		state = corev1.ContainerState{
			Terminated: &corev1.ContainerStateTerminated{
				ExitCode: 1, FinishedAt: metav1.NewTime(read.Add(time.Second)),
			},
		}
	}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: container.Name, State: state}}
	return pod
}

// wantAtRest checks that the manifest is that one, and that nothing else is left of the run.
func (c *cluster) wantAtRest(manifest string) {
	c.Helper()
	c.Lock()
	defer c.Unlock()
	if c.read(manifestPath) != manifest || c.exists(journalPath) || c.lock != nil {
		c.Errorf("the journal exists: %t, the lock is %v, and the manifest:\n%s",
			c.exists(journalPath), c.lock, c.read(manifestPath))
	}
}
