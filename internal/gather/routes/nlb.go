package routes

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"graceguard.io/graceguard/policy"
)

const (
	nlbPrefix     = "service.beta.kubernetes.io/aws-load-balancer-"
	nlbType       = nlbPrefix + "type"
	nlbTargetType = nlbPrefix + "nlb-target-type"
	nlbAttributes = nlbPrefix + "target-group-attributes"
	nlbActions    = "service.beta.kubernetes.io/actions."
	autoModeClass = "eks.amazonaws.com/nlb"
)

// nlbSettings are what a Service states for the target groups of its NLB.
type nlbSettings struct {
	stack    key
	autoMode bool
	targets  setting[policy.Targets]
	shared   delaySetting
	// byPort has the delays that single ports state. A port's annotation overrides only the attributes that it names.
	byPort map[string]delaySetting
}

func parseNLB(meta annotated, object *corev1.Service) *nlbSettings {
	if !isNLB(meta, object) {
		return nil
	}
	class := object.Spec.LoadBalancerClass
	targetType, stated := meta.annotations[nlbTargetType]
	n := &nlbSettings{
		stack: key{serviceStack, object.Namespace, object.Name}, autoMode: class != nil && *class == autoModeClass,
		targets: awsTargets(targetType, meta.field(nlbTargetType)), shared: awsDelay(meta, nlbAttributes), byPort: map[string]delaySetting{},
	}
	switch {
	case meta.annotations[nlbType] == "nlb-ip" || n.autoMode && !n.targets.present:
		n.targets.value = policy.PodTargets
	case stated && targetType != "ip" && !n.autoMode && object.UID != "":
		// The controller takes any other word for instance. In a file, the word may be a placeholder for ip.
		n.targets.value = policy.NodeTargets
	}
	for key := range meta.annotations {
		if port, found := strings.CutPrefix(key, nlbAttributes+"."); found {
			if own := awsDelay(meta, key); own.value != nil || own.malformed != "" {
				n.byPort[port] = own
			}
		}
	}
	return n
}

// addNLB adds one route for the ports that share the NLB's attributes, and one for each port with a delay of its own.
func (r *resolver) addNLB(n *nlbSettings, ports ...int32) {
	if n == nil {
		return
	}
	var delays []delaySetting
	for _, port := range ports {
		if own, found := n.byPort[strconv.Itoa(int(port))]; found {
			delays = append(delays, own)
		}
	}
	if len(ports) == 0 || len(delays) < len(ports) {
		delays = slices.Insert(delays, 0, n.shared)
	}
	for _, delay := range delays {
		route := newRoute(policy.NLB, delay, awsDefaultDelay, n.targets)
		route.AutoMode = n.autoMode
		r.addFrom(n.stack, route)
	}
}

// linkActions links the other Services that the NLB's listeners forward to. Their target groups get this Service's
// settings, and go by their own port's number.
func (n *nlbSettings) linkActions(meta annotated, object *corev1.Service) (links linked) {
	if n == nil {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(meta.annotations)) {
		forListener := func(port corev1.ServicePort) bool { return strings.HasSuffix(key, "-"+strconv.Itoa(int(port.Port))) }
		if !strings.HasPrefix(key, nlbActions) || !slices.ContainsFunc(object.Spec.Ports, forListener) {
			continue
		}
		targets, _ := parseAction(meta.annotations[key]) // The controller makes no target group for a broken action.
		for _, target := range targets {
			links.linkService(object.Namespace, target.ServiceName, func(r *resolver) {
				r.exposed = true
				r.addNLB(n, r.service.portNumber(target.ServicePort))
			})
		}
	}
	return links
}

func (s *service) portNumber(port intstr.IntOrString) int32 {
	if at := slices.IndexFunc(s.ports, func(p policy.ServicePort) bool { return p.Name == port.String() }); at >= 0 {
		return s.portNumbers[at]
	}
	return intstr.Parse(port.String()).IntVal
}

// isNLB says whether the AWS Load Balancer Controller owns a Service, and not the older controller of the cloud provider.
func isNLB(meta annotated, object *corev1.Service) bool {
	if class := object.Spec.LoadBalancerClass; class != nil {
		return *class == "service.k8s.aws/nlb" || *class == autoModeClass
	}
	kind, hasTargetType := meta.annotations[nlbType], meta.annotations[nlbTargetType] != ""
	if kind == "nlb-ip" || kind == "external" && hasTargetType {
		return true
	}
	if object.Spec.Type != corev1.ServiceTypeLoadBalancer {
		return false
	}
	// The older controller refuses a delay among the attributes.
	for key, attributes := range meta.annotations {
		if strings.HasPrefix(key, nlbAttributes) && strings.Contains(attributes, awsDelayKey) {
			return true
		}
	}
	// The newer controller's webhook gives its class to every new Service, so only one that is not applied yet may still get it.
	return hasTargetType && (kind == "" || object.UID == "")
}

// nodeCheck is how long a load balancer's health check takes to fail a node. The defaults are those of AWS's controller.
func nodeCheck(meta annotated) time.Duration {
	number := func(name string, fallback uint64) uint64 {
		if stated, err := strconv.ParseUint(meta.annotations[nlbPrefix+name], 10, 16); err == nil && stated > 0 {
			return stated
		}
		return fallback
	}
	return time.Duration(number("healthcheck-interval", 10)*number("healthcheck-unhealthy-threshold", 2)) * time.Second
}
