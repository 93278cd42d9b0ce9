package policy

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// companion is a kind of container that usually runs beside an app.
type companion struct {
	role Role
	// names are container names. images are the last parts of image repositories.
	names, images []string
	// endings match the end of a container's name or of its image repository.
	endings []string
	// ports are those that it usually listens on, for a container that declares none.
	ports []int32
}

var (
	meshProxies     = []string{"istio-proxy", "linkerd-proxy", "consul-dataplane", "kuma-sidecar", "daprd"}
	databaseProxies = []string{"cloud-sql-proxy", "cloudsql-proxy", "alloydb-auth-proxy"}
)

// companions is ordered from the least likely to be a pod's main container to the most likely.
// In a pod of companions alone, those of the latest row are its apps.
var companions = []companion{
	{role: Sidecar, names: meshProxies, images: []string{"proxyv2", "linkerd/proxy", "linkerd2-proxy", "consul-dataplane", "kuma-dp", "aws-appmesh-envoy"}},
	{role: Sidecar, names: databaseProxies, images: append([]string{"gce-proxy"}, databaseProxies...)},
	{role: Helper, endings: []string{"exporter", "reloader", "configmap-reload", "config-reload", "k8s-sidecar"}},
	{
		role:  Sidecar,
		names: []string{"fluent-bit", "fluentbit", "fluentd", "filebeat", "promtail", "otc-container", "otel-collector", "otel-agent", "jaeger-agent", "xray-daemon"},
		images: []string{
			"fluent-bit", "aws-for-fluent-bit", "fluentd", "filebeat", "promtail", "timberio/vector", "grafana/alloy", "grafana/agent",
			"opentelemetry-collector", "opentelemetry-collector-contrib", "opentelemetry-collector-k8s", "aws-otel-collector", "jaeger-agent", "aws-xray-daemon",
		},
		ports: []int32{24224, 4317, 4318},
	},
	{role: Sidecar, names: []string{"pgbouncer"}, images: []string{"pgbouncer"}, ports: []int32{5432, 6432}},
}

var meshProxy, helper, shipper = &companions[0], &companions[2], &companions[3]

// companionOf returns nil for a container that no row knows.
func companionOf(c *corev1.Container) *companion {
	repository := repositoryOf(c.Image)
	isImage := func(image string) bool {
		registry, found := strings.CutSuffix(repository, image)
		return found && (registry == "" || strings.HasSuffix(registry, "/"))
	}
	isEnding := func(ending string) bool {
		return strings.HasSuffix(c.Name, ending) || strings.HasSuffix(repository, ending)
	}
	for i := range companions {
		if row := &companions[i]; slices.Contains(row.names, c.Name) || slices.ContainsFunc(row.images, isImage) || slices.ContainsFunc(row.endings, isEnding) {
			return row
		}
	}
	return nil
}

// repositoryOf drops an image's tag and digest.
func repositoryOf(image string) string {
	image, _, _ = strings.Cut(image, "@")
	if colon := strings.LastIndexByte(image, ':'); colon > strings.LastIndexByte(image, '/') {
		return image[:colon]
	}
	return image
}

// isIstioPlaceholder finds a container that only customises the proxy which Istio will inject. Istio merges it with
// its own, whose hook would then have two actions. A gateway's placeholder stands alone, and its template has no hook.
func (e *evaluation) isIstioPlaceholder(c *container) bool {
	return c.spec.Image == "auto" && c.spec.Name == istioProxy && len(e.in.Pod.Spec.Containers) > 1
}

func (e *evaluation) assignRoles() {
	if regular := e.containers[:len(e.in.Pod.Spec.Containers)]; len(regular) > 1 {
		e.assignNamedSidecars(regular)
		e.assignCompanions(regular)
		e.markUnsureRoles(regular)
	}
	skipped := sets.New(e.settings.skip.value...)
	for i := range e.containers {
		if c := &e.containers[i]; skipped.Has(c.spec.Name) {
			c.role = Exempt
		}
	}
}

func (e *evaluation) assignNamedSidecars(regular []container) {
	if len(e.settings.sidecars) == 0 {
		return
	}
	named := sets.New(e.settings.sidecars[0].value...)
	if slices.ContainsFunc(regular, func(c container) bool { return e.isIstioPlaceholder(&c) }) {
		named.Insert(istioProxy)
	}
	// In a pod of proxies alone, the app is the one that is not the mesh's.
	for _, isSidecar := range []func(string) bool{named.Has, sets.New(meshProxies...).Has} {
		if !slices.ContainsFunc(regular, func(c container) bool { return !isSidecar(c.spec.Name) }) {
			continue
		}
		for i := range regular {
			if isSidecar(regular[i].spec.Name) {
				regular[i].role = Sidecar
			}
		}
		return
	}
}

// assignCompanions finds sidecars and helpers by their names and images. A list in the sidecars key replaces
// what it knows of sidecars. A container that takes the pod's requests stays an app, unless it is a mesh's proxy.
func (e *evaluation) assignCompanions(regular []container) {
	for i := range regular {
		regular[i].companion = companionOf(regular[i].spec)
	}
	e.findFronts(regular)
	for rank := range companions {
		row := &companions[rank]
		isOfRow := func(c *container) bool {
			return c.companion == row && (row == meshProxy || !c.isFront) && (row.role != Sidecar || len(e.settings.sidecars) == 0)
		}
		appsLeft := 0
		for i := range regular {
			if c := &regular[i]; !isOfRow(c) && c.role == App {
				appsLeft++
			}
		}
		if appsLeft == 0 {
			return
		}
		for i := range regular {
			if c := &regular[i]; c.role == App && isOfRow(c) {
				c.role = row.role
			}
		}
	}
}

// markUnsureRoles finds the containers that are apps or not depending on what else is in the cluster.
func (e *evaluation) markUnsureRoles(regular []container) {
	byClass, lasting := e.settings.sidecars.split()
	named := sets.New(lasting.value...)
	for _, list := range byClass {
		named.Insert(list.value...)
	}
	for i := range regular {
		c := &regular[i]
		isKnown := c.companion != nil && (c.companion.role == Helper || lasting.from == nil || e.isIstioPlaceholder(c))
		c.roleMayChange = isKnown || named.Has(c.spec.Name)
	}
}

// findFronts marks the containers that take the pod's requests: those that a Service sends traffic to.
func (e *evaluation) findFronts(regular []container) {
	for _, route := range e.in.Routes {
		for _, port := range route.Ports {
			if !e.carriesTraffic(port) {
				continue
			}
			if c := e.listenerOf(port.Target); c != nil {
				c.isFront = true
			} else if i := slices.IndexFunc(regular, func(c container) bool { return c.usuallyListensOn(port.Target.IntVal) }); i >= 0 {
				regular[i].isFront = true
			}
		}
	}
	// A Service may be applied after its pods. Until then, a collector or an app named like "csv-exporter" shows
	// that it is the main container by coming first and by being the only one that listens.
	first := &regular[0]
	if (first.companion == helper || first.companion == shipper) && first.takesTraffic() && !e.hasService() {
		first.isFront = !slices.ContainsFunc(regular, func(c container) bool { return c.companion == nil && c.takesTraffic() })
	}
}

func (c *container) usuallyListensOn(port int32) bool {
	return c.companion != nil && slices.Contains(c.companion.ports, port)
}
