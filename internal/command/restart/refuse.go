package restart

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"graceguard.io/graceguard/policy"
)

var (
	errNotManaged = errors.New("graceguard does not manage it, so a new pod would lack its hook too; annotate it, or give its namespace a mode")
	errNoHook     = errors.New("a new pod would lack its hook too; the webhook must be running, and the mode must be repair, enforce or strict")
)

// refuseUnsafe gives the reason why the planned pods can't be replaced safely, or to no purpose.
func (r *restart) refuseUnsafe(ctx context.Context) error {
	planned := slices.DeleteFunc(slices.Clone(r.Pods), func(pod Pod) bool { return pod.State != Planned })
	successor, err := r.tryReplacement(ctx, planned[0].object)
	if err != nil {
		return err
	}
	state, err := r.workload().Get(ctx, r.options.Client)
	if err == nil {
		err = r.workload().CheckRestartable(state)
	}
	if err == nil && r.network == nil {
		err = r.readNetwork(ctx)
	}
	if err == nil {
		err = r.refuseExtraPod(ctx)
	}
	if err != nil {
		return err
	}
	for _, pod := range planned {
		if len(r.network.servicesOf(pod.object.Labels)) == 0 && r.hold > 0 {
			return fmt.Errorf("no Service selects pod %s, so there is no way to take it out of traffic before it is deleted; %s", pod.Name, plainRestart)
		}
		if _, err := r.checkHandover(ctx, pod.object, successor); err != nil {
			return err
		}
	}
	return r.refuseWithoutRights(ctx, planned[0].object)
}

// tryReplacement asks the API server itself for one more pod, which also tests the namespace's quota and every other webhook.
func (r *restart) tryReplacement(ctx context.Context, sibling *corev1.Pod) (*corev1.Pod, error) {
	next := r.nextPod()
	metav1.SetMetaDataLabel(&next.ObjectMeta, hashLabel, sibling.Labels[hashLabel])
	next.OwnerReferences = []metav1.OwnerReference{*metav1.GetControllerOf(sibling)}
	next.OwnerReferences[0].BlockOwnerDeletion = nil // That would take one more permission.
	admitted, err := r.pods().Create(ctx, next, metav1.CreateOptions{DryRun: dryRun})
	if err != nil {
		return nil, fmt.Errorf("a dry run of one more pod failed: %w", err)
	}
	if judged := r.judge(ctx, admitted); lacksProtection(judged) && judged.Verdict == policy.Skipped {
		return nil, errNotManaged
	} else if lacksProtection(judged) {
		return nil, errNoHook
	}
	r.learnFrom(ctx, admitted)
	return admitted, nil
}

// refuseExtraPod respects every sign that a pod and its replacement must not run side by side.
func (r *restart) refuseExtraPod(ctx context.Context) error {
	const overlap = ", but this command starts each replacement before it stops the old pod; " + plainRestart
	strategy := r.deployment.Spec.Strategy
	if strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return errors.New("its strategy is Recreate" + overlap)
	}
	if surge, _ := intstr.GetScaledValueFromIntOrPercent(strategy.RollingUpdate.MaxSurge, 1, true); surge == 0 {
		return errors.New("its maxSurge is 0" + overlap)
	}
	for _, volume := range r.deployment.Spec.Template.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil || volume.PersistentVolumeClaim.ReadOnly {
			continue
		}
		claim, err := r.options.Client.CoreV1().PersistentVolumeClaims(r.Namespace).Get(ctx, volume.PersistentVolumeClaim.ClaimName, metav1.GetOptions{})
		if err != nil {
			return fmt.Errorf("cannot tell whether two pods can share its volume: %w", err)
		}
		if modes := claim.Spec.AccessModes; !slices.Contains(modes, corev1.ReadWriteMany) && !slices.Contains(modes, corev1.ReadOnlyMany) {
			return fmt.Errorf("its PersistentVolumeClaim %s can be mounted on only one node%s", claim.Name, overlap)
		}
	}
	return nil
}

var dryRun = []string{metav1.DryRunAll}

func (r *restart) refuseWithoutRights(ctx context.Context, pod *corev1.Pod) error {
	anyVersion := pod.DeepCopy()
	anyVersion.ResourceVersion = ""
	if err := r.patch(ctx, anyVersion, r.detachment(), dryRun...); err != nil {
		return fmt.Errorf("a dry run of changing a pod's labels failed: %w", err)
	}
	if err := r.pods().Delete(ctx, pod.Name, metav1.DeleteOptions{DryRun: dryRun}); err != nil {
		return fmt.Errorf("a dry run of deleting a pod failed: %w", err)
	}
	return nil
}
