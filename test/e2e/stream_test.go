//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/node"
	"graceguard.io/graceguard/test/internal/repo"
	"graceguard.io/graceguard/test/internal/scrape"
)

const (
	streamPeriod = 100 * time.Millisecond
	// healedAfter is how many creates in a row must come out right, so that every replica has had some.
	healedAfter = 20
)

// podStream creates a controller's pod, and tries a person's, at a steady rate. The test is the controller, so
// that it sees each error. Its pods belong to an annotated Deployment, and no scheduler takes them.
type podStream struct {
	owner *appsv1.Deployment

	mutex   sync.Mutex
	creates int
	streak  int
	// failed and refused are the controller's and the person's errors that name a webhook.
	failed, refused []error
	// unavailable are the API server's own errors.
	unavailable []error
	unprotected []string
}

// underStream runs fault amid a stream of creates, which goes on until the webhook has healed.
func underStream(t *testing.T, fault func()) *podStream {
	s := &podStream{owner: enforcedApp(node.Namespace(t, nil), "api")}
	s.owner.Spec.Replicas = new(int32(0))
	s.owner.Spec.Template.Spec.SchedulerName = "none"
	expect.NoError(t, node.Client.Create(t.Context(), s.owner))

	ctx, cancel := context.WithCancel(t.Context())
	var work sync.WaitGroup
	stop := func() { cancel(); work.Wait() }
	defer stop()
	work.Go(func() {
		// A slow create must not thin out the stream, so each has its own goroutine.
		for tick := time.Tick(streamPeriod); ctx.Err() == nil; <-tick {
			work.Go(s.create)
		}
	})
	s.awaitStreak(t)
	fault()
	s.awaitStreak(t)
	stop()
	t.Logf("%d creates: %d failed, %d unprotected; a person's: %d refused; API server away: %d",
		s.creates, len(s.failed), len(s.unprotected), len(s.refused), len(s.unavailable))
	return s
}

func (s *podStream) create() {
	ctx := context.Background() // A create that is cancelled has an unknown result.
	template := s.owner.Spec.Template
	owned := &corev1.Pod{Spec: *template.Spec.DeepCopy(), ObjectMeta: metav1.ObjectMeta{
		Namespace: s.owner.Namespace, GenerateName: "api-", Labels: map[string]string{"app": s.owner.Name},
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(s.owner, appsv1.SchemeGroupVersion.WithKind("Deployment"))},
	}}
	ownedErr := node.Client.Create(ctx, owned)
	protected := ownedErr == nil && owned.Spec.Containers[0].Lifecycle != nil
	if protected {
		_ = node.Client.Delete(ctx, owned) // One that is left over ends with the namespace.
	}
	// It has the owner's annotations, so that no changed default can come between its mutation and its validation.
	bare := &corev1.Pod{Spec: *template.Spec.DeepCopy(), ObjectMeta: metav1.ObjectMeta{
		Namespace: s.owner.Namespace, Name: "bare", Annotations: maps.Clone(s.owner.Annotations),
	}}
	bareErr := node.Client.Create(ctx, bare, client.DryRunAll)

	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.creates++
	s.note(ownedErr, &s.failed)
	s.note(bareErr, &s.refused)
	if ownedErr == nil && !protected {
		s.unprotected = append(s.unprotected, owned.Name)
	}
	if s.streak++; !protected || bareErr != nil {
		s.streak = 0
	}
}

func (s *podStream) note(err error, ours *[]error) {
	if err != nil && strings.Contains(err.Error(), "graceguard.io") {
		*ours = append(*ours, err)
	} else if err != nil {
		s.unavailable = append(s.unavailable, err)
	}
}

func (s *podStream) awaitStreak(t *testing.T) {
	t.Helper()
	s.mutex.Lock()
	s.streak = 0
	s.mutex.Unlock()
	node.Eventually(t, "a run of protected pods", func() error {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		if s.streak < healedAfter {
			return fmt.Errorf("the run is %d long", s.streak)
		}
		return nil
	})
}

// wantUnnoticed is the bar for planned work.
func (s *podStream) wantUnnoticed(t *testing.T) {
	t.Helper()
	if err := errors.Join(slices.Concat(s.failed, s.refused, s.unavailable)...); err != nil || len(s.unprotected) > 0 {
		t.Errorf("unprotected: %v\n%v", s.unprotected, err)
	}
}

// wantReported is the bar for a failure: no controller is blocked, and check and observe both know of every unprotected pod.
func (s *podStream) wantReported(t *testing.T) {
	t.Helper()
	expect.NoError(t, errors.Join(s.failed...))
	// A create that lost its answer may have been stored, so the cluster has the last word.
	var pods corev1.PodList
	expect.NoError(t, node.Client.List(t.Context(), &pods, client.InNamespace(s.owner.Namespace)))
	var want []string
	for _, pod := range pods.Items {
		if pod.Spec.Containers[0].Lifecycle == nil {
			want = append(want, pod.Name)
		}
	}
	if len(want) < len(s.unprotected) {
		t.Fatalf("only %d of %d unprotected pods are left", len(want), len(s.unprotected))
	}
	if got := unprotectedByCheck(t, s.owner.Namespace); !slices.Equal(got, want) {
		t.Errorf("check --cluster reports %v, want %v", got, want)
	}
	node.Eventually(t, "observe to count the unprotected pods", func() error {
		got, err := unprotectedByObserve(t.Context(), s.owner.Namespace)
		if err == nil && got != len(want) {
			err = fmt.Errorf("it counts %d, want %d", got, len(want))
		}
		return err
	})
}

func unprotectedByCheck(t *testing.T, namespace string) (names []string) {
	output, runErr := repo.Output(exec.Command(node.Graceguard(t), "check", "--cluster", "-n", namespace, "-o", "json"))
	var report struct {
		Workloads []struct {
			Name        string `json:"name"`
			Unprotected bool   `json:"unprotected"`
		} `json:"workloads"`
	}
	if err := json.Unmarshal([]byte(output), &report); err != nil {
		t.Fatal(err, runErr)
	}
	for _, workload := range report.Workloads {
		if workload.Unprotected {
			names = append(names, workload.Name)
		}
	}
	slices.Sort(names)
	return names
}

func unprotectedByObserve(ctx context.Context, namespace string) (count int, err error) {
	var observers corev1.PodList
	if err := node.Client.List(ctx, &observers, client.MatchingLabels{"app.kubernetes.io/component": "observe"}); err != nil {
		return 0, err
	}
	if len(observers.Items) == 0 {
		return 0, errors.New("it has no pod")
	}
	for _, observer := range observers.Items {
		metrics, err := scrape.Get("http://" + observer.Status.PodIP + ":8080/metrics")
		if err != nil {
			return 0, err
		}
		count += int(metrics.Sum("graceguard_unprotected_pods", scrape.Labels{"namespace": namespace}))
	}
	return count, nil
}
