//go:build istio

// Package istio runs graceguard beside Istio's own injection webhook, on a real API server. The injector's
// templates, values and selectors come from Istio's chart. No proxy runs.
package istio

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/test/internal/chart"
	"graceguard.io/graceguard/test/internal/controlplane"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/observer"
	"graceguard.io/graceguard/test/internal/repo"
)

// With a dereg-delay of 30s and a drain of 12s, the app holds for 30s + 5s of margin, a classic proxy outlives its
// drain, and the grace period exceeds that and 5s of buffer.
const appSleep, proxySleep, leastGrace = 35, 47, 53

const proxyName = "istio-proxy"

// serviceAccount is named in every pod, since the proxy mounts its token and this API server sets no default.
const serviceAccount = "default"

// setup is one way to install Istio.
type setup struct {
	native bool
	// first says that the API server calls Istio before graceguard.
	first        bool
	reinvocation admissionregistrationv1.ReinvocationPolicyType
}

// name is that of its webhook configuration, and of the one namespace that it injects into. The API server calls
// the configurations in the order of their names, and Istio's usual name comes after graceguard's.
func (s setup) name() string {
	order, sidecar, reinvocation := "istio-last", "classic", "once"
	if s.first {
		order = "first-istio"
	}
	if s.native {
		sidecar = "native"
	}
	if s.reinvocation == admissionregistrationv1.IfNeededReinvocationPolicy {
		reinvocation = "reinvoked"
	}
	return order + "-" + sidecar + "-" + reinvocation
}

func goCommand(t *testing.T, args ...string) string {
	cmd := exec.Command("go", args...)
	cmd.Dir = repo.Path("test", "neighbours", "istio")
	output, err := repo.Output(cmd)
	expect.NoError(t, err)
	return output
}

// istiodChart renders the chart that comes with the Istio module.
func istiodChart(t *testing.T) chart.Objects {
	helm, err := repo.Tool("helm")
	expect.NoError(t, err)
	source := goCommand(t, "list", "-m", "-f", "{{.Dir}}", "istio.io/istio")
	text, err := repo.Output(exec.Command(helm, "template", "istiod", filepath.Join(source, "manifests/charts/istio-control/istio-discovery"), "--namespace", "istio-system"))
	expect.NoError(t, err)
	return chart.Parse(t, text)
}

func startInjector(t *testing.T, binary string, istiod chart.Objects, native bool) (address admissionregistrationv1.WebhookClientConfig) {
	cmd := exec.Command(binary)
	for _, key := range []string{"config", "values"} {
		file := filepath.Join(t.TempDir(), key)
		expect.NoError(t, os.WriteFile(file, []byte(chart.Get[corev1.ConfigMap](t, istiod, "ConfigMap/istio-sidecar-injector").Data[key]), 0o600))
		cmd.Args = append(cmd.Args, file)
	}
	cmd.Env, cmd.Stderr = append(os.Environ(), fmt.Sprint("ENABLE_NATIVE_SIDECARS=", native)), t.Output()
	stdin, err := cmd.StdinPipe()
	expect.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	expect.NoError(t, err)
	expect.NoError(t, cmd.Start())
	t.Cleanup(func() {
		expect.NoError(t, stdin.Close())
		expect.NoError(t, cmd.Wait())
	})
	expect.NoError(t, json.NewDecoder(stdout).Decode(&address))
	return address
}

// install registers the injector, and waits until the API server calls it.
func (s setup) install(t *testing.T, plane *controlplane.Plane, istiod chart.Objects, address admissionregistrationv1.WebhookClientConfig) {
	configuration := chart.Get[admissionregistrationv1.MutatingWebhookConfiguration](t, istiod, "MutatingWebhookConfiguration/istio-sidecar-injector")
	configuration.Name = s.name()
	for i := range configuration.Webhooks {
		entry := &configuration.Webhooks[i]
		entry.ClientConfig, entry.ReinvocationPolicy, entry.TimeoutSeconds = address, &s.reinvocation, new(int32(30))
		entry.NamespaceSelector.MatchLabels = map[string]string{corev1.LabelMetadataName: s.name()}
	}
	expect.NoError(t, plane.Client.Create(t.Context(), configuration))
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.name(), Labels: map[string]string{"istio-injection": "enabled"}}}
	expect.NoError(t, plane.Client.Create(t.Context(), namespace))
	expect.Eventually(t, func() error {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.name(), Name: "canary"}, Spec: templates()["plain"].Spec}
		pod.Spec.ServiceAccountName = serviceAccount
		if err := plane.Client.Create(t.Context(), pod, client.DryRunAll); err != nil || find(pod, proxyName) == nil {
			return fmt.Errorf("no proxy was injected (%w)", err)
		}
		return nil
	})
}

func find(pod *corev1.Pod, name string) *corev1.Container {
	for _, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		if container.Name == name {
			return &container
		}
	}
	return nil
}

func preStop(container *corev1.Container) corev1.LifecycleHandler {
	if container.Lifecycle == nil || container.Lifecycle.PreStop == nil {
		return corev1.LifecycleHandler{}
	}
	return *container.Lifecycle.PreStop
}

func expectSleep(t *testing.T, container *corev1.Container, seconds int64) {
	t.Helper()
	if hook := preStop(container); hook.Sleep == nil || hook.Sleep.Seconds != seconds {
		t.Errorf("%s has the hook %s, want a sleep of %ds", container.Name, &hook, seconds)
	}
}

func (s setup) expectProtected(t *testing.T, pod *corev1.Pod) {
	t.Helper()
	expectSleep(t, find(pod, "app"), appSleep)
	switch proxy := find(pod, proxyName); {
	case proxy == nil || proxy.Image == "auto" || (proxy.RestartPolicy != nil) != s.native:
		t.Errorf("Istio did not inject the proxy that it was set up for: %v", proxy)
	case !s.native:
		expectSleep(t, proxy, proxySleep)
	case preStop(proxy).Exec == nil:
		t.Errorf("the native proxy lost Istio's own hook, which drains it: %v", proxy.Lifecycle)
	}
	if grace := *pod.Spec.TerminationGracePeriodSeconds; grace < leastGrace {
		t.Errorf("the grace period is %ds, want at least %ds", grace, leastGrace)
	}
}

// templates returns the ways in which users write a pod for Istio.
func templates() map[string]corev1.PodTemplateSpec {
	app := corev1.Container{Name: "app", Image: "example.com/app:1", Ports: []corev1.ContainerPort{{ContainerPort: 8080}}}
	placeholder := corev1.Container{Name: proxyName, Image: "auto", Resources: corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("50m")},
	}}
	// This setting moves a classic proxy to the front, and gives it a postStart hook.
	waitForProxy := metav1.ObjectMeta{Annotations: map[string]string{"proxy.istio.io/config": "holdApplicationUntilProxyStarts: true"}}
	return map[string]corev1.PodTemplateSpec{
		"plain":                       {Spec: corev1.PodSpec{Containers: []corev1.Container{app}}},
		"placeholder":                 {Spec: corev1.PodSpec{Containers: []corev1.Container{app, placeholder}}},
		"placeholder-first":           {Spec: corev1.PodSpec{Containers: []corev1.Container{placeholder, app}}},
		"waits-for-proxy":             {ObjectMeta: waitForProxy, Spec: corev1.PodSpec{Containers: []corev1.Container{app}}},
		"placeholder-waits-for-proxy": {ObjectMeta: waitForProxy, Spec: corev1.PodSpec{Containers: []corev1.Container{app, placeholder}}},
	}
}

func (s setup) test(t *testing.T, plane *controlplane.Plane, name string, template corev1.PodTemplateSpec) {
	template.Labels = map[string]string{"app": name}
	template.Spec.ServiceAccountName = serviceAccount
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, annotation.DeregDelay, "30s")
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, annotation.DrainP99, "12s")
	t.Run("bare pod", func(t *testing.T) {
		pod := (&corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}).DeepCopy()
		pod.Namespace, pod.Name = s.name(), name
		expect.NoError(t, plane.Client.Create(t.Context(), pod))
		s.expectProtected(t, pod)
	})
	t.Run("pod of a Deployment", func(t *testing.T) {
		kubelet := observer.Kubelet{Client: plane.Client}
		replicaSet, err := kubelet.Deploy(t.Context(), &appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Namespace: s.name(), Name: name},
			Spec:       appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: *template.DeepCopy()},
		})
		expect.NoError(t, err)
		pod, err := kubelet.Run(t.Context(), replicaSet)
		expect.NoError(t, err)
		s.expectProtected(t, pod)
	})
}

func TestInjection(t *testing.T) {
	binary := repo.Path("bin", "test", "istio-injector")
	goCommand(t, "build", "-ldflags=-s -w", "-o", binary, ".")
	istiod := istiodChart(t)
	plane := controlplane.New(t, controlplane.Options{})
	_, err := plane.StartWebhook(controlplane.WebhookOptions{})
	expect.NoError(t, err)
	expect.NoError(t, plane.RelaxTimeouts())

	for _, native := range []bool{false, true} {
		address := startInjector(t, binary, istiod, native)
		for _, first := range []bool{false, true} {
			for _, reinvocation := range []admissionregistrationv1.ReinvocationPolicyType{"Never", "IfNeeded"} {
				s := setup{native, first, reinvocation}
				s.install(t, plane, istiod, address)
				for name, template := range templates() {
					t.Run(s.name()+"/"+name, func(t *testing.T) { s.test(t, plane, name, template) })
				}
			}
		}
	}
}
