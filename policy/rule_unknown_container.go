package policy

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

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
			e.unknownNames(sidecars.from, annotation.Sidecars, sets.New(sidecars.value...)),
			e.unknownNames(s.skip.from, annotation.SkipContainers, sets.New(s.skip.value...)),
			e.unknownNames(drains.from, annotation.DrainP99, sets.KeySet(drains.value)),
			e.unknownNames(s.hookSpans.from, annotation.HookDuration, sets.KeySet(s.hookSpans.value)))
	},
}

// unknownNames spares the namespace and the config file, whose names are for many pods. The name "" stands for all apps.
func (e *evaluation) unknownNames(from *source, key string, names sets.Set[string]) (found findings) {
	if !from.own() {
		return nil
	}
	for i := range e.containers {
		names.Delete(e.containers[i].spec.Name)
	}
	for _, name := range sets.List(names.Delete("")) {
		found.warn(nil, from.field(key), fmt.Sprintf("%s on %s names %s, but no container or native sidecar has that name; correct or remove it",
			key, from.label, quoted(name)))
	}
	return found
}
