package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	authorizationv1 "k8s.io/api/authorization/v1"

	"vipboot.kubevip/module/internal/credentials"
)

type denial string

func (d denial) Error() string { return string(d) }

// Prove asks whether the client has all the rights. Unless it has, the error says why not.
func (c *Client) Prove(ctx context.Context, rights []credentials.Right) (credentials.Proof, error) {
	var questions []authorizationv1.ResourceAttributes
	for _, right := range rights {
		resource, subresource, _ := strings.Cut(right.Resource, "/")
		for _, verb := range right.Verbs {
			questions = append(questions, authorizationv1.ResourceAttributes{
				Verb: verb, Group: right.Group, Resource: resource, Subresource: subresource,
				Namespace: right.Namespace, Name: right.Name,
			})
		}
	}
	if len(questions) == 0 {
		// Every known user may ask, so this proves just that the kubeconfig is accepted.
		questions = append(questions, authorizationv1.ResourceAttributes{
			Verb: "create", Group: authorizationv1.GroupName, Resource: "selfsubjectaccessreviews",
		})
	}
	answers := make([]error, len(questions))
	var group sync.WaitGroup
	for index := range questions {
		group.Go(func() { answers[index] = c.review(ctx, &questions[index]) })
	}
	group.Wait()

	var denied denial
	if err := cmp.Or(answers...); err == nil {
		return credentials.Allowed, nil
	} else if !errors.As(errors.Join(answers...), &denied) {
		return credentials.Unknown, err
	}
	// An API server that is starting denies everyone until it has read the bindings.
	if err := c.get(ctx, "/readyz", nil); err != nil && !errors.Is(err, ErrForbidden) && !errors.Is(err, ErrNotFound) {
		return credentials.Unknown, fmt.Errorf("the API server is not ready: %w", err)
	}
	return credentials.Denied, denied
}

func (c *Client) review(ctx context.Context, question *authorizationv1.ResourceAttributes) error {
	review := authorizationv1.SelfSubjectAccessReview{
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: question},
	}
	err := c.call(ctx, http.MethodPost, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", review, &review)
	if errors.Is(err, ErrForbidden) || (err == nil && !review.Status.Allowed) {
		return denial(strings.TrimSpace(fmt.Sprintf("it may not %s %s %s",
			question.Verb, question.Resource, question.Name)))
	}
	return err
}
