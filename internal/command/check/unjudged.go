package check

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/spec/workload"
)

// renderers has the kinds whose controller makes workloads that are in no file, and the command that prints those.
var renderers = map[schema.GroupKind]string{
	{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"}: helmTemplate,
	{Group: "helm.cattle.io", Kind: "HelmChart"}:           helmTemplate,
	{Group: "argoproj.io", Kind: "Application"}:            argoManifests,
	{Group: "argoproj.io", Kind: "ApplicationSet"}:         argoManifests,
	fluxKustomization: "flux build kustomization NAME --path FOLDER",
}

const helmTemplate, argoManifests = "helm template CHART --values VALUES", "argocd app manifests NAME"

var fluxKustomization = schema.GroupKind{Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization"}

// unjudged names an object that leads to pods which check cannot see, or whose keys are where they have no effect.
func unjudged(object *manifest.Object) []manifest.LeftOut {
	var left manifest.LeftOut
	switch kind := object.GroupVersionKind().GroupKind(); {
	case isWorkload(object), isNamespace(object):
		return slips(object)
	case kind == fluxKustomization && object.Value("spec", "patches") == nil && object.Value("spec", "components") == nil && !manifest.HoldsOwnKey(object.JSON):
		return nil // It applies a folder as that is judged.
	case renderers[kind] != "":
		left = object.LeftOut(manifest.NotRendered, "what "+object.Kind+" "+object.Metadata.Name+" renders or patches is not judged; check --cluster judges the result")
		left.Command = renderers[kind] + " | graceguard check -"
	case hasPods(object):
		left = object.LeftOut(manifest.UnknownKind, fmt.Sprintf(
			"%s %s (%s) has a pod template, but graceguard does not know this kind and does not judge it; check --cluster judges its pods",
			object.Kind, object.Metadata.Name, object.APIVersion))
	case passesKeysOn(object):
		left = object.LeftOut(manifest.UnknownKind, fmt.Sprintf(
			"%s %s (%s) passes graceguard's keys on to objects that are not in the input; check --cluster judges those",
			object.Kind, object.Metadata.Name, object.APIVersion))
	default:
		return nil
	}
	left.Fails = manifest.HoldsOwnKey(object.JSON)
	return []manifest.LeftOut{left}
}

// unjudged names a Rollout that has opted in, and whose pod template is not in the input.
func (s *Subject) unjudged() []manifest.LeftOut {
	if s.Input.Pod != nil || !manifest.HoldsOwnKey(s.Object.JSON) {
		return nil
	}
	left := s.Object.LeftOut(manifest.Missing, s.identity().title()+" has opted in, but its pod template is not in the input", "spec", "workloadRef")
	left.Fails = true
	return []manifest.LeftOut{left}
}

// isFragment is true of a workload that lacks so much that it can only be a patch. Away from any kustomization,
// as a file for kubectl patch is, it has to lack more.
func isFragment(object *manifest.Object) bool {
	kind, _ := workload.Lookup(object.APIVersion, object.Kind)
	if !object.File.Optional || !isWorkload(object) || object.Value("spec", "selector") != nil || object.Value("spec", "workloadRef") != nil {
		return false
	}
	var pod struct {
		Metadata manifest.Metadata `json:"metadata"`
		Spec     struct {
			Containers []corev1.Container `json:"containers"`
		} `json:"spec"`
	}
	if object.Decode(&pod, kind.TemplatePath...) != nil {
		return false
	}
	needsLabels := kind.Kind != "" && !kind.Finishes
	if !object.File.Unlisted {
		return needsLabels && len(pod.Spec.Containers) == 0 && pod.Metadata.Labels == nil && !manifest.HoldsOwnKey(object.JSON)
	}
	return len(pod.Spec.Containers) == 0 || needsLabels && pod.Metadata.Labels == nil ||
		slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Image == "" })
}

// passesKeysOn is true of an object that has graceguard's keys among the annotations of something that it makes,
// as an operator's resource may, and of a ConfigMap that has them among a HelmRelease's values.
func passesKeysOn(object *manifest.Object) (passes bool) {
	if isContext(object) {
		return object.Kind == configMapKind.Kind && manifest.HoldsOwnKey(object.Value("data", "values.yaml"))
	}
	// What has no name, such as a recorded AdmissionReview, is never applied.
	if object.Metadata.Name != "" && manifest.HoldsOwnKey(object.JSON) {
		object.Node.Keys(func(path []string) {
			// An admission policy's rule that only validates makes nothing.
			if n := len(path); n > 2 && path[0] != "metadata" && !slices.Contains(path, "validate") && !slices.Contains(path, "match") {
				passes = passes || strings.HasPrefix(path[n-1], annotation.Prefix) && strings.HasSuffix(strings.ToLower(path[n-2]), "annotations")
			}
		})
	}
	return passes
}

// podsPath goes by the key above a pod spec, so that a policy's pattern for containers does not count.
var podsPath = regexp.MustCompile(`(?i)^spec/((.*/)?([^/]*template|pod)[^/]*/(spec/)?)?containers/0/[^/]*$`)

func hasPods(object *manifest.Object) (found bool) {
	if bytes.Contains(object.JSON, []byte(`"containers":[`)) {
		object.Node.Keys(func(path []string) { found = found || podsPath.MatchString(strings.Join(path, "/")) })
	}
	return found
}
