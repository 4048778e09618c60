package kube

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"vipboot.kubevip/module/internal/history"
)

const (
	// A Node's Events are in the namespace default.
	eventsPath  = "/api/v1/namespaces/default/events"
	eventSource = "vipboot.kubevip"
	// entryAnnotation lets status on another node read what the message says.
	entryAnnotation = "vipboot.kubevip/history"
)

// Event is something that has been done to a Node. Entry is zero unless that belongs into the history.
type Event struct {
	Node, Reason, Message string
	Warning               bool
	Time                  metav1.Time
	Entry                 history.Entry
}

// Publish creates an Event.
func (s *Session) Publish(ctx context.Context, event Event) error {
	object := corev1.Event{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "kubevip-"},
		// The kubelet gives the name as the UID too, and kubectl describe node goes by that.
		InvolvedObject: corev1.ObjectReference{Kind: "Node", Name: event.Node, UID: types.UID(event.Node)},
		Source:         corev1.EventSource{Component: eventSource, Host: event.Node},
		Reason:         event.Reason, Message: event.Message, Type: corev1.EventTypeNormal,
		FirstTimestamp: event.Time, LastTimestamp: event.Time, Count: 1,
	}
	if event.Warning {
		object.Type = corev1.EventTypeWarning
	}
	if event.Entry.Kind != "" {
		text, _ := json.Marshal(event.Entry)
		object.Annotations = map[string]string{entryAnnotation: string(text)}
	}
	return s.ask(func(client *Client) error { return client.call(ctx, http.MethodPost, eventsPath, object, nil) })
}

// History has the entries of the Events that the cluster still keeps, which by default it does for an hour.
func (s *Session) History(ctx context.Context) (entries []history.Entry, err error) {
	err = s.ask(func(client *Client) error {
		return each(ctx, client, eventsPath+"?fieldSelector="+url.QueryEscape("source="+eventSource)+"&",
			func(event corev1.Event) {
				var entry history.Entry
				if json.Unmarshal([]byte(event.Annotations[entryAnnotation]), &entry) == nil && entry.IsPlanned() {
					entries = append(entries, entry)
				}
			})
	})
	return entries, err
}
