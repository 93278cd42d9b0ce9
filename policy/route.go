package policy

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Route is one way that traffic reaches a pod.
type Route struct {
	// Balancer is empty for a plain Service, which also stands for any proxy in the cluster.
	Balancer Balancer
	// Field is where the route's delay is stated, or would be. For a plain Service it is the Service itself.
	Field Field
	// Delay is the stated deregistration delay. It is nil if none is stated or if it does not apply to pods.
	Delay *time.Duration
	// DefaultDelay is the provider's own delay, where Delay is nil and the targets are pods.
	DefaultDelay time.Duration
	// Malformed says why the setting at Field cannot be read.
	Malformed string
	Targets   Targets
	// TargetsField is where the kind of target is stated, or would be.
	TargetsField Field
	// AutoMode says that EKS Auto Mode runs the load balancer.
	AutoMode bool
	// Bindings names the TargetGroupBindings that put the pod into AWS's target groups, where those are known.
	Bindings []string
	// GateWebhooks add a readiness gate for each of those bindings. If none is known, the one of AWS's chart is assumed.
	GateWebhooks []GateWebhook
	// NodeCheck is how long a load balancer keeps sending to a node whose last pod is terminating. It is set only on
	// a plain Service with externalTrafficPolicy: Local that is reached through its nodes.
	NodeCheck time.Duration
	// PublishesNotReady says that a plain Service keeps sending traffic to terminating pods.
	PublishesNotReady bool
	// FoundByDNS says that a plain Service is headless, and is neither a backend of a route nor meant for finding peers.
	FoundByDNS bool
	// Ports are those of a plain Service.
	Ports []ServicePort
	// IngressClasses and GatewayClasses name, for a plain Service, the class of every Ingress and Gateway that leads to it.
	IngressClasses, GatewayClasses []string
	// Misplaced locates, for a plain Service, the graceguard annotations on it and on the objects that lead to it.
	Misplaced []MisplacedAnnotation
}

func (r *Route) specField(key string) Field {
	return Field{Kind: r.Field.Kind, Name: r.Field.Name, Path: []string{"spec", key}}
}

// GateWebhook says which pods get their readiness gates from the AWS Load Balancer Controller.
type GateWebhook struct{ Namespaces, Pods labels.Selector }

// HasAWSGate says whether a pod has the readiness gates that wait for the route's target groups.
func (r *Route) HasAWSGate(pod *corev1.PodSpec) bool {
	if len(r.Bindings) == 0 {
		return slices.ContainsFunc(pod.ReadinessGates, func(gate corev1.PodReadinessGate) bool {
			// Only version 1 of the controller set the second kind.
			condition := string(gate.ConditionType)
			return strings.HasPrefix(condition, "target-health.") && !strings.HasPrefix(condition, "target-health.alb.ingress.k8s.aws")
		})
	}
	return !slices.ContainsFunc(r.Bindings, func(binding string) bool {
		return !slices.Contains(pod.ReadinessGates, corev1.PodReadinessGate{ConditionType: corev1.PodConditionType("target-health.elbv2.k8s.aws/" + binding)})
	})
}

// ServicePort is one port of a Service.
type ServicePort struct {
	Name string
	// Target is the number or name of the pod's port. It is the Service's own port if targetPort is not set.
	Target intstr.IntOrString
}

// Balancer is a kind of cloud load balancer.
type Balancer string

// The load balancers.
const (
	ALB        Balancer = "ALB"
	NLB        Balancer = "NLB"
	GKE        Balancer = "GKE load balancer"
	AppGateway Balancer = "Application Gateway"
	// TargetGroup belongs to an ALB or to an NLB; which of the two is not known.
	TargetGroup Balancer = "AWS target group"
)

// IsAWS says whether the load balancer is one of AWS's.
func (b Balancer) IsAWS() bool { return b == ALB || b == NLB || b == TargetGroup }

// Targets says what a load balancer registers. It is empty if no object states it, and the controller's own default decides.
type Targets string

// The kinds of target.
const (
	PodTargets  Targets = "pods"
	NodeTargets Targets = "nodes"
)
