package policy

import (
	"fmt"
	"iter"
	"strings"
	"time"

	"graceguard.io/graceguard/internal/annotation"
	"graceguard.io/graceguard/internal/runtimes"
)

// advisoryRules only ever warn, and change no number.
var advisoryRules = []*rule{
	&lbMalformed, &lbDefaultDelay, &lbDelayUnderstated, &lbInstanceMode, &lbNoReadinessGate, &lbMarginTooSmall, &publishNotReady,
	&shellAsPID1, &springImmediateShutdown, &springPhaseTimeout, &springBareDuration, &springAwaitWithoutPeriod,
	&gunicornTimeout, &uvicornTimeout, &dotnetTimeout, &istioDrain, &linkerdWait,
	&probeGraceTooShort, &graceAboveCeiling,
}

// routesWhere gives the routes that match, once for each field: one Ingress may lead to a pod by several Services.
// A Job's pod gets no hold, so its routes do not count.
func (e *evaluation) routesWhere(match func(*Route) (Field, bool)) iter.Seq[*Route] {
	return func(yield func(*Route) bool) {
		if isJob(e.in) {
			return
		}
		var seen map[string]bool
		for i := range e.in.Routes {
			route := &e.in.Routes[i]
			field, ok := match(route)
			if !ok {
				continue
			}
			key := field.object() + " " + strings.Join(field.Path, " ")
			if seen[key] {
				continue
			}
			if seen == nil {
				seen = map[string]bool{}
			}
			if seen[key] = true; !yield(route) {
				return
			}
		}
	}
}

func (f Field) object() string { return f.Kind + " " + f.Name }

// key is the name of the field or annotation itself.
func (f Field) key() string {
	if len(f.Path) == 0 {
		return ""
	}
	return f.Path[len(f.Path)-1]
}

func podAnnotation(key string) Field { return Field{Path: []string{"metadata", "annotations", key}} }

// named finds a container or native sidecar, or gives nil.
func (e *evaluation) named(name string) *container {
	for i := range e.containers {
		if e.containers[i].spec.Name == name {
			return &e.containers[i]
		}
	}
	return nil
}

// window is how long a container has from SIGTERM to SIGKILL after admission, at most.
func (e *evaluation) window(c *container) time.Duration {
	return max(seconds(e.grace())-e.timeline(c).Total.Duration, 0)
}

func (e *evaluation) windowSum(c *container) string {
	return fmt.Sprintf("grace %ds - preStop %s = %s", e.grace(), secs(e.timeline(c).Total.Duration), secs(e.window(c)))
}

// judgeTimeout warns of a runtime's shutdown limit that cuts the drain, or that SIGKILL comes before.
func (e *evaluation) judgeTimeout(c *container, name string, timeout runtimes.Timeout) {
	drain, source := c.drain, timeout.Source
	if timeout.IsDefault {
		// A longer measured drain shows that something out of sight has changed the default.
		drain, source = c.declaredDrain, "the default, unless a config file changes it"
	}
	var problem string
	switch {
	case timeout.Duration < drain.Duration:
		problem = fmt.Sprintf("below drain %s, so it cuts requests; set it to %ds or more", sourced(drain), roundUp(drain.Duration))
	case timeout.Duration > e.window(c) && !timeout.IsDefault:
		fix := fmt.Sprintf("set %s to %s", annotation.DrainP99, secs(timeout.Duration))
		if most := e.window(c).Truncate(time.Second); most > 0 && most >= drain.Duration {
			fix = fmt.Sprintf("lower it to %s or %s", secs(most), fix)
		}
		problem = fmt.Sprintf("above %s, so SIGKILL comes first; %s", e.windowSum(c), fix)
	default:
		return
	}
	e.warn(c, c.field(timeout.Path...), fmt.Sprintf("%s of container %s is %s (%s), %s", name, c.spec.Name, secs(timeout.Duration), source, problem))
}
