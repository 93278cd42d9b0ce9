package check

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/internal/gather/shutdownpolicy"
	"graceguard.io/graceguard/internal/spec/annotation"
)

const fillIn = "kustomize build DIR | flux envsubst | graceguard check -"

// variableNotes says what stands in for the variables of an object.
func variableNotes(object *manifest.Object) (notes []manifest.LeftOut) {
	for _, variable := range object.Substitutions {
		meaning := "so its value is unknown"
		if variable.Known {
			meaning = "and its default counts"
		}
		note := object.LeftOut(manifest.Variable, fmt.Sprintf("%s is the variable %.80s, %s", strings.Join(variable.Path, "."), variable.Written, meaning), variable.Path...)
		note.Command = fillIn
		notes = append(notes, note)
	}
	return notes
}

// settleUnknowns keeps a number that is unknown from counting as one that was left out.
func (s *Subject) settleUnknowns() {
	for _, variable := range s.Object.Substitutions {
		path := variable.Path
		switch rest := path[min(len(path), len(s.TemplatePath)):]; {
		case variable.Known:
		case slices.Equal(path, []string{"spec", "replicas"}):
			s.unknownReplicas = true
		case len(rest) == 7 && slices.Equal(rest[3:], []string{"lifecycle", "preStop", "sleep", "seconds"}):
			containers := s.Input.Pod.Spec.Containers
			if rest[1] == "initContainers" {
				containers = s.Input.Pod.Spec.InitContainers
			}
			// A shell's sleep of a variable that nothing sets is a hook whose length can't be known.
			index, _ := strconv.Atoi(rest[2])
			containers[index].Lifecycle.PreStop = &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"sh", "-c", "sleep " + variable.Written}}}
		}
	}
}

// variableDoubt names a variable that the workload's hold or grace period depends on.
func (s *Subject) variableDoubt() string {
	objects := []*manifest.Object{s.Object, s.Holder, s.find(namespaceKind.Kind, s.id.namespace)}
	for _, matched := range s.Input.Policies {
		objects = append(objects, s.find(shutdownpolicy.Kind.Kind, matched.Name))
	}
	for _, object := range slices.DeleteFunc(objects, func(object *manifest.Object) bool { return object == nil }) {
		for _, variable := range object.Substitutions {
			if field := variable.Path[len(variable.Path)-1]; isPolicy(object) || strings.HasPrefix(field, annotation.Prefix) || field == graceField || field == "seconds" {
				file, line := object.Place(variable.Path...)
				return fmt.Sprintf("its numbers depend on the variable %.80s at %s:%d, which Flux fills in", variable.Written, file, line)
			}
		}
	}
	return ""
}

var hookVariable = regexp.MustCompile(`\$?\$\{[^}]{1,80}\}`)

// variableHint ends a finding about a hook from a file, if Flux may fill in a part of that hook.
func (s *Subject) variableHint(rule, container string) string {
	if s.Holder.File == nil || s.Input.Pod == nil || !slices.Contains([]string{"hook-broken", "hook-unknown", "hold-too-short"}, rule) {
		return ""
	}
	for _, c := range slices.Concat(s.Input.Pod.Spec.Containers, s.Input.Pod.Spec.InitContainers) {
		if c.Name == container && hasExecHook(c) {
			if variable := hookVariable.FindString(strings.Join(c.Lifecycle.PreStop.Exec.Command, " ")); variable != "" {
				return "; " + variable + " is read as written, so if Flux substitutes it, check the result: " + fillIn
			}
		}
	}
	return ""
}
