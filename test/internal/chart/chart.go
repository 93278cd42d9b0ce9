// Package chart renders the Helm chart, and installs it on an API server that has no node.
package chart

import (
	"encoding/json"
	"errors"
	"io"
	"os/exec"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/test/internal/controlplane"
	"graceguard.io/graceguard/test/internal/repo"
)

// Template returns what helm template prints, for a values file with this text. Later flags win.
func Template(values string, flags ...string) (string, error) {
	helm, err := repo.Tool("helm")
	if err != nil {
		return "", err
	}
	cmd := exec.Command(helm, append([]string{
		"template", "graceguard", repo.Path("deploy", "chart"), "--namespace", controlplane.Namespace, "--values", "-",
	}, flags...)...)
	cmd.Stdin = strings.NewReader(values)
	return repo.Output(cmd)
}

// Objects are manifests by "Kind/name".
type Objects map[string]*unstructured.Unstructured

// Render is Template, parsed.
func Render(t testing.TB, values string, flags ...string) Objects {
	t.Helper()
	text, err := Template(values, flags...)
	if err != nil {
		t.Fatal(err)
	}
	return Parse(t, text)
}

// Parse reads YAML documents.
func Parse(t testing.TB, text string) Objects {
	t.Helper()
	objects := Objects{}
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(text)); ; {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(object); errors.Is(err, io.EOF) {
			return objects
		} else if err != nil {
			t.Fatal(err)
		}
		if object.GetKind() != "" {
			objects[object.GetKind()+"/"+object.GetName()] = object
		}
	}
}

// Get returns one of the objects as its Go type.
func Get[T any](t testing.TB, objects Objects, key string) *T {
	t.Helper()
	object, found := objects[key]
	if !found {
		t.Fatalf("there is no %s", key)
	}
	typed := new(T)
	text, err := object.MarshalJSON()
	if err := errors.Join(err, json.Unmarshal(text, typed)); err != nil {
		t.Fatalf("%s: %v", key, err)
	}
	return typed
}

// Route applies the webhook configurations, with their Service led to a loopback port.
// Each entry's path becomes /PREFIX/NAME, so that a test's server can tell which was called.
func (o Objects) Route(t testing.TB, plane *controlplane.Plane, port int, prefix string) {
	t.Helper()
	service := o["Service/graceguard"].DeepCopy()
	service.Object["spec"] = map[string]any{"type": "ExternalName", "externalName": "127.0.0.1"}
	routed := []*unstructured.Unstructured{service}
	for _, kind := range []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"} {
		configuration := o[kind+"/graceguard"].DeepCopy()
		for _, item := range configuration.Object["webhooks"].([]any) {
			entry := item.(map[string]any)
			target := entry["clientConfig"].(map[string]any)["service"].(map[string]any)
			target["port"], target["path"] = int64(port), "/"+prefix+"/"+entry["name"].(string)
			entry["timeoutSeconds"] = int64(30) // A busy machine is not a failed call.
		}
		routed = append(routed, configuration)
	}
	for _, object := range routed {
		err := plane.Client.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("chart"), client.ForceOwnership)
		if err != nil {
			t.Fatal(err)
		}
	}
}
