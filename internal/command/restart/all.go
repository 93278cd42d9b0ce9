package restart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"graceguard.io/graceguard/internal/spec/workload"
	"graceguard.io/graceguard/internal/termination"
	"graceguard.io/graceguard/policy"
)

// atOnce is how many Deployments are restarted side by side, and so the most extra pods that the namespace needs room for.
const atOnce = 4

// PlanAll has a report for each managed workload of the namespace that has unprotected pods. Those with a Problem can't be restarted.
func (s *Survey) PlanAll(ctx context.Context) ([]Report, error) {
	// A misspelt namespace has no unprotected pod either.
	if _, err := s.options.Client.CoreV1().Namespaces().Get(ctx, s.options.Namespace, metav1.GetOptions{}); apierrors.IsNotFound(err) {
		return nil, err
	}
	deployments, err := s.options.Client.AppsV1().Deployments(s.options.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("cannot list the Deployments: %w", err)
	}
	reports, seen := []Report{}, map[string]bool{}
	for i := range deployments.Items {
		report, err := s.Plan(ctx, deployments.Items[i].Name)
		for _, pod := range report.Pods {
			seen[pod.Name] = true
		}
		if !errors.Is(err, errNotManaged) && (err != nil || len(report.Pods) > 0) {
			reports = append(reports, report)
		}
	}
	pods, err := s.pods().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("cannot list the pods: %w", err)
	}
	for i := range pods.Items {
		if pod := &pods.Items[i]; !seen[pod.Name] && pod.DeletionTimestamp == nil && !termination.Stopped(pod) {
			if judged := s.live.Declared(ctx, pod, "", nil); judged.Verdict != policy.Skipped && lacksProtection(judged) {
				reports = addLeft(reports, pod)
			}
		}
	}
	return reports, ctx.Err()
}

// ArgoAdvice is for a Rollout. Argo's Services select on the label that a pod has to lose before its replacement starts.
const ArgoAdvice = "a pod can't leave an Argo Rollout and stay in traffic; use kubectl argo rollouts restart at a quiet time"

// advice says what to do with the unprotected pods of each kind of controller.
var advice = map[string]string{
	"Pod":                     "nothing would replace it; create it again, and delete the old one at a quiet time",
	workload.StatefulSet.Kind: "it can't run a pod and its replacement side by side; " + plainRestart,
	workload.DaemonSet.Kind:   "it can't run a pod and its replacement side by side; " + plainRestart,
	workload.Rollout.Kind:     ArgoAdvice,
	workload.Job.Kind:         "replacing its pods would cut their work short; let them finish",
}

// addLeft adds a pod that no Deployment's plan has to the report of its controller.
func addLeft(reports []Report, pod *corev1.Pod) []Report {
	left := Report{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}
	if owner := metav1.GetControllerOf(pod); owner != nil {
		left.Kind, left.Name = owner.Kind, owner.Name
		if name, found := strings.CutSuffix(owner.Name, "-"+pod.Labels[workload.Rollout.HashLabel]); found {
			left.Kind, left.Name = workload.Rollout.Kind, name
		}
	}
	at := slices.IndexFunc(reports, func(r Report) bool { return r.Title() == left.Title() })
	if at < 0 {
		left.Problem = cmp.Or(advice[left.Kind], "this command replaces only a Deployment's pods; restart these through their own controller at a quiet time")
		at, reports = len(reports), append(reports, left)
	}
	reports[at].Pods = append(reports[at].Pods, Pod{pod.Name, Planned, pod})
	return reports
}

// Run runs the plans that have no Problem, and puts the outcomes in their place. One's failure does not stop the others.
func Run(ctx context.Context, options Options, reports []Report) {
	var runs errgroup.Group
	runs.SetLimit(atOnce)
	for i, planned := range reports {
		if planned.Problem == "" && len(planned.Pods) > 0 {
			runs.Go(func() error {
				reports[i] = runPlan(ctx, options, planned)
				return nil
			})
		}
	}
	_ = runs.Wait()
}
