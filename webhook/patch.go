package webhook

import (
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validation"

	"graceguard.io/graceguard/internal/annotation"
	"graceguard.io/graceguard/policy"
)

// operation is a JSON Patch "add", which also replaces a member that exists.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

var recordPath = "/metadata/annotations/" + strings.ReplaceAll(annotation.Applied, "/", "~1")

// patchFor writes each value at the deepest path that is missing, so fields that these types lack stay as they are.
func patchFor(pod *corev1.PodTemplateSpec, result *policy.Result) ([]byte, error) {
	operations := make([]operation, 0, len(pod.Spec.Containers)+2)
	for i := range pod.Spec.Containers {
		if seconds := result.Containers[i].SetSleepSeconds; seconds > 0 {
			operations = append(operations, setSleep("/spec/containers/"+strconv.Itoa(i), pod.Spec.Containers[i].Lifecycle, seconds))
		}
	}
	if result.SetGrace {
		operations = append(operations, operation{"add", "/spec/terminationGracePeriodSeconds", result.GraceSeconds})
	}
	switch {
	case !hasRoom(pod.Annotations, result.Record):
	case pod.Annotations == nil:
		operations = append(operations, operation{"add", "/metadata/annotations", map[string]string{annotation.Applied: result.Record}})
	default:
		operations = append(operations, operation{"add", recordPath, result.Record})
	}
	return json.Marshal(operations)
}

// hasRoom keeps the record from taking a pod's annotations past the size at which the API server refuses it.
func hasRoom(annotations map[string]string, record string) bool {
	size := len(annotation.Applied) + len(record)
	for key, value := range annotations {
		size += len(key) + len(value)
	}
	return size <= validation.TotalAnnotationSizeLimitB
}

func setSleep(container string, lifecycle *corev1.Lifecycle, seconds int64) operation {
	hook := &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: seconds}}
	switch {
	case lifecycle == nil:
		return operation{"add", container + "/lifecycle", &corev1.Lifecycle{PreStop: hook}}
	case lifecycle.PreStop == nil || lifecycle.PreStop.Sleep == nil:
		return operation{"add", container + "/lifecycle/preStop", hook}
	default:
		return operation{"add", container + "/lifecycle/preStop/sleep/seconds", seconds}
	}
}
