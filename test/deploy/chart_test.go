package deploy_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"graceguard.io/graceguard/config"
	"graceguard.io/graceguard/test/internal/chart"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/repo"
)

const everyOption = `
hostNetwork: true
certificate: {certManager: true}
monitoring: {serviceMonitor: true, prometheusRule: true, dashboard: true, labels: {release: prometheus}}
config: {defaults: {mode: audit, deregDelay: 1.5, drainP99: auto, margin: 10, buffer: 1s, traffic: served, witness: always, sidecars: [proxy], ignore: [drain-unknown]}, graceCeiling: 15m,
  helpURL: 'https://wiki.example.com/a?b=c&d'}
`

func podOf(t *testing.T, objects chart.Objects, deployment string) corev1.PodTemplateSpec {
	return chart.Get[appsv1.Deployment](t, objects, "Deployment/"+deployment).Spec.Template
}

func field(t *testing.T, objects chart.Objects, key string, path ...string) string {
	t.Helper()
	value, _, err := unstructured.NestedString(chart.Get[unstructured.Unstructured](t, objects, key).Object, path...)
	expect.NoError(t, err)
	return value
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestPlainManifestsMatchTheChart(t *testing.T) {
	rendered, err := repo.Output(exec.Command(repo.Path("hack", "manifests")))
	expect.NoError(t, err)
	committed, err := os.ReadFile(repo.Path("deploy", "manifests.yaml"))
	expect.NoError(t, err)
	equal(t, "deploy/manifests.yaml is stale; run make manifests", string(committed), rendered+"\n")
	_, err = config.Load(repo.Path("deploy", "config.yaml"))
	expect.NoError(t, err)
}

func TestRendersTheSameEachTime(t *testing.T) {
	for _, values := range []string{"", everyOption} {
		first, err := chart.Template(values)
		expect.NoError(t, err)
		upgraded, err := chart.Template(values, "--is-upgrade")
		expect.NoError(t, err)
		equal(t, "the second rendering", upgraded, first)
	}
}

func TestAnotherNamespace(t *testing.T) {
	text, err := chart.Template(everyOption, "--namespace", "platform")
	expect.NoError(t, err)
	if strings.Contains(text, "graceguard-system") {
		t.Error("the default namespace is written into the chart")
	}
}

func TestConfigReachesThePods(t *testing.T) {
	objects := chart.Render(t, everyOption)
	path := filepath.Join(t.TempDir(), "config.yaml")
	expect.NoError(t, os.WriteFile(path, []byte(podOf(t, objects, "graceguard").Annotations["graceguard-config"]), 0o600))
	loaded, err := config.Load(path)
	expect.NoError(t, err)
	equal(t, "the config", loaded, config.Config{
		Defaults: config.Defaults{
			Mode: "audit", DeregDelay: "1.5", DrainP99: "auto", Margin: "10", Buffer: "1s", Traffic: "served", Witness: "always",
			Sidecars: []string{"proxy"}, Ignore: []string{"drain-unknown"},
		},
		GraceCeiling: "15m", HelpURL: "https://wiki.example.com/a?b=c&d",
	})
	changed := chart.Render(t, everyOption, "--set", "config.defaults.margin=11")
	for _, name := range []string{"graceguard", "graceguard-observe"} {
		if cmp.Equal(podOf(t, objects, name), podOf(t, changed, name)) {
			t.Errorf("a changed config does not restart %s", name)
		}
	}
}

func TestPodOptions(t *testing.T) {
	objects := chart.Render(t, `{enabled: true, podAnnotations: {sidecar.istio.io/inject: "false"}, affinity: {nodeAffinity: {}},
  podLabels: {team: platform, app.kubernetes.io/component: mine}}`)
	for name, component := range map[string]string{"graceguard": "webhook", "graceguard-observe": "observe"} {
		pod := podOf(t, objects, name)
		equal(t, name, pod.Labels, map[string]string{"team": "platform", "app.kubernetes.io/name": "graceguard", "app.kubernetes.io/component": component})
		equal(t, name, pod.Annotations, map[string]string{"sidecar.istio.io/inject": "false", "graceguard-config": "{}"})
		equal(t, name, pod.Spec.Affinity, &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{}})
		equal(t, "a user, which OpenShift would refuse", pod.Spec.SecurityContext.RunAsUser, nil)
	}
}

func TestExcludedNamespaces(t *testing.T) {
	objects := chart.Render(t, `excludedNamespaces: [karpenter, "123"]`)
	args := podOf(t, objects, "graceguard-observe").Spec.Containers[0].Args
	equal(t, "observe's last flags", args[len(args)-2:], []string{"--exclude-namespace=karpenter", "--exclude-namespace=123"})
	for _, kind := range []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"} {
		for _, entry := range chart.Get[admissionv1.ValidatingWebhookConfiguration](t, objects, kind+"/graceguard").Webhooks {
			equal(t, entry.Name, entry.NamespaceSelector.MatchExpressions[0].Values, []string{"kube-system", "graceguard-system", "karpenter", "123"})
		}
	}
}

func TestImage(t *testing.T) {
	objects := chart.Render(t, "image: {repository: registry.example:5000/graceguard, tag: 20260101}")
	for key, object := range objects {
		if object.GetKind() == "Deployment" {
			image := chart.Get[appsv1.Deployment](t, objects, key).Spec.Template.Spec.Containers[0].Image
			equal(t, key, image, "registry.example:5000/graceguard:20260101")
		}
	}
}

// A new replica needs as long to join the Service as an old one needs to leave it. make first-minute shows the effect.
func TestAnInstallWaitsForTheService(t *testing.T) {
	webhook := chart.Get[appsv1.Deployment](t, chart.Render(t, ""), "Deployment/graceguard").Spec
	equal(t, "minReadySeconds", int64(webhook.MinReadySeconds), webhook.Template.Spec.Containers[0].Lifecycle.PreStop.Sleep.Seconds)
}

func TestHostNetwork(t *testing.T) {
	deployment := chart.Get[appsv1.Deployment](t, chart.Render(t, "{hostNetwork: true, ports: {webhook: 10270}}"), "Deployment/graceguard")
	pod := deployment.Spec.Template.Spec
	equal(t, "hostNetwork", pod.HostNetwork, true)
	equal(t, "maxSurge", deployment.Spec.Strategy.RollingUpdate.MaxSurge.IntValue(), 0)
	equal(t, "the port", pod.Containers[0].Ports[0], corev1.ContainerPort{Name: "webhook", ContainerPort: 10270})
	equal(t, "the flag", slices.Contains(pod.Containers[0].Args, "--address=:10270"), true)
}

func TestMountedCertificates(t *testing.T) {
	mounted := func(values, secret string) chart.Objects {
		objects := chart.Render(t, values)
		pod := podOf(t, objects, "graceguard").Spec
		equal(t, "the Secret", pod.Volumes[1].Secret.SecretName, secret)
		equal(t, "--cert-dir", slices.Contains(pod.Containers[0].Args, "--cert-dir="+pod.Containers[0].VolumeMounts[1].MountPath), true)
		text, err := chart.Template(values)
		expect.NoError(t, err)
		if strings.Contains(text, "graceguard-ca") || strings.Contains(text, "validatingwebhookconfigurations") {
			t.Error("the rights to manage a CA remain")
		}
		return objects
	}

	objects := mounted("certificate: {certManager: true}", "graceguard-tls")
	equal(t, "the Certificate's Secret", field(t, objects, "Certificate/graceguard", "spec", "secretName"), "graceguard-tls")
	issuer := "Issuer/" + field(t, objects, "Certificate/graceguard", "spec", "issuerRef", "name")
	equal(t, "the issuer's CA", field(t, objects, issuer, "spec", "ca", "secretName"), field(t, objects, "Certificate/graceguard-root", "spec", "secretName"))
	for _, kind := range []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"} {
		equal(t, kind, field(t, objects, kind+"/graceguard", "metadata", "annotations", "cert-manager.io/inject-ca-from"), "graceguard-system/graceguard")
	}

	objects = mounted("certificate: {certManager: true, issuerRef: {kind: ClusterIssuer, name: company}}", "graceguard-tls")
	equal(t, "the issuer", field(t, objects, "Certificate/graceguard", "spec", "issuerRef", "name"), "company")
	equal(t, "an issuer of its own", objects["Issuer/graceguard"], nil)

	objects = mounted("certificate: {secretName: own, caBundle: PEM}", "own")
	for _, entry := range chart.Get[admissionv1.ValidatingWebhookConfiguration](t, objects, "ValidatingWebhookConfiguration/graceguard").Webhooks {
		equal(t, entry.Name, string(entry.ClientConfig.CABundle), "PEM")
	}
}

func TestBadValuesAreNamed(t *testing.T) {
	for values, want := range map[string]string{
		"hostnetwork: true":                                 "hostnetwork",
		"config: {defaults: {mode: strict}}":                "/config/defaults/mode",
		"config: {defaults: {margn: 7s}}":                   "margn",
		"image: {tag: 1.10}":                                "/image/tag",
		"certificate: {secretName: own}":                    "go together",
		"certificate: {certManager: true, secretName: own}": "but not both",
		"certificate: {issuerRef: {name: company}}":         "needs certificate.certManager",
	} {
		if _, err := chart.Template(values); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", values, err, want)
		}
	}
	if _, err := chart.Template("", "--kube-version", "1.29.4"); err == nil || !strings.Contains(err.Error(), "1.30") {
		t.Errorf("Kubernetes 1.29: got %v", err)
	}
}
