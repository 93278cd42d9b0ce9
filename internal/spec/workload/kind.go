// Package workload lists the kinds that graceguard judges, and cuts their pods down to the fields that it reads.
package workload

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind is a kind of object that holds a pod template.
type Kind struct {
	schema.GroupVersionKind
	Resource string
	// ShortName is kubectl's abbreviation, if the kind has one.
	ShortName string
	// Finishes says that the kind's pods run to completion, so it keeps no number of them running.
	Finishes bool
	// Custom kinds come from a CRD, which a cluster may lack.
	Custom bool
	// TemplatePath leads from the object to its pod template.
	TemplatePath []string
	// Owns is the kind of workload that this kind's controller makes, if it does not make the pods itself.
	Owns string
	// OwnedMetadataPath leads to the metadata that the controller copies to those workloads.
	OwnedMetadataPath []string
	// StopsFirst says whether, under a type of update strategy, a pod is stopped before its replacement starts.
	// It is nil for a kind whose number of replicas does not matter.
	StopsFirst func(strategy string) bool
	// History is the resource of apps/v1 in which the controller keeps earlier templates, for kubectl rollout undo.
	History string
	// HashLabel tells the ReplicaSets that the controller makes apart, and ends their names.
	HashLabel string
}

// The kinds. A new one is a row here.
var (
	Deployment = row("apps", "v1", "Deployment", Kind{
		ShortName: "deploy", Owns: "ReplicaSet", History: "replicasets", HashLabel: appsv1.DefaultDeploymentUniqueLabelKey,
		StopsFirst: func(strategy string) bool { return strategy == "Recreate" },
	})
	StatefulSet = row("apps", "v1", "StatefulSet", Kind{ShortName: "sts", History: "controllerrevisions", StopsFirst: func(string) bool { return true }})
	DaemonSet   = row("apps", "v1", "DaemonSet", Kind{ShortName: "ds", History: "controllerrevisions"})
	ReplicaSet  = row("apps", "v1", "ReplicaSet", Kind{ShortName: "rs"})
	Job         = row("batch", "v1", "Job", Kind{Finishes: true})
	CronJob     = row("batch", "v1", "CronJob", Kind{
		ShortName: "cj", Finishes: true, Owns: "Job",
		TemplatePath: []string{"spec", "jobTemplate", "spec", "template"}, OwnedMetadataPath: []string{"spec", "jobTemplate", "metadata"},
	})
	Rollout = row("argoproj.io", "v1alpha1", "Rollout", Kind{ShortName: "ro", Owns: "ReplicaSet", History: "replicasets", HashLabel: "rollouts-pod-template-hash"})

	Kinds = []Kind{Deployment, StatefulSet, DaemonSet, ReplicaSet, Job, CronJob, Rollout}

	// PodTemplate runs no pods, so it is not among the Kinds. A Rollout can take its template from one.
	PodTemplate = row("", "v1", "PodTemplate", Kind{TemplatePath: []string{"template"}})
)

// row fills in a kind's names, and the usual path to the template.
func row(group, version, name string, kind Kind) Kind {
	kind.GroupVersionKind = schema.GroupVersionKind{Group: group, Version: version, Kind: name}
	kind.Resource, kind.Custom = strings.ToLower(name)+"s", strings.Contains(group, ".")
	if kind.TemplatePath == nil {
		kind.TemplatePath = []string{"spec", "template"}
	}
	return kind
}

// Traits is what verdicts take from a workload's spec, other than its pod template.
type Traits struct {
	// OnlyReplica says that the workload has one pod, which stops before its replacement starts.
	OnlyReplica bool
	// OwnedAnnotations are the annotations at the kind's OwnedMetadataPath.
	OwnedAnnotations map[string]string
	// Argo is nil unless the workload is a Rollout.
	Argo *ArgoSpec
}

// HasOnlyReplica takes a spec's replicas, which default to 1, and the type of its strategy.
func (k Kind) HasOnlyReplica(replicas *int32, strategy string) bool {
	return k.StopsFirst != nil && (replicas == nil || *replicas == 1) && k.StopsFirst(strategy)
}

// Lookup finds a kind by an object's or an owner reference's apiVersion and kind.
func Lookup(apiVersion, kind string) (Kind, bool) {
	group, _, _ := strings.Cut(apiVersion, "/")
	for _, known := range Kinds {
		if known.Group == group && known.Kind == kind {
			return known, true
		}
	}
	return Kind{}, false
}

// Named finds a kind among some by its name, or by one of kubectl's spellings: deploy, deployments or deployment.apps.
func Named(spelling string, among ...Kind) (Kind, bool) {
	name, _, _ := strings.Cut(strings.ToLower(spelling), ".")
	for _, kind := range among {
		if name != "" && (name == strings.ToLower(kind.Kind) || name == kind.Resource || name == kind.ShortName) {
			return kind, true
		}
	}
	return Kind{}, false
}

// Controller gives the reference to an object's controller, or nil if that is not one of the [Kinds].
func Controller(object metav1.Object) (Kind, *metav1.OwnerReference) {
	if reference := metav1.GetControllerOfNoCopy(object); reference != nil {
		if kind, known := Lookup(reference.APIVersion, reference.Kind); known {
			return kind, reference
		}
	}
	return Kind{}, nil
}

// Reference names a workload in the same namespace, as a Rollout's workloadRef and an autoscaler's target do.
type Reference struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

// Target is the kind that the reference names, which may be [PodTemplate].
// Such references may leave out the apiVersion, and then the kind's name decides.
func (r Reference) Target() (Kind, bool) {
	if r.Kind == PodTemplate.Kind && (r.APIVersion == "" || r.APIVersion == PodTemplate.Version) {
		return PodTemplate, true
	}
	if i := slices.IndexFunc(Kinds, func(known Kind) bool { return known.Kind == r.Kind }); i >= 0 && r.APIVersion == "" {
		return Kinds[i], true
	}
	return Lookup(r.APIVersion, r.Kind)
}
