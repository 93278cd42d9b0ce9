package fix

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"graceguard.io/graceguard/internal/command/check"
	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/policy"
)

func (f *fixer) report(result *Result, end *state) {
	for i, before := range f.start.input.Files {
		if after := end.input.Files[i]; !bytes.Equal(before.Raw, after.Raw) {
			result.Files = append(result.Files, File{before.Name, end.changes[before.Name], before, after})
		}
	}
	applied := &check.Joined{}
	for _, scope := range end.joined.Scopes {
		if !scope.Base {
			applied.Scopes = append(applied.Scopes, scope)
		}
	}
	said := map[refusal]bool{}
	for _, scope := range end.joined.Scopes {
		for _, s := range scope.Subjects {
			for _, layer := range layersOf(s.Holder) {
				id, _ := end.idOf(layer)
				source, _ := end.idOf(s.Holder.Source())
				left, refused := f.refusals[id]
				// The refusal of a source and of its patches is one matter.
				if key := (refusal{reason: fmt.Sprint(source, left.reason)}); refused && !said[key] {
					said[key] = true
					result.Unfixed = append(result.Unfixed, Unfixed{left.Identity, check.Finding{
						Severity: policy.Error, Message: left.reason, Place: check.Place{File: layer.File.Name, Line: layer.Line()},
					}})
				}
			}
		}
	}
	result.addFindings(check.Judge(applied.Subjects()), f.editable)
	for _, s := range applied.Subjects() {
		if message := unmeasured(s); message != "" && f.editable(s.Holder.File.Name) {
			place := check.Place{File: s.Holder.File.Name, Line: s.Holder.Line()}
			if left := (Unfixed{s.HolderIdentity(), check.Finding{Severity: policy.Warning, Message: message, Place: place}}); !slices.Contains(result.Unfixed, left) {
				result.Unfixed = append(result.Unfixed, left)
			}
		}
	}
}

// unmeasured says which numbers the webhook would take from a measurement that is not in the input, if any.
func unmeasured(s *check.Subject) string {
	if s.Owner != nil || s.Input.Pod == nil {
		return ""
	}
	var keys []string
	result, profile := s.Evaluate(), s.Input.Profile
	if result.MeasuresDelay && result.Plan.Hold > 0 && profile.DelaySamples < annotation.MinSamples && profile.DelayFloor == 0 {
		keys = append(keys, annotation.Short(annotation.DeregDelay))
	}
	if result.MeasuresDrain && profile.Samples < annotation.MinSamples {
		keys = append(keys, annotation.Short(annotation.DrainP99))
	}
	if len(keys) == 0 {
		return ""
	}
	return fmt.Sprintf("the input has no measurement for %s: auto, so the manifest cannot keep what the webhook has learned; "+
		"write a number in place of auto, or add the output of kubectl get drainprofiles -n %s -o yaml to the input", strings.Join(keys, ": auto and "), s.HolderIdentity().Namespace)
}

// unmendedRules are the warnings that would surprise someone who has just run fix.
var unmendedRules = []string{badValue, "hook-broken", "hook-unknown", "hold-too-short", "misplaced-field", "sidecar-exits-early", "template-not-found"}

func (r *Result) addFindings(report check.Report, editable func(name string) bool) {
	r.Unmanaged = report.Unmanaged
	said := map[Unfixed]bool{}
	for _, w := range report.Workloads {
		for _, finding := range w.Findings {
			surprising := finding.Severity == policy.Warning && slices.Contains(unmendedRules, finding.Rule)
			if left := (Unfixed{w.Identity, finding}); editable(w.File) && (finding.Severity == policy.Error || surprising) && !said[left] {
				r.Unfixed, said[left] = append(r.Unfixed, left), true
			}
		}
	}
}

// Fails says whether a workload is still denied, or could not be edited.
func (r Result) Fails() bool {
	return slices.ContainsFunc(r.Unfixed, func(u Unfixed) bool { return u.Severity == policy.Error })
}
