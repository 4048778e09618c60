package kube

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/network"
)

// ready is whether the API server at the host can do its work,
// and whether clients of the VIP would accept its certificate.
func (s *Session) ready(ctx context.Context, host string) (ready, certificate fact.Flag) {
	reply := network.Get(ctx, host, s.Port, "/readyz")
	certificate = s.Trust.Verifies(ctx, reply.Value().Chain, s.Running.Claim.Addresses...)
	if code := StatusError(reply.Value().Code); code != ErrUnauthorized && code != ErrForbidden {
		return network.CodeBelow(http.StatusTooManyRequests, reply), certificate
	}
	// A server that has lost etcd refuses an anonymous request just as a ready one does.
	var fault error
	for _, name := range s.readerKubeconfigs() {
		client, err := s.client(host, name)
		if err == nil {
			err = client.get(ctx, "/readyz", nil)
		}
		switch {
		case err == nil:
			return fact.Yes(), certificate
		case client == nil, errors.Is(err, ErrUnauthorized), errors.Is(err, ErrForbidden):
			fault = cmp.Or(fault, err)
		case s.limit > 0 && errors.Is(err, context.DeadlineExceeded):
			return fact.Maybe(err), certificate
		default:
			return fact.No(err.Error()), certificate
		}
	}
	return fact.Maybe("it takes no anonymous request, and no kubeconfig of this node: " + fault.Error()), certificate
}
