package routes

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"graceguard.io/graceguard/policy"
)

const (
	rolloutKind     = "Rollout"
	classParamsKind = "IngressClassParams"
	albPrefix       = "alb.ingress.kubernetes.io/"
	albAttributes   = albPrefix + "target-group-attributes"
	albTargetType   = albPrefix + "target-type"
	albGroup        = albPrefix + "group.name"
	// A backend whose port is actionPort names an actions.NAME annotation instead of a Service.
	actionPort = "use-annotation"
)

// albSettings are what an Ingress, a Service or a TargetGroupConfiguration states for a target group.
type albSettings struct {
	delay   delaySetting
	targets setting[policy.Targets]
}

func parseALB(meta annotated) *albSettings {
	if meta.kind == serviceKind && !meta.hasPrefix(albPrefix) {
		return nil
	}
	return &albSettings{
		delay:   awsDelay(meta, albAttributes),
		targets: awsTargets(meta.annotations[albTargetType], meta.field(albTargetType)),
	}
}

type classParams struct {
	linked
	targets setting[policy.Targets]
	group   string
}

func parseClassParams(object *unstructured.Unstructured) record {
	path := []string{"spec", "targetType"}
	targetType, _, _ := unstructured.NestedString(object.Object, path...)
	group, _, _ := unstructured.NestedString(object.Object, "spec", "group", "name")
	return &classParams{group: group, targets: awsTargets(targetType, policy.Field{Kind: classParamsKind, Name: object.GetName(), Path: path})}
}

func (r *resolver) addALB(in *ingress, b backend, c *class) {
	s, delay, targets := r.service, in.alb.delay, in.alb.targets
	if s.alb != nil && s.alb.delay.present {
		delay = s.alb.delay // The Service's annotation replaces the whole of the Ingress's, even if it has no delay.
	}
	if s.alb != nil && s.alb.targets.present {
		targets = s.alb.targets
	}
	params := cmp.Or(find[*classParams](r, key{kind: classParamsKind, name: c.params}), &classParams{})
	if params.targets.present {
		targets = params.targets
	}
	if !targets.present && c.autoMode {
		targets.value = policy.PodTargets
	}
	if b.brokenAction != nil {
		delay = *b.brokenAction
	}
	route := newRoute(policy.ALB, delay, awsDefaultDelay, r.podsWithoutNodePorts(targets))
	route.AutoMode = c.autoMode
	stack := key{ingressStack, r.namespace, in.name}
	if group := cmp.Or(params.group, in.group); group != "" {
		stack = key{kind: ingressStack, name: group}
	}
	r.addFrom(stack, route)
}

// actionBackends lists the Services that an action forwards to. If the action is absent or broken,
// the Service of the same name stands in: Argo Rollouts names its action after the root or stable Service.
func actionBackends(meta annotated, action string) (backends []backend, written bool) {
	key := albPrefix + "actions." + action
	text, written := meta.annotations[key]
	if !written {
		return []backend{{service: action}}, false
	}
	targets, err := parseAction(text)
	if err != nil {
		broken := &delaySetting{field: meta.field(key), malformed: "it is not a valid action; write JSON with forwardConfig.targetGroups"}
		return []backend{{service: action, brokenAction: broken}}, true
	}
	for _, target := range targets {
		backends = append(backends, backend{service: target.ServiceName})
	}
	return backends, true
}

// parseRollout links the Services of an Argo Rollout's canary to the Ingresses that Argo will point at them.
func parseRollout(object *unstructured.Unstructured) record {
	canary, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "strategy", "canary")
	fields, _ := canary.(map[string]any)
	ingresses, _, _ := unstructured.NestedStringSlice(fields, "trafficRouting", "alb", "ingresses")
	if one, _, _ := unstructured.NestedString(fields, "trafficRouting", "alb", "ingress"); one != "" {
		ingresses = append(ingresses, one)
	}
	var links linked
	for _, path := range [][]string{{"stableService"}, {"canaryService"}, {"pingPong", "pingService"}, {"pingPong", "pongService"}} {
		if service, _, _ := unstructured.NestedString(fields, path...); service != "" {
			for _, name := range slices.Compact(slices.Sorted(slices.Values(ingresses))) {
				links.linkService(object.GetNamespace(), service, func(r *resolver) {
					if in := find[*ingress](r, key{ingressKind, r.namespace, name}); in != nil && in.awaitsAction {
						r.addIngress(in, backend{})
					}
				})
			}
		}
	}
	return links
}
