package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"graceguard.io/graceguard/policy"
)

// homes says where each field that times a shutdown belongs.
var homes = []struct{ field, place string }{
	{graceField, "the pod's spec, beside containers"},
	{lifecycleField, "a container"},
	{preStopField, "a container's lifecycle"},
}

const graceField, lifecycleField, preStopField = "terminationGracePeriodSeconds", "lifecycle", "preStop"

func (s *Subject) misplacedFields() (findings []policy.Finding) {
	if s.Holder.File == nil {
		return nil
	}
	spec := append(slices.Clone(s.TemplatePath), "spec")
	s.Holder.Node.Keys(func(path []string) {
		key := path[len(path)-1]
		own, searched := fieldAt(path[:len(path)-1], spec)
		if !searched {
			return
		}
		if advice := adviseOnKey(key, own); advice != "" {
			findings = append(findings, policy.Finding{
				Rule: misplacedField, Severity: policy.Warning, Message: fmt.Sprintf("%s has no effect here; %s", key, advice),
				Field: policy.Field{Kind: s.Holder.Kind, Name: s.Holder.Metadata.Name, Path: slices.Clone(path)},
			})
		}
	})
	return findings
}

// fieldAt says whether the mapping at a path lies on the way to a hook, and which of the fields belongs there.
func fieldAt(path, spec []string) (own string, searched bool) {
	shared := min(len(path), len(spec))
	switch below := path[shared:]; {
	case shared == 0 || !slices.Equal(path[:shared], spec[:shared]):
		return "", false
	case shared < len(spec):
		return "", true
	case len(below) == 0:
		return graceField, true
	case len(below) == 2:
		return lifecycleField, below[0] == "containers"
	default:
		return preStopField, len(below) == 3 && below[0] == "containers" && below[2] == lifecycleField
	}
}

func adviseOnKey(key, own string) string {
	for _, home := range homes {
		allowed := len(home.field) / 4
		// Comparing lengths is cheap and rules out nearly every key, so it comes before the edit distance.
		if key == own || max(len(key)-len(home.field), len(home.field)-len(key)) > allowed ||
			levenshtein.ComputeDistance(strings.ToLower(key), strings.ToLower(home.field)) > allowed {
			continue
		}
		if home.field == own {
			return "write " + own
		}
		return "put " + home.field + " in " + home.place
	}
	return ""
}
