package routes

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"graceguard.io/graceguard/policy"
)

// setting is a value as one object states it. If the value is absent, the field says where to write it.
type setting[T comparable] struct {
	value     T
	field     policy.Field
	present   bool
	malformed string
}

type delaySetting = setting[*time.Duration]

// annotated is the part of a Service or an Ingress that holds settings.
type annotated struct {
	kind, name  string
	annotations map[string]string
}

func (a annotated) field(key string) policy.Field {
	return policy.Field{Kind: a.kind, Name: a.name, Path: []string{"metadata", "annotations", key}}
}

func (a annotated) hasPrefix(prefix string) bool {
	for key := range a.annotations {
		if strings.HasPrefix(key, prefix) {
			return true
		}
	}
	return false
}

// maxDelaySeconds is the limit of AWS, Google and Azure alike.
const maxDelaySeconds = 3600

func parseDelay(what, text string) (delay *time.Duration, malformed string) {
	seconds, err := strconv.Atoi(text)
	if err != nil || seconds < 0 || seconds > maxDelaySeconds {
		return nil, fmt.Sprintf("%s is %.40q; write whole seconds from 0 to %d, with no unit", what, text, maxDelaySeconds)
	}
	return new(time.Duration(seconds) * time.Second), ""
}

// newRoute takes as fallback the delay that the provider applies when none is stated.
func newRoute(balancer policy.Balancer, delay delaySetting, fallback time.Duration, targets setting[policy.Targets]) policy.Route {
	route := policy.Route{
		Balancer: balancer, Field: delay.field, Malformed: delay.malformed,
		Targets: targets.value, TargetsField: targets.field,
	}
	// Deleting a pod does not deregister a node. If the target type is unknown, the delay is used, since a longer hold is safer.
	if targets.value != policy.NodeTargets {
		route.Delay = delay.value
	}
	if targets.value == policy.PodTargets && delay.value == nil && delay.malformed == "" {
		route.DefaultDelay = fallback
	}
	if targets.malformed != "" && route.Malformed == "" {
		route.Field, route.Malformed = targets.field, targets.malformed
	}
	return route
}
