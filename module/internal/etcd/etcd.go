// Package etcd asks the node's own member whether it leads, and moves that role. It speaks to the JSON gateway that
// etcd serves on its client port, with the credentials of the node's API server.
package etcd

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"k8s.io/client-go/rest"

	"vipboot.kubevip/module/internal/fact"
)

const (
	readTimeout = time.Second
	// moveTimeout allows for a follower that must first catch up.
	moveTimeout = 5 * time.Second
	maxAnswer   = 1 << 20
)

// Member is the one on this node. It implements reconcile.Etcd.
type Member struct {
	// Arguments gives those of the node's API server.
	Arguments func() ([]string, error)
	// Path gives the file behind a path of the node.
	Path func(string) string
	// HasAddress reports whether a host's name or address is this node's.
	HasAddress func(ctx context.Context, hosts ...string) bool
}

type client struct {
	http *http.Client
	// server is empty if the API server names no member on this node.
	server string
}

type status struct {
	Header struct {
		MemberID string `json:"member_id"`
	} `json:"header"`
	Leader string   `json:"leader"`
	Errors []string `json:"errors"`
}

type listed struct {
	ID         string   `json:"ID"`
	Name       string   `json:"name"`
	ClientURLs []string `json:"clientURLs"`
	IsLearner  bool     `json:"isLearner"`
}

func hostOf(server string) string {
	if parsed, err := url.Parse(server); err == nil {
		return parsed.Hostname()
	}
	return ""
}

func (m Member) connect(ctx context.Context) (c client, err error) {
	arguments, err := m.Arguments()
	flags := map[string]string{}
	for _, argument := range arguments {
		name, value, _ := strings.Cut(strings.TrimPrefix(argument, "--"), "=")
		flags[name] = value
	}
	servers := strings.Split(flags["etcd-servers"], ",")
	own := slices.IndexFunc(servers, func(server string) bool { return m.HasAddress(ctx, hostOf(server)) })
	if own < 0 {
		return c, err
	}
	file := func(flag string) string {
		if flags[flag] == "" {
			return ""
		}
		return m.Path(flags[flag])
	}
	c.server = servers[own]
	c.http, err = rest.HTTPClientFor(&rest.Config{
		Proxy: func(*http.Request) (*url.URL, error) { return nil, nil },
		TLSClientConfig: rest.TLSClientConfig{
			CAFile: file("etcd-cafile"), CertFile: file("etcd-certfile"), KeyFile: file("etcd-keyfile"),
			// On one port for both, etcd takes HTTP/2 for gRPC.
			NextProtos: []string{"http/1.1"},
		},
	})
	return c, err
}

func (c client) call(ctx context.Context, timeout time.Duration, server, method string, body, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	text, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, server+"/v3/"+method, bytes.NewReader(text))
	if err != nil {
		return err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return fmt.Errorf("no answer from %s: %w", server, errors.Unwrap(err))
	}
	defer func() { _ = response.Body.Close() }()
	decoder := json.NewDecoder(io.LimitReader(response.Body, maxAnswer))
	if response.StatusCode != http.StatusOK {
		var failure struct{ Message string }
		_ = decoder.Decode(&failure) // The status will do.
		return fmt.Errorf("%s answered %s", server, strings.TrimSpace(response.Status+" "+failure.Message))
	}
	return decoder.Decode(answer)
}

func (c client) status(ctx context.Context, server string) (answer status, err error) {
	err = c.call(ctx, readTimeout, server, "maintenance/status", struct{}{}, &answer)
	return answer, err
}

// Followers is present if this node's member leads others, and lists those of them that could lead in its place.
func (m Member) Followers(ctx context.Context) fact.Fact[[]fact.EtcdMember] {
	c, err := m.connect(ctx)
	if c.server == "" && err == nil {
		return fact.Absent[[]fact.EtcdMember]("it has no member")
	}
	var own status
	if err == nil {
		own, err = c.status(ctx, c.server)
	}
	if errors.Is(err, syscall.ECONNREFUSED) || (err == nil && own.Leader != own.Header.MemberID) {
		return fact.Absent[[]fact.EtcdMember]("its member does not lead")
	}
	var list struct{ Members []listed }
	if err == nil {
		err = c.call(ctx, readTimeout, c.server, "cluster/member/list", struct{}{}, &list)
	}
	if err != nil {
		return fact.Unknown[[]fact.EtcdMember](err)
	}
	voters := slices.DeleteFunc(list.Members, func(other listed) bool {
		return other.ID == own.Leader || other.IsLearner
	})
	if len(voters) == 0 {
		return fact.Absent[[]fact.EtcdMember]("its member is the only one")
	}
	return fact.Present(c.following(ctx, voters, own.Leader))
}

// following keeps the members that answer, have no alarm, and follow that leader.
func (c client) following(ctx context.Context, members []listed, leader string) []fact.EtcdMember {
	found := make([]fact.EtcdMember, len(members))
	var group sync.WaitGroup
	for index, member := range members {
		group.Go(func() {
			for _, server := range member.ClientURLs {
				theirs, err := c.status(ctx, server)
				if err == nil && theirs.Header.MemberID == member.ID && theirs.Leader == leader &&
					len(theirs.Errors) == 0 {
					found[index] = fact.EtcdMember{ID: member.ID, Name: member.Name, Host: hostOf(server)}
					return
				}
			}
		})
	}
	group.Wait()
	return slices.DeleteFunc(found, func(member fact.EtcdMember) bool { return member.ID == "" })
}

// MoveLeader returns once the other member leads.
func (m Member) MoveLeader(ctx context.Context, to fact.EtcdMember) error {
	c, err := m.connect(ctx)
	if err != nil || c.server == "" {
		return errors.Join(errors.New("the API server's manifest has changed"), err)
	}
	return c.call(ctx, moveTimeout, c.server, "maintenance/transfer-leadership", map[string]string{"targetID": to.ID},
		&struct{}{})
}
