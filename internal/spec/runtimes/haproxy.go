package runtimes

import corev1 "k8s.io/api/core/v1"

func isHAProxyIngress(c *corev1.Container) bool { return imageMentions(c, "haproxy-ingress") }

var (
	haproxyControllerTimeout = &option{name: "HAProxy Ingress's --shutdown-timeout", parse: ParseDuration, flags: []string{"--shutdown-timeout"}}
	haproxyProcessTimeout    = &option{name: "HAProxy Ingress's --haproxy-grace-period", parse: ParseDuration, flags: []string{"--haproxy-grace-period"}}
)

// haproxyIngressTimeout is the shorter of two limits: the controller's own, and the one that it gives the HAProxy which it runs.
// Whether it runs one by default depends on its version, so the second limit's default counts only with --master-worker.
func haproxyIngressTimeout(c *corev1.Container) Timeout {
	if !isHAProxyIngress(c) && !mentions(c, "--wait-before-shutdown") {
		return Timeout{}
	}
	controller, process := haproxyControllerTimeout.read(c), haproxyProcessTimeout.read(c)
	if mentions(c, "--master-socket") || mentions(c, "--master-worker=false") {
		return controller
	}
	if flag := startingAt(commandLine(c), "--master-worker", "--master-worker=true"); flag != nil && !process.Found {
		process = flag[0].withText("20s").duration(c, haproxyProcessTimeout.name, ParseDuration)
		process.IsDefault = true
	}
	if process.Found && (!controller.Found || process.Duration < controller.Duration) {
		return process
	}
	return controller
}
