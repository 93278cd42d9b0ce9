package restart

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"graceguard.io/graceguard/internal/gather"
	"graceguard.io/graceguard/policy"
)

// plainRestart is the advice for pods that this package cannot replace.
const plainRestart = "use kubectl rollout restart at a quiet time"

// checkHandover makes sure that a pod's traffic goes on to its successor once the pod is out of its Services, and
// returns the labels to remove for that. It is asked of a dry run's pod at first, and of the real one before the step.
func (r *restart) checkHandover(ctx context.Context, pod, successor *corev1.Pod) (drop []string, err error) {
	template := &corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}
	in, _ := gather.Input(ctx, r.live, r.options.Config, gather.Pod(template, true))
	services := r.network.servicesOf(pod.Labels)
	for i := range services {
		if err := refuseService(&services[i], successor, in.Routes); err != nil {
			return nil, err
		}
	}
	drop, unchecked, err := r.network.labelsToDrop(pod.Labels)
	if err != nil {
		return nil, err
	}
	if len(services) > 0 {
		doubts, err := checkGates(successor, in.Routes, r.network.bindingsUnread)
		if err != nil {
			return nil, err
		}
		unchecked = append(unchecked, doubts...)
	}
	r.Unchecked = slices.Compact(slices.Sorted(slices.Values(append(r.Unchecked, unchecked...))))
	if len(unchecked) > 0 && !r.options.AcceptUnchecked {
		return nil, fmt.Errorf("%s; if you know that this is safe, pass --accept-unchecked", strings.Join(unchecked, "; "))
	}
	return drop, nil
}

func refuseService(service *corev1.Service, successor *corev1.Pod, routes []policy.Route) error {
	if _, found := service.Spec.Selector[hashLabel]; found {
		return fmt.Errorf("the Service %s selects on %s, so a pod would leave it before its replacement is ready; %s", service.Name, hashLabel, plainRestart)
	}
	if !selects(service, successor.Labels) {
		return fmt.Errorf("the Service %s selects an old pod but not its replacement; change its selector, or %s", service.Name, plainRestart)
	}
	// A deleted pod stays in its EndpointSlice as terminating, and its node goes on using it. One that loses its label does not.
	const local = "the Service %s has %s: Local, so a node would drop its traffic as soon as its last pod leaves the Service; set it to Cluster for this run, or " + plainRestart
	if ptr.Deref(service.Spec.InternalTrafficPolicy, "") == corev1.ServiceInternalTrafficPolicyLocal {
		return fmt.Errorf(local, service.Name, "internalTrafficPolicy")
	}
	bypassesNodes := slices.ContainsFunc(routes, func(route policy.Route) bool {
		return route.Balancer == policy.NLB && route.Targets == policy.PodTargets && route.Field.Kind == "Service" && route.Field.Name == service.Name
	}) && !slices.ContainsFunc(routes, func(route policy.Route) bool { return route.NodeCheck > 0 && route.Field.Name == service.Name })
	if service.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal && !bypassesNodes {
		return fmt.Errorf(local, service.Name, "externalTrafficPolicy")
	}
	return nil
}

// checkGates looks for a load balancer that may not use a pod yet when it is ready. Only a readiness gate waits for that.
func checkGates(successor *corev1.Pod, routes []policy.Route, bindingsUnread bool) (unchecked []string, err error) {
	for _, route := range routes {
		aws := route.Balancer.IsAWS()
		balancer := fmt.Sprintf("the %s of %s %s", route.Balancer, route.Field.Kind, route.Field.Name)
		switch {
		case route.Balancer == "", route.Targets == policy.NodeTargets, aws && route.HasAWSGate(&successor.Spec), !aws && len(successor.Spec.ReadinessGates) > 0:
		case aws && route.Targets == policy.PodTargets:
			return nil, fmt.Errorf("a new pod has no readiness gate for %s, so an old one would be deregistered before the new one gets traffic; "+
				"label the namespace as the rule lb-no-readiness-gate of graceguard check says", balancer)
		default:
			unchecked = append(unchecked, "no readiness gate shows when "+balancer+" starts to use a new pod")
		}
	}
	if bindingsUnread && !new(policy.Route).HasAWSGate(&successor.Spec) {
		unchecked = append(unchecked, "a new pod has no readiness gate, and you cannot read the "+bindingsResource+" that would show an AWS load balancer in need of one")
	}
	return unchecked, nil
}
