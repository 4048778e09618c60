package network

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"vipboot.kubevip/module/internal/fact"
)

// The requests carry no credentials.
// Trust judges the certificate afterwards, since a wrong one is another fault than silence.
var anonymous = http.Client{
	Timeout:       2 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	Transport: &http.Transport{
		DialContext: (&net.Dialer{Timeout: 900 * time.Millisecond}).DialContext,
		// A kept connection would say nothing about where the address is now.
		DisableKeepAlives: true,
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true},
	},
}

var shortTimeout bool

// SetTimeout shortens the wait for every answer.
// A server that then takes too long may only be busy, so it counts as unknown.
func SetTimeout(limit time.Duration) { anonymous.Timeout, shortTimeout = limit, true }

// Reply is what a server said to an anonymous request.
type Reply struct {
	Code  int
	Chain []*x509.Certificate
	// Date is zero if the server gave none.
	Date time.Time
}

func send(ctx context.Context, client *http.Client, url string) fact.Fact[Reply] {
	var connected atomic.Bool
	trace := httptrace.ClientTrace{ConnectDone: func(_, _ string, err error) { connected.Store(err == nil) }}
	request, err := http.NewRequestWithContext(httptrace.WithClientTrace(ctx, &trace), http.MethodGet, url, nil)
	var response *http.Response
	if err == nil {
		response, err = client.Do(request)
	}
	switch {
	case ctx.Err() != nil:
		return fact.Unknown[Reply](ctx.Err())
	// The kernel accepts a connection however busy the server is.
	case shortTimeout && connected.Load() && errors.Is(err, context.DeadlineExceeded):
		return fact.Unknown[Reply](fmt.Sprint("it has not answered within ", client.Timeout))
	case err != nil:
		// The outer error quotes the URL, which may hold a password.
		return fact.Absent[Reply](errors.Unwrap(err).Error())
	}
	_ = response.Body.Close()
	reply := Reply{Code: response.StatusCode}
	reply.Date, _ = http.ParseTime(response.Header.Get("Date"))
	if response.TLS != nil {
		reply.Chain = response.TLS.PeerCertificates
	}
	return fact.Present(reply)
}

// Get makes one anonymous request on a new connection.
func Get(ctx context.Context, host, port, path string) fact.Fact[Reply] {
	if host == "" {
		return fact.Unknown[Reply]("its address is not known")
	}
	return send(ctx, &anonymous, "https://"+net.JoinHostPort(host, port)+path)
}

// CodeBelow is whether there is a reply, with a status code below the limit.
func CodeBelow(limit int, reply fact.Fact[Reply]) fact.Flag {
	if code := reply.Value().Code; code >= limit {
		return fact.No("it answers " + http.StatusText(code))
	}
	return reply.Flag()
}

// Listens is whether a kubelet is at the address, and the most that its clock is ahead. A denial is an answer too.
func Listens(ctx context.Context, host, port string) (listens fact.Flag, ahead fact.Fact[time.Duration]) {
	asked := time.Now()
	reply := Get(ctx, host, port, "/healthz")
	listens = CodeBelow(http.StatusInternalServerError, reply)
	if date := reply.Value().Date; listens.IsPresent() && !date.IsZero() {
		ahead = fact.Present(date.Add(time.Second).Sub(asked))
	}
	return listens, ahead
}
