// Package history reports what past rollouts lost, from the DrainProfiles that observe has written.
package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/pager"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/command/rollout"
	"graceguard.io/graceguard/internal/gather/drainprofile"
)

// Report is what the rollouts between two times lost. It is the JSON output.
type Report struct {
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	// Workloads has the worst first.
	Workloads []Workload `json:"workloads"`
}

// Workload has the worst outcome among its rollouts, and the sum of their losses.
type Workload struct {
	Kind         string           `json:"kind"`
	Namespace    string           `json:"namespace"`
	Name         string           `json:"name"`
	Outcome      v1alpha1.Outcome `json:"outcome"`
	LostRequests int              `json:"lostRequests"`
	// Rollouts has the worst first, and among equals the newest.
	Rollouts []Rollout `json:"rollouts"`
}

// Rollout is a stored summary with its explanation.
type Rollout struct {
	v1alpha1.Rollout
	// Awaited marks a rollout that --wait waited for.
	Awaited bool                 `json:"awaited,omitempty"`
	Faults  []drainprofile.Fault `json:"faults,omitempty"`
}

func (r *Report) rollouts() (all []Rollout) {
	for _, workload := range r.Workloads {
		all = append(all, workload.Rollouts...)
	}
	return all
}

// Failed says that a rollout, or an awaited one, was lost or killed.
func (r *Report) Failed(onlyAwaited bool) bool {
	return slices.ContainsFunc(r.rollouts(), func(r Rollout) bool {
		return (r.Awaited || !onlyAwaited) && (r.Outcome == v1alpha1.Lost || r.Outcome == v1alpha1.Killed)
	})
}

// List reports on the workloads of a namespace, or of all namespaces if it is empty.
func List(ctx context.Context, api dynamic.Interface, namespace string, since time.Time) (*Report, error) {
	report := &Report{Since: since, Until: time.Now(), Workloads: []Workload{}}
	err := eachProfile(ctx, api, namespace, "", func(profile *v1alpha1.DrainProfile) {
		if workload := summarize(profile, since); len(workload.Rollouts) > 0 {
			report.Workloads = append(report.Workloads, workload)
		}
	})
	slices.SortFunc(report.Workloads, func(a, b Workload) int {
		return cmp.Or(a.Outcome.Compare(b.Outcome), b.LostRequests-a.LostRequests, strings.Compare(a.String(), b.String()))
	})
	return report, err
}

// Get reports on one workload. It includes the rollouts of the awaited revisions, however old they are.
func Get(ctx context.Context, api dynamic.Interface, ref rollout.Ref, since time.Time, awaited []string) (*Report, error) {
	object, err := api.Resource(ref.Kind.GroupVersion().WithResource(ref.Kind.Resource)).Namespace(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", ref, err)
	}
	profile, err := profileOf(ctx, api, ref, object.GetUID())
	if err != nil {
		return nil, err
	}
	return &Report{Since: since, Until: time.Now(), Workloads: []Workload{summarize(profile, since, awaited...)}}, nil
}

// profileOf returns an empty profile for a workload that has none yet.
func profileOf(ctx context.Context, api dynamic.Interface, ref rollout.Ref, uid types.UID) (*v1alpha1.DrainProfile, error) {
	workload := v1alpha1.WorkloadReference{Kind: ref.Kind.Kind, Name: ref.Name, UID: uid}
	found := &v1alpha1.DrainProfile{ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace}, Spec: v1alpha1.DrainProfileSpec{Workload: workload}}
	err := eachProfile(ctx, api, ref.Namespace, "metadata.name="+drainprofile.Name(workload), func(profile *v1alpha1.DrainProfile) {
		if drainprofile.Serves(profile, workload) {
			found = profile
		}
	})
	return found, err
}

func eachProfile(ctx context.Context, api dynamic.Interface, namespace, fields string, use func(*v1alpha1.DrainProfile)) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return api.Resource(drainprofile.Resource).Namespace(namespace).List(ctx, options)
	})
	// A full profile is large once it is decoded, so few are held at a time.
	pages.PageSize, pages.PageBufferSize = 100, 0
	err := pages.EachListItem(ctx, metav1.ListOptions{FieldSelector: fields}, func(item runtime.Object) error {
		stored, profile := item.(*unstructured.Unstructured), &v1alpha1.DrainProfile{}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, profile); err != nil {
			return fmt.Errorf("cannot read DrainProfile %s/%s; delete it, and observe starts a new one: %w", stored.GetNamespace(), stored.GetName(), err)
		}
		use(profile)
		return nil
	})
	switch {
	case apierrors.IsNotFound(err):
		return errors.New("this cluster has no DrainProfiles: install graceguard, with observe enabled")
	case apierrors.IsForbidden(err) && namespace == "":
		return fmt.Errorf("%w; name a namespace with -n", err)
	}
	return err
}

func summarize(profile *v1alpha1.DrainProfile, since time.Time, awaited ...string) Workload {
	w := Workload{Kind: profile.Spec.Workload.Kind, Namespace: profile.Namespace, Name: profile.Spec.Workload.Name, Outcome: v1alpha1.Unknown, Rollouts: []Rollout{}}
	sought := sets.New(awaited...)
	for _, stored := range slices.Backward(drainprofile.Rollouts(profile)) {
		r := Rollout{Rollout: stored, Awaited: sought.Has(stored.Revision), Faults: drainprofile.Faults(&stored)}
		if r.Awaited {
			sought.Delete(stored.Revision) // A StatefulSet may have had this revision before.
		} else if r.End.Time.Before(since) {
			continue
		}
		w.Rollouts, w.LostRequests = append(w.Rollouts, r), w.LostRequests+r.LostRequests
	}
	slices.SortStableFunc(w.Rollouts, func(a, b Rollout) int { return cmp.Or(a.Outcome.Compare(b.Outcome), b.LostRequests-a.LostRequests) })
	if len(w.Rollouts) > 0 {
		w.Outcome = w.Rollouts[0].Outcome
	}
	return w
}

func (w Workload) String() string { return w.Kind + " " + w.Namespace + "/" + w.Name }
