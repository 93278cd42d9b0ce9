package routes

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"graceguard.io/graceguard/policy"
)

const (
	backendConfigKind = "BackendConfig"
	gkePrefix         = "cloud.google.com/"
	gkeBackendConfig  = gkePrefix + "backend-config"
	gkeNEG            = gkePrefix + "neg"
)

// gkeSettings is what a Service tells GKE's Ingress controller.
type gkeSettings struct {
	ports []gkePort
	// link is the backend-config annotation. It names a BackendConfig and states no delay itself, but it can be malformed.
	link    delaySetting
	targets setting[policy.Targets]
}

type gkePort struct {
	port          networkingv1.ServiceBackendPort
	backendConfig string
}

func parseGKE(meta annotated, ports []corev1.ServicePort) *gkeSettings {
	key := gkeBackendConfig
	text, linked := meta.annotations[key]
	if beta, ok := meta.annotations["beta."+key]; ok && !linked {
		key, text, linked = "beta."+key, beta, true
	}
	negText, hasNEG := meta.annotations[gkeNEG]
	if !linked && !hasNEG {
		return nil
	}
	settings := &gkeSettings{link: delaySetting{field: meta.field(key)}, targets: setting[policy.Targets]{field: meta.field(gkeNEG)}}

	var neg struct{ Ingress bool }
	switch {
	case !hasNEG:
	case json.Unmarshal([]byte(negText), &neg) != nil:
		settings.targets.malformed = `it is not valid; write JSON such as {"ingress": true}`
	case neg.Ingress:
		settings.targets.value = policy.PodTargets
	default:
		settings.targets.value = policy.NodeTargets
	}

	var link struct {
		Default string
		Ports   map[string]string
	}
	if linked && (json.Unmarshal([]byte(text), &link) != nil || link.Default == "" && len(link.Ports) == 0) {
		settings.link.malformed = `it names no BackendConfig; write JSON such as {"default": "NAME"}`
		return settings
	}
	for _, port := range ports {
		settings.ports = append(settings.ports, gkePort{
			port:          networkingv1.ServiceBackendPort{Name: port.Name, Number: port.Port},
			backendConfig: cmp.Or(link.Ports[port.Name], link.Ports[strconv.Itoa(int(port.Port))], link.Default),
		})
	}
	return settings
}

type backendConfig struct {
	linked
	delay delaySetting
}

func parseBackendConfig(object *unstructured.Unstructured) record {
	return &backendConfig{delay: drainingTimeout(object, "spec")}
}

// drainingTimeout reads the connectionDraining below a path of a BackendConfig or a GCPBackendPolicy.
func drainingTimeout(object *unstructured.Unstructured, path ...string) delaySetting {
	path = append(path, "connectionDraining", "drainingTimeoutSec")
	delay := delaySetting{field: policy.Field{Kind: object.GetKind(), Name: object.GetName(), Path: path}}
	if value, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...); value != nil {
		delay.value, delay.malformed = parseDelay("the timeout", fmt.Sprint(value))
	}
	return delay
}

func (r *resolver) gkeRoute(used networkingv1.ServiceBackendPort) policy.Route {
	s, settings := r.service, r.service.gke
	if settings == nil {
		settings = &gkeSettings{link: delaySetting{field: policy.Field{Kind: serviceKind, Name: s.name}}}
	}
	delay, targets := settings.link, settings.targets
	if !s.hasNodePorts {
		targets.value = policy.PodTargets
	}
	for _, p := range settings.ports {
		if used.Name != "" && used.Name == p.port.Name || used.Number == p.port.Number {
			if config := find[*backendConfig](r, key{backendConfigKind, r.namespace, p.backendConfig}); config != nil {
				delay = config.delay
			}
		}
	}
	return newRoute(policy.GKE, delay, 0, targets)
}
