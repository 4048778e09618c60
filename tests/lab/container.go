package lab

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Names of containers, and of their static pods.
const (
	KubeVIP   = "kube-vip"
	APIServer = "kube-apiserver"
)

// Container is what containerd knows, which holds while the API is down too.
type Container struct {
	ID       string
	Image    string
	Created  time.Time
	Running  bool
	Restarts int
	// Kubeconfig is the file of the node that is mounted as admin.conf.
	Kubeconfig string

	logPath, sandbox string
}

// Container returns the newest container of that name, running or not.
func (n *Node) Container(name string) (Container, error) {
	ids, err := n.ctr("containers", "list", "--quiet", `labels."io.kubernetes.container.name"==`+name)
	if err != nil {
		return Container{}, err
	}
	var newest Container
	for id := range strings.FieldsSeq(ids) {
		// The kubelet may remove an old container between the two calls.
		if c, inspectErr := n.inspect(id); inspectErr != nil {
			err = inspectErr
		} else if c.Created.After(newest.Created) {
			newest = c
		}
	}
	if newest.ID == "" {
		return newest, errors.Join(fmt.Errorf("%s has no %s container", n, name), err)
	}
	running, err := n.running()
	newest.Running = slices.Contains(running, newest.ID)
	return newest, err
}

// PodCreated is when the pod of the newest container of that name was made.
// A restart of the container does not change it.
func (n *Node) PodCreated(t testing.TB, name string) time.Time {
	t.Helper()
	c, err := n.Container(name)
	check(t, err)
	out, err := n.ctr("containers", "info", c.sandbox)
	check(t, err)
	var info struct{ CreatedAt time.Time }
	check(t, json.Unmarshal([]byte(out), &info))
	return info.CreatedAt
}

// RunningContainers returns the sorted IDs of all that run on the node.
func (n *Node) RunningContainers(t testing.TB) []string {
	t.Helper()
	ids, err := n.running()
	check(t, err)
	return ids
}

// Logs returns what the newest container of that name has printed.
func (n *Node) Logs(name string) (string, error) {
	c, err := n.Container(name)
	if err != nil {
		return "", err
	}
	return n.Try("cat", c.logPath)
}

// WaitForLog waits until the newest container of that name prints text.
func (n *Node) WaitForLog(t testing.TB, name, text string) {
	t.Helper()
	Eventually(t, func() error {
		log, err := n.Logs(name)
		if err == nil && !strings.Contains(log, text) {
			err = fmt.Errorf("%s on %s has not said %q:\n%s", name, n, text, lastLines(log, 10))
		}
		return err
	})
}

// Signal signals a running container. If that ends it, the kubelet starts
// another, unless "systemctl stop kubelet" came first.
func (n *Node) Signal(t testing.TB, name string, signal syscall.Signal) {
	t.Helper()
	c, err := n.Container(name)
	check(t, err)
	_, err = n.ctr("tasks", "kill", "--signal", strconv.Itoa(int(signal)), c.ID)
	check(t, err)
}

// StopPod moves a static pod's manifest away and waits for the pod to end.
// start puts the manifest back.
func (n *Node) StopPod(t testing.TB, name string) (start func()) {
	t.Helper()
	c, err := n.Container(name)
	check(t, err)
	manifest := "/etc/kubernetes/manifests/" + name + ".yaml"
	if name == KubeVIP {
		manifest = Manifest
	}
	parked := "/etc/kubernetes/.parked-" + name
	n.Run(t, "mv", manifest, parked)
	Eventually(t, func() error {
		if slices.Contains(n.RunningContainers(t), c.ID) {
			return fmt.Errorf("%s still runs on %s", name, n)
		}
		return nil
	})
	return func() { n.Run(t, "mv", parked, manifest) }
}

func (n *Node) ctr(args ...string) (string, error) {
	return n.Try(append([]string{"ctr", "--namespace", "k8s.io"}, args...)...)
}

func (n *Node) running() ([]string, error) {
	table, err := n.ctr("tasks", "list")
	var ids []string
	for row := range strings.Lines(table) {
		if cells := strings.Fields(row); len(cells) == 3 && cells[2] == "RUNNING" {
			ids = append(ids, cells[0])
		}
	}
	slices.Sort(ids)
	return ids, err
}

func (n *Node) inspect(id string) (Container, error) {
	out, err := n.ctr("containers", "info", id)
	if err != nil {
		return Container{}, err
	}
	var info struct {
		Image      string
		CreatedAt  time.Time
		Extensions map[string]struct{ Value []byte }
		Spec       struct {
			Mounts []struct{ Source, Destination string }
		}
	}
	if err := json.Unmarshal([]byte(out), &info); err != nil {
		return Container{}, err
	}
	var cri struct {
		Metadata struct {
			LogPath, SandboxID string
			Config             struct{ Metadata struct{ Attempt int } }
		}
	}
	if err := json.Unmarshal(info.Extensions["io.cri-containerd.container.metadata"].Value, &cri); err != nil {
		return Container{}, err
	}
	c := Container{
		ID: id, Image: info.Image, Created: info.CreatedAt,
		Restarts: cri.Metadata.Config.Metadata.Attempt, logPath: cri.Metadata.LogPath, sandbox: cri.Metadata.SandboxID,
	}
	for _, mount := range info.Spec.Mounts {
		if mount.Destination == AdminConf {
			c.Kubeconfig = mount.Source
		}
	}
	return c, nil
}
