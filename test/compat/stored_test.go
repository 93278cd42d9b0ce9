// Package compat proves that what the release stored still opens whole.
package compat

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/observer"
)

// The released binary wrote testdata/pod.json as a webhook, and testdata/drainprofile.json as observe, on a real
// API server with a simulated kubelet. Both are what kubectl printed. Never regenerate them.

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	expect.NoError(t, err)
	return content
}

func TestReleasedRecordOpensWhole(t *testing.T) {
	var pod corev1.Pod
	expect.NoError(t, json.Unmarshal(read(t, "testdata/pod.json"), &pod))
	record, readable := annotation.ReadRecord(pod.Annotations)
	if written := pod.Annotations[annotation.Applied]; !readable || record.String() != written {
		t.Errorf("the record\n%s\nwas read as\n%s", written, record)
	}
}

func releasedProfile(t *testing.T) *unstructured.Unstructured {
	profile := &unstructured.Unstructured{}
	expect.NoError(t, profile.UnmarshalJSON(read(t, "testdata/drainprofile.json")))
	return profile
}

// expectWhole compares a profile's spec and status with the released ones. The status may have gained fields.
func expectWhole(t *testing.T, profile runtime.Object) {
	t.Helper()
	type content struct{ Spec, Status map[string]any }
	var want, got content
	encoded, err := json.Marshal(profile)
	expect.NoError(t, err)
	expect.NoError(t, json.Unmarshal(encoded, &got))
	expect.NoError(t, json.Unmarshal(read(t, "testdata/drainprofile.json"), &want))
	for field := range got.Status {
		if _, released := want.Status[field]; !released {
			delete(got.Status, field)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the profile changed (-released +now):\n%s", diff)
	}
}

func TestReleasedProfileOpensWhole(t *testing.T) {
	var profile v1alpha1.DrainProfile
	expect.NoError(t, json.Unmarshal(read(t, "testdata/drainprofile.json"), &profile))
	expectWhole(t, profile.DeepCopyObject())
}

func TestReleasedProfileFitsTheCRD(t *testing.T) {
	t.Parallel()
	plane := observer.NewPlane(t)
	profile, strict := releasedProfile(t), client.FieldValidation(metav1.FieldValidationStrict)
	profile.SetNamespace("default")
	profile.SetResourceVersion("")
	expect.NoError(t, plane.Client.Create(t.Context(), profile, strict))
	profile.Object["status"] = releasedProfile(t).Object["status"]
	expect.NoError(t, plane.Client.Status().Update(t.Context(), profile, strict))

	var stored v1alpha1.DrainProfile
	expect.NoError(t, plane.Client.Get(t.Context(), client.ObjectKeyFromObject(profile), &stored))
	expectWhole(t, &stored)
}
