// Package compat proves that what users stored with an earlier release still opens whole.
//
// Released binaries wrote the JSON files in testdata, on a real API server with a simulated kubelet. The objects are
// what kubectl printed, and baseline.json is that of testdata/repository. Never regenerate them.
package compat

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/observer"
	"graceguard.io/graceguard/test/internal/repo"
)

func load(t *testing.T, file string, into any) {
	t.Helper()
	content, err := os.ReadFile("testdata/" + file)
	expect.NoError(t, err)
	expect.NoError(t, json.Unmarshal(content, into))
}

func TestReleasedRecordOpensWhole(t *testing.T) {
	var pod corev1.Pod
	load(t, "pod.json", &pod)
	record, readable := annotation.ReadRecord(pod.Annotations)
	if written := pod.Annotations[annotation.Applied]; !readable || record.String() != written {
		t.Errorf("the record\n%s\nwas read as\n%s", written, record)
	}
}

// expectWhole compares an object's spec and status with the released ones. The status may have gained fields.
func expectWhole(t *testing.T, file string, object client.Object) {
	t.Helper()
	var want, got struct{ Spec, Status map[string]any }
	load(t, file, &want)
	encoded, err := json.Marshal(object)
	expect.NoError(t, err)
	expect.NoError(t, json.Unmarshal(encoded, &got))
	for field := range got.Status {
		if _, released := want.Status[field]; !released {
			delete(got.Status, field)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s changed (-released +now):\n%s", file, diff)
	}
}

// The CRD no longer takes an empty selector in a new policy, so test/deploy upgrades a cluster that has one.
func TestReleasedObjectsOpenWhole(t *testing.T) {
	for file, object := range map[string]client.Object{
		"drainprofile.json": &v1alpha1.DrainProfile{}, "drainprofile-delays.json": &v1alpha1.DrainProfile{},
		"shutdownpolicy.json": &v1alpha1.ShutdownPolicy{}, "shutdownpolicy-empty-selector.json": &v1alpha1.ShutdownPolicy{},
	} {
		load(t, file, object)
		expectWhole(t, file, object)
	}
}

func TestReleasedObjectsFitTheCRDs(t *testing.T) {
	t.Parallel()
	plane, strict := observer.NewPlane(t), client.FieldValidation(metav1.FieldValidationStrict)
	for file, stored := range map[string]client.Object{
		"drainprofile.json": &v1alpha1.DrainProfile{}, "drainprofile-delays.json": &v1alpha1.DrainProfile{}, "shutdownpolicy.json": &v1alpha1.ShutdownPolicy{},
	} {
		var object unstructured.Unstructured
		load(t, file, &object)
		status := object.Object["status"]
		object.SetResourceVersion("")
		object.SetName(file)
		if object.GetNamespace() != "" {
			object.SetNamespace("default")
		}
		expect.NoError(t, plane.Client.Create(t.Context(), &object, strict))
		object.Object["status"] = status
		expect.NoError(t, plane.Client.Status().Update(t.Context(), &object, strict))
		expect.NoError(t, plane.Client.Get(t.Context(), client.ObjectKeyFromObject(&object), stored))
		expectWhole(t, file, stored)
	}
}

func TestReleasedBaselineStillExcusesItsFindings(t *testing.T) {
	t.Parallel()
	binary, err := repo.Graceguard()
	expect.NoError(t, err)
	check := func(flags ...string) (string, error) {
		cmd := exec.Command(binary, append([]string{"check", "repository", "--fail-on", "warning"}, flags...)...)
		cmd.Dir = "testdata"
		return repo.Output(cmd)
	}
	if _, err := check(); err == nil {
		t.Error("the repository must fail without its baseline")
	}
	if output, err := check("--baseline", "baseline.json"); err != nil || !strings.Contains(output, "0 new or worse") {
		t.Errorf("%v\n%s", err, output)
	}
}
