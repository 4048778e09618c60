package binary

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"vipboot.kubevip/tests/lab"
	"vipboot.kubevip/tests/lab/programs"
)

func (h host) freeURLs(count int) (urls []string) {
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		h.check(err)
		defer func() { _ = listener.Close() }()
		urls = append(urls, "http://"+listener.Addr().String())
	}
	return urls
}

// startEtcd gives the client URLs of three real members.
func (h host) startEtcd() []string {
	binary, err := programs.Etcd()
	h.check(err)
	urls := h.freeURLs(6)
	clients, peers := urls[:3], urls[3:]
	for index, client := range clients {
		member := exec.Command(binary, fmt.Sprint("--name=member", index), "--data-dir="+h.TempDir(),
			"--listen-client-urls="+client, "--advertise-client-urls="+client,
			"--listen-peer-urls="+peers[index], "--initial-advertise-peer-urls="+peers[index],
			fmt.Sprintf("--initial-cluster=member0=%s,member1=%s,member2=%s", peers[0], peers[1], peers[2]),
			"--election-timeout=3000")
		h.check(member.Start())
		h.Cleanup(func() {
			_ = member.Process.Kill()
			_ = member.Wait()
		})
	}
	return clients
}

func (h host) etcdLeader(clients []string) (leader string) {
	lab.Eventually(h, func() error {
		for _, client := range clients {
			response, err := http.Post(client+"/v3/maintenance/status", "application/json", strings.NewReader("{}"))
			if err != nil {
				return err
			}
			var status struct {
				Header map[string]string
				Leader string
			}
			err = errors.Join(json.NewDecoder(response.Body).Decode(&status), response.Body.Close())
			if err != nil || status.Leader == "" {
				return errors.Join(errors.New("there is no leader"), err)
			} else if status.Leader == status.Header["member_id"] {
				leader = client
			}
		}
		return nil
	})
	return leader
}

func (h host) useEtcd(servers string) {
	h.write("etc/kubernetes/manifests/kube-apiserver.yaml", `{"apiVersion": "v1", "kind": "Pod", "spec": {"containers":
		[{"name": "kube-apiserver", "command": ["kube-apiserver", "--etcd-servers=`+servers+`"]}]}}`)
}

func TestLiveAHandoverMovesTheLeaderOfEtcd(t *testing.T) {
	c := newCluster(t)
	clients := c.startEtcd()
	leader := c.etcdLeader(clients)
	follower := clients[(slices.Index(clients, leader)+1)%3]
	for _, servers := range []string{follower, "http://127.0.0.2:1", c.freeURLs(1)[0]} {
		c.useEtcd(servers)
		if said := c.say("handover"); strings.Contains(said, "etcd") {
			t.Errorf("with %s: %s", servers, said)
		}
	}
	c.useEtcd("http://127.0.0.2:1," + leader)
	c.wantSaid(c.say("handover", "--check"), "cp1 would hand the leadership of etcd to member")
	if c.etcdLeader(clients) != leader {
		t.Fatal("the leader has changed already")
	}
	if r := c.run(options{"step": "handover"}); !r.Changed || c.etcdLeader(clients) == leader {
		t.Errorf("the leader stays: %s", r.text)
	}
}

func TestLiveAnEtcdThatCannotBeAskedIsAWarning(t *testing.T) {
	c := newCluster(t)
	withoutGateway := httptest.NewServer(http.NotFoundHandler())
	defer withoutGateway.Close()
	c.useEtcd(withoutGateway.URL)
	if r := c.run(options{"step": "handover"}); r.Failed || len(r.Warnings) != 1 {
		t.Error(r.text)
	} else {
		c.wantSaid(r.Warnings[0], "Whether the member of etcd on cp1 leads is unknown", "404")
	}
	c.write("etc/kubernetes/manifests/kube-apiserver.yaml", "{")
	c.wantSaid(c.say("handover"), "leads is unknown", "no valid Pod")
}
