// Package verify restarts a workload under load and reports on each segment of its pods' terminations.
package verify

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"graceguard.io/graceguard/config"
	"graceguard.io/graceguard/internal/command/rollout"
	"graceguard.io/graceguard/internal/command/verify/load"
	"graceguard.io/graceguard/internal/command/verify/targetgroup"
	"graceguard.io/graceguard/internal/gather"
	"graceguard.io/graceguard/policy"
)

const prepareTimeout = time.Minute

// Options says what to restart and how to load it.
type Options struct {
	Client kubernetes.Interface
	// Cluster is the connection that Client was made from.
	Cluster  *rest.Config
	Workload rollout.Ref
	Load     load.Plan
	Config   config.Config
	// WitnessImage is empty if no witness is wanted. If it is set, Load may be zero, and then no requests are sent.
	WitnessImage string
	// TargetGroupARN may be empty.
	TargetGroupARN string
	// Warmup is the load before the restart, and Cooldown the time without a failure after the rollout.
	Warmup, Cooldown time.Duration
	// Timeout bounds a whole run.
	Timeout time.Duration
	// Progress is called a few times a second. The stage changes when something happens, and the counts all the time.
	Progress func(stage, counts string)
}

// Verification is a run that has passed the checks of Prepare.
type Verification struct {
	Options
	// Pods is how many pods the restart will replace.
	Pods  int
	live  *gather.Live
	owner *metav1.ObjectMeta
	group *targetgroup.Group
	notes []string
}

// Prepare checks all that can be checked without sending a request or changing anything.
func Prepare(ctx context.Context, options Options) (*Verification, error) {
	ctx, cancel := context.WithTimeout(ctx, min(prepareTimeout, options.Timeout))
	defer cancel()
	v := &Verification{Options: options}
	state, pods, err := v.restartablePods(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := v.Workload.Restart(ctx, v.Client, metav1.DryRunAll); err != nil {
		return nil, err
	}
	if v.WitnessImage != "" {
		endpoints, _ := rollout.WatchEndpoints(ctx, v.Client, v.Workload.Namespace, pods)
		if _, err := v.addWitness(ctx, &pods[0], endpoints, metav1.DryRunAll); err != nil {
			return nil, noWitness(&pods[0], err)
		}
	}
	v.Pods, v.Load.ServiceIPs = len(pods), v.serviceIPs(ctx, &pods[0])
	if v.live, err = gather.NewLive(v.Cluster, v.Config); err != nil {
		return nil, err
	}
	// The reader remembers its answers, so this reads all that the report needs before anything is restarted.
	v.owner = &state.ObjectMeta
	v.declared(ctx, &pods[0])
	v.notes = v.live.Notes
	if v.TargetGroupARN == "" {
		return v, nil
	}
	if v.group, err = targetgroup.Open(ctx, v.TargetGroupARN); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return !v.group.Departure(addressesOf(&pod)).LastListed.IsZero() }) {
		return nil, fmt.Errorf("no pod of %s is a target of the group; check the ARN, and leave it out if the target type is instance", v.Workload)
	}
	return v, nil
}

func (v *Verification) restartablePods(ctx context.Context) (rollout.State, []corev1.Pod, error) {
	state, err := v.Workload.Get(ctx, v.Client)
	if err != nil {
		return state, nil, fmt.Errorf("cannot read %s: %w", v.Workload, err)
	}
	if err := v.Workload.CheckRestartable(state); err != nil {
		return state, nil, err
	}
	pods, err := v.Workload.Pods(ctx, v.Client, state)
	if err == nil && len(pods) == 0 {
		err = fmt.Errorf("%s has no running pod", v.Workload)
	}
	return state, pods, err
}

// serviceIPs is empty if the Services cannot be read, which the notes on the declared numbers say.
func (v *Verification) serviceIPs(ctx context.Context, pod *corev1.Pod) (ips []string) {
	services, err := v.Client.CoreV1().Services(pod.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil
	}
	for _, service := range services.Items {
		if len(service.Spec.Selector) > 0 && labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(pod.Labels)) {
			ips = append(ips, service.Spec.ClusterIPs...)
		}
	}
	return ips
}

func (v *Verification) declared(ctx context.Context, pod *corev1.Pod) policy.Result {
	return v.live.Declared(ctx, pod, v.Workload.Kind.Kind, v.owner)
}

func addressesOf(pod *corev1.Pod) []netip.Addr {
	var addresses []netip.Addr
	for _, ip := range pod.Status.PodIPs {
		if address, err := netip.ParseAddr(ip.IP); err == nil {
			addresses = append(addresses, address)
		}
	}
	return addresses
}
