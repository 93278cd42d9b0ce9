package policy

import (
	"fmt"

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
		for _, c := range e.apps {
			parent, isShell := runtimes.ShellAsParent(c.spec)
			if !isShell || !e.reliesOnSignal(c) {
				continue
			}
			doubt, effect := "", fmt.Sprintf("as PID 1 ignores SIGTERM, so the app is killed at grace %ds", e.admittedGrace())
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

// reliesOnSignal is true of a long-running app that only the kubelet's signal stops. A hook that does more than sleep may stop the app itself.
func (e *evaluation) reliesOnSignal(c *container) bool { return e.isLongRunning() && c.isSettable() }
