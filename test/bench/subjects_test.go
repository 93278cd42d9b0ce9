//go:build bench

package bench

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"graceguard.io/graceguard/test/internal/controlplane"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/repo"
)

// The owner that testdata/pod.json and the captured review name.
const capturedSet, capturedUID = "checkout-7d9f8b6c54", "5f0c2c1e-8a57-4d0b-9c55-0b6f3a1d7e42"

func read(b *testing.B, path ...string) []byte {
	text, err := os.ReadFile(repo.Path(path...))
	expect.NoError(b, err)
	return text
}

// baseline is a running floor or stock webhook.
type baseline struct {
	url string
	pid int
	ca  []byte
}

func startBaseline(b *testing.B, plane *controlplane.Plane, name string, flags ...string) baseline {
	program, err := repo.Build("./test/bench/"+name, name)
	expect.NoError(b, err)
	chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	expect.NoError(b, err)
	dir := b.TempDir()
	expect.NoError(b, errors.Join(os.WriteFile(filepath.Join(dir, "tls.crt"), chain, 0o600), os.WriteFile(filepath.Join(dir, "tls.key"), key, 0o600)))
	free, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	expect.NoError(b, err)
	expect.NoError(b, free.Close())
	cmd := exec.Command(program, append(flags, "-cert-dir", dir, "-port", strconv.Itoa(free.Addr().(*net.TCPAddr).Port))...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+plane.Kubeconfig)
	expect.NoError(b, cmd.Start())
	b.Cleanup(func() {
		expect.NoError(b, cmd.Process.Kill())
		_ = cmd.Wait() // It was killed.
	})
	return baseline{url: "https://" + free.Addr().String(), pid: cmd.Process.Pid, ca: chain}
}

func (l baseline) subject(name, path string, review []byte) *subject {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(l.ca)
	return &subject{name: name, url: l.url + path, pid: l.pid, client: http1(&tls.Config{RootCAs: roots}), bodies: [][]byte{review}, want: `"patch":`}
}

func direct(b *testing.B, webhook *controlplane.Webhook, name, want string, reviews ...[]byte) *subject {
	config, err := webhook.TLSConfig()
	expect.NoError(b, err)
	return &subject{name: name, url: webhook.URL + "/mutate", pid: webhook.PID(), client: http1(config), bodies: reviews, want: want}
}

// startLimited starts the checkout's webhook with the chart's memory limit.
func startLimited(b *testing.B, plane *controlplane.Plane, kubeconfig string) *controlplane.Webhook {
	webhook, err := plane.StartWebhook(controlplane.WebhookOptions{Kubeconfig: kubeconfig, Env: []string{"GOMEMLIMIT=512MiB"}})
	expect.NoError(b, err)
	return webhook
}

// withOthers is ours, followed by the same calls to each graceguard binary that GRACEGUARD_BASELINE lists.
func withOthers(b *testing.B, webhook *controlplane.Webhook, ours *subject) []*subject {
	subjects := []*subject{ours}
	for _, binary := range filepath.SplitList(os.Getenv("GRACEGUARD_BASELINE")) {
		webhook.Options.Binary = binary
		other, err := webhook.StartReplica()
		expect.NoError(b, err)
		b.Cleanup(other.Kill)
		subjects = append(subjects, direct(b, other, ours.name+", "+binary, ours.want, ours.bodies...))
	}
	return subjects
}

func logCosts(b *testing.B, subjects []*subject) {
	for _, s := range subjects {
		b.Logf("CPU %4.0f µs a call   peak RSS %3.0f MiB   %s", s.cpuMicros(), peakMiB(b, s.pid), s.name)
	}
}

// app is a Deployment of testdata/pod.json, as kubectl applies it, with its Service and an old and a current ReplicaSet.
type app struct {
	name string
	set  *appsv1.ReplicaSet
}

func createApp(b *testing.B, plane *controlplane.Plane, namespace, name string) (app, error) {
	var pod corev1.Pod
	if err := json.Unmarshal(read(b, "test", "bench", "testdata", "pod.json"), &pod); err != nil {
		return app{}, err
	}
	pod.Labels["app.kubernetes.io/name"] = name
	selector := map[string]string{"app.kubernetes.io/name": name, "app.kubernetes.io/instance": pod.Labels["app.kubernetes.io/instance"]}
	meta := metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: pod.Labels}
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels, Annotations: pod.Annotations}, Spec: pod.Spec}
	deployment := &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: selector}, Template: template}}
	applied, err := json.Marshal(deployment)
	deployment.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: string(applied)}
	service := &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{ClusterIP: "None", Selector: selector, Ports: []corev1.ServicePort{{Port: 80}}}}
	err = errors.Join(err, plane.Client.Create(b.Context(), deployment), plane.Client.Create(b.Context(), service))
	created := app{name: name}
	for _, hash := range []string{"-54c8f9d7b6", "-7d9f8b6c54"} {
		created.set = &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Selector: deployment.Spec.Selector, Template: template}}
		created.set.Name += hash
		created.set.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(deployment, appsv1.SchemeGroupVersion.WithKind("Deployment"))}
		err = errors.Join(err, plane.Client.Create(b.Context(), created.set))
	}
	return created, err
}

// own makes the captured pod or review one of this app's.
func (a app) own(text []byte) []byte {
	return []byte(strings.NewReplacer(
		capturedUID, string(a.set.UID), capturedSet, a.set.Name, `"floor-patch"`, strconv.Quote(a.set.Namespace),
		`"app.kubernetes.io/name":"checkout"`, fmt.Sprintf(`"app.kubernetes.io/name":%q`, a.name),
	).Replace(string(text)))
}

func capturedReview(b *testing.B) []byte { return read(b, "webhook", "testdata", "review.json") }

func unmanaged(text []byte) []byte {
	return bytes.ReplaceAll(text, []byte("graceguard.io/"), []byte("notgraceguard/"))
}

func liveReads(b *testing.B, webhook *controlplane.Webhook) float64 {
	metrics, err := webhook.Metrics()
	expect.NoError(b, err)
	return metrics.Sum("graceguard_live_reads_total", nil)
}

// installPolicies creates 200 ShutdownPolicies that match in each of the four ways. Only the last matches the review's pod.
func installPolicies(b *testing.B, plane *controlplane.Plane, webhook *controlplane.Webhook, review []byte) {
	const policy = "---\n{apiVersion: graceguard.io/v1alpha1, kind: ShutdownPolicy, metadata: {name: p%d}, spec: {match: {%s}, values: {buffer: 9s}}}\n"
	matches := []string{"namespaceSelector: {matchLabels: {team: t%d}}", "podSelector: {matchLabels: {tier: t%d}}", "ingressClasses: [c%d]", "gatewayClasses: [c%d]"}
	var policies strings.Builder
	for i := range 199 {
		fmt.Fprintf(&policies, policy, i, fmt.Sprintf(matches[i%len(matches)], i))
	}
	fmt.Fprintf(&policies, policy, 199, "namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: default}}")
	_, err := plane.Kubectl(policies.String(), "create", "-f", "-")
	expect.NoError(b, err)
	s := direct(b, webhook, "graceguard", "", review)
	expect.Eventually(b, func() error {
		var reply bytes.Buffer
		var answer admissionv1.AdmissionReview
		if err := errors.Join(s.post(review, &reply), json.Unmarshal(reply.Bytes(), &answer)); err != nil || bytes.Contains(answer.Response.Patch, []byte("ShutdownPolicy p199")) {
			return err
		}
		return errors.New("the last policy does not count yet")
	})
}
