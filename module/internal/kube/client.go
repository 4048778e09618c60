// Package kube holds all access to the API server.
package kube

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"

	"vipboot.kubevip/module/internal/credentials"
)

const (
	callLimit = 2 * time.Second
	maxAnswer = 16 << 20
)

// Client talks to one API server with one kubeconfig.
type Client struct {
	server string
	http   *http.Client
}

// StatusError is an answer other than success. The body is left out, as nothing says what it holds.
type StatusError int

func (e StatusError) Error() string {
	return fmt.Sprintf("the API server answered %d %s", int(e), http.StatusText(int(e)))
}

// The answers that callers tell apart.
const (
	ErrUnauthorized = StatusError(http.StatusUnauthorized)
	ErrForbidden    = StatusError(http.StatusForbidden)
	ErrNotFound     = StatusError(http.StatusNotFound)
	ErrConflict     = StatusError(http.StatusConflict)
)

// New ignores the kubeconfig's server, which is the VIP, and every proxy. It takes only
// embedded credentials, since kube-vip's container sees no other file and runs no helper.
func New(config credentials.Kubeconfig, server string) (*Client, error) {
	return NewFor(config, server, credentials.ServerName)
}

// NewFor is New for a client that knows the server by that name or address.
func NewFor(config credentials.Kubeconfig, server, name string) (*Client, error) {
	client, err := rest.HTTPClientFor(&rest.Config{
		Host: server, Timeout: callLimit, BearerToken: config.User.Token, UserAgent: "vipboot.kubevip",
		Proxy: func(*http.Request) (*url.URL, error) { return nil, nil },
		TLSClientConfig: rest.TLSClientConfig{
			ServerName: name, CAData: config.CA,
			CertData: config.User.ClientCertificateData, KeyData: config.User.ClientKeyData,
		},
	})
	if err != nil || len(config.CA) == 0 {
		return nil, errors.New("it embeds no usable CA and credentials")
	}
	client.CheckRedirect = stayHere
	return &Client{server: server, http: client}, nil
}

func stayHere(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

func (c *Client) get(ctx context.Context, path string, answer any) error {
	return c.call(ctx, http.MethodGet, path, nil, answer)
}

func (c *Client) call(ctx context.Context, method, path string, body, answer any) error {
	var encoded []byte
	var err error
	if body != nil {
		encoded, err = json.Marshal(body)
		if err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.server+path, bytes.NewReader(encoded))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if _, strategic := body.(strategicPatch); strategic {
		request.Header.Set("Content-Type", "application/strategic-merge-patch+json")
	} else if _, applies := body.(serverSideApply); applies {
		request.Header.Set("Content-Type", "application/apply-patch+yaml")
	} else if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	request.Header.Set("Accept", "application/json, */*")
	if _, namesOnly := answer.(*nameList); namesOnly {
		request.Header.Set("Accept",
			"application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return fmt.Errorf("no answer from %s: %w", c.server, errors.Unwrap(err))
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode >= http.StatusMultipleChoices {
		return StatusError(response.StatusCode)
	}
	if answer == nil {
		return nil
	} else if read, streams := answer.(func(io.Reader) error); streams {
		return read(response.Body)
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err != nil {
		return err
	}
	// Manifests go through the same decoder, which so has to study the Pod type only once.
	return json.Unmarshal(text, answer)
}
