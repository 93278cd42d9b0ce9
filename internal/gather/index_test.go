package gather

import (
	"reflect"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/gather/drainprofile"
)

// The test fills every list of the status, so it also covers one that is added later.
func TestTheIndexKeepsNoneOfAProfilesHistory(t *testing.T) {
	profile := &v1alpha1.DrainProfile{Status: v1alpha1.DrainProfileStatus{Samples: 7}}
	for _, value := range reflect.ValueOf(&profile.Status).Elem().Fields() {
		if value.Kind() == reflect.Slice {
			value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		}
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(profile)
	if err != nil {
		t.Fatal(err)
	}
	kind := ContextKinds[slices.IndexFunc(ContextKinds, func(k ContextKind) bool { return k.GroupVersionKind == drainprofile.Kind })]
	kept, err := kind.decode(&unstructured.Unstructured{Object: content})
	if err != nil {
		t.Fatal(err)
	}
	if got := kept.(*v1alpha1.DrainProfile).Status; !reflect.DeepEqual(got, v1alpha1.DrainProfileStatus{Samples: 7}) {
		t.Errorf("it keeps %+v", got)
	}
}
