package check

import (
	"fmt"
	"slices"
	"strconv"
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
	root := s.Holder.Node.Root()
	// search reads the keys of the mapping at path. The field named own belongs there, and the others do not.
	search := func(path []string, own string) {
		node, missing := root.Deepest(path)
		for i := 0; len(missing) == 0 && i < len(node.Children); i++ {
			key := node.Children[i].Key
			if advice := adviseOnKey(key, own); advice != "" {
				findings = append(findings, policy.Finding{
					Rule: misplacedField, Severity: policy.Warning, Message: fmt.Sprintf("%s has no effect here; %s", key, advice),
					Field: policy.Field{Kind: s.Holder.Kind, Name: s.Holder.Metadata.Name, Path: append(slices.Clone(path), key)},
				})
			}
		}
	}
	spec := append(slices.Clone(s.TemplatePath), "spec")
	for depth := 1; depth < len(spec); depth++ {
		search(spec[:depth], "")
	}
	search(spec, graceField)
	for i := range s.Input.Pod.Spec.Containers {
		container := slices.Concat(spec, []string{"containers", strconv.Itoa(i)})
		search(container, lifecycleField)
		search(append(container, lifecycleField), preStopField)
	}
	return findings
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
