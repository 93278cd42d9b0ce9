// Package rollout restarts a workload and watches what becomes of its pods.
package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/ptr"

	"graceguard.io/graceguard/internal/spec/workload"
	"graceguard.io/graceguard/internal/termination"
)

// restartKey is the template annotation that `kubectl rollout restart` sets.
const restartKey = "kubectl.kubernetes.io/restartedAt"

// Ref names a Deployment, StatefulSet, DaemonSet or Argo Rollout.
type Ref struct {
	Kind            workload.Kind
	Namespace, Name string
}

// ParseRef reads KIND/NAME or KIND NAME, with kubectl's spellings of the kind.
func ParseRef(namespace string, args []string) (Ref, error) {
	text := strings.Join(args, "/")
	spelling, name, _ := strings.Cut(text, "/")
	if name == "" || strings.Contains(name, "/") {
		// The arguments are not quoted: a stray one may be the value of a header that lost its quotes.
		return Ref{}, errors.New("name one workload as KIND/NAME, such as deployment/api, and put quotes round each --header")
	}
	kind, known := workload.Named(spelling, workload.Deployment, workload.StatefulSet, workload.DaemonSet)
	// Another group's kind of the same name must not restart the built-in workload.
	if _, group, qualified := strings.Cut(strings.ToLower(spelling), "."); !known || qualified && strings.TrimPrefix(group, kind.Version+".") != kind.Group {
		return Ref{}, fmt.Errorf("only a deployment, statefulset or daemonset can be restarted, not %q", spelling)
	}
	return Ref{Kind: kind, Namespace: namespace, Name: name}, nil
}

func (r Ref) String() string { return r.Kind.Kind + " " + r.Namespace + "/" + r.Name }

// State is a workload at one moment, in the terms that the kinds share.
type State struct {
	metav1.ObjectMeta
	Selector *metav1.LabelSelector
	// Stamp is the mark of the latest restart.
	Stamp string
	// Wanted, Updated, Available and Total count pods.
	Wanted, Updated, Available, Total int32
	// Noticed says that the controller has seen the latest spec, so that the counts are about it.
	Noticed bool
	// Stalled says that a Deployment has passed its progress deadline.
	Stalled bool
	// Unfinished says that an Argo Rollout has steps or a restart ahead of it, whatever the counts are.
	Unfinished bool
	// Halted says why an Argo Rollout will not finish, if it won't.
	Halted string
	// TakesOver names the Deployment whose pods an Argo Rollout's first revision ends, if it does.
	TakesOver string
	// obstacle says why a restart would leave old pods in place, and what to do.
	obstacle string
}

// Get reads the workload.
func (r Ref) Get(ctx context.Context, client kubernetes.Interface) (State, error) {
	switch r.Kind.Kind {
	case workload.Deployment.Kind:
		return stateOf(deploymentState)(client.AppsV1().Deployments(r.Namespace).Get(ctx, r.Name, metav1.GetOptions{}))
	case workload.StatefulSet.Kind:
		return stateOf(statefulSetState)(client.AppsV1().StatefulSets(r.Namespace).Get(ctx, r.Name, metav1.GetOptions{}))
	default:
		return stateOf(daemonSetState)(client.AppsV1().DaemonSets(r.Namespace).Get(ctx, r.Name, metav1.GetOptions{}))
	}
}

func stateOf[T any](convert func(T) State) func(T, error) (State, error) {
	return func(object T, err error) (State, error) {
		if err != nil {
			return State{}, err
		}
		return convert(object), nil
	}
}

func deploymentState(d *appsv1.Deployment) State {
	state := State{
		ObjectMeta: d.ObjectMeta, Selector: d.Spec.Selector, Stamp: d.Spec.Template.Annotations[restartKey],
		Wanted: ptr.Deref(d.Spec.Replicas, 1), Updated: d.Status.UpdatedReplicas, Available: d.Status.AvailableReplicas, Total: d.Status.Replicas,
		Noticed: d.Status.ObservedGeneration >= d.Generation,
	}
	for _, condition := range d.Status.Conditions {
		state.Stalled = state.Stalled || state.Noticed && condition.Reason == "ProgressDeadlineExceeded"
	}
	if d.Spec.Paused {
		state.obstacle = "is paused, so a restart would replace no pod; run `kubectl rollout resume` first"
	}
	return state
}

const onDeleteObstacle = "has the update strategy OnDelete, so a restart would replace no pod; set it to RollingUpdate"

func statefulSetState(s *appsv1.StatefulSet) State {
	state := State{
		ObjectMeta: s.ObjectMeta, Selector: s.Spec.Selector, Stamp: s.Spec.Template.Annotations[restartKey],
		Wanted: ptr.Deref(s.Spec.Replicas, 1), Updated: s.Status.UpdatedReplicas, Available: s.Status.AvailableReplicas, Total: s.Status.Replicas,
		Noticed: s.Status.ObservedGeneration >= s.Generation,
	}
	if strategy := s.Spec.UpdateStrategy; strategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		state.obstacle = onDeleteObstacle
	} else if strategy.RollingUpdate != nil && ptr.Deref(strategy.RollingUpdate.Partition, 0) > 0 {
		state.obstacle = fmt.Sprintf("has partition %d, so a restart would leave the pods below it in place; set it to 0", *strategy.RollingUpdate.Partition)
	}
	return state
}

func daemonSetState(d *appsv1.DaemonSet) State {
	state := State{
		ObjectMeta: d.ObjectMeta, Selector: d.Spec.Selector, Stamp: d.Spec.Template.Annotations[restartKey],
		Wanted: d.Status.DesiredNumberScheduled, Updated: d.Status.UpdatedNumberScheduled, Available: d.Status.NumberAvailable, Total: d.Status.CurrentNumberScheduled,
		Noticed: d.Status.ObservedGeneration >= d.Generation,
	}
	if d.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType {
		state.obstacle = onDeleteObstacle
	}
	return state
}

// Settled says that every pod is of the latest template and available.
func (s State) Settled() bool {
	return s.Noticed && s.Updated == s.Wanted && s.Total == s.Wanted && s.Available == s.Wanted
}

// CheckRestartable says why a restart now would prove nothing.
func (r Ref) CheckRestartable(s State) error {
	wait := fmt.Sprintf("wait for `kubectl rollout status -n %s %s/%s`", r.Namespace, strings.ToLower(r.Kind.Kind), r.Name)
	switch {
	case s.DeletionTimestamp != nil:
		return fmt.Errorf("%s is being deleted", r)
	case s.obstacle != "":
		return fmt.Errorf("%s %s", r, s.obstacle)
	case s.Wanted == 0 && (s.Noticed || r.Kind.Kind != workload.DaemonSet.Kind):
		return fmt.Errorf("%s runs no pods, so there is nothing to restart", r)
	case !s.Noticed || s.Updated != s.Wanted || s.Total != s.Wanted:
		return fmt.Errorf("%s is already rolling out or scaling (%d of %d pods are up to date); %s", r, s.Updated, s.Wanted, wait)
	case s.Available != s.Wanted:
		return fmt.Errorf("%s has only %d of %d pods available; %s", r, s.Available, s.Wanted, wait)
	}
	return nil
}

// Restart does what `kubectl rollout restart` does, and returns the new Stamp.
func (r Ref) Restart(ctx context.Context, client kubernetes.Interface, dryRun ...string) (string, error) {
	// kubectl's whole seconds would make a second restart within one of them no change.
	stamp := time.Now().UTC().Format(time.RFC3339Nano)
	patch := fmt.Appendf(nil, `{"spec":{"template":{"metadata":{"annotations":{%q:%q}}}}}`, restartKey, stamp)
	// Flux would undo the patch of a field manager whose name begins with kubectl, and so roll the workload out again.
	err := client.AppsV1().RESTClient().Patch(types.MergePatchType).Namespace(r.Namespace).Resource(r.Kind.Resource).Name(r.Name).
		VersionedParams(&metav1.PatchOptions{FieldManager: "graceguard", DryRun: dryRun}, scheme.ParameterCodec).Body(patch).Do(ctx).Error()
	if err != nil {
		return "", fmt.Errorf("cannot restart %s: %w", r, err)
	}
	return stamp, nil
}

// Pods lists the workload's pods that are not on their way out.
func (r Ref) Pods(ctx context.Context, client kubernetes.Interface, s State) ([]corev1.Pod, error) {
	list, err := client.CoreV1().Pods(r.Namespace).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(s.Selector)})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool {
		return !r.Owns(&pod) || pod.DeletionTimestamp != nil || termination.Stopped(&pod)
	}), nil
}

// Owns tells the workload's pods from those of another whose labels its selector also matches.
func (r Ref) Owns(pod *corev1.Pod) bool {
	kind, owner := workload.Controller(pod)
	if owner == nil {
		return false
	}
	if r.Kind.HashLabel == "" {
		return kind.Kind == r.Kind.Kind && owner.Name == r.Name
	}
	return kind.Kind == workload.ReplicaSet.Kind && owner.Name == r.Name+"-"+pod.Labels[r.Kind.HashLabel]
}
