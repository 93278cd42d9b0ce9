package policy

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/spec/runtimes"
)

// Traffic says whether a pod gains from a hold. It does only if requests still arrive and another pod can take them.
type Traffic string

// The kinds of traffic. Only a Served pod gets a hold.
const (
	Served Traffic = annotation.Served
	// NoTraffic is a pod that shows no sign of taking requests, such as a queue worker or a Job's pod.
	NoTraffic Traffic = annotation.None
	// Sole is the only replica of a workload that starts its replacement only once it is gone.
	Sole Traffic = "sole"
)

// needsHold says whether the pod gains from serving on while a load balancer deregisters it.
func (e *evaluation) needsHold() bool { return e.traffic == Served }

func (e *evaluation) readTraffic() {
	e.traffic = e.trafficUnder(e.settings.traffic.first().value, e.hasService() || slices.ContainsFunc(e.containers, func(c container) bool { return c.takesTraffic() }))
	inSpec := slices.ContainsFunc(e.containers, func(c container) bool { return !c.roleMayChange && c.takesTraffic() })
	byClass, lasting := e.settings.traffic.split()
	e.holdCanDeny = e.trafficUnder(lasting.value, inSpec) == Served &&
		!slices.ContainsFunc(byClass, func(d declared[string]) bool { return e.trafficUnder(d.value, inSpec) != Served })
}

// trafficUnder gives the traffic for a value of the traffic key, and for whether anything shows that requests arrive.
func (e *evaluation) trafficUnder(stated string, hasSign bool) Traffic {
	switch {
	case isJob(e.in) || stated == annotation.None:
		return NoTraffic
	case stated == annotation.Served || e.authorAsksForHold():
		return Served
	case !hasSign && !e.in.Pod.Spec.HostNetwork:
		return NoTraffic
	case e.in.OnlyReplica:
		return Sole
	default:
		return Served
	}
}

func (e *evaluation) authorAsksForHold() bool {
	return slices.ContainsFunc(e.settings.own(), func(from source) bool {
		_, dereg := from.annotations[annotation.DeregDelay]
		_, margin := from.annotations[annotation.Margin]
		return dereg || margin
	})
}

// takesTraffic leaves out the ports and probes of a proxy or a helper, which a worker's pod has too.
func (c *container) takesTraffic() bool {
	if c.role == Sidecar || c.role == Helper || c.role != App && companionOf(c.spec) != nil {
		return false
	}
	if slices.ContainsFunc(c.spec.Ports, func(port corev1.ContainerPort) bool { return !runtimes.IsTelemetryPort(port.Name) }) {
		return true
	}
	switch probe := c.spec.ReadinessProbe; {
	case probe == nil:
		return false
	case probe.HTTPGet != nil:
		return !c.isTelemetryPort(probe.HTTPGet.Port)
	case probe.TCPSocket != nil:
		return !c.isTelemetryPort(probe.TCPSocket.Port)
	default:
		return probe.GRPC != nil && !c.isTelemetryPort(intstr.FromInt32(probe.GRPC.Port))
	}
}

// hasService says whether a Service sends the pod more than scrapes and health checks.
// Whatever its ports are named, it does if an Ingress, a Gateway or a load balancer leads to it.
// A load balancer's route lists no ports. Nor do some headless Services, which then stand for any port.
func (e *evaluation) hasService() bool {
	return slices.ContainsFunc(e.in.Routes, func(route Route) bool {
		return len(route.Ports) == 0 || len(route.IngressClasses)+len(route.GatewayClasses) > 0 || slices.ContainsFunc(route.Ports, e.carriesTraffic)
	})
}

// isExposed says that requests surely reach the pod. A declared port or a probe only suggests it.
func (e *evaluation) isExposed() bool {
	stated := e.settings.traffic.first()
	isOnHost := func(port corev1.ContainerPort) bool {
		return port.HostPort != 0 && !runtimes.IsTelemetryPort(port.Name)
	}
	return e.hasService() || e.authorAsksForHold() || stated.from.own() && stated.value == annotation.Served ||
		e.in.Pod.Spec.HostNetwork || slices.ContainsFunc(e.containers, func(c container) bool { return slices.ContainsFunc(c.spec.Ports, isOnHost) })
}

func (e *evaluation) carriesTraffic(port ServicePort) bool {
	listener := e.listenerOf(port.Target)
	return !runtimes.IsTelemetryPort(port.Name) && !runtimes.IsTelemetryPort(port.Target.StrVal) && (listener == nil || !listener.isTelemetryPort(port.Target))
}

// isTelemetryPort goes by the name that the reference uses, or that the container gives the number.
func (c *container) isTelemetryPort(port intstr.IntOrString) bool {
	own := c.declaredPort(port)
	return runtimes.IsTelemetryPort(port.StrVal) || own != nil && runtimes.IsTelemetryPort(own.Name)
}

// listenerOf finds the container that declares a port, or gives nil.
func (e *evaluation) listenerOf(port intstr.IntOrString) *container {
	for i := range e.containers {
		if c := &e.containers[i]; c.declaredPort(port) != nil {
			return c
		}
	}
	return nil
}

func (c *container) declaredPort(port intstr.IntOrString) *corev1.ContainerPort {
	for i, own := range c.spec.Ports {
		if port.Type == intstr.String && own.Name == port.StrVal || port.Type == intstr.Int && own.ContainerPort == port.IntVal {
			return &c.spec.Ports[i]
		}
	}
	return nil
}
