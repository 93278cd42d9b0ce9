package deploy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/spec/workload"
	"graceguard.io/graceguard/test/internal/controlplane"
	"graceguard.io/graceguard/test/internal/expect"
)

var classes = []string{"strict", "enforced", "lenient", "unlabelled"}

// classOf gives each namespace's class. Its name is its label, bar the last.
var classOf = map[string]string{
	"strict": "strict", "enforce": "enforced", "no-mode": "enforced",
	"disabled": "lenient", "audit": "lenient", "repair": "lenient", "default": "unlabelled",
}

var oneOfEachClass = []string{"strict", "enforce", "audit", "default"}

// expect checks that the one wanted validating entry is called, and that only a closed one refuses.
func (r *recorder) expect(t *testing.T, name string, old, object *unstructured.Unstructured, wants string) {
	t.Helper()
	class := classOf[object.GetNamespace()]
	letter := wants[slices.Index(classes, class)]
	var want []string
	objects := "workloads"
	if object.GetKind() == "Pod" {
		objects, want = "pods", []string{mutator}
	}
	if policy := map[byte]string{'R': "closed", 'o': "open"}[letter]; policy != "" {
		want = append(want, fmt.Sprintf("%s.%s.%s.graceguard.io", policy, objects, class))
	}
	called, err := r.try(t, old, object)
	if !slices.Equal(called, want) || (err != nil) != (letter == 'R') {
		t.Errorf("%s in %s, %s: called %v, want %v; error: %v", object.GetKind(), object.GetNamespace(), name, called, want, err)
	}
}

func (r *recorder) expectAll(t *testing.T, kind workload.Kind, cases []workloadCase) {
	t.Helper()
	for _, test := range cases {
		for _, namespace := range oneOfEachClass {
			var old *unstructured.Unstructured
			if test.old != nil {
				old = test.old.workload(kind, namespace)
			}
			r.expect(t, test.name, old, test.now.workload(kind, namespace), test.want)
		}
	}
}

func TestEntriesWithTheWebhookDown(t *testing.T) {
	t.Parallel()
	plane := installed(t)
	expect.NoError(t, plane.InstallSchemaless("argoproj.io", "v1alpha1", "Rollout"))
	for name := range classOf {
		if name != "default" {
			expect.NoError(t, plane.Client.Create(t.Context(), &corev1.Namespace{
				ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{annotation.Mode: name}},
			}))
		}
	}
	r := newRecorder(t, plane)
	r.route(t, "enforce")

	t.Run("pods", func(t *testing.T) {
		for _, test := range podCases {
			for namespace := range classOf {
				r.expect(t, test.name, nil, test.pod.pod(namespace), test.want)
			}
		}
		r.expect(t, "40,000 annotations", nil, shape{own: crowded()}.pod("default"), enforced)
	})
	t.Run("workloads", func(t *testing.T) {
		r.expectAll(t, workload.Deployment, deploymentCases())
		r.expectAll(t, workload.CronJob, jobTemplateCases)
		for _, kind := range workload.Kinds {
			r.expectAll(t, kind, everyKindCases)
			if kind.Kind != "Job" {
				r.expectAll(t, kind, templateCases)
			}
		}
	})
	t.Run("scaling", func(t *testing.T) {
		for _, namespace := range oneOfEachClass {
			old := shape{own: explicit}.workload(workload.Deployment, namespace)
			scaled := old.DeepCopy()
			expect.NoError(t, unstructured.SetNestedField(scaled.Object, int64(9), "spec", "replicas"))
			r.expect(t, "scaled", old, scaled, passes)
		}
	})
	t.Run("odd Rollouts", func(t *testing.T) {
		for _, text := range oddRollouts {
			rollout := func(own notes) *unstructured.Unstructured {
				var spec map[string]any
				expect.NoError(t, json.Unmarshal([]byte(text), &spec))
				return shape{own: own}.object("argoproj.io/v1alpha1", "Rollout", "default", spec)
			}
			r.expect(t, text, nil, rollout(delay), enforced)
			r.expect(t, text, rollout(delay), rollout(notes{"dereg-delay": "30", "example.com/note": "new"}), passes)
			if !strings.Contains(text, annotation.Prefix) {
				r.expect(t, text, nil, rollout(nil), unmanaged)
			}
		}
	})
	t.Run("mirror pods", func(t *testing.T) {
		mirror := shape{own: notes{"mode": "enforce", corev1.MirrorPodAnnotationKey: "1"}}
		for _, namespace := range oneOfEachClass {
			if called, err := r.try(t, nil, mirror.pod(namespace)); !slices.Equal(called, []string{mutator}) || err != nil {
				t.Errorf("%s: called %v; error: %v", namespace, called, err)
			}
		}
	})
	t.Run("never called", func(t *testing.T) {
		changes := [][2]*unstructured.Unstructured{
			{nil, shape{own: explicit}.pod("kube-system")},
			{nil, shape{own: explicit}.workload(workload.Deployment, "kube-system")},
			{nil, shape{own: explicit}.workload(workload.Deployment, controlplane.Namespace)},
			{shape{}.pod("strict"), shape{own: explicit}.pod("strict")},
		}
		for i, change := range changes {
			if called, err := r.try(t, change[0], change[1]); called != nil || err != nil {
				t.Errorf("change %d: called %v; error: %v", i, called, err)
			}
		}
	})
	t.Run("no expression failed", func(t *testing.T) {
		for line := range strings.Lines(kubectl(t, plane, "", "get", "--raw", "/metrics")) {
			if strings.HasPrefix(line, "apiserver_admission_match_condition_evaluation_errors_total") {
				t.Error(line)
			}
		}
	})
	t.Run("a lenient default mode", func(t *testing.T) {
		r.route(t, "audit")
		r.expectAll(t, workload.Deployment, []workloadCase{
			{"annotated", nil, shape{own: delay}, "RRoo"},
			{"enforce", nil, shape{own: explicit}, alwaysRefused},
		})
		r.expect(t, "annotated", nil, shape{own: delay}.pod("default"), "RRoo")
		r.expect(t, "enforce", nil, shape{own: explicit}.pod("default"), alwaysRefused)
	})
}
