package policy

import (
	"fmt"
	"maps"
	"slices"

	"graceguard.io/graceguard/internal/spec/annotation"
)

var unknownContainer = rule{
	Rule: Rule{
		ID: "unknown-container", Severity: Warning,
		Summary: "An annotation on the pod or its workload names a container that the pod does not have.",
		Remedy:  "Correct the name. If another webhook adds the container later, silence this with `graceguard.io/ignore`.",
	},
	check: func(e *evaluation) findings {
		s := &e.settings
		sidecars, drains := s.sidecars.first(), s.drains.first()
		return slices.Concat(
			e.unknownNames(sidecars.from, annotation.Sidecars, sidecars.value),
			e.unknownNames(s.skip.from, annotation.SkipContainers, s.skip.value),
			e.unknownNames(drains.from, annotation.DrainP99, namesIn(drains.value)),
			e.unknownNames(s.hookSpans.from, annotation.HookDuration, namesIn(s.hookSpans.value)))
	},
}

func namesIn[T comparable](values annotation.PerContainer[T]) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(values)), func(name string) bool { return name == "" })
}

// unknownNames spares the namespace and the config file, whose names are for many pods.
func (e *evaluation) unknownNames(from *source, key string, names []string) (found findings) {
	if !from.own() || len(names) == 0 {
		return nil
	}
	present := make(map[string]bool, len(e.containers))
	for i := range e.containers {
		present[e.containers[i].spec.Name] = true
	}
	for _, name := range names {
		if !present[name] {
			found.warn(nil, from.field(key), fmt.Sprintf("%s on %s names %s, but no container or native sidecar has that name; correct or remove it",
				key, from.label, quoted(name)))
		}
	}
	return found
}
