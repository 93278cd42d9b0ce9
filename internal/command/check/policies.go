package check

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/internal/gather/shutdownpolicy"
	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/policy"
)

// refuseFieldsOutsideSpec finds a field such as expires that is indented too little, and would be dropped.
func refuseFieldsOutsideSpec(object *manifest.Object) error {
	var known struct {
		APIVersion string            `json:"apiVersion"`
		Kind       string            `json:"kind"`
		Metadata   metav1.ObjectMeta `json:"metadata"`
		Spec       jsontext.Value    `json:"spec"`
		Status     jsontext.Value    `json:"status"`
	}
	misfit, ok := errors.AsType[*json.SemanticError](json.Unmarshal(object.JSON, &known, json.RejectUnknownMembers(true)))
	if !ok || !errors.Is(misfit, json.ErrUnknownName) {
		return nil
	}
	path := slices.Collect(misfit.JSONPointer.Tokens())
	return object.Errorf(path, "%s %s: %s: there is no such field; check the indentation", object.Kind, object.Metadata.Name, strings.Join(path, "."))
}

// policyNotes names the Namespaces and policies that spare a workload from another folder, and the policies
// that may not do here what their author expects.
func (all *Joined) policyNotes() (notes []manifest.LeftOut) {
	spared, unlabelled := map[*manifest.Object][]string{}, map[string]bool{}
	for _, s := range all.appliedSubjects() {
		for _, object := range s.sparedBy() {
			spared[object] = append(spared[object], s.identity().title())
		}
		if s.find(namespaceKind.Kind, s.id.namespace) == nil {
			unlabelled[s.id.namespace] = true
		}
	}
	for object, titles := range spared {
		slices.Sort(titles)
		notes = append(notes, object.LeftOut(manifest.Spared, fmt.Sprintf("without %s %s, which is in another folder, %s would be denied; if it is for another cluster, leave it out with --exclude",
			object.Kind, object.Metadata.Name, strings.Join(slices.Compact(titles), ", "))))
	}
	for _, scope := range all.Scopes {
		for _, object := range scope.objects {
			var spec v1alpha1.ShutdownPolicySpec
			switch {
			case scope.Base || !isPolicy(object) || object.Decode(&spec, "spec") != nil:
			case spec.Expires != nil && !time.Now().Before(spec.Expires.Time):
				notes = append(notes, object.LeftOut(manifest.Policy, "ShutdownPolicy "+object.Metadata.Name+" has expired, and has no effect", "spec", "expires"))
			case len(unlabelled) > 0 && spec.Match != nil && readsLabels((*metav1.LabelSelector)(spec.Match.NamespaceSelector)):
				notes = append(notes, object.LeftOut(manifest.Policy, fmt.Sprintf(
					"ShutdownPolicy %s selects namespaces by their labels, and these are judged as if they had none, since the input lacks their Namespace: %s",
					object.Metadata.Name, strings.Join(slices.Sorted(maps.Keys(unlabelled)), ", ")), "spec", "match", "namespaceSelector"))
			}
		}
	}
	return notes
}

func (all *Joined) appliedSubjects() (subjects []*Subject) {
	for _, scope := range all.Scopes {
		for _, s := range scope.Subjects {
			if !scope.Base && !s.Object.Excluded && s.Input.Pod != nil {
				subjects = append(subjects, s)
			}
		}
	}
	return subjects
}

// readsLabels is false for a selector that needs only a namespace's name.
func readsLabels(selector *metav1.LabelSelector) bool {
	parsed, _ := metav1.LabelSelectorAsSelector(selector) // The policy was compiled without an error.
	requirements, _ := parsed.Requirements()
	return slices.ContainsFunc(requirements, func(r labels.Requirement) bool { return r.Key() != corev1.LabelMetadataName })
}

// sparedBy lists the Namespace and the policies in other folders, if the workload would be denied without them.
func (s *Subject) sparedBy() (objects []*manifest.Object) {
	isElsewhere := func(kind, name string) bool {
		object := s.find(kind, name)
		elsewhere := object != nil && folderOf(object) != folderOf(s.Object)
		if elsewhere {
			objects = append(objects, object)
		}
		return elsewhere
	}
	without := *s
	without.Input.Policies = slices.DeleteFunc(slices.Clone(s.Input.Policies), func(p policy.Override) bool { return isElsewhere(shutdownpolicy.Kind.Kind, p.Name) })
	if namespace := s.Input.Namespace; len(annotation.Own(namespace.Labels))+len(annotation.Own(namespace.Annotations)) > 0 && isElsewhere(namespaceKind.Kind, namespace.Name) {
		without.Input.Namespace = policy.Object{Kind: namespace.Kind, Name: namespace.Name}
	}
	if objects == nil || s.Evaluate().Verdict == policy.Denied || without.Evaluate().Verdict != policy.Denied {
		return nil
	}
	return objects
}
