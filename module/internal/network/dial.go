package network

import (
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"time"

	"vipboot.kubevip/module/internal/fact"
)

// The requests carry no credentials, so a denial counts as an answer, and the certificate does not matter.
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

// Hurry shortens the wait for every answer.
func Hurry(limit time.Duration) { anonymous.Timeout = limit }

func ask(host, port, path string, works func(code int) bool) fact.Flag {
	if host == "" {
		return fact.Unsure("its address is not known")
	}
	response, err := anonymous.Get("https://" + net.JoinHostPort(host, port) + path)
	if err != nil {
		return fact.No(errors.Unwrap(err).Error())
	}
	_ = response.Body.Close()
	if !works(response.StatusCode) {
		return fact.No("it answers " + http.StatusText(response.StatusCode))
	}
	return fact.Yes()
}

// Answers is whether an API server is reached at the address, however busy.
func Answers(host, port string) fact.Flag {
	return ask(host, port, "/livez/ping", func(code int) bool { return code < http.StatusInternalServerError })
}

// Listens is whether a kubelet is at the address.
func Listens(host, port string) fact.Flag {
	return ask(host, port, "/healthz", func(code int) bool { return code < http.StatusInternalServerError })
}

// Ready is whether the API server at the address can do its work.
func Ready(host, port string) fact.Flag {
	return ask(host, port, "/readyz", func(code int) bool { return code < http.StatusTooManyRequests })
}
