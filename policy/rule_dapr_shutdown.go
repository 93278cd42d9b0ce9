package policy

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

const daprBlockKey = "dapr.io/block-shutdown-duration"

var daprShutdown = rule{
	Rule: Rule{
		ID: "dapr-shutdown", Severity: Warning,
		Summary: "Dapr's sidecar closes its APIs at SIGTERM, while the app still holds or drains. `dapr.io/graceful-shutdown-seconds` does not delay that. A native sidecar stops after the app.",
		Remedy:  "Let graceguard give the sidecar its sleep, set `" + daprBlockKey + "` on the pod to the app's preStop + drain, or make the sidecar native with `dapr.io/enable-native-sidecar`.",
	},
	hazard: Hazard{What: "a sidecar stops before the app"},
	check: func(e *evaluation) (found findings) {
		annotations := e.in.Pod.Annotations
		if !isDaprTrue(annotations["dapr.io/enabled"]) || isDaprTrue(annotations["dapr.io/enable-native-sidecar"]) || isJob(e.in) {
			return nil
		}
		// Once Dapr has added its sidecar, sidecar-exits-early judges it.
		sidecar := e.named("daprd")
		if sidecar != nil && sidecar.role != Exempt {
			return nil
		}
		// An absent or malformed value blocks nothing.
		if block, _ := time.ParseDuration(annotations[daprBlockKey]); block < e.plan.appsEnd {
			severity, fix := Warning, fmt.Sprintf("set %s to %ds or more", daprBlockKey, roundUp(e.plan.appsEnd))
			if sidecar == nil && e.managed && e.appliesPlan() {
				severity, fix = Info, "graceguard gives it a sleep; to do without, "+fix
			}
			found.add(severity, sidecar, podAnnotation("dapr.io/enabled"), fmt.Sprintf("the Dapr sidecar starts to stop at %s, but must outlive the app's preStop + drain = %s; %s",
				secs(block), secs(e.plan.appsEnd), fix))
		}
		return found
	},
}

func isDaprTrue(value string) bool {
	return slices.Contains([]string{"y", "yes", "true", "t", "on", "1"}, strings.ToLower(strings.TrimSpace(value)))
}
