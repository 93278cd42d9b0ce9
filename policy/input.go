// Package policy derives a pod's preStop hooks and grace period, and judges the ones it has.
// It is pure: the webhook and every command gather an [Input] and call [Evaluate].
//
// A pod is read once, in four steps: its settings in their order of precedence, each container's role and hook,
// the plan, and what would deny it. Then each rule reads all that and returns its findings.
//
// The plan uses everything that is known. A denial rests only on numbers that someone declared and on what the pod's
// own spec says, so no Service, route, class policy, ConfigMap or measurement can turn an admitted pod into a denied one.
package policy

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"graceguard.io/graceguard/config"
)

// Input is everything that a verdict depends on. Evaluate does not change it.
type Input struct {
	// Pod is the pod or pod template. API defaults may be applied or not. Nil counts as an empty pod.
	Pod    *corev1.PodTemplateSpec
	Origin Origin
	// Workload is the pod's highest owner, or the object that holds the template. It is zero for a bare pod.
	Workload Object
	// Lender is the Deployment from which an Argo Rollout takes its template. Its annotations come after the Rollout's.
	Lender    Object
	Namespace Object
	// Policies are the ShutdownPolicies that match the pod and have not expired, the strongest first.
	Policies []Override
	Config   config.Config
	// Excluded says that the installation leaves the pod's namespace alone, as it does kube-system.
	Excluded bool
	// Routes has an entry for each way that traffic reaches the pod, even a plain Service.
	Routes  []Route
	Profile Profile
	// Previous is the same object before an update. A shortfall that it already had does not deny.
	Previous *Input
	// OnlyReplica says that the pod's replacement can start only once it is gone, and that no other replica serves
	// meanwhile: it is the only pod of a StatefulSet, or of a Deployment with the Recreate strategy.
	OnlyReplica bool
	// ConfigMaps holds the data of the ConfigMaps that the pod mounts, by name, so that a hook's script can be read.
	ConfigMaps map[string]map[string]string
}

// Origin says how far a pod has come on its way to a node, and whether a controller made it.
type Origin int

// The stages. Each is something that a person applied, unless [Owned] is added to it.
const (
	// AppliedTemplate is the pod template of a workload.
	AppliedTemplate Origin = iota
	// AppliedPod is about to be mutated.
	AppliedPod
	// ReinvokedPod is about to be mutated again, because a later webhook changed it after graceguard had.
	ReinvokedPod
	// FinalPod is past mutation: nothing more will be injected.
	FinalPod
	// RunningPod is past admission. It counts as denied only if it would be denied when created now.
	RunningPod
)

// The origins of what has a controller as its owner.
const (
	Owned Origin = 1 << 3
	// OwnedTemplate is denied only where the API server would refuse it.
	OwnedTemplate = Owned + AppliedTemplate
	OwnedPod      = Owned + AppliedPod
)

// At gives the origin of the same pod at another stage.
func (o Origin) At(stage Origin) Origin { return o&Owned | stage }

func (o Origin) stage() Origin    { return o &^ Owned }
func (o Origin) isTemplate() bool { return o.stage() == AppliedTemplate }
func (o Origin) isFinal() bool    { return o.stage() >= FinalPod }

// Object is the metadata of a workload or a namespace. Kind counts only for a workload, and Labels only for a namespace.
type Object struct {
	Kind, Name          string
	Labels, Annotations map[string]string
	// JobAnnotations are those of a CronJob's jobTemplate. They come before Annotations.
	JobAnnotations map[string]string
}

// Override is what a ShutdownPolicy says. It comes after the workload and before the namespace.
type Override struct {
	Name   string
	Values config.Defaults
	// ByClass says that it matched by an ingress or gateway class, so it never causes a denial.
	ByClass bool
	// SelectsNamespace says that it has a namespaceSelector with at least one term. Only then can it loosen strict.
	SelectsNamespace bool
}

// Profile is what was measured of a workload's terminations.
type Profile struct {
	// Samples counts the drains behind DrainP99. A pod that was killed gives no sample.
	Samples  int
	DrainP99 time.Duration
	// DelaySamples counts the measurements behind Delay, which is the longest that requests went on arriving.
	DelaySamples int
	Delay        time.Duration
	// DelayFloor is a lower bound on the delay, from connections that were refused. It counts even without samples.
	DelayFloor time.Duration
}
