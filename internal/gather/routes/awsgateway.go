package routes

import (
	"cmp"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/intstr"

	"graceguard.io/graceguard/policy"
)

const (
	awsGatewayGroup           = "gateway.k8s.aws"
	groupConfigurationKind    = "TargetGroupConfiguration"
	balancerConfigurationKind = "LoadBalancerConfiguration"
)

type groupConfigurationSpec struct {
	TargetReference      reference       `json:"targetReference"`
	DefaultConfiguration groupProperties `json:"defaultConfiguration"`
	RouteConfigurations  []struct {
		RouteIdentifier  reference       `json:"routeIdentifier"`
		TargetGroupProps groupProperties `json:"targetGroupProps"`
	} `json:"routeConfigurations"`
}

type groupProperties struct {
	TargetType            string `json:"targetType"`
	TargetGroupAttributes []struct {
		Key   string             `json:"key"`
		Value intstr.IntOrString `json:"value"`
	} `json:"targetGroupAttributes"`
}

func (p *groupProperties) settings(object string, path ...string) albSettings {
	field := func(name string) policy.Field {
		return policy.Field{Kind: groupConfigurationKind, Name: object, Path: slices.Concat(path, []string{name})}
	}
	s := albSettings{delay: delaySetting{field: field("targetGroupAttributes")}, targets: awsTargets(p.TargetType, field("targetType"))}
	for _, attribute := range p.TargetGroupAttributes {
		if attribute.Key == awsDelayKey {
			s.delay.present = true
			s.delay.value, s.delay.malformed = parseDelay(awsDelayKey, attribute.Value.String())
		}
	}
	return s
}

// over fills what s leaves out from weaker settings.
func (s albSettings) over(weaker albSettings) albSettings {
	if !s.delay.present && (weaker.delay.present || s.delay.field.Kind == "") {
		s.delay = weaker.delay
	}
	if !s.targets.present && (weaker.targets.present || s.targets.field.Kind == "") {
		s.targets = weaker.targets
	}
	return s
}

// groupConfiguration is what is kept of a TargetGroupConfiguration.
type groupConfiguration struct {
	linked
	defaults albSettings
	// byRoute has the settings for certain routes, merged over the defaults. A key may lack the name, or both namespace and name.
	byRoute map[key]albSettings
}

func parseGroupConfiguration(object *custom[groupConfigurationSpec]) record {
	c := &groupConfiguration{defaults: object.Spec.DefaultConfiguration.settings(object.Name, "spec", "defaultConfiguration"), byRoute: map[key]albSettings{}}
	all := []albSettings{c.defaults}
	for i, entry := range object.Spec.RouteConfigurations {
		own := entry.TargetGroupProps.settings(object.Name, "spec", "routeConfigurations", strconv.Itoa(i), "targetGroupProps").over(c.defaults)
		id := key{entry.RouteIdentifier.Kind, entry.RouteIdentifier.Namespace, entry.RouteIdentifier.Name}
		// Of two entries for the same routes, the controller takes the first.
		if _, taken := c.byRoute[id]; !taken {
			c.byRoute[id], all = own, append(all, own)
		}
	}
	if id, ok := object.Spec.TargetReference.target("", serviceKind, object.Namespace); ok {
		// The route may be in another file, or be applied a moment later. Any of the stated delays may then apply.
		c.linkService(id.namespace, id.name, func(r *resolver) {
			if len(linking[*gatewayRoute](r)) > 0 {
				return
			}
			for _, s := range all {
				if s.delay.present {
					r.add(newRoute(policy.TargetGroup, s.delay, 0, r.podsWithoutNodePorts(s.targets)))
				}
			}
		})
	}
	return c
}

// settingsFor takes the entry that names the route most exactly, as the controller does.
func (c *groupConfiguration) settingsFor(route key) albSettings {
	for _, id := range []key{route, {kind: route.kind, namespace: route.namespace}, {kind: route.kind}} {
		if s, found := c.byRoute[id]; found {
			return s
		}
	}
	return c.defaults
}

type balancerConfigurationSpec struct {
	MergingMode                     string    `json:"mergingMode"`
	DefaultTargetGroupConfiguration reference `json:"defaultTargetGroupConfiguration"`
}

// balancerConfiguration is what is kept of a LoadBalancerConfiguration.
type balancerConfiguration struct {
	linked
	prefersGateway bool
	defaults       key
}

func parseBalancerConfiguration(object *custom[balancerConfigurationSpec]) record {
	c := &balancerConfiguration{prefersGateway: object.Spec.MergingMode == "prefer-gateway"}
	c.defaults, _ = object.Spec.DefaultTargetGroupConfiguration.target(awsGatewayGroup, groupConfigurationKind, object.Namespace)
	return c
}

// addAWSGateway merges the Service's configuration over the defaults of the GatewayClass and the Gateway. The class is nil if unknown.
func (r *resolver) addAWSGateway(balancer policy.Balancer, route *gatewayRoute, g *gateway, c *gatewayClass) {
	var merged albSettings
	for _, own := range linking[*groupConfiguration](r) {
		merged = merged.over(own.settingsFor(route.id))
	}
	named := []key{cmp.Or(c, &gatewayClass{}).configuration, g.configuration}
	if ofClass := find[*balancerConfiguration](r, named[0]); ofClass != nil && ofClass.prefersGateway {
		slices.Reverse(named)
	}
	complete, preferred := c != nil, true
	for _, id := range named {
		if configuration := find[*balancerConfiguration](r, id); configuration != nil {
			id = configuration.defaults
		}
		switch defaults := find[*groupConfiguration](r, id); {
		case defaults == nil:
			complete = complete && id == key{}
		case preferred:
			merged, preferred = merged.over(defaults.settingsFor(route.id)), false
		default:
			// Of two default configurations, the controller keeps only the preferred one's routeConfigurations.
			merged = merged.over(defaults.defaults)
		}
	}
	field := policy.Field{Kind: route.id.kind, Name: route.id.name}
	merged = merged.over(albSettings{delay: delaySetting{field: field}, targets: setting[policy.Targets]{field: field}})
	resolved := newRoute(balancer, merged.delay, awsDefaultDelay, r.podsWithoutNodePorts(merged.targets))
	if !complete {
		resolved.DefaultDelay = 0 // An object that is missing from the input may state the delay.
		r.add(resolved)
		return
	}
	r.addFrom(key{gatewayStacks[balancer], g.namespace, g.name}, resolved)
}
