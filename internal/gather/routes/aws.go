package routes

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"graceguard.io/graceguard/policy"
)

const (
	awsDelayKey     = "deregistration_delay.timeout_seconds"
	awsDefaultDelay = 300 * time.Second
)

// awsDelay reads a target-group-attributes annotation.
func awsDelay(meta annotated, key string) delaySetting {
	attributes, present := meta.annotations[key]
	delay := delaySetting{field: meta.field(key), present: present}
	delay.value, delay.malformed = parseAttributes(attributes)
	return delay
}

// parseAttributes follows the AWS Load Balancer Controller: if a key is repeated the last value wins,
// and one malformed pair makes the whole annotation invalid. A stray comma is reported, but the delay
// still counts, because older controllers pass over it.
func parseAttributes(attributes string) (delay *time.Duration, malformed string) {
	if attributes == "" {
		return nil, ""
	}
	const strayComma = "it has a comma too many, which newer controllers refuse; remove it"
	var stray string
	for _, match := range attributePair.FindAllStringSubmatch(attributes, -1) {
		pair := escaped.ReplaceAllString(match[1], "$1")
		key, value, ok := strings.Cut(pair, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		if number, found := strings.CutSuffix(value, ","); found && key == awsDelayKey {
			value, stray = strings.TrimSpace(number), strayComma
		}
		switch {
		case !ok && (key == "" || key == ","):
			stray = strayComma
		case !ok || key == "":
			return nil, fmt.Sprintf("%.60q is not a key=value pair; write pairs with commas between them", strings.TrimSpace(pair))
		case key == awsDelayKey && value == "":
			delay, malformed = nil, ""
		case key == awsDelayKey:
			delay, malformed = parseDelay(awsDelayKey, value)
		case delay == nil && strings.Contains(value, awsDelayKey):
			malformed = fmt.Sprintf("%s is read as part of the value of %.60q; put a comma before it", awsDelayKey, key)
		}
	}
	return delay, cmp.Or(malformed, stray)
}

var (
	// attributePair ends at a comma that no backslash escapes. As in the controller, a comma at the very end stays in the value.
	attributePair = regexp.MustCompile(`(?s)((?:\\.|,\s*$|[^,])*)(?:,|$)`)
	escaped       = regexp.MustCompile(`(?s)\\(.)`)
)

func awsTargets(targetType string, field policy.Field) setting[policy.Targets] {
	targets := setting[policy.Targets]{field: field, present: targetType != ""}
	switch targetType {
	case "ip":
		targets.value = policy.PodTargets
	case "instance":
		targets.value = policy.NodeTargets
	case "":
	default:
		targets.malformed = fmt.Sprintf("the target type is %.40q; write ip or instance", targetType)
	}
	return targets
}

// forwarded is a Service's port, as an action names it.
type forwarded struct {
	ServiceName string
	ServicePort intstr.IntOrString
}

// parseAction lists the Services that an ALB's or an NLB's action forwards to.
func parseAction(text string) ([]forwarded, error) {
	// encoding/json ignores the case of keys, as the controller does. Argo Rollouts capitalises them.
	var action struct {
		Type          string
		ForwardConfig struct{ TargetGroups []forwarded }
	}
	if err := json.Unmarshal([]byte(text), &action); err != nil || action.Type == "fixed-response" || action.Type == "redirect" {
		return nil, err
	}
	return slices.DeleteFunc(action.ForwardConfig.TargetGroups, func(f forwarded) bool { return f.ServiceName == "" }), nil
}
