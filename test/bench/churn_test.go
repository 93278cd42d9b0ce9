//go:build bench

package bench

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/observer"
)

var churnFor = flag.Duration("churn-for", 4*time.Minute, "how long BenchmarkChurn replaces pods, at most 10m")

// BenchmarkChurn runs observe on 150,000 pods with full profiles, replaces 1% of the pods each minute, and scrapes every 30s.
// Each replaced pod is of another Deployment, so each costs a write. The API server's part in that is simulated.
func BenchmarkChurn(b *testing.B) {
	const deployments, perMinute = 15_000, 1500
	plane := observer.NewPlane(b)
	c := churn{fleet: newFleet(b, deployments), pods: make(changes, 4*deployments), profiles: make(changes, 4*deployments)}
	process := observer.Start(b, plane, "--kubeconfig", simulate(b, plane, "graceguard-observe", c.lists(), c.handlers()))
	expect.Eventually(b, func() error {
		if got := len(process.Metrics(b)["graceguard_unprotected_pods"].GetMetric()); got != deployments {
			return fmt.Errorf("it has judged %d workloads", got)
		}
		return nil
	})
	b.ReportMetric(peakMiB(b, process.PID()), "start-up-MiB")

	replaced := min(int(churnFor.Minutes()*perMinute), deployments)
	var ending sync.WaitGroup
	for i := range replaced {
		ending.Go(func() {
			<-time.After(time.Duration(i) * time.Minute / perMinute)
			c.replace(i)
		})
	}
	done := make(chan struct{})
	go func() { ending.Wait(); close(done) }()
	for churning := true; churning; {
		select {
		case <-done:
			churning = false
		case <-time.After(30 * time.Second):
			process.Metrics(b)
		}
	}
	expect.Eventually(b, func() error {
		if got := process.Metrics(b).Sum("graceguard_terminations_total", nil); int(got) != replaced {
			return fmt.Errorf("it has recorded %g of %d pods", got, replaced)
		}
		return nil
	})
	peak := peakMiB(b, process.PID())
	if b.ReportMetric(peak, "peak-MiB"); peak >= 400 {
		b.Errorf("the peak of %.0f MiB is not under 400 MiB", peak)
	}
	b.ReportMetric(float64(replaced), "replaced-pods")
	b.ReportMetric(0, "ns/op")
}

// churn is a fleet whose pods are replaced by their own ReplicaSets, as when nodes are drained.
type churn struct {
	fleet
	pods, profiles changes
}

// replace takes as long as a real pod's hold and drain.
func (c churn) replace(deployment int) {
	const grace, lived = 53, 48 * time.Second
	old := c.pod(deployment * perDeployment).(*corev1.Pod)
	old.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Pod"))
	next := old.DeepCopy()
	next.Name, next.UID = old.Name+"b", old.UID[1:]+"b"
	c.pods.send(watch.Added, next)

	old.DeletionTimestamp, old.DeletionGracePeriodSeconds = new(metav1.NewTime(time.Now().Add(grace*time.Second))), new(int64(grace))
	c.pods.send(watch.Modified, old)
	exit := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{FinishedAt: metav1.NewTime(<-time.After(lived))}}
	old.Status = corev1.PodStatus{Phase: corev1.PodSucceeded, ContainerStatuses: []corev1.ContainerStatus{{Name: "app", State: exit}, {Name: "proxy", State: exit}}}
	c.pods.send(watch.Modified, old)
	c.pods.send(watch.Deleted, old)
}

func (c churn) handlers() *http.ServeMux {
	const apps, profiles = "/apis/apps/v1/namespaces/default/", "/apis/graceguard.io/v1alpha1/namespaces/default/drainprofiles/"
	mux := http.NewServeMux()
	mux.Handle("GET /api/v1/pods", c.pods)
	mux.Handle("GET /apis/graceguard.io/v1alpha1/drainprofiles", c.profiles)
	get := func(path, nameFormat string, object func(deployment int) client.Object) {
		mux.HandleFunc("GET "+path+"{name}", func(w http.ResponseWriter, r *http.Request) {
			var number int
			_, _ = fmt.Sscanf(r.PathValue("name"), nameFormat, &number)
			w.Header().Set("Content-Type", runtime.ContentTypeJSON)
			_ = json.NewEncoder(w).Encode(object(number))
		})
	}
	revised := func(object client.Object, kind, revision string) client.Object {
		object.GetObjectKind().SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind(kind))
		object.SetAnnotations(map[string]string{"deployment.kubernetes.io/revision": revision})
		return object
	}
	get(apps+"deployments/", "app-%d", func(i int) client.Object { return revised(c.deployment(i), "Deployment", "10") })
	get(apps+"replicasets/", "app-%d", func(i int) client.Object { return revised(c.replicaSet(i*perDeployment), "ReplicaSet", "10") })
	get(profiles, "deployment-app-%d", c.profile)
	mux.HandleFunc("PUT "+profiles+"{name}/status", func(w http.ResponseWriter, r *http.Request) {
		written, _ := io.ReadAll(r.Body)
		c.profiles <- metav1.WatchEvent{Type: string(watch.Modified), Object: runtime.RawExtension{Raw: written}}
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
		_, _ = w.Write(written)
	})
	return mux
}

// changes answers the watches of one kind.
type changes chan metav1.WatchEvent

func (c changes) send(change watch.EventType, pod *corev1.Pod) {
	c <- metav1.WatchEvent{Type: string(change), Object: runtime.RawExtension{Object: pod.DeepCopy()}}
}

func (c changes) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	seconds, _ := strconv.Atoi(r.URL.Query().Get("timeoutSeconds"))
	end := time.After(time.Duration(seconds) * time.Second)
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	for http.NewResponseController(w).Flush() == nil {
		select {
		case event := <-c:
			_ = json.NewEncoder(w).Encode(event)
		case <-end:
			return
		case <-r.Context().Done():
			return
		}
	}
}
