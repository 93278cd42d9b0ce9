package policy

import (
	"slices"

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
