package policy

import (
	"fmt"

	"graceguard.io/graceguard/internal/spec/annotation"
)

var strictNoFloor = rule{
	Rule: Rule{
		ID: "strict-no-floor", Severity: Warning,
		Summary: "A number in a strict namespace is below the config file's, the default or a class policy's. graceguard raises it to that. It would deny a shortfall only against a floor that the namespace or a ShutdownPolicy names.",
		Remedy:  "Remove the lower value. To allow it, or to deny what falls short, annotate the namespace with the floor that you want.",
	},
	check: func(e *evaluation) (found findings) {
		if e.settings.mode != annotation.Strict {
			return nil
		}
		warn := func(key string, n number) {
			if n.first.Known && n.first.Duration < n.Duration && n.binding.Duration < n.Duration {
				found.warn(nil, n.first.from.field(key), fmt.Sprintf("%s is %s, below the floor of %s, so graceguard uses the floor; remove the lower value, or annotate %s with the floor that it should have",
					key, sourced(n.first.Value), sourced(n.Value), e.settings.namespace().label))
			}
		}
		warn(annotation.DeregDelay, e.settings.dereg)
		warn(annotation.Margin, e.settings.margin)
		warn(annotation.Buffer, e.settings.buffer)
		for _, c := range e.apps {
			warn(annotation.DrainP99, c.declaredDrain)
		}
		return found
	},
}
