package routes

import (
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"graceguard.io/graceguard/policy"
)

const (
	nlbPrefix     = "service.beta.kubernetes.io/aws-load-balancer-"
	nlbType       = nlbPrefix + "type"
	nlbTargetType = nlbPrefix + "nlb-target-type"
	nlbAttributes = nlbPrefix + "target-group-attributes"
	autoModeClass = "eks.amazonaws.com/nlb"
)

// nlbRoutes has one route for the ports that share the Service's attributes, and one for each port with a delay of its own.
func nlbRoutes(meta annotated, object *corev1.Service) []policy.Route {
	spec := &object.Spec
	if !isNLB(meta, object) {
		return nil
	}
	targets := awsTargets(meta.annotations[nlbTargetType], meta.field(nlbTargetType))
	autoMode := spec.LoadBalancerClass != nil && *spec.LoadBalancerClass == autoModeClass
	if meta.annotations[nlbType] == "nlb-ip" || autoMode && !targets.present {
		targets.value = policy.PodTargets
	}
	var routes []policy.Route
	shared := len(spec.Ports) == 0
	for _, port := range spec.Ports {
		// A port's annotation overrides only the attributes that it names.
		own := awsDelay(meta, nlbAttributes+"."+strconv.Itoa(int(port.Port)))
		if own.value == nil && own.malformed == "" {
			shared = true
			continue
		}
		routes = append(routes, newRoute(policy.NLB, own, awsDefaultDelay, targets))
	}
	if shared {
		routes = slices.Insert(routes, 0, newRoute(policy.NLB, awsDelay(meta, nlbAttributes), awsDefaultDelay, targets))
	}
	for i := range routes {
		routes[i].AutoMode = autoMode
	}
	return routes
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
