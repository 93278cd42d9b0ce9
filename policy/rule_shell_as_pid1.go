package policy

import (
	"fmt"
	"iter"

	"graceguard.io/graceguard/internal/spec/runtimes"
)

var shellAsPID1 = rule{
	Rule: Rule{
		ID: "shell-as-pid1", Severity: Warning,
		Summary: "The container's command is a shell script with no `exec` and no `trap`. The shell gets SIGTERM and does not pass it on, so the app never drains.",
		Remedy:  "Put `exec` before the app's command, or run the app without a shell.",
	},
	check: func(e *evaluation) (found findings) {
		spec := &e.in.Pod.Spec
		for c := range e.stoppedBySignal() {
			parent, isShell := runtimes.ShellAsParent(c.spec)
			if !isShell {
				continue
			}
			doubt, effect := "", fmt.Sprintf("as PID 1 ignores SIGTERM, so the app is killed at grace %ds", e.grace())
			if spec.HostPID || spec.ShareProcessNamespace != nil && *spec.ShareProcessNamespace {
				effect = "dies of SIGTERM, so the app is killed"
			}
			if parent.OnlyDash {
				doubt = " if sh is dash (Debian, Ubuntu)"
			} else if parent.SomeVersions {
				doubt = ", unless this version of the shell execs its last command"
			}
			finding := found.warn(c, c.field(parent.Path...), fmt.Sprintf("container %s runs under %s -c, which %s with no drain%s; put exec before the app's command",
				c.spec.Name, parent.Shell, effect, doubt))
			finding.Hazard = Hazard{What: "a shell keeps the signal from the app", Sure: doubt == ""}
		}
		return found
	},
}

// stoppedBySignal lists the long-running apps that rely on the kubelet's signal. A hook that does more than sleep may stop the app itself.
func (e *evaluation) stoppedBySignal() iter.Seq[*container] {
	return func(yield func(*container) bool) {
		if !e.isLongRunning() {
			return
		}
		for c := range e.withRole(App) {
			if c.isSettable() && !yield(c) {
				return
			}
		}
	}
}
