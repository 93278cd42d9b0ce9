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
		place := "the pod or its namespace"
		if workload := &e.in.Workload; workload.Kind != "" {
			place = workload.Kind + " " + workload.Name + ", its pod template or its namespace"
		}
		// One Ingress may lead to the pod through several Services.
		said := map[string]bool{}
		for i := range e.in.Routes {
			for _, misplaced := range e.in.Routes[i].Misplaced {
				field := misplaced.Field
				// Kustomize and many charts copy their common annotations to every object, and then nothing needs to move.
				if misplaced.Value == cmp.Or(e.in.Pod.Annotations[field.key()], e.in.Workload.Annotations[field.key()], e.in.Namespace.Annotations[field.key()]) {
					continue
				}
				if subject := quoted(field.key()) + " on " + field.object(); !said[subject] {
					said[subject] = true
					found.warn(nil, field, fmt.Sprintf("%s has no effect; put it on %s, or write a ShutdownPolicy", subject, place))
				}
			}
		}
		return found
	},
}
