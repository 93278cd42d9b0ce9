package fix

import (
	"fmt"
	"reflect"
	"slices"

	"graceguard.io/graceguard/internal/command/check"
	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/policy"
)

// plan lists the settings of each object in a file. Where overlays share an object, it gets the largest numbers.
func (f *fixer) plan(current *state) map[*manifest.Object][]setting {
	settings := map[*manifest.Object][]setting{}
	for i, scope := range current.joined.Scopes {
		for before, s := range pairs(f.start, current, i) {
			// A base may never be applied alone, so its numbers count only where the edits so far would get it denied.
			if s == nil || s.Holder.Excluded || !f.editable(s.Holder.File.Name) || scope.Base && newFinding(before, s, policy.Error) == "" {
				continue
			}
			wanted := settingsOf(before, s)
			// A sleep and its grace period are written together or not at all, even if they go into different files.
			if slices.ContainsFunc(wanted, func(each setting) bool { return f.refuses(current, s, each) }) {
				continue
			}
			for _, each := range wanted {
				layer, path := s.Holder.Written(each.path)
				settings[layer] = merge(settings[layer], setting{each.Change, path})
			}
		}
	}
	return settings
}

// refuses says whether the object that a setting goes into has been refused, by now or for that setting.
func (f *fixer) refuses(current *state, s *check.Subject, wanted setting) bool {
	layer, path := s.Holder.Written(wanted.path)
	id, inInput := current.idOf(layer)
	if reason := obstacle(current, s, wanted, layer, path, inInput); reason != "" {
		f.refuse(id, s.HolderIdentity(), reason)
	}
	_, refused := f.refusals[id]
	return refused
}

// refuse keeps the first reason for an object.
func (f *fixer) refuse(id objectID, s check.Identity, reason string) {
	if _, refused := f.refusals[id]; !refused {
		f.refusals[id] = refusal{s, reason}
	}
}

// obstacle says why a field of a subject cannot be set in a layer, if it cannot.
func obstacle(current *state, s *check.Subject, wanted setting, layer *manifest.Object, layerPath []string, inInput bool) string {
	if s.Doubt != "" {
		return "the numbers to write are not certain: " + s.Doubt
	}
	if reason := current.doubt(layer.File); reason != "" {
		return reason
	}
	if layer == s.Holder && s.Holder.BuiltBy == "" {
		return ""
	}
	if !inInput && layer != s.Holder {
		return "this file is not in the input, and other overlays may use it; run fix on a folder that holds it and all its overlays"
	}
	// The whole hook is compared, since fix may replace its action.
	path := wanted.path
	field, container := len(path), 0
	if hook := slices.Index(path, "preStop"); hook >= 0 {
		field, container = hook+1, hook-1
	}
	built, written := decoded(s.Holder.Value(path[:field]...)), decoded(layer.Value(layerPath[:field]...))
	if layer == s.Holder || layer.Value(layerPath[:container]...) == nil || !reflect.DeepEqual(built, written) {
		what := "the grace period"
		if wanted.Container != "" {
			what = "container " + wanted.Container + " or its hook"
		}
		return fmt.Sprintf("the kustomization in %s sets %s in a way that fix cannot edit, such as an inline or JSON patch; "+
			"write the numbers that graceguard check shows there", s.Holder.BuiltBy, what)
	}
	return ""
}
