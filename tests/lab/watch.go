package lab

import (
	"context"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	watchtools "k8s.io/client-go/tools/watch"
)

// Watch follows the Leases of kube-system through the VIP, from the hub, as a client-go program does. kube-vip, the
// scheduler and the controller manager renew theirs every 1 to 2 s. stop gives the longest pause between two events.
func (l *Lab) Watch(t testing.TB) (stop func() time.Duration) {
	t.Helper()
	config, err := clientcmd.RESTConfigFromKubeConfig([]byte(l.watcherConfig))
	check(t, err)
	config.Host, config.Dial = "https://"+l.Endpoint(), l.dial
	client, err := dynamic.NewForConfig(config)
	check(t, err)
	leases := client.Resource(schema.GroupVersionResource{
		Group: "coordination.k8s.io", Version: "v1", Resource: "leases",
	}).Namespace("kube-system")
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	list, err := leases.List(ctx, metav1.ListOptions{})
	check(t, err)
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, list.GetResourceVersion(),
		&cache.ListWatch{WatchFuncWithContext: leases.Watch})
	check(t, err)

	var longest time.Duration
	last := time.Now()
	var group sync.WaitGroup
	group.Go(func() {
		for event := range watcher.ResultChan() {
			if event.Type != watch.Error {
				longest, last = max(longest, time.Since(last)), time.Now()
			}
		}
	})
	return sync.OnceValue(func() time.Duration {
		end := time.Now()
		cancel()
		group.Wait()
		return max(longest, end.Sub(last))
	})
}
