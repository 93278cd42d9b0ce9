package policy

import (
	"fmt"

	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/spec/runtimes"
)

var istioDrain = rule{
	Rule: Rule{
		ID: "istio-drain", Severity: Warning,
		Summary: "A classic Istio proxy exits before the app has drained, or its drain runs past the grace period, so that every pod waits for SIGKILL. A native sidecar has neither problem.",
		Remedy:  "Let graceguard give the proxy its sleep and keep `terminationDrainDuration` short, or name the proxy in `graceguard.io/drain-p99`.",
	},
	hazard: Hazard{What: "Istio's drain does not fit"},
	check: func(e *evaluation) (found findings) {
		proxy, annotations := e.named(istioProxy), e.in.Pod.Annotations
		switch {
		case isJob(e.in):
		case proxy != nil && proxy.list == "containers" && proxy.role != App:
			return judgeIstioProxy(e, proxy)
		case proxy == nil && annotations[runtimes.IstioConfig] != "" && annotations[istioNativeKey] != "true":
			// Istio adds the proxy later, and graceguard then has it sleep until the app has drained.
			drain := runtimes.Istio(annotations, nil)
			if left := seconds(e.plan.grace) - e.plan.appsEnd; !drain.IsDefault && drain.Duration > left && !e.namesDrainOf(istioProxy) {
				found.add(ifClassic(annotations[istioNativeKey]), nil, podAnnotation(runtimes.IstioConfig), lateIstioMessage(drain,
					fmt.Sprintf("grace %ds - the app's preStop and drain %s = %s", e.plan.grace, secs(e.plan.appsEnd), secs(left))))
			}
		}
		return found
	},
}

const (
	istioProxy     = "istio-proxy"
	istioNativeKey = "sidecar.istio.io/nativeSidecar"
)

// ifClassic is the severity of a fault that only a classic proxy has, given the mesh's annotation for native sidecars.
// Istio and Linkerd inject a native sidecar by default, and a manifest does not show their version.
func ifClassic(native string) Severity {
	if native == "false" {
		return Warning
	}
	return Info
}

func (e *evaluation) namesDrainOf(name string) bool {
	_, found := e.settings.drains.first().value[name]
	return found
}

func judgeIstioProxy(e *evaluation, proxy *container) (found findings) {
	drain, signalled := runtimes.Istio(e.in.Pod.Annotations, proxy.spec), e.timeline(proxy).Total
	field := func() Field {
		if drain.Source == runtimes.IstioConfig {
			return podAnnotation(runtimes.IstioConfig)
		}
		return proxy.field(drain.Path...)
	}
	switch {
	case drain.Duration > e.window(proxy).left() && !drain.IsDefault:
		found.warn(proxy, field(), lateIstioMessage(drain, e.window(proxy).String()))
	// sidecar-exits-early speaks for a proxy that graceguard manages.
	case proxy.role == Exempt && signalled.Known && signalled.Duration+drain.Duration < e.plan.appsEnd:
		found.warn(proxy, field(), fmt.Sprintf("%s can exit at preStop %s + %s %s (%s), before the app's preStop + drain = %s; set that to %ds, or take the proxy out of %s",
			istioProxy, secs(signalled.Duration), drain.Setting, secs(drain.Duration), drain.Source, secs(e.plan.appsEnd),
			roundUp(e.plan.appsEnd-signalled.Duration), annotation.SkipContainers))
	}
	return found
}

func lateIstioMessage(drain runtimes.Timeout, window string) string {
	return fmt.Sprintf("Istio's %s is %s (%s), above %s, so a classic proxy waits for SIGKILL; lower it, or add %s=%s to %s",
		drain.Setting, secs(drain.Duration), drain.Source, window, istioProxy, secs(drain.Duration), annotation.DrainP99)
}
