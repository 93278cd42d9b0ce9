package routes

import (
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"graceguard.io/graceguard/policy"
)

const (
	ingressKind     = "Ingress"
	classKind       = "IngressClass"
	classAnnotation = "kubernetes.io/ingress.class"
)

// ingress is what is kept of an Ingress.
type ingress struct {
	linked
	// Ingresses of one group share an ALB.
	name, group string
	className   string
	// byAnnotation says that the class is named by the older annotation, and not by spec.ingressClassName.
	byAnnotation bool
	// likely is the load balancer that the class name or the annotations suggest, for when the IngressClass is unknown.
	likely     policy.Balancer
	alb        *albSettings
	appGateway *policy.Route
	// awaitsAction says that a backend names an ALB action which Argo Rollouts has yet to write.
	awaitsAction bool
}

// backend is an Ingress's use of a Service.
type backend struct {
	service string
	port    networkingv1.ServiceBackendPort
	// brokenAction is set if the Service has the name of an ALB action that cannot be read.
	brokenAction *delaySetting
}

func parseIngress(object *networkingv1.Ingress) record {
	meta := annotated{ingressKind, object.Name, object.Annotations}
	in := &ingress{
		name: object.Name, group: object.Annotations[albGroup],
		className: object.Annotations[classAnnotation], byAnnotation: object.Annotations[classAnnotation] != "",
		alb: parseALB(meta), appGateway: appGatewayRoute(meta),
	}
	if in.className == "" && object.Spec.IngressClassName != nil {
		in.className = *object.Spec.IngressClassName
	}
	in.likely = likelyBalancer(in.className, meta)

	var backends []backend
	actions := map[string]bool{}
	add := func(b *networkingv1.IngressBackend) {
		switch {
		case b == nil || b.Service == nil:
		case b.Service.Port.Name != actionPort:
			backends = append(backends, backend{service: b.Service.Name, port: b.Service.Port})
		case !actions[b.Service.Name]:
			actions[b.Service.Name] = true
			named, written := actionBackends(meta, b.Service.Name)
			backends = append(backends, named...)
			in.awaitsAction = in.awaitsAction || !written
		}
	}
	add(object.Spec.DefaultBackend)
	for _, rule := range object.Spec.Rules {
		if rule.HTTP != nil {
			for i := range rule.HTTP.Paths {
				add(&rule.HTTP.Paths[i].Backend)
			}
		}
	}
	seen := map[backend]bool{}
	for _, b := range backends {
		if !seen[b] {
			seen[b] = true
			in.linkService(object.Namespace, b.service, func(r *resolver) {
				r.exposed = true
				r.addIngress(in, b)
			})
		}
	}
	return in
}

func (r *resolver) addIngress(in *ingress, b backend) {
	r.hasIngress = true
	className := in.className
	if defaults := r.linksTo[defaultClassKey]; className == "" && len(defaults) > 0 {
		className = defaults[0].owner.name
	}
	addOnce(&r.plain.IngressClasses, className)
	c := find[*class](r, key{kind: classKind, name: className})
	switch {
	// GKE's controller goes by the class annotation alone, and takes an Ingress that has no class.
	case in.likely == policy.GKE || className == "" && in.likely == "" && r.service.gke != nil:
		c = &class{balancer: policy.GKE}
	case c == nil:
		c = &class{balancer: in.likely}
	case in.byAnnotation:
		// AWS's controller loads no IngressClass for such an Ingress, so the class's parameters do not apply.
		c = &class{balancer: c.balancer}
	}
	switch c.balancer {
	case policy.ALB:
		r.addALB(in, b, c)
	case policy.GKE:
		r.add(r.gkeRoute(b.port))
	case policy.AppGateway:
		r.add(*in.appGateway)
	}
}

// namesProxy says that a class is named after a proxy that runs in the cluster. Cloud settings beside it are left over from a migration.
func namesProxy(className string) bool {
	proxies := []string{"nginx", "traefik", "haproxy", "kong", "istio", "contour", "cilium"}
	return slices.ContainsFunc(proxies, func(proxy string) bool { return strings.Contains(className, proxy) })
}

func likelyBalancer(className string, meta annotated) policy.Balancer {
	switch {
	case namesProxy(className):
		return ""
	case className == "gce" || strings.HasPrefix(className, "gce-"):
		return policy.GKE
	case strings.HasSuffix(className, "application-gateway"):
		return policy.AppGateway
	case className == "alb" || meta.hasPrefix(albPrefix):
		return policy.ALB
	case meta.hasPrefix(appGatewayPrefix):
		return policy.AppGateway
	}
	return ""
}

// class is what is kept of an IngressClass.
type class struct {
	linked
	balancer policy.Balancer
	// autoMode is EKS Auto Mode, whose targets are pods by default.
	autoMode bool
	params   string
}

// defaultClassKey stands for the class of an Ingress that names none. Each default IngressClass links to it.
var defaultClassKey = key{kind: classKind}

func parseClass(object *networkingv1.IngressClass) record {
	c := &class{}
	if object.Annotations[networkingv1.AnnotationIsDefaultIngressClass] == "true" {
		c.linked = linked{{to: defaultClassKey}}
	}
	switch object.Spec.Controller {
	case "ingress.k8s.aws/alb":
		c.balancer = policy.ALB
		if params := object.Spec.Parameters; params != nil && params.Kind == classParamsKind {
			c.params = params.Name
		}
	case "eks.amazonaws.com/alb":
		c.balancer, c.autoMode = policy.ALB, true
	case "azure/application-gateway":
		c.balancer = policy.AppGateway
	}
	return c
}
