package policy

import (
	"fmt"
	"slices"
	"time"

	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/spec/runtimes"
)

var (
	springPhaseTimeout = timeoutRule("spring-phase-timeout", runtimes.SpringBoot, "Spring Boot's timeout for each shutdown phase (30s by default)", "`"+runtimes.SpringPhaseTimeout+"`")
	gunicornTimeout    = timeoutRule("gunicorn-timeout", runtimes.Gunicorn, "gunicorn's graceful timeout (30s by default)", "`--graceful-timeout`")
	uvicornTimeout     = timeoutRule("uvicorn-timeout", runtimes.Uvicorn, "uvicorn's graceful shutdown timeout", "`--timeout-graceful-shutdown`")
	dotnetTimeout      = timeoutRule("dotnet-timeout", runtimes.DotNet, "The .NET host's shutdown timeout", "`DOTNET_SHUTDOWNTIMEOUTSECONDS`")
	// appTimeout speaks for every other row of the runtimes' table.
	appTimeout = timeoutRule("app-timeout", "", "The shutdown timeout of a [known runtime](runtimes.md#settings-that-graceguard-reads), such as Sidekiq or Traefik,", "the timeout")

	runtimesWithOwnRule = []string{runtimes.SpringBoot, runtimes.Gunicorn, runtimes.Uvicorn, runtimes.DotNet}
)

func timeoutRule(id, runtime, subject, setting string) rule {
	return rule{
		Rule: Rule{
			ID: id, Severity: Warning,
			Summary: subject + " is below the drain, or is set above the time from SIGTERM to SIGKILL.",
			Remedy:  "Set " + setting + " between the drain and the grace period minus the preStop hook, or give the pod a longer grace period.",
		},
		hazard: Hazard{What: "the app's shutdown timeout does not fit"},
		check: func(e *evaluation) (found findings) {
			for _, c := range e.apps {
				switch runs := c.shutdown.Runtime; {
				case runs == "":
				case runs == runtime, runtime == "" && !slices.Contains(runtimesWithOwnRule, runs):
					found = append(found, e.judgeTimeout(c, runs, c.shutdown.Timeout)...)
				case runtime != "":
					found = append(found, e.judgeTimeout(c, runtime, runtimes.TimeoutOf(runtime, c.spec))...)
				}
			}
			return found
		},
	}
}

// ownTimeoutIsCut says that a container's drain is its own shutdown timeout, and that SIGKILL comes during it.
func (e *evaluation) ownTimeoutIsCut(c *container) bool {
	left := e.window(c).left()
	return c.role == App && c.drain.Source == sourceAppTimeout && left > 0 && c.drain.Duration > left
}

// judgeTimeout warns of a runtime's shutdown timeout that cuts the drain, or that SIGKILL comes before.
func (e *evaluation) judgeTimeout(c *container, runtime string, timeout runtimes.Timeout) (found findings) {
	drain, source := c.drain, timeout.Source
	if timeout.IsDefault {
		// A longer measured drain shows that something out of sight has changed the default.
		drain, source = c.declaredDrain.Value, "the default, unless a file or envFrom sets it"
	}
	var problem string
	var shortfall time.Duration
	switch window := e.window(c); {
	case !timeout.Found:
		return nil
	case window.left() == 0 && c.drain.Source == sourceAppTimeout:
		return nil // grace-too-short says that no time is left at all
	case timeout.Duration < drain.Duration && drain.Source != sourceAppTimeout:
		problem = fmt.Sprintf("below drain %s, so it cuts requests; set it to %ds or more%s", sourced(drain), roundUp(drain.Duration), runtimes.SeeRecipe(runtime))
	case timeout.Duration > window.left() && !timeout.IsDefault:
		fix := fmt.Sprintf("set %s to %s", annotation.DrainP99, secs(timeout.Duration))
		if !e.managed || !e.mayChange() {
			fix = fmt.Sprintf("set terminationGracePeriodSeconds to %d", max(e.plan.grace, e.graceFor(window.preStop+window.wait+timeout.Duration)))
		}
		if most := window.left().Truncate(time.Second); most > 0 && most >= c.declaredDrain.Duration {
			fix = fmt.Sprintf("lower it to %s or %s", secs(most), fix)
		}
		shortfall = timeout.Duration - window.left()
		problem = fmt.Sprintf("above %s, so SIGKILL comes first; %s", window, fix)
	default:
		return nil
	}
	found.warn(c, c.field(timeout.Path...), fmt.Sprintf("%s of container %s is %s (%s), %s", timeout.Setting, c.spec.Name, secs(timeout.Duration), source, problem)).Shortfall = shortfall
	return found
}
