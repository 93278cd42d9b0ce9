package restart

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/spec/hook"
	"graceguard.io/graceguard/policy"
)

// stop gives an old pod, from outside, the time that its missing hooks and grace period would have given it.
type stop struct {
	// wait runs from when the pod leaves its Services until it is deleted.
	wait         time.Duration
	graceSeconds int64
}

// stopOf waits for the longest missing sleep, because a classic sidecar without one exits while the app still drains.
func stopOf(pod *corev1.Pod, plan policy.Plan, hold time.Duration) stop {
	s := stop{max(hold, annotation.RoundUp(plan.Hold)), max(plan.GraceSeconds, ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, 0))}
	for _, sleep := range plan.SleepSeconds {
		s.wait = max(s.wait, time.Duration(sleep)*time.Second)
	}
	return s
}

func (r *restart) judge(ctx context.Context, pod *corev1.Pod) policy.Result {
	return r.live.Declared(ctx, pod, r.Kind, &r.deployment.ObjectMeta)
}

// lacksProtection goes by the plan, so that it also speaks for a pod whose workload has not opted in.
func lacksProtection(result policy.Result) bool {
	for i, sleep := range result.Plan.SleepSeconds {
		if sleep > 0 && result.Containers[i].Role != policy.Helper {
			return true
		}
	}
	return result.Unprotected
}

// planStop judges the pod with its template's labels, since an earlier run may have removed those that lead to its load balancer.
func (r *restart) planStop(ctx context.Context, pod *corev1.Pod) stop {
	whole := *pod
	whole.Labels = map[string]string{}
	maps.Copy(whole.Labels, r.deployment.Spec.Template.Labels)
	maps.Copy(whole.Labels, pod.Labels)
	own := stopOf(pod, r.judge(ctx, &whole).Plan, r.hold)
	return stop{max(own.wait, r.injected.wait), max(own.graceSeconds, r.injected.graceSeconds)}
}

func (r *restart) raiseHold(hold time.Duration) {
	r.hold = max(r.hold, annotation.RoundUp(hold))
	r.HoldSeconds = r.hold.Seconds()
}

// learnFrom takes the numbers of a pod that the webhook has admitted. They can exceed this command's own, since
// an app team may not be allowed to read the webhook's config or the ShutdownPolicies.
func (r *restart) learnFrom(ctx context.Context, admitted *corev1.Pod) {
	r.injected.graceSeconds = max(r.injected.graceSeconds, ptr.Deref(admitted.Spec.TerminationGracePeriodSeconds, 0))
	judged := r.judge(ctx, admitted)
	for i, c := range admitted.Spec.Containers {
		hasSameHook := func(written corev1.Container) bool {
			return written.Name == c.Name && hook.Time(&written).Hold == hook.Time(&c).Hold
		}
		if slices.ContainsFunc(r.deployment.Spec.Template.Spec.Containers, hasSameHook) {
			continue
		}
		timeline := judged.Containers[i]
		if r.injected.wait = max(r.injected.wait, timeline.Hold.Duration); timeline.Role == policy.App {
			r.raiseHold(timeline.Hold.Duration)
		}
	}
}

// checkReplacements ends a run whose new pods get no hook either, as happens if the webhook goes down on the way.
func (r *restart) checkReplacements(ctx context.Context) error {
	_, pods, err := r.ownedPods(ctx)
	if err != nil {
		return fmt.Errorf("cannot tell whether its replacement has a hook: %w", err)
	}
	return r.refuseNewUnprotected(pods, func(pod *corev1.Pod) policy.Result { return r.judge(ctx, pod) })
}

func (r Report) refuseNewUnprotected(pods []corev1.Pod, judge func(*corev1.Pod) policy.Result) error {
	for i := range pods {
		isOld := slices.ContainsFunc(r.Pods, func(old Pod) bool { return old.Name == pods[i].Name })
		if !isOld && lacksProtection(judge(&pods[i])) {
			return fmt.Errorf("the new pod %s lacks its hook too; make sure that the webhook is running, and run this command again", pods[i].Name)
		}
	}
	return nil
}
