package routes

import (
	"fmt"
	"regexp"
	"strings"
	"time"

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
// and one malformed pair makes the whole annotation invalid.
func parseAttributes(attributes string) (delay *time.Duration, malformed string) {
	for _, pair := range attributePair.FindAllString(attributes, -1) {
		key, value, ok := strings.Cut(pair, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		switch {
		case !ok && key == "":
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
	return delay, malformed
}

// attributePair ends at a comma that no backslash escapes. As in the controller, a comma at the very end stays in the value.
var attributePair = regexp.MustCompile(`(?:\\.|[^,]|,$)+`)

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
