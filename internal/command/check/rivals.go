package check

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/policy"
)

// An input may define an object twice, as a folder for production and one for staging do. A workload takes the
// definition that is nearest to it. Of those that are equally near, it takes the one that gives the worse result.

// rivals are the definitions of one object.
type rivals struct {
	// at has those that differ, for each folder that holds any or lies above one.
	at    map[spot][]*manifest.Object
	inUse *manifest.Object
}

// spot is a folder's own files, or all that lies below it.
type spot struct {
	folder string
	below  bool
}

// folderOf is the absolute path of an object's folder: that of its kustomization, if it was built.
func folderOf(object *manifest.Object) string {
	folder, _ := filepath.Abs(cmp.Or(object.BuiltBy, filepath.Dir(object.File.Name)))
	return folder
}

// spotsAround lists the places from the nearest to the farthest.
func spotsAround(folder string) []spot {
	spots := []spot{{folder, false}, {folder, true}}
	if parent := filepath.Dir(folder); parent != folder {
		return append(spots, spotsAround(parent)...)
	}
	return spots
}

func (r *rivals) nearest(spots []spot) []*manifest.Object {
	// The last spot holds every definition.
	return r.at[spots[slices.IndexFunc(spots, func(s spot) bool { return r.at[s] != nil })]]
}

// findRivals puts Namespaces and policies first, since they decide whether the other objects matter.
func (j *joined) findRivals(objects []*manifest.Object) (all []*rivals) {
	definitions := map[objectName][]*manifest.Object{}
	var repeated []objectName
	var policies []byte
	lends := slices.ContainsFunc(j.subjects, (*Subject).borrowsTemplate)
	for _, object := range objects {
		if isPolicy(object) {
			policies = append(policies, object.JSON...)
		}
		if name := nameOf(object).in(j.Namespace); name.name != "" && (isContext(object) || lends && isWorkload(object)) {
			if definitions[name] = append(definitions[name], object); len(definitions[name]) == 2 {
				repeated = append(repeated, name)
			}
		}
	}
	for _, name := range repeated {
		r, seen := &rivals{at: map[spot][]*manifest.Object{}}, map[string]map[spot]bool{}
		for _, object := range definitions[name] {
			content := contentOf(object, policies)
			if seen[content] == nil {
				seen[content] = map[spot]bool{}
			}
			for i, s := range spotsAround(folderOf(object)) {
				if (i == 0 || s.below) && !seen[content][s] {
					r.at[s], seen[content][s] = append(r.at[s], object), true
				}
			}
		}
		if governsNamespaces(definitions[name][0]) {
			all = slices.Insert(all, 0, r)
		} else if len(seen) > 1 {
			all = append(all, r)
		}
	}
	return all
}

// contentOf leaves out what no verdict reads of a Namespace, which many repositories repeat with a label for each app.
func contentOf(object *manifest.Object, policies []byte) string {
	if !isNamespace(object) {
		return string(object.JSON)
	}
	labels := maps.Clone(object.Metadata.Labels)
	maps.DeleteFunc(labels, func(key, _ string) bool {
		return key != annotation.Mode && !bytes.Contains(policies, []byte(`"`+key+`"`))
	})
	return fmt.Sprintf("%q %q", labels, annotation.Own(object.Metadata.Annotations))
}

// use makes a definition the one that workloads are joined with.
func (j *joined) use(r *rivals, object *manifest.Object) {
	switch {
	case r.inUse == object:
	case isWorkload(object):
		lender := j.subjects[slices.IndexFunc(j.subjects, func(s *Subject) bool { return s.Object == object })]
		j.workloads[lender.id] = lender
		_, _ = j.reader.Add(object, lender.meta) // It was added without an error before.
		lender.describe()
	default:
		_ = j.add(object) // It was added without an error before.
	}
	r.inUse = object
}

// chooseAmong joins each workload again, with its own choice of definitions. The notes name the ties that matter.
func (j *joined) chooseAmong(all []*rivals) (notes []manifest.LeftOut) {
	if len(all) == 0 {
		return nil
	}
	byFolder := map[string][]*Subject{}
	for _, s := range j.subjects {
		folder := folderOf(s.Object)
		byFolder[folder] = append(byFolder[folder], s)
	}
	// Neighbouring folders mostly have the same definitions nearest, and are then joined together.
	var group []*Subject
	var candidates [][]*manifest.Object
	for _, folder := range slices.Sorted(maps.Keys(byFolder)) {
		spots, nearest := spotsAround(folder), make([][]*manifest.Object, len(all))
		for i, r := range all {
			nearest[i] = r.nearest(spots)
		}
		if group != nil && !slices.EqualFunc(candidates, nearest, slices.Equal) {
			notes, group = append(notes, j.joinGroup(group, all, candidates)...), nil
		}
		group, candidates = append(group, byFolder[folder]...), nearest
	}
	return append(notes, j.joinGroup(group, all, candidates)...)
}

// joinGroup first finds the workloads for which any tie matters, by changing all tied definitions at once.
func (j *joined) joinGroup(group []*Subject, all []*rivals, candidates [][]*manifest.Object) (notes []manifest.LeftOut) {
	useRound := func(round int) map[key]*manifest.Object {
		picked := map[key]*manifest.Object{}
		for i, r := range all {
			j.use(r, candidates[i][min(round, len(candidates[i])-1)])
			picked[j.keyOf(r.inUse)] = r.inUse
		}
		return picked
	}
	picked := useRound(0)
	for _, s := range group {
		*s = s.joinedAgain(picked)
	}
	affected := map[*Subject]bool{}
	for round := range len(slices.MaxFunc(candidates, func(a, b []*manifest.Object) int { return len(a) - len(b) })) - 1 {
		useRound(round + 1)
		for _, s := range group {
			trial := s.joinedAgain(picked)
			affected[s] = affected[s] || compareOutcomes(&trial, s) != 0
		}
	}
	for _, s := range group {
		if affected[s] {
			useRound(0)
			notes = append(notes, s.takeWorst(all, candidates)...)
		}
	}
	return notes
}

// takeWorst goes through the ties one by one, and keeps the worse definition of each.
func (s *Subject) takeWorst(all []*rivals, candidates [][]*manifest.Object) (notes []manifest.LeftOut) {
	for i, r := range all {
		worst, spared := r.inUse, (*manifest.Object)(nil)
		for _, rival := range candidates[i][1:] {
			s.all.use(r, rival)
			trial := s.joinedAgain(maps.Clone(s.picked))
			trial.picked[s.all.keyOf(rival)] = rival
			if order := compareOutcomes(&trial, s); order > 0 {
				*s, worst, spared = trial, rival, worst
			} else if order < 0 {
				spared = rival
			}
		}
		if s.all.use(r, worst); spared != nil {
			tie := fmt.Sprintf("%s %s is defined at %s and differently at %s, equally near to %s at %s",
				worst.Kind, worst.Metadata.Name, describePlace(worst), describePlace(spared), s.identity().title(), describePlace(s.Object))
			s.Doubt = tie + "; check the two separately, or leave one out with --exclude"
			notes = append(notes, spared.LeftOut(manifest.Duplicate, tie+"; the first gives the worse result, and counts"))
		}
	}
	return notes
}

func (s *Subject) joinedAgain(picked map[key]*manifest.Object) Subject {
	again := *s
	again.picked = picked
	again.describe()
	again.gather()
	return again
}

// verdictOrder puts the worst last.
var verdictOrder = []policy.Verdict{policy.Skipped, policy.OK, policy.Injected, policy.Denied}

// compareOutcomes is positive if a is the worse: by its verdict, and then by the numbers that it needs.
func compareOutcomes(a, b *Subject) int {
	if a.Input.Pod == nil || b.Input.Pod == nil {
		return 0
	}
	x, y := a.Evaluate(), b.Evaluate()
	if x.Verdict == policy.Skipped && y.Verdict == policy.Skipped {
		return 0
	}
	return cmp.Or(slices.Index(verdictOrder, x.Verdict)-slices.Index(verdictOrder, y.Verdict), cmp.Compare(x.Plan.GraceSeconds, y.Plan.GraceSeconds),
		cmp.Compare(x.Plan.Hold, y.Plan.Hold), slices.Compare(x.Plan.SleepSeconds, y.Plan.SleepSeconds))
}

func describePlace(object *manifest.Object) string {
	file, line := object.Place()
	if object.BuiltBy != "" {
		return fmt.Sprintf("%s:%d (as %s builds it)", file, line, object.BuiltBy)
	}
	return fmt.Sprintf("%s:%d", file, line)
}
