package policy

import (
	"fmt"

	"graceguard.io/graceguard/internal/spec/runtimes"
)

var packageManagerAsPID1 = rule{
	Rule: Rule{
		ID: "package-manager-as-pid1", Severity: Warning,
		Summary: "The container starts its app through npm, Yarn or pnpm. Depending on the image, these keep SIGTERM from the app, or exit before it has drained.",
		Remedy:  "Start the app itself, as in `command: [node, server.js]`.",
	},
	hazard: Hazard{What: "a package manager is PID 1", Sure: true},
	check: func(e *evaluation) (found findings) {
		for _, c := range e.apps {
			if manager, isParent := runtimes.PackageManagerAsParent(c.spec); isParent && e.reliesOnSignal(c) {
				found.warn(c, c.field(manager.Path...), fmt.Sprintf("container %s starts its app through %s, which %s; start node itself, so that the app can drain%s",
					c.spec.Name, manager.Name, manager.Fault, runtimes.SeeRecipe(runtimes.NodeJS)))
			}
		}
		return found
	},
}
