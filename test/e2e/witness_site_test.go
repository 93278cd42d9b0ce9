//go:build e2e && bench

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/internal/termination"
	"graceguard.io/graceguard/internal/termination/witness"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/node"
	"graceguard.io/graceguard/test/internal/repo"
)

type proxy string

const (
	kubeProxy    proxy = "kube-proxy"
	haproxy      proxy = "HAProxy"
	traefikProxy proxy = "Traefik"

	witnessOnlyImage = "localhost/witness:1"
	// haproxyLag is how late HAProxy is told of a deletion.
	haproxyLag = 4 * time.Second
)

// lossSite runs the example services as pods. Each has a Service of its own, so that a failure belongs to one pod.
// A standby that never stops joins that Service when the pod is deleted.
type lossSite struct {
	namespace, certificates, traefikURL string
	standbys                            map[protocol]*corev1.Pod
}

func newLossSite(t *testing.T) *lossSite {
	s := &lossSite{namespace: node.Namespace(t, nil), certificates: t.TempDir(), standbys: map[protocol]*corev1.Pod{}}
	_, err := repo.Output(node.Outside("make", "-C", repo.Path("test", "services"), "express", "nginx", "python", "spring", "grpc"))
	expect.NoError(t, err)
	_, err = repo.Output(exec.Command("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
		"-subj", "/CN=pod", "-keyout", filepath.Join(s.certificates, "key"), "-out", filepath.Join(s.certificates, "cert")))
	expect.NoError(t, err)
	program, err := repo.Build("./cmd/witness", "witness")
	expect.NoError(t, err)
	node.LoadImage(t, node.Image{Name: witnessOnlyImage, Dir: filepath.Dir(program), Entrypoint: []string{witness.Command}, User: "65532:65532"})

	for protocol, service := range map[protocol]string{plain: "go", secured: "go", grpc: "grpc"} {
		s.standbys[protocol] = s.pod("standby-"+strings.ToLower(string(protocol)), ending{service: service, protocol: protocol, shutdown: "exit"})
		expect.NoError(t, node.Client.Create(t.Context(), s.standbys[protocol]))
	}
	s.standbys[http2] = s.standbys[secured]
	for _, standby := range s.standbys {
		awaitState(t, standby, "to be ready", termination.IsReady)
	}
	s.traefikURL = traefik(func(*testing.T, *appsv1.Deployment, int) []string {
		return []string{"--providers.kubernetesIngress.namespaces=" + s.namespace}
	})(t, nil)
	return s
}

// pod borrows the machine's runtimes through read-only mounts, which is much quicker than an image for each.
func (s *lossSite) pod(name string, e ending) *corev1.Pod {
	const nginx = "/services/nginx/run"
	command := map[string][]string{
		"go":     {"/app"},
		"grpc":   {"/services/grpc/target/server"},
		"node":   {"/usr/bin/node", "/services/express/server.js"},
		"python": {"/usr/bin/python3", "/services/python/server.py"},
		"spring": {"/usr/bin/java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx128m", "-jar", "/services/spring/target/app.jar"},
		// This stands for the STOPSIGNAL of nginx's image.
		"nginx": {"/bin/sh", "-c", nginx + ` & trap "kill -QUIT $!" TERM; wait; wait`},
	}[e.service]
	container := corev1.Container{
		Name: "app", Image: node.AppImage, Command: command, WorkingDir: "/tmp",
		Env:   []corev1.EnvVar{{Name: "SHUTDOWN", Value: e.shutdown}},
		Ports: []corev1.ContainerPort{{ContainerPort: node.AppPort}},
	}
	probe := corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/healthz", Port: intstr.FromInt32(node.AppPort)}}
	switch {
	case e.protocol == grpc:
		probe = corev1.ProbeHandler{GRPC: &corev1.GRPCAction{Port: node.AppPort}}
	case e.protocol != plain:
		probe.HTTPGet.Scheme = corev1.URISchemeHTTPS
		container.Env = append(container.Env, corev1.EnvVar{Name: "TLS_CERT", Value: "/tls/cert"}, corev1.EnvVar{Name: "TLS_KEY", Value: "/tls/key"})
	case e.service == "spring" && e.shutdown == "exit":
		container.Env = []corev1.EnvVar{{Name: "SHUTDOWN", Value: "close"}, {Name: "SERVER_SHUTDOWN", Value: "immediate"}}
	}
	if e.service == "nginx" && e.shutdown == "exit" {
		container.Command = []string{nginx}
	}
	container.ReadinessProbe = &corev1.Probe{ProbeHandler: probe, PeriodSeconds: 2, TimeoutSeconds: 5}
	container.LivenessProbe = &corev1.Probe{ProbeHandler: probe, PeriodSeconds: 10, TimeoutSeconds: 10, FailureThreshold: 100}
	if e.hold > 0 {
		container.Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: e.hold}}}
	}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: name, Labels: map[string]string{name: "yes"}},
		Spec:       corev1.PodSpec{AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false), TerminationGracePeriodSeconds: new(int64(60))},
	}
	mounts := map[string]string{"/tls": s.certificates, "/services": repo.Path("test", "services")}
	if e.service != "go" && e.service != "grpc" {
		for _, path := range []string{"/usr", "/bin", "/lib", "/lib64", "/etc"} {
			mounts[path] = path
		}
	}
	for inside, outside := range mounts {
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: inside[1:], MountPath: inside, ReadOnly: true})
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: inside[1:], VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: outside}}})
	}
	pod.Spec.Containers = []corev1.Container{container}
	return pod
}

func awaitState(t *testing.T, pod *corev1.Pod, what string, reached func(*corev1.Pod) bool) {
	t.Helper()
	node.Eventually(t, pod.Name+" "+what, func() error {
		time.Sleep(500 * time.Millisecond) // Many tests poll at once.
		err := node.Client.Get(t.Context(), client.ObjectKeyFromObject(pod), pod)
		if err == nil && !reached(pod) {
			return fmt.Errorf("its containers are %+v", pod.Status.ContainerStatuses)
		}
		return err
	})
}

// start returns a ready pod with a witness. A finalizer keeps its last status.
func (s *lossSite) start(t *testing.T, name string, e ending) *corev1.Pod {
	pod := s.pod(name, e)
	pod.Finalizers, pod.Annotations = []string{"graceguard.io/test"}, map[string]string{"standby": s.standbys[e.protocol].Name}
	expect.NoError(t, node.Client.Create(t.Context(), pod))
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: name},
		Spec:       corev1.ServiceSpec{Selector: pod.Labels, Ports: []corev1.ServicePort{{Port: node.AppPort}}},
	}
	expect.NoError(t, node.Client.Create(t.Context(), service))
	t.Cleanup(func() {
		release := client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`))
		ctx := context.Background()
		expect.NoError(t, errors.Join(node.Client.Delete(ctx, service), node.Client.Delete(ctx, pod), node.Client.Patch(ctx, pod, release)))
	})
	awaitState(t, pod, "to be ready", termination.IsReady)
	container, err := witness.Container(pod, witnessOnlyImage)
	expect.NoError(t, err)
	expect.NoError(t, witness.Add(t.Context(), node.Clientset.CoreV1(), pod, container))
	expect.NoError(t, witness.Await(t.Context(), node.Clientset.CoreV1(), pod, container.Name))
	return pod
}

// route returns once requests reach the pod through the ending's proxy.
func (s *lossSite) route(t *testing.T, pod *corev1.Pod, e ending) destination {
	var url string
	switch e.proxy {
	case kubeProxy:
		url = serviceURL(t, &appsv1.Deployment{ObjectMeta: pod.ObjectMeta})
	case haproxy:
		url = node.BalancerOf(t, s.namespace, pod.Name, haproxyLag)
	case traefikProxy:
		url = s.traefikURL
		backend := networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{Name: pod.Name, Port: networkingv1.ServiceBackendPort{Number: node.AppPort}}}
		paths := &networkingv1.HTTPIngressRuleValue{Paths: []networkingv1.HTTPIngressPath{{Path: "/", PathType: new(networkingv1.PathTypePrefix), Backend: backend}}}
		expect.NoError(t, node.Client.Create(t.Context(), &networkingv1.Ingress{
			ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: pod.Name},
			Spec:       networkingv1.IngressSpec{Rules: []networkingv1.IngressRule{{Host: pod.Name, IngressRuleValue: networkingv1.IngressRuleValue{HTTP: paths}}}},
		}))
	}
	to := destination{strings.TrimPrefix(url, "http://"), pod.Name}
	node.Eventually(t, "an answer from "+pod.Name, func() error {
		trial := &lossLoad{ending: ending{protocol: e.protocol}, destination: to}
		if trial.use(func() bool { return false }); trial.failed.Load() > 0 {
			return *trial.firstError.Load()
		}
		return nil
	})
	return to
}

// terminate deletes the pod, and returns its last state.
func (s *lossSite) terminate(t *testing.T, pod *corev1.Pod, deleted chan<- struct{}) *corev1.Pod {
	standby := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: pod.Annotations["standby"]}}
	join := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata": {"labels": {%q: "yes"}}}`, pod.Name))
	expect.NoError(t, node.Client.Patch(t.Context(), standby, join))
	expect.NoError(t, node.Client.Delete(t.Context(), pod))
	close(deleted)
	awaitState(t, pod, "to end", func(pod *corev1.Pod) bool {
		return pod.Status.ContainerStatuses[0].State.Terminated != nil && pod.Status.EphemeralContainerStatuses[0].State.Terminated != nil
	})
	return pod
}
