package check

import (
	"cmp"
	"slices"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/gather"
	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/internal/gather/shutdownpolicy"
	"graceguard.io/graceguard/internal/spec/workload"
)

// objectName is what two definitions of one object share.
type objectName struct{ group, kind, namespace, name string }

// nameOf puts a Namespace into itself, since only its own workloads read it.
func nameOf(object *manifest.Object) objectName {
	name := objectName{object.GroupVersionKind().Group, object.Kind, object.Metadata.Namespace, object.Metadata.Name}
	if isNamespace(object) {
		name.namespace = name.name
	} else if isPolicy(object) {
		name.namespace = "" // Kustomize gives a namespace to any kind that it does not know.
	}
	return name
}

func (n objectName) in(defaultNamespace string) objectName {
	n.namespace = cmp.Or(n.namespace, defaultNamespace)
	return n
}

// shelf holds objects that other scopes may see, by their namespace as it is written.
type shelf struct {
	names  map[string][]objectName
	offers map[objectName][]offer
}

type offer struct {
	object *manifest.Object
	from   *JoinedScope
}

func newShelf() shelf { return shelf{map[string][]objectName{}, map[objectName][]offer{}} }

func (s shelf) add(object *manifest.Object, from *JoinedScope) {
	name := nameOf(object)
	if s.offers[name] == nil {
		s.names[name.namespace] = append(s.names[name.namespace], name)
	}
	s.offers[name] = append(s.offers[name], offer{object, from})
}

// shelves sort the objects of all scopes by who sees them.
type shelves struct{ loose, built, governing shelf }

func (all *Joined) shelve() shelves {
	s := shelves{newShelf(), newShelf(), newShelf()}
	if len(all.Scopes) == 1 {
		return s // There is no other scope to lend to.
	}
	for i := range all.Scopes {
		scope := &all.Scopes[i]
		for _, object := range scope.objects {
			switch governs := governsNamespaces(object); {
			case scope.Base, !isContext(object), scope.Unlisted && !governs:
			case scope.Kustomization == "":
				s.loose.add(object, scope)
			default:
				// One kustomization often creates the Namespaces of all the others.
				if s.built.add(object, scope); governs {
					s.governing.add(object, scope)
				}
			}
		}
	}
	return s
}

// lend lists the objects of other scopes that a scope's workloads see. Its own come before those of loose files,
// and those before what kustomizations build.
func (s shelves) lend(scope *JoinedScope) (lent []*manifest.Object) {
	defaultNamespace, namespaces, known := scope.Subjects[0].all.Namespace, []string{""}, map[objectName]bool{}
	for _, subject := range scope.Subjects {
		namespaces = append(namespaces, subject.id.namespace)
	}
	for _, object := range scope.objects {
		known[nameOf(object).in(defaultNamespace)] = true
	}
	sources := []shelf{s.loose, s.governing}
	if scope.Kustomization == "" {
		sources[1] = s.built
	}
	slices.Sort(namespaces)
	namespaces = slices.Compact(namespaces)
	for _, source := range sources {
		first := len(lent)
		for _, namespace := range namespaces {
			for _, name := range source.names[namespace] {
				if known[name.in(defaultNamespace)] {
					continue
				}
				for _, offered := range source.offers[name] {
					if !scope.sharesFileWith(offered.from) {
						lent = append(lent, offered.object)
					}
				}
			}
		}
		for _, object := range lent[first:] {
			known[nameOf(object).in(defaultNamespace)] = true
		}
	}
	return lent
}

// sharesFileWith is true of two overlays of one base, which are most likely meant for different clusters.
func (s *JoinedScope) sharesFileWith(other *JoinedScope) bool {
	for name := range s.Uses {
		if other.Uses[name] {
			return true
		}
	}
	return false
}

func governsNamespaces(object *manifest.Object) bool {
	return isNamespace(object) || object.GroupVersionKind().Group == v1alpha1.GroupVersion.Group
}

func isNamespace(object *manifest.Object) bool {
	return object.APIVersion == "v1" && object.Kind == "Namespace"
}

func isWorkload(object *manifest.Object) bool {
	_, known := workload.Lookup(object.APIVersion, object.Kind)
	return known || object.APIVersion == "v1" && object.Kind == "Pod"
}

func isPolicy(object *manifest.Object) bool {
	return object.GroupVersionKind().GroupKind() == shutdownpolicy.Kind.GroupKind()
}

// isContext is true of the kinds that a workload is judged with, other than workloads.
func isContext(object *manifest.Object) bool {
	switch kind := object.GroupVersionKind().GroupKind(); kind {
	case namespaceKind, budgetKind, autoscalerKind, scaledObjectKind, configMapKind.GroupKind(), workload.PodTemplate.GroupKind():
		return true
	default:
		return !isWorkload(object) && slices.ContainsFunc(gather.ContextKinds, func(known gather.ContextKind) bool { return known.GroupKind() == kind })
	}
}
