package policy

import (
	"cmp"
	"fmt"
)

// MisplacedAnnotation is one of graceguard's annotations on an object that does not take them.
type MisplacedAnnotation struct {
	Field
	Value string
}

var misplacedAnnotation = rule{
	Rule: Rule{
		ID: "misplaced-annotation", Severity: Warning,
		Summary: "A `graceguard.io/` annotation stands on a Service, an Ingress, a route or another object in front of the pod, where it is not read.",
		Remedy:  "Move it to the workload, its pod template or its namespace. For all the pods behind an ingress or gateway class, write a [ShutdownPolicy](policies.md).",
	},
	forUnmanaged: true,
	check: func(e *evaluation) (found findings) {
		for _, route := range e.in.Routes {
			for _, misplaced := range route.Misplaced {
				// Kustomize and many charts copy their common annotations to every object, and then nothing needs to move.
				if key := misplaced.key(); misplaced.Value != cmp.Or(e.in.Pod.Annotations[key], e.in.Workload.Annotations[key], e.in.Namespace.Annotations[key]) {
					found.warn(nil, misplaced.Field, fmt.Sprintf("%s on %s has no effect; put it on %s, or write a ShutdownPolicy", quoted(key), misplaced.object(), e.placeForAnnotations()))
				}
			}
		}
		return found
	},
}

func (e *evaluation) placeForAnnotations() string {
	if workload := &e.in.Workload; workload.Kind != "" {
		return workload.Kind + " " + workload.Name + ", its pod template or its namespace"
	}
	return "the pod or its namespace"
}
