package check

import (
	"fmt"

	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/internal/spec/annotation"
)

// strayAnnotations names graceguard's annotations on objects that do not take them and lead to no workload of the input.
// On an object that does lead to one, the rule misplaced-annotation reports them.
func (all *Joined) strayAnnotations() (leftOut []manifest.LeftOut) {
	type setting struct{ key, value string }
	inRightPlace := map[setting]bool{}
	note := func(annotations map[string]string) {
		for key, value := range annotation.Own(annotations) {
			inRightPlace[setting{key, value}] = true
		}
	}
	onRoute := map[*manifest.Object]bool{}
	for _, scope := range all.Scopes {
		for _, s := range scope.Subjects {
			note(s.Object.Metadata.Annotations)
			if s.Input.Pod != nil {
				note(s.Input.Pod.Annotations)
			}
			for _, route := range s.Input.Routes {
				for _, misplaced := range route.Misplaced {
					object, _ := s.Locate(misplaced.Field)
					onRoute[object] = true
				}
			}
		}
	}
	for _, scope := range all.Scopes {
		for _, object := range scope.objects {
			if scope.Base || object.Excluded || onRoute[object] || isWorkload(object) || governsNamespaces(object) {
				continue
			}
			for key, value := range annotation.Own(object.Metadata.Annotations) {
				// Kustomize and many charts copy their common annotations to every object.
				if inRightPlace[setting{key, value}] {
					continue
				}
				leftOut = append(leftOut, object.LeftOut(manifest.Annotation, fmt.Sprintf(
					"%.80q on %s %s has no effect; put it on the workload, its pod template or its namespace, or write a ShutdownPolicy",
					key, object.Kind, object.Metadata.Name), "metadata", "annotations", key))
			}
		}
	}
	return leftOut
}
