package workload

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"graceguard.io/graceguard/internal/spec/runtimes"
)

// Object decodes a pod or a workload from JSON, and keeps only the fields that the policy reads. The webhook
// and observe both see pods through it, so a rule that reads another field needs that field added here.
type Object struct {
	Metadata Metadata `json:"metadata"`
	Spec     struct {
		podSpec
		// Template is where most kinds have theirs, so it is decoded in the same pass.
		Template    *template `json:"template"`
		WorkloadRef Reference `json:"workloadRef"`
		Replicas    *int32    `json:"replicas"`
		Strategy    struct {
			Type string `json:"type"`
		} `json:"strategy"`
	} `json:"spec"`
}

// Metadata is the part of an object's metadata that is read.
type Metadata struct {
	Name            string                  `json:"name"`
	GenerateName    string                  `json:"generateName"`
	Namespace       string                  `json:"-"`
	UID             types.UID               `json:"uid"`
	ResourceVersion string                  `json:"resourceVersion"`
	Labels          map[string]string       `json:"labels"`
	Annotations     map[string]string       `json:"annotations"`
	OwnerReferences []metav1.OwnerReference `json:"ownerReferences"`
	ManagedFields   unread                  `json:"managedFields"`
}

// unread passes over a large value in one step. The decoder skips a field that it does not know token by token, which is slower.
type unread struct{}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (*unread) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	_, err := decoder.ReadValue()
	return err
}

type template struct {
	Metadata Metadata `json:"metadata"`
	Spec     podSpec  `json:"spec"`
}

type podSpec struct {
	Containers            containers                `json:"containers"`
	InitContainers        containers                `json:"initContainers"`
	RestartPolicy         corev1.RestartPolicy      `json:"restartPolicy"`
	Grace                 *int64                    `json:"terminationGracePeriodSeconds"`
	ReadinessGates        []corev1.PodReadinessGate `json:"readinessGates"`
	ShareProcessNamespace *bool                     `json:"shareProcessNamespace"`
	HostPID               bool                      `json:"hostPID"`
	HostNetwork           bool                      `json:"hostNetwork"`
	OS                    *corev1.PodOS             `json:"os"`
	NodeSelector          map[string]string         `json:"nodeSelector"`
	Affinity              affinity                  `json:"affinity"`

	Volumes     unread `json:"volumes"`
	Tolerations unread `json:"tolerations"`
	Spread      unread `json:"topologySpreadConstraints"`
}

// affinity keeps the node labels that a pod requires. It leaves out matchFields, which differs for each pod of a DaemonSet.
type affinity struct {
	Node struct {
		Required struct {
			Terms []struct {
				Expressions []corev1.NodeSelectorRequirement `json:"matchExpressions"`
			} `json:"nodeSelectorTerms"`
		} `json:"requiredDuringSchedulingIgnoredDuringExecution"`
	} `json:"nodeAffinity"`

	Pods     unread `json:"podAffinity"`
	AntiPods unread `json:"podAntiAffinity"`
}

func (a *affinity) typed() *corev1.Affinity {
	if len(a.Node.Required.Terms) == 0 {
		return nil
	}
	required := &corev1.NodeSelector{}
	for _, term := range a.Node.Required.Terms {
		required.NodeSelectorTerms = append(required.NodeSelectorTerms, corev1.NodeSelectorTerm{MatchExpressions: term.Expressions})
	}
	return &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}}
}

type container struct {
	Image          string                         `json:"image"`
	Ports          []corev1.ContainerPort         `json:"ports"`
	ReadinessProbe *readiness                     `json:"readinessProbe"`
	Name           string                         `json:"name"`
	Command        []string                       `json:"command"`
	Args           []string                       `json:"args"`
	Env            []variable                     `json:"env"`
	Lifecycle      *corev1.Lifecycle              `json:"lifecycle"`
	RestartPolicy  *corev1.ContainerRestartPolicy `json:"restartPolicy"`
	LivenessProbe  probe                          `json:"livenessProbe"`
	StartupProbe   probe                          `json:"startupProbe"`

	// These are kept only for the few programs that look for a config file.
	WorkingDir   string         `json:"workingDir"`
	EnvFrom      []unread       `json:"envFrom"`
	VolumeMounts jsontext.Value `json:"volumeMounts"`

	Resources       unread `json:"resources"`
	SecurityContext unread `json:"securityContext"`
}

// variable says only whether the value comes from elsewhere, since admission can't follow it there.
type variable struct {
	Name      string  `json:"name"`
	Value     string  `json:"value"`
	ValueFrom *unread `json:"valueFrom"`
}

type probe struct {
	Grace *int64 `json:"terminationGracePeriodSeconds"`
}

// readiness keeps whether a probe goes over the network, and to which port.
type readiness struct {
	HTTPGet *struct {
		Port intstr.IntOrString `json:"port"`
	} `json:"httpGet"`
	TCPSocket *corev1.TCPSocketAction `json:"tcpSocket"`
	GRPC      *corev1.GRPCAction      `json:"grpc"`
}

func (r *readiness) typed() *corev1.Probe {
	if r == nil {
		return nil
	}
	typed := &corev1.Probe{ProbeHandler: corev1.ProbeHandler{TCPSocket: r.TCPSocket, GRPC: r.GRPC}}
	if r.HTTPGet != nil {
		typed.HTTPGet = &corev1.HTTPGetAction{Port: r.HTTPGet.Port}
	}
	return typed
}

// maxContainers bounds memory: three bytes of JSON make a container of several hundred.
const maxContainers = 5000

// ErrTooManyContainers is why a pod past the limit does not decode.
var ErrTooManyContainers = fmt.Errorf("a pod may have at most %d containers", maxContainers)

type containers []corev1.Container

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (list *containers) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '[' {
		// This accepts null, and words the error for anything else.
		return json.UnmarshalDecode(decoder, new([]container))
	}
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	*list = make(containers, 0, 2)
	for decoder.PeekKind() != ']' {
		if len(*list) == maxContainers {
			return ErrTooManyContainers
		}
		var c container
		if err := json.UnmarshalDecode(decoder, &c); err != nil {
			return err
		}
		typed := corev1.Container{
			Name: c.Name, Image: c.Image, Ports: c.Ports, Command: c.Command, Args: c.Args, Env: typedEnv(c.Env),
			Lifecycle: c.Lifecycle, RestartPolicy: c.RestartPolicy,
			LivenessProbe: c.LivenessProbe.typed(), StartupProbe: c.StartupProbe.typed(), ReadinessProbe: c.ReadinessProbe.typed(),
		}
		if runtimes.LooksForConfigFiles(c.Image) {
			typed.WorkingDir, typed.EnvFrom, typed.VolumeMounts = c.WorkingDir, make([]corev1.EnvFromSource, len(c.EnvFrom)), mountPaths(c.VolumeMounts)
		}
		*list = append(*list, typed)
	}
	_, err := decoder.ReadToken()
	return err
}

// mountPaths leaves out the volumes' names, since that of the service account's token differs for each pod.
func mountPaths(list jsontext.Value) (mounts []corev1.VolumeMount) {
	_ = json.Unmarshal(list, &mounts, DecodeOptions) // An absent list is the only error that the API server lets through.
	for i, mount := range mounts {
		mounts[i] = corev1.VolumeMount{MountPath: mount.MountPath}
	}
	return mounts
}

func typedEnv(variables []variable) []corev1.EnvVar {
	env, elsewhere := make([]corev1.EnvVar, len(variables)), new(corev1.EnvVarSource)
	for i, v := range variables {
		env[i] = corev1.EnvVar{Name: v.Name, Value: v.Value}
		if v.ValueFrom != nil {
			env[i].ValueFrom = elsewhere
		}
	}
	return env
}

func (p probe) typed() *corev1.Probe {
	if p.Grace == nil {
		return nil
	}
	return &corev1.Probe{TerminationGracePeriodSeconds: p.Grace}
}

// Typed gives the metadata its usual Go type.
func (m *Metadata) Typed() metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: m.Name, Namespace: m.Namespace, UID: m.UID,
		Labels: m.Labels, Annotations: m.Annotations, OwnerReferences: m.OwnerReferences,
	}
}

func typedPod(m *Metadata, s *podSpec) *corev1.PodTemplateSpec {
	return &corev1.PodTemplateSpec{ObjectMeta: m.Typed(), Spec: corev1.PodSpec{
		Containers: s.Containers, InitContainers: s.InitContainers, RestartPolicy: s.RestartPolicy,
		TerminationGracePeriodSeconds: s.Grace, ReadinessGates: s.ReadinessGates,
		ShareProcessNamespace: s.ShareProcessNamespace, HostPID: s.HostPID, HostNetwork: s.HostNetwork,
		OS: s.OS, NodeSelector: s.NodeSelector, Affinity: s.Affinity.typed(),
	}}
}

// Pod is the object as a pod.
func (o *Object) Pod() *corev1.PodTemplateSpec { return typedPod(&o.Metadata, &o.Spec.podSpec) }

// Template is the pod template of a workload of the given kind, or nil if it has none of its own.
// A template that is not at spec.template is decoded from the document in which the object lies at the path given.
func (o *Object) Template(kind Kind, document []byte, path ...string) (*corev1.PodTemplateSpec, error) {
	found := o.Spec.Template
	if !slices.Equal(kind.TemplatePath, Deployment.TemplatePath) {
		found = &template{}
		if err := DecodeAt(document, found, slices.Concat(path, kind.TemplatePath)); err != nil {
			return nil, err
		}
	}
	if found == nil || len(found.Spec.Containers) == 0 {
		return nil, nil
	}
	return typedPod(&found.Metadata, &found.Spec), nil
}

// Traits takes the same arguments as [Object.Template].
func (o *Object) Traits(kind Kind, document []byte, path ...string) (traits Traits, err error) {
	traits.OnlyReplica = kind.HasOnlyReplica(o.Spec.Replicas, o.Spec.Strategy.Type)
	if kind.OwnedMetadataPath != nil {
		err = DecodeAt(document, &traits.OwnedAnnotations, slices.Concat(path, kind.OwnedMetadataPath, []string{"annotations"}))
	}
	if kind.Kind == Rollout.Kind {
		err = DecodeAt(document, &traits.Argo, slices.Concat(path, []string{"spec"}))
	}
	return traits, err
}

// DecodeOptions spare the decoder from remembering every name. The API server has already dropped duplicates.
var DecodeOptions = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// DecodeAt decodes the value at a path of keys in a JSON document. It leaves the target alone if the path leads nowhere.
func DecodeAt[T any](value jsontext.Value, target *T, path []string) error {
	for _, key := range path {
		var fields map[string]jsontext.Value
		if err := json.Unmarshal(value, &fields, DecodeOptions); err != nil || fields[key] == nil {
			return err
		}
		value = fields[key]
	}
	return json.Unmarshal(value, target, DecodeOptions)
}

// project cuts a typed spec down to what [Object] keeps. It goes through JSON so that the fields are listed only once.
func project(spec corev1.PodSpec) (corev1.PodSpec, error) {
	// These are the bulk of a spec, and would only be encoded to be skipped.
	spec.Volumes, spec.Tolerations = nil, nil
	var kept template
	// Without the legacy option, an action that has no fields set would be left out.
	encoded, err := json.Marshal(&spec, DecodeOptions, jsonv1.OmitEmptyWithLegacySemantics(true))
	if err == nil {
		err = json.Unmarshal(encoded, &kept.Spec, DecodeOptions)
	}
	return typedPod(&kept.Metadata, &kept.Spec).Spec, err
}
