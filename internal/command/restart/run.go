package restart

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/termination"
)

const (
	pollInterval = 500 * time.Millisecond
	// changeTimeout bounds a change that is sent or undone even after Ctrl-C.
	changeTimeout = 30 * time.Second
)

// runPlan replaces the pods of a planned Deployment one by one. It plans again once it has the Lease, since time has passed.
func runPlan(ctx context.Context, options Options, planned Report) Report {
	survey, err := NewSurvey(options)
	r := survey.newRestart(planned.Name)
	if err == nil {
		err = r.run(ctx)
	}
	if err != nil && ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	if r.lease == nil {
		r.Report = planned
		return r.report(err)
	}
	for _, pod := range r.Pods {
		if pod.State == Orphaned && !errors.Is(err, errLeaseLost) {
			r.say("Pod %s still runs outside its ReplicaSet. To finish with it, run: %s", pod.Name, r.command(options.Flags...))
		}
	}
	return r.report(err)
}

func (r *restart) say(format string, args ...any) { r.options.Progress(fmt.Sprintf(format, args...)) }

func (r *restart) run(ctx context.Context) error {
	if err := r.readDeployment(ctx); err != nil {
		return err
	}
	release, err := r.lock(ctx)
	if err != nil {
		return err
	}
	defer release()
	if err := r.plan(ctx); err != nil {
		return err
	}
	orphans := r.Count(Orphaned)
	for i := range r.Pods {
		// The plan puts its checks off until an earlier run's pods are gone.
		if orphans > 0 && i == orphans {
			if err := r.refuseUnsafe(ctx); err != nil {
				return err
			}
		}
		if err := r.replace(ctx, &r.Pods[i]); err != nil {
			return fmt.Errorf("pod %s: %w", r.Pods[i].Name, err)
		}
	}
	return nil
}

func (r *restart) replace(ctx context.Context, pod *Pod) error {
	var err error
	if pod.State == Planned {
		err = r.detach(ctx, pod)
	}
	if err == nil {
		err = r.unlist(ctx, pod)
	}
	if err == nil {
		err = r.holdAndDelete(ctx, pod)
	}
	// Something else, such as a scale-down or a node's drain, may have removed the pod meanwhile.
	if err != nil && !errors.Is(err, errPodGone) {
		return err
	}
	pod.State = Replaced
	return r.checkReplacements(ctx)
}

// detach takes a pod from its ReplicaSet, at a moment when the Deployment is whole and may still have one pod more.
func (r *restart) detach(ctx context.Context, pod *Pod) error {
	if _, err := r.awaitAvailable(ctx, pod); err != nil {
		return err
	}
	if err := r.readDeployment(ctx); err != nil {
		return err
	}
	if err := r.refuseExtraPod(ctx); err != nil {
		return err
	}
	r.say("Taking pod %s from its ReplicaSet. If this command ends early, run it again to finish with that pod.", pod.Name)
	return r.change(ctx, pod, Planned, func(ctx context.Context, now *corev1.Pod) error {
		// If no answer comes, the change may still have been made.
		pod.State = Orphaned
		return r.patch(ctx, now, r.detachment())
	})
}

// unlist takes a detached pod out of its Services, once the others can take its traffic.
func (r *restart) unlist(ctx context.Context, pod *Pod) error {
	if err := r.readNetwork(ctx); err != nil {
		return err
	}
	// An earlier run may have come this far.
	if len(r.network.servicesOf(pod.object.Labels)) == 0 && len(r.network.servicesOf(r.nextPod().Labels)) > 0 {
		return nil
	}
	r.say("Waiting for the replacement of pod %s to be ready.", pod.Name)
	others, err := r.awaitAvailable(ctx, pod)
	if errors.Is(err, errUnavailable) {
		return errors.Join(err, r.giveBack(ctx, pod))
	} else if err != nil {
		return err
	}
	if err := r.readNetwork(ctx); err != nil {
		return err
	}
	// A Deployment that was scaled to 0 has no pod to take over, and needs none.
	successor := r.nextPod()
	if len(others) > 0 {
		successor = new(slices.MaxFunc(others, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }))
		r.learnFrom(ctx, successor)
	}
	return r.change(ctx, pod, Orphaned, func(ctx context.Context, now *corev1.Pod) error {
		drop, err := r.checkHandover(ctx, now, successor)
		if err != nil {
			return fmt.Errorf("%w; no rollout removes this pod, so failing that, run: kubectl delete -n %s pod/%s", err, r.Namespace, now.Name)
		}
		if len(drop) == 0 {
			return nil
		}
		if _, err := r.available(ctx); err != nil {
			return err
		}
		removed := map[string]*string{}
		for _, key := range drop {
			removed[key] = nil
		}
		return r.patch(ctx, now, metadataPatch{Labels: removed})
	})
}

func (r *restart) holdAndDelete(ctx context.Context, pod *Pod) error {
	r.recountBudgets(ctx)
	stop := r.planStop(ctx, pod.object)
	r.say("Pod %s is out of its Services, and serves on for %s.", pod.Name, stop.wait)
	select {
	case <-time.After(stop.wait):
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := r.readNetwork(ctx); err != nil {
		return err
	}
	r.say("Deleting pod %s.", pod.Name)
	err := r.change(ctx, pod, Orphaned, func(ctx context.Context, now *corev1.Pod) error {
		if services := r.network.servicesOf(now.Labels); len(services) > 0 {
			return fmt.Errorf("the Service %s selects it again, so it was not deleted", services[0].Name)
		}
		same := &metav1.Preconditions{UID: &now.UID, ResourceVersion: &now.ResourceVersion}
		return r.pods().Delete(ctx, now.Name, metav1.DeleteOptions{GracePeriodSeconds: &stop.graceSeconds, Preconditions: same})
	})
	if err != nil {
		return err
	}
	// Waiting keeps the extra pods at one. It gives up on a pod that a finalizer or a lost node keeps past its grace period.
	_ = wait.PollUntilContextTimeout(ctx, pollInterval, time.Duration(stop.graceSeconds)*time.Second+changeTimeout, true, func(ctx context.Context) (bool, error) {
		_, err := r.pods().Get(ctx, pod.Name, metav1.GetOptions{})
		return apierrors.IsNotFound(err), nil
	})
	return nil
}

var errUnavailable = errors.New("the Deployment is short of pods")

// available lists the Deployment's ready pods, if they are all that it wants. It counts the pods themselves too,
// because the status may still include a detached one.
func (r *restart) available(ctx context.Context) ([]corev1.Pod, error) {
	state, pods, err := r.ownedPods(ctx)
	if err != nil {
		return nil, err
	}
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return !termination.IsReady(&pod) || pod.Labels[annotation.Retiring] != "" })
	if len(pods) < int(state.Wanted) || !state.Settled() {
		return nil, fmt.Errorf("it wants %d, and has %d ready and %d available", state.Wanted, len(pods), min(int(state.Available), len(pods)))
	}
	return pods, nil
}

// awaitAvailable ends early if the old pod goes, or if something else takes it in hand.
func (r *restart) awaitAvailable(ctx context.Context, pod *Pod) (pods []corev1.Pod, err error) {
	expected := pod.State
	var lacking error
	err = wait.PollUntilContextTimeout(ctx, pollInterval, r.options.Timeout, true, func(context.Context) (bool, error) {
		if lacking = r.refresh(ctx, pod, expected); errors.Is(lacking, errPodGone) || errors.Is(lacking, errMeddled) {
			return false, lacking
		}
		// After any other error, the API server may be back for the next poll.
		if lacking == nil {
			pods, lacking = r.available(ctx)
		}
		return lacking == nil, nil
	})
	if wait.Interrupted(err) && ctx.Err() == nil {
		return nil, fmt.Errorf("%w after the --timeout of %s (%w); see kubectl describe -n %s deployment/%s", errUnavailable, r.options.Timeout, lacking, r.Namespace, r.Name)
	}
	return pods, err
}
