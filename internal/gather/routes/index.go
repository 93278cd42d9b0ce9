// Package routes finds the Services and cloud load balancers in front of a pod, and the delays that they state.
package routes

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/policy"
)

// Index joins pods to their Services, and Services to the objects that lead to them.
// Objects are parsed when they are set, in any order, and are not kept. It is safe for concurrent use.
type Index struct {
	mu        sync.RWMutex
	records   map[key]record
	selectors selectors
	// linksTo is sorted by owner, so that a look-up does not depend on the order of events.
	linksTo map[key][]ownedLink
	// misplaced holds the graceguard annotations of the few objects that have any.
	misplaced map[key][]policy.MisplacedAnnotation
	// resolved holds the routes of each *service that was looked up since the last change.
	resolved sync.Map
}

// key names an object. The namespace is empty if the kind has none.
type key struct{ kind, namespace, name string }

// record is what a parser keeps of an object. It is nil if nothing is worth keeping.
type record interface{ links() []link }

// link is an object's mention of another, usually of a Service.
type link struct {
	to key
	// visit adds what the object means for that Service's routes.
	visit func(*resolver)
}

type ownedLink struct {
	owner key
	visit func(*resolver)
}

// linked is embedded in every record. Alone, it is the record of an object that nothing looks up by name.
type linked []link

func (l linked) links() []link { return l }

func (l *linked) linkService(namespace, name string, visit func(*resolver)) {
	*l = append(*l, link{key{serviceKind, namespace, name}, visit})
}

// NewIndex returns an empty index.
func NewIndex() *Index {
	return &Index{records: map[key]record{}, selectors: selectors{}, linksTo: map[key][]ownedLink{}, misplaced: map[key][]policy.MisplacedAnnotation{}}
}

// Set adds or replaces an object of one of the [Kinds], typed or unstructured, and ignores other kinds.
// It also reads an unstructured Argo Rollout, because in files nothing else names the Services behind its ALB action.
// It fails only for an unstructured object whose fields have the wrong types. Such an object leads to no route.
func (x *Index) Set(object runtime.Object) error {
	kind, id := identify(object)
	if kind == nil {
		return nil
	}
	parsed, err := kind.parse(object)
	x.replace(id, parsed, misplacedOn(id, object.(metav1.Object)))
	if err != nil {
		return fmt.Errorf("%s %s: %w", id.kind, id.name, err)
	}
	return nil
}

// misplacedOn lists the first few of graceguard's annotations on an object that is no workload.
func misplacedOn(id key, object metav1.Object) (fields []policy.MisplacedAnnotation) {
	const most = 8
	if id.kind == rolloutKind {
		return nil
	}
	keys := slices.Sorted(maps.Keys(annotation.Own(object.GetAnnotations())))
	for _, key := range keys[:min(len(keys), most)] {
		fields = append(fields, policy.MisplacedAnnotation{Field: annotated{kind: id.kind, name: id.name}.field(key), Value: object.GetAnnotations()[key]})
	}
	return fields
}

// Delete removes an object. Only its kind, namespace and name count.
func (x *Index) Delete(object runtime.Object) {
	_, id := identify(object)
	x.replace(id, nil, nil)
}

func (x *Index) replace(id key, parsed record, misplaced []policy.MisplacedAnnotation) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.resolved.Clear()
	if x.misplaced[id] = misplaced; misplaced == nil {
		delete(x.misplaced, id)
	}
	if old := x.records[id]; old != nil {
		x.remove(id, old)
	}
	if parsed != nil {
		x.add(id, parsed)
	}
}

func (x *Index) add(id key, parsed record) {
	x.records[id] = parsed
	if s, ok := parsed.(*service); ok {
		x.selectors.add(s)
	}
	for _, l := range parsed.links() {
		at, _ := slices.BinarySearchFunc(x.linksTo[l.to], id, func(other ownedLink, id key) int {
			return cmp.Or(cmp.Compare(other.owner.kind, id.kind), cmp.Compare(other.owner.namespace, id.namespace), cmp.Compare(other.owner.name, id.name), -1)
		})
		x.linksTo[l.to] = slices.Insert(x.linksTo[l.to], at, ownedLink{id, l.visit})
	}
}

func (x *Index) remove(id key, old record) {
	delete(x.records, id)
	if s, ok := old.(*service); ok {
		x.selectors.remove(s)
	}
	for _, l := range old.links() {
		x.linksTo[l.to] = slices.DeleteFunc(x.linksTo[l.to], func(other ownedLink) bool { return other.owner == id })
		if len(x.linksTo[l.to]) == 0 {
			delete(x.linksTo, l.to)
		}
	}
}

// Routes lists the ways that traffic reaches a pod with these labels, ordered by Service. The result is shared, so callers must not change it.
// It includes the routes that will lead to the pod once it also has the later labels, since it can't be given a longer hold then.
func (x *Index) Routes(namespace string, now, later map[string]string) []policy.Route {
	x.mu.RLock()
	defer x.mu.RUnlock()
	services := x.selectors.match(namespace, now)
	if len(later) > 0 {
		services = append(services, x.selectors.match(namespace, labels.Merge(now, later))...)
	}
	slices.SortFunc(services, func(a, b *service) int { return cmp.Compare(a.name, b.name) })
	services = slices.Compact(services)
	var routes []policy.Route
	for _, s := range services {
		own, known := x.resolved.Load(s)
		if !known {
			own = x.resolve(namespace, s)
			x.resolved.Store(s, own)
		}
		if len(services) == 1 {
			return own.([]policy.Route)
		}
		routes = append(routes, own.([]policy.Route)...)
	}
	return routes
}
