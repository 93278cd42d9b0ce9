package check

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/internal/spec/workload"
)

// view is what the workloads of one scope can see. An input may define an object twice, as a file for production and
// one for staging do. Whether that matters is found by trial, so it holds for every kind that a verdict depends on.
type view struct {
	options   Options
	workloads []*manifest.Object
	// linked says that a workload may refer to another, as its owner or for its template.
	linked     bool
	namespaces map[string]bool
	// names lists the keys of definitions in the order of the input.
	names       []objectName
	definitions map[objectName][]*manifest.Object
}

type objectName struct{ group, kind, namespace, name string }

// choice picks a definition for some objects. The others have their last one, as after kubectl apply.
type choice map[objectName]*manifest.Object

func newView(scope *JoinedScope) *view {
	v := &view{options: scope.options, namespaces: map[string]bool{"": true}, definitions: map[objectName][]*manifest.Object{}}
	for _, s := range scope.Subjects {
		v.workloads, v.namespaces[v.nameOf(s.Object).namespace] = append(v.workloads, s.Object), true
		v.linked = v.linked || s.Object.Kind == workload.Rollout.Kind || len(s.Object.Metadata.OwnerReferences) > 0
	}
	for _, object := range scope.objects {
		if v.linked || !isWorkload(object) {
			v.define(object)
		}
	}
	return v
}

func (v *view) nameOf(object *manifest.Object) objectName {
	name := objectName{object.GroupVersionKind().Group, object.Kind, "", object.Metadata.Name}
	if !isNamespace(object) {
		name.namespace = cmp.Or(object.Metadata.Namespace, v.options.Namespace, metav1.NamespaceDefault)
	}
	if name.name == "" {
		name.name = object.File.Name + fmt.Sprint(object.Node.Start()) // Each object with a generateName is a new one.
	}
	return name
}

func (v *view) define(object *manifest.Object) {
	name := v.nameOf(object)
	if v.definitions[name] == nil {
		v.names = append(v.names, name)
	}
	// Of equal definitions, each folder keeps one, since the nearest may have to be found.
	v.definitions[name] = append(slices.DeleteFunc(v.definitions[name], func(other *manifest.Object) bool {
		return bytes.Equal(other.JSON, object.JSON) && folderOf(other) == folderOf(object)
	}), object)
}

// addContext adds the objects of another scope, apart from workloads and those that the view has already.
func (v *view) addContext(objects []*manifest.Object) (added bool) {
	known := map[objectName]bool{}
	for _, object := range objects {
		name := v.nameOf(object)
		if _, seen := known[name]; !seen {
			known[name] = v.definitions[name] != nil
		}
		if !known[name] && !isWorkload(object) && v.namespaces[object.Metadata.Namespace] {
			v.define(object)
			added = true
		}
	}
	return added
}

func (v *view) conflicts() (names []objectName) {
	for _, name := range v.names {
		if all := v.definitions[name]; slices.ContainsFunc(all[1:], func(other *manifest.Object) bool { return !bytes.Equal(other.JSON, all[0].JSON) }) {
			names = append(names, name)
		}
	}
	return names
}

// join gives the subjects of some of the workloads, in their order.
func (v *view) join(workloads []*manifest.Object, chosen choice) []*Subject {
	var objects []*manifest.Object
	included := map[*manifest.Object]bool{}
	for _, name := range v.names {
		all := v.definitions[name]
		object := cmp.Or(chosen[name], all[len(all)-1])
		objects, included[object] = append(objects, object), true
	}
	// Of two workloads with one name both are judged, and references lead to the last.
	others := slices.DeleteFunc(slices.Clone(workloads), func(object *manifest.Object) bool { return included[object] })
	joined, _ := Join(append(others, objects...), v.options) // Each of these objects was joined without an error before.
	byObject := map[*manifest.Object]*Subject{}
	for _, s := range joined {
		byObject[s.Object] = s
	}
	subjects := make([]*Subject, len(workloads))
	for i, object := range workloads {
		subjects[i] = byObject[object]
	}
	return subjects
}

// outcome is what two definitions must agree on: the verdict, and the numbers that admission or fix would write.
func outcome(s *Subject) string {
	result := s.Evaluate()
	return fmt.Sprint(result.Mode, result.Verdict, result.GraceSeconds, result.Plan)
}

// affected tries the rivals of the chosen definitions, and returns the workloads whose outcome that changes.
func (v *view) affected(subjects []*Subject, chosen choice, rivals map[objectName][]*manifest.Object) (workloads []*manifest.Object) {
	objects, changed := make([]*manifest.Object, len(subjects)), make([]bool, len(subjects))
	outcomes := make([]string, len(subjects))
	for i, s := range subjects {
		objects[i], outcomes[i] = s.Object, outcome(s)
	}
	for round := 0; ; round++ {
		trial, more := maps.Clone(chosen), false
		for name, all := range rivals {
			if round < len(all) {
				trial[name], more = all[round], true
			}
		}
		if !more {
			break
		}
		for i, s := range v.join(objects, trial) {
			changed[i] = changed[i] || outcome(s) != outcomes[i]
		}
	}
	for i, object := range objects {
		if changed[i] {
			workloads = append(workloads, object)
		}
	}
	return workloads
}

// resolve joins the workloads. One whose outcome depends on an object with several definitions takes the definition
// in the nearest folder, and a note says so. If two are equally near, the input is ambiguous.
func (v *view) resolve() (subjects []*Subject, notes []manifest.LeftOut, err error) {
	subjects = v.join(v.workloads, nil)
	conflicts, rivals := v.conflicts(), map[objectName][]*manifest.Object{}
	for _, name := range conflicts {
		rivals[name] = v.definitions[name][:len(v.definitions[name])-1]
	}
	if len(conflicts) == 0 {
		return subjects, nil, nil
	}
	byFolder := map[string][]*manifest.Object{}
	for _, object := range v.affected(subjects, choice{}, rivals) {
		byFolder[folderOf(object)] = append(byFolder[folderOf(object)], object)
	}
	var problems []error
	for _, folder := range slices.Sorted(maps.Keys(byFolder)) {
		chosen, tied, farther := v.nearest(folder, conflicts)
		joined := v.join(byFolder[folder], chosen)
		for _, s := range joined {
			subjects[slices.Index(v.workloads, s.Object)] = s
		}
		if c := v.culprit(joined, chosen, conflicts, tied); c != nil {
			problems = append(problems, c.rival.Errorf(nil, "%s; check the two separately, or leave one out with --exclude", c))
		} else if c := v.culprit(joined, chosen, conflicts, farther); c != nil {
			file, line := c.rival.Place()
			notes = append(notes, manifest.LeftOut{File: file, Line: line, Reason: manifest.Duplicate, Message: c.String() + "; that one is nearer to it, and is used"})
		}
	}
	return subjects, notes, errors.Join(problems...)
}

// nearest chooses the definitions for the workloads of a folder, and sorts the rest by whether they are as near.
func (v *view) nearest(folder string, conflicts []objectName) (chosen choice, tied, farther map[objectName][]*manifest.Object) {
	chosen, tied, farther = choice{}, map[objectName][]*manifest.Object{}, map[objectName][]*manifest.Object{}
	for _, name := range conflicts {
		ranked := slices.Clone(v.definitions[name])
		slices.SortStableFunc(ranked, func(a, b *manifest.Object) int { return nearness(folder, b) - nearness(folder, a) })
		chosen[name] = ranked[0]
		for _, rival := range ranked[1:] {
			switch {
			case bytes.Equal(rival.JSON, ranked[0].JSON):
			case nearness(folder, rival) == nearness(folder, ranked[0]):
				tied[name] = append(tied[name], rival)
			default:
				farther[name] = append(farther[name], rival)
			}
		}
	}
	return chosen, tied, farther
}

// folderOf is the absolute path of an object's folder: that of its kustomization, if it was built.
func folderOf(object *manifest.Object) string {
	if object.File.Name == manifest.StdinName {
		return manifest.StdinName
	}
	folder, _ := filepath.Abs(cmp.Or(object.BuiltBy, filepath.Dir(object.File.Name)))
	return folder
}

// nearness counts the folders that two paths begin with, and one more if they are the same.
func nearness(folder string, object *manifest.Object) (shared int) {
	a, b := strings.Split(folder, string(filepath.Separator)), strings.Split(folderOf(object), string(filepath.Separator))
	for shared < min(len(a), len(b)) && a[shared] == b[shared] {
		shared++
	}
	if slices.Equal(a, b) {
		shared++
	}
	return shared
}

// clash is a second definition that changes the outcome for a workload.
type clash struct{ chosen, rival, workload *manifest.Object }

func (c *clash) String() string {
	place := func(object *manifest.Object) string {
		file, line := object.Place()
		if object.BuiltBy != "" {
			return fmt.Sprintf("%s:%d (as %s builds it)", file, line, object.BuiltBy)
		}
		return fmt.Sprintf("%s:%d", file, line)
	}
	subject := c.rival.Kind + " " + c.rival.Metadata.Name
	if c.rival.BuiltBy != "" {
		subject += ", as " + c.rival.BuiltBy + " builds it,"
	}
	return fmt.Sprintf("%s is defined differently at %s, and the result for %s %s at %s depends on which is meant",
		subject, place(c.chosen), c.workload.Kind, c.workload.Metadata.Name, place(c.workload))
}

// culprit finds one rival that changes an outcome, by halving the objects that are in question. It is nil if there is none.
func (v *view) culprit(subjects []*Subject, chosen choice, names []objectName, rivals map[objectName][]*manifest.Object) *clash {
	names = slices.DeleteFunc(slices.Clone(names), func(name objectName) bool { return rivals[name] == nil })
	among := func(names []objectName) []*manifest.Object {
		some := map[objectName][]*manifest.Object{}
		for _, name := range names {
			some[name] = rivals[name]
		}
		return v.affected(subjects, chosen, some)
	}
	affected := among(names)
	if affected == nil {
		return nil
	}
	subjects = slices.DeleteFunc(slices.Clone(subjects), func(s *Subject) bool { return s.Object != affected[0] })
	// The shortest beginning of the list that has an effect ends with a culprit, even if that needs another to act.
	name := names[sort.Search(len(names)-1, func(i int) bool { return among(names[:i+1]) != nil })]
	all := rivals[name]
	i := sort.Search(len(all)-1, func(i int) bool {
		return v.affected(subjects, chosen, map[objectName][]*manifest.Object{name: all[:i+1]}) != nil
	})
	return &clash{chosen[name], all[i], affected[0]}
}
