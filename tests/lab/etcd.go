package lab

import (
	"encoding/json"
	"fmt"
	"strconv"
	"testing"
	"time"
)

// etcdctl asks the node's own member: kubespray's unit, or else kubeadm's pod.
func (n *Node) etcdctl(arguments ...string) (string, error) {
	return n.Try(append([]string{"sh", "-ec", `
		if [ -e /etc/etcd.env ]; then
			export $(grep ^ETCDCTL_ /etc/etcd.env)
		else
			cd /etc/kubernetes/pki/etcd
			export ETCDCTL_CACERT=ca.crt ETCDCTL_CERT=server.crt ETCDCTL_KEY=server.key
			export ETCDCTL_ENDPOINTS=https://127.0.0.1:2379
		fi
		exec etcdctl "$@"`, "-"}, arguments...)...)
}

// etcdMember gives the ID of the node's member, and whether that leads.
func (n *Node) etcdMember() (id uint64, leads bool, err error) {
	var endpoints []struct {
		Status struct {
			Header struct {
				MemberID uint64 `json:"member_id"`
			}
			Leader uint64
		}
	}
	out, err := n.etcdctl("endpoint", "status", "--write-out=json")
	if err == nil {
		err = json.Unmarshal([]byte(out), &endpoints)
	}
	if err != nil {
		return 0, false, err
	}
	status := endpoints[0].Status
	return status.Header.MemberID, status.Header.MemberID == status.Leader, nil
}

// MakeEtcdLeader is for a lab whose control planes each have a member.
func (l *Lab) MakeEtcdLeader(t testing.TB, next *Node) {
	t.Helper()
	Eventually(t, func() error {
		id, leads, err := next.etcdMember()
		if err != nil || leads {
			return err
		}
		for _, n := range l.Others(next) {
			if _, leads, _ := n.etcdMember(); leads {
				_, err = n.etcdctl("move-leader", strconv.FormatUint(id, 16))
			}
		}
		return fmt.Errorf("the member on %s does not lead: %w", next, err)
	})
}

// PauseEtcd stops every member for that long, as a disk that hangs would.
func (l *Lab) PauseEtcd(t testing.TB, length time.Duration) {
	t.Helper()
	script := fmt.Sprintf("pkill -STOP -x etcd; sleep %.1f; pkill -CONT -x etcd", length.Seconds())
	if l.etcdBin == "" {
		l.Hub.Run(t, "sh", "-ec", script)
		return
	}
	check(t, each(l.Nodes, func(n *Node) error {
		_, err := n.Try("sh", "-ec", script)
		return err
	}))
}

// RemoveEtcdMember has another node take this one's member out, which then stops.
func (n *Node) RemoveEtcdMember(t testing.TB, by *Node) {
	t.Helper()
	id, _, err := n.etcdMember()
	check(t, err)
	// etcd refuses for some seconds after a member has joined.
	Eventually(t, func() error {
		_, err := by.etcdctl("member", "remove", strconv.FormatUint(id, 16))
		return err
	})
}
