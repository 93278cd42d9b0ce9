package policy

import (
	"cmp"
	"fmt"
	"strconv"
)

var linkerdWait = rule{
	Rule: Rule{
		ID: "linkerd-wait", Severity: Warning,
		Summary: "Linkerd's `proxy-wait-before-exit-seconds` is not a whole number, or ends before the app has drained. It does not count for a native sidecar.",
		Remedy:  "Remove the annotation and let graceguard give the proxy its sleep, or raise it to the app's preStop + drain.",
	},
	hazard: Hazard{What: "a sidecar stops before the app"},
	check: func(e *evaluation) (found findings) {
		text, written := e.in.Pod.Annotations[linkerdWaitKey]
		if !written || isJob(e.in) {
			return found
		}
		proxy := e.named("linkerd-proxy")
		native := e.linkerdNative()
		if proxy != nil {
			native = strconv.FormatBool(proxy.list != "containers")
		}
		if native == "true" {
			return found
		}
		switch wait, err := strconv.ParseUint(text, 10, 32); {
		case err != nil:
			found.add(ifClassic(native), proxy, podAnnotation(linkerdWaitKey), fmt.Sprintf("%s is %s, which Linkerd ignores; write whole seconds with no unit, such as %d",
				linkerdWaitKey, quoted(text), roundUp(e.plan.appsEnd)))
		// Once the proxy is in the pod, the wait is its hook, and sidecar-exits-early judges that.
		case seconds(int64(wait)) < e.plan.appsEnd && (proxy == nil || proxy.role == Exempt):
			found.add(ifClassic(native), proxy, podAnnotation(linkerdWaitKey), fmt.Sprintf("%s is %d, but a classic proxy must outlive the app's preStop + drain = %s; set %d or more, or remove it",
				linkerdWaitKey, wait, secs(e.plan.appsEnd), roundUp(e.plan.appsEnd)))
		}
		return found
	},
}

const linkerdWaitKey = "config.alpha.linkerd.io/proxy-wait-before-exit-seconds"

// linkerdNative reads Linkerd's switch for a native sidecar, which has three names. A pod inherits it from its namespace.
func (e *evaluation) linkerdNative() string {
	for _, domain := range []string{"config.linkerd.io", "config.beta.linkerd.io", "config.alpha.linkerd.io"} {
		key := domain + "/proxy-enable-native-sidecar"
		if value := cmp.Or(e.in.Pod.Annotations[key], e.in.Namespace.Annotations[key]); value != "" {
			return value
		}
	}
	return ""
}
