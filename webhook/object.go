package webhook

import (
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// object is a pod or a workload of any kind, cut to the fields that the policy reads.
// A rule that reads another field needs it added here.
type object struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		podSpec
		Template    *template `json:"template"`
		JobTemplate struct {
			Spec struct {
				Template *template `json:"template"`
			} `json:"spec"`
		} `json:"jobTemplate"`
		WorkloadRef reference `json:"workloadRef"`
	} `json:"spec"`
}

type reference struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

type metadata struct {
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
	Metadata metadata `json:"metadata"`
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

	Volumes     unread `json:"volumes"`
	Tolerations unread `json:"tolerations"`
	Affinity    unread `json:"affinity"`
	Spread      unread `json:"topologySpreadConstraints"`
}

type container struct {
	Name          string                         `json:"name"`
	Command       []string                       `json:"command"`
	Args          []string                       `json:"args"`
	Env           []variable                     `json:"env"`
	Lifecycle     *corev1.Lifecycle              `json:"lifecycle"`
	RestartPolicy *corev1.ContainerRestartPolicy `json:"restartPolicy"`
	LivenessProbe probe                          `json:"livenessProbe"`
	StartupProbe  probe                          `json:"startupProbe"`

	Ports           unread `json:"ports"`
	Resources       unread `json:"resources"`
	VolumeMounts    unread `json:"volumeMounts"`
	ReadinessProbe  unread `json:"readinessProbe"`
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

// maxContainers bounds memory: three bytes of JSON make a container of several hundred.
const maxContainers = 5000

var errTooManyContainers = fmt.Errorf("a pod may have at most %d containers", maxContainers)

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
			return errTooManyContainers
		}
		var c container
		if err := json.UnmarshalDecode(decoder, &c); err != nil {
			return err
		}
		*list = append(*list, corev1.Container{
			Name: c.Name, Command: c.Command, Args: c.Args, Env: typedEnv(c.Env),
			Lifecycle: c.Lifecycle, RestartPolicy: c.RestartPolicy,
			LivenessProbe: c.LivenessProbe.typed(), StartupProbe: c.StartupProbe.typed(),
		})
	}
	_, err := decoder.ReadToken()
	return err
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

func (m *metadata) typed() metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: m.Name, Namespace: m.Namespace, UID: m.UID,
		Labels: m.Labels, Annotations: m.Annotations, OwnerReferences: m.OwnerReferences,
	}
}

func typedPod(m *metadata, s *podSpec) *corev1.PodTemplateSpec {
	return &corev1.PodTemplateSpec{ObjectMeta: m.typed(), Spec: corev1.PodSpec{
		Containers: s.Containers, InitContainers: s.InitContainers, RestartPolicy: s.RestartPolicy,
		TerminationGracePeriodSeconds: s.Grace, ReadinessGates: s.ReadinessGates,
		ShareProcessNamespace: s.ShareProcessNamespace, HostPID: s.HostPID,
	}}
}

func (o *object) pod() *corev1.PodTemplateSpec { return typedPod(&o.Metadata, &o.Spec.podSpec) }

// template is nil for a workload that has no template of its own.
func (o *object) template() *corev1.PodTemplateSpec {
	for _, t := range []*template{o.Spec.Template, o.Spec.JobTemplate.Spec.Template} {
		if t != nil && len(t.Spec.Containers) > 0 {
			return typedPod(&t.Metadata, &t.Spec)
		}
	}
	return nil
}
