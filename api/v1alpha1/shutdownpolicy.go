package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// ShutdownPolicy sets graceguard's values for the managed pods that it matches. It comes after a pod's and a
// workload's annotations, and before the namespace's. It opts no pod in.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="app.kubernetes.io/name=graceguard"
// +kubebuilder:metadata:labels="app.kubernetes.io/component=crd"
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:metadata:annotations="argocd.argoproj.io/sync-options=Delete=false"
// +kubebuilder:metadata:annotations="kustomize.toolkit.fluxcd.io/prune=disabled"
// +kubebuilder:printcolumn:name=Priority,type=integer,JSONPath=.spec.priority
// +kubebuilder:printcolumn:name=State,type=string,JSONPath=.status.state
// +kubebuilder:printcolumn:name=Expires,type=string,JSONPath=.spec.expires
// +kubebuilder:printcolumn:name=Matches,type=string,JSONPath=.spec.match
// +kubebuilder:printcolumn:name=Values,type=string,JSONPath=.spec.values,priority=1
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=.spec.reason,priority=1
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=.status.message,priority=1
type ShutdownPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	// +required
	Spec   ShutdownPolicySpec   `json:"spec"`
	Status ShutdownPolicyStatus `json:"status,omitzero"`
}

// ShutdownPolicyList is a list of ShutdownPolicies.
//
// +kubebuilder:object:root=true
type ShutdownPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []ShutdownPolicy `json:"items"`
}

// The API server normally drops a field that is misspelt or null, and a policy that loses a condition matches more pods.
// So the three types below keep such fields, and refuse them: size counts them, and has does not.
// The rules against empty conditions spare a stored policy, since Kubernetes 1.30 would else refuse to write its status.

// ShutdownPolicySpec says which pods get which values, and until when.
//
// +kubebuilder:pruning:PreserveUnknownFields
// +kubebuilder:validation:XValidation:rule="size(dyn(self)) == [has(self.priority), has(self.match), has(self.values), has(self.expires), has(self.reason)].filter(set, set).size()",message="a field is unknown, or match has no value; the fields are match, values, priority, expires and reason"
type ShutdownPolicySpec struct {
	// Priority decides between policies that set the same key. The higher one wins, and then the name that sorts first.
	Priority int32 `json:"priority,omitempty"`
	// Match selects pods. All its conditions must hold, and it needs at least one. Leave it out to match every managed pod.
	// +nullable
	Match *PolicyMatch `json:"match,omitempty"`
	// Values are written like the defaults in the config file.
	// +required
	Values PolicyValues `json:"values"`
	// Expires is the time from which the policy is ignored, such as 2027-03-01T00:00:00Z.
	Expires *metav1.Time `json:"expires,omitempty"`
	// Reason tells other people why the policy exists.
	Reason string `json:"reason,omitempty"`
}

// PolicyMatch selects pods. The values of a policy that matches by class raise and warn, and never deny.
//
// +kubebuilder:pruning:PreserveUnknownFields
// +kubebuilder:validation:XValidation:rule="size(dyn(self)) == [has(self.namespaceSelector), has(self.podSelector), has(self.ingressClasses), has(self.gatewayClasses)].filter(set, set).size()",message="a field is unknown or has no value; the fields are namespaceSelector, podSelector, ingressClasses and gatewayClasses"
// +kubebuilder:validation:XValidation:rule="size(dyn(self)) > 0 || oldSelf.hasValue() && size(dyn(oldSelf.value())) == 0",optionalOldSelf=true,message="give at least one condition; to match every pod, leave match out"
type PolicyMatch struct {
	// NamespaceSelector matches the labels of the pod's namespace. A policy needs it to loosen a strict namespace.
	// +nullable
	NamespaceSelector *Selector `json:"namespaceSelector,omitempty"`
	// PodSelector matches the labels of the pod or pod template.
	// +nullable
	PodSelector *Selector `json:"podSelector,omitempty"`
	// IngressClasses matches a pod behind an Ingress of one of these classes.
	// +nullable
	// +kubebuilder:validation:MinItems=1
	IngressClasses []string `json:"ingressClasses,omitempty"`
	// GatewayClasses matches a pod behind an HTTPRoute or GRPCRoute whose Gateway has one of these classes.
	// +nullable
	// +kubebuilder:validation:MinItems=1
	GatewayClasses []string `json:"gatewayClasses,omitempty"`
}

// Selector is a Kubernetes label selector that has at least one term.
//
// +structType=atomic
// +kubebuilder:pruning:PreserveUnknownFields
// +kubebuilder:validation:XValidation:rule="size(dyn(self)) == [has(self.matchLabels), has(self.matchExpressions)].filter(set, set).size()",message="a field is unknown or has no value; the fields are matchLabels and matchExpressions"
// +kubebuilder:validation:XValidation:rule="size(self.?matchLabels.orValue({})) + size(self.?matchExpressions.orValue([])) > 0 || oldSelf.hasValue() && size(oldSelf.value().?matchLabels.orValue({})) + size(oldSelf.value().?matchExpressions.orValue([])) == 0",optionalOldSelf=true,message="an empty selector would match everything; give it a label with a value, or leave it out"
type Selector struct {
	// MatchLabels are labels that must all be present, with these values.
	// +nullable
	// +kubebuilder:validation:XValidation:rule="self.all(key, dyn(self[key]) != null)",message="a label has no value"
	MatchLabels map[string]string `json:"matchLabels,omitempty"`
	// MatchExpressions are requirements that must all hold.
	// +nullable
	// +listType=atomic
	MatchExpressions []metav1.LabelSelectorRequirement `json:"matchExpressions,omitempty"`
}

// PolicyValues stand in for the annotations of the same names. A duration is written as 30, 30s, 1m30s or PT30S.
type PolicyValues struct {
	// Mode cannot be strict, which only a namespace's label sets.
	// +kubebuilder:validation:Enum=disabled;audit;repair;enforce
	Mode string `json:"mode,omitempty"`
	// DeregDelay is how long the load balancer keeps sending requests to a terminating pod, or auto.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 3600 : self.matches('^[0-9.]+$') ? double(self) <= 3600.0 : !self.matches('^([0-9.]+[hms]+)+$') || duration(self) <= duration('1h')",message="write a duration from 0 to 1h, such as 30, 30s or 1m30s"
	// +kubebuilder:validation:Pattern=`(?i)^ *(auto|[0-9]*[.]?[0-9]+|([0-9]*[.]?[0-9]+ *(ms|s|m|h) *)+|pt([0-9]*[.]?[0-9]+[hms])+) *$`
	DeregDelay *intstr.IntOrString `json:"deregDelay,omitempty"`
	// DrainP99 is how long the app takes to exit after the stop signal, or auto. It can name containers: "12s, worker=40s".
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 86400 : self.matches('^[0-9.]+$') ? double(self) <= 86400.0 : !self.matches('^([0-9.]+[hms]+)+$') || duration(self) <= duration('24h')",message="write a duration from 0 to 24h, such as 30, 30s or 1m30s"
	// +kubebuilder:validation:Pattern=`(?i)^ *((([a-z0-9-]+ *= *)?(auto|[0-9]*[.]?[0-9]+|([0-9]*[.]?[0-9]+ *(ms|s|m|h) *)+|pt([0-9]*[.]?[0-9]+[hms])+)\s*(,\s*|$))+) *$`
	DrainP99 *intstr.IntOrString `json:"drainP99,omitempty"`
	// Margin is added to the delay, to give the length of the preStop sleep.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 3600 : self.matches('^[0-9.]+$') ? double(self) <= 3600.0 : !self.matches('^([0-9.]+[hms]+)+$') || duration(self) <= duration('1h')",message="write a duration from 0 to 1h, such as 30, 30s or 1m30s"
	// +kubebuilder:validation:Pattern=`(?i)^ *([0-9]*[.]?[0-9]+|([0-9]*[.]?[0-9]+ *(ms|s|m|h) *)+|pt([0-9]*[.]?[0-9]+[hms])+) *$`
	Margin *intstr.IntOrString `json:"margin,omitempty"`
	// Buffer is added to the sleep and the drain, to give the grace period.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 3600 : self.matches('^[0-9.]+$') ? double(self) <= 3600.0 : !self.matches('^([0-9.]+[hms]+)+$') || duration(self) <= duration('1h')",message="write a duration from 0 to 1h, such as 30, 30s or 1m30s"
	// +kubebuilder:validation:Pattern=`(?i)^ *([0-9]*[.]?[0-9]+|([0-9]*[.]?[0-9]+ *(ms|s|m|h) *)+|pt([0-9]*[.]?[0-9]+[hms])+) *$`
	Buffer *intstr.IntOrString `json:"buffer,omitempty"`
	// Traffic says whether the pods get requests, and so need a hold.
	// +kubebuilder:validation:Enum=auto;served;none
	Traffic string `json:"traffic,omitempty"`
	// Witness says when pods get the witness, which counts lost requests: auto is only for a deregDelay of auto.
	// +kubebuilder:validation:Enum=auto;always
	Witness string `json:"witness,omitempty"`
	// Sidecars names the containers that must outlive the app. An empty list overrides the weaker sources.
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9-]+$`
	Sidecars []string `json:"sidecars,omitzero"`
	// Ignore lists the rules whose warnings are silenced. An empty list overrides the weaker sources.
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9-]+$`
	Ignore []string `json:"ignore,omitzero"`
}

// ShutdownPolicyStatus is written by graceguard observe. The webhook does not depend on it.
type ShutdownPolicyStatus struct {
	// State is Active, Expired or Invalid. Only an active policy has an effect.
	State string `json:"state,omitempty"`
	// Message says why the policy is not active, or what to correct in an active one.
	Message string `json:"message,omitempty"`
	// ObservedGeneration is the generation of the spec that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
}
