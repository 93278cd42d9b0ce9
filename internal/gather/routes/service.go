package routes

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"graceguard.io/graceguard/internal/spec/workload"
	"graceguard.io/graceguard/policy"
)

const serviceKind = "Service"

// service is what is kept of a Service. Its alb, nlb and gke are nil unless the Service is set up for that load balancer.
type service struct {
	linked
	name              string
	selector          []label
	ports             []policy.ServicePort
	portNumbers       []int32
	headless          bool
	hasNodePorts      bool
	publishesNotReady bool
	// selectsRevision says that Argo Rollouts points the Service at one revision's pods.
	selectsRevision bool
	// isBalancer says that the Service has a load balancer of its own.
	isBalancer bool
	// nodeCheck is 0 unless externalTrafficPolicy is Local.
	nodeCheck time.Duration
	alb       *albSettings
	nlb       *nlbSettings
	gke       *gkeSettings
}

// parseService keeps nothing of a Service that selects no pods, unless its NLB forwards to others.
func parseService(object *corev1.Service) record {
	spec := &object.Spec
	meta := annotated{serviceKind, object.Name, object.Annotations}
	nlb := parseNLB(meta, object)
	forwards := nlb.linkActions(meta, object)
	if len(spec.Selector) == 0 || spec.Type == corev1.ServiceTypeExternalName {
		if forwards == nil {
			return nil
		}
		return forwards
	}
	s := &service{
		linked:            forwards,
		selectsRevision:   spec.Selector[workload.Rollout.HashLabel] != "",
		isBalancer:        spec.Type == corev1.ServiceTypeLoadBalancer,
		name:              object.Name,
		selector:          make([]label, 0, len(spec.Selector)),
		headless:          spec.ClusterIP == corev1.ClusterIPNone,
		hasNodePorts:      spec.Type == corev1.ServiceTypeNodePort || spec.Type == corev1.ServiceTypeLoadBalancer,
		publishesNotReady: spec.PublishNotReadyAddresses,
		alb:               parseALB(meta),
		nlb:               nlb,
		gke:               parseGKE(meta, spec.Ports),
	}
	if spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal {
		s.nodeCheck = nodeCheck(meta)
	}
	for _, port := range spec.Ports {
		if target := port.TargetPort; target.IntVal == 0 && target.StrVal == "" {
			port.TargetPort = intstr.FromInt32(port.Port)
		}
		s.ports = append(s.ports, policy.ServicePort{Name: port.Name, Target: port.TargetPort})
		s.portNumbers = append(s.portNumbers, port.Port)
	}
	// Argo Rollouts adds its hash to a Service's selector, and points it at new pods only after they exist.
	// It is left out here, or a new pod would never find its Service.
	for key, value := range spec.Selector {
		if key != workload.Rollout.HashLabel || len(spec.Selector) == 1 {
			s.selector = append(s.selector, label{object.Namespace, key, value})
		}
	}
	return s
}
