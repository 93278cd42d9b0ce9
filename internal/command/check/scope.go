package check

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"graceguard.io/graceguard/internal/gather/manifest"
)

// Joined is the input of check or fix, with the workloads of each scope joined to the objects around them.
type Joined struct {
	Scopes []JoinedScope
	// LeftOut adds to that of the input, and is in the order of files and lines.
	LeftOut []manifest.LeftOut
}

// JoinedScope has the subjects of one kustomization, or of the loose files.
type JoinedScope struct {
	*manifest.Scope
	Subjects []*Subject

	// objects are those of the Scope that the API server could read.
	objects []*manifest.Object
	options Options
}

// JoinInput joins each scope apart from the others, so that two overlays of one base do not mix. The error lists the
// problems of files that were named outright.
func JoinInput(input *manifest.Input, options Options) (*Joined, error) {
	all := &Joined{LeftOut: append([]manifest.LeftOut{}, input.LeftOut...)}
	var problems []error
	for _, scope := range input.Scopes {
		problems = append(problems, all.addScope(scope, options))
	}
	shelves := all.shelve()
	for i := range all.Scopes {
		all.joinWithContext(&all.Scopes[i], shelves)
	}
	all.LeftOut = slices.Concat(all.LeftOut, all.strayAnnotations(), all.policyNotes())
	for i, left := range all.LeftOut {
		all.LeftOut[i].Fails = left.Fails || left.Reason == manifest.Broken && slices.ContainsFunc(strings.Fields(left.Kinds), decidesVerdicts)
	}
	slices.SortFunc(all.LeftOut, func(a, b manifest.LeftOut) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, cmp.Compare(a.Message, b.Message), cmp.Compare(a.Object, b.Object), cmp.Compare(a.Command, b.Command))
	})
	// Each overlay finds the faults of its base again.
	all.LeftOut = slices.Compact(all.LeftOut)
	return all, errors.Join(problems...)
}

// addScope joins a scope's own objects, and leaves out the broken ones among those that were found in a folder.
func (all *Joined) addScope(scope *manifest.Scope, options Options) error {
	options.Namespace = cmp.Or(scope.Namespace, options.Namespace)
	objects := slices.DeleteFunc(slices.Clone(scope.Objects), func(object *manifest.Object) bool {
		fragment := isFragment(object)
		if fragment {
			all.LeftOut = append(all.LeftOut, object.LeftOut(manifest.Patch, "this is only a part of a workload, and no kustomization lists it as a patch"))
		}
		return fragment
	})
	subjects, err := Join(objects, options)
	if err != nil {
		broken := map[*manifest.Object]bool{}
		var fatal []error
		for _, problem := range manifest.Problems(err) {
			object := problem.Object
			if object == nil || !object.File.Optional {
				fatal = append(fatal, problem)
			} else if broken[object] = true; !object.Excluded {
				all.LeftOut = append(all.LeftOut, problem.LeftOut())
			}
		}
		if fatal != nil {
			return errors.Join(fatal...)
		}
		objects = slices.DeleteFunc(objects, func(object *manifest.Object) bool { return broken[object] })
		subjects, err = Join(objects, options)
	}
	all.Scopes = append(all.Scopes, JoinedScope{scope, subjects, objects, options})
	return err
}

// joinWithContext joins a scope again with what it sees of the others, and notes what cannot be judged in it.
func (all *Joined) joinWithContext(scope *JoinedScope, shelves shelves) {
	var notes []manifest.LeftOut
	if len(scope.Subjects) > 0 {
		objects := scope.objects
		if lent := shelves.lend(scope); lent != nil {
			objects = append(lent, objects...)
			scope.Subjects, _ = Join(objects, scope.options) // Each of these objects was joined without an error before.
		}
		j := scope.Subjects[0].all
		notes = j.chooseAmong(j.findRivals(objects))
	}
	for _, s := range scope.Subjects {
		s.Doubt = cmp.Or(s.Doubt, s.variableDoubt())
		if !s.Object.Excluded {
			notes = append(notes, s.unjudged()...)
		}
	}
	for _, object := range scope.objects {
		if !object.Excluded {
			notes = append(append(notes, unjudged(object)...), variableNotes(object)...)
		}
	}
	if !scope.Base {
		all.LeftOut = append(all.LeftOut, notes...)
	}
}

// Subjects lists what check reports on. A workload that comes out the same in several kustomizations is listed once,
// with all of them in its object's Kustomizations.
func (all *Joined) Subjects() (subjects []*Subject) {
	bySource := map[*manifest.Object][]*Subject{}
	for _, scope := range all.Scopes {
		for _, s := range scope.Subjects {
			if s.Object.Excluded {
				continue
			}
			if scope.Kustomization == "" {
				subjects = append(subjects, s)
				continue
			}
			s.Object.Kustomizations = nil
			source := s.Object.Source()
			i := slices.IndexFunc(bySource[source], s.readsLike)
			if i < 0 {
				i, bySource[source], subjects = len(bySource[source]), append(bySource[source], s), append(subjects, s)
			}
			first := bySource[source][i].Object
			first.Kustomizations = append(first.Kustomizations, scope.Kustomization)
		}
	}
	return subjects
}

// readsLike says whether two subjects would get the same report, apart from the kustomizations that it names.
func (s *Subject) readsLike(other *Subject) bool {
	if s.HolderIdentity() != other.HolderIdentity() {
		return false
	}
	encode := func(s *Subject) []byte {
		names := s.Object.Kustomizations
		s.Object.Kustomizations = nil
		encoded, _ := json.Marshal(Judge([]*Subject{s}).Workloads) // The report is made to be encoded.
		s.Object.Kustomizations = names
		return encoded
	}
	return bytes.Equal(encode(s), encode(other))
}
