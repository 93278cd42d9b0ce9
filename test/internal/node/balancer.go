//go:build e2e

package node

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/tools/cache"

	"graceguard.io/graceguard/test/internal/expect"
)

// No retries and no health checks: like a cloud load balancer within its check interval, it passes a failure on.
const haproxyConfig = `
global
  stats socket %s level admin
  nbthread 1
  maxconn 2000
defaults
  mode http
  retries 0
  timeout connect 2s
  timeout client 2m
  timeout server 2m
frontend in
  bind fd@3
  default_backend pods
backend pods
  balance roundrobin
`

// Balancer starts a real HAProxy in front of the pods labelled app=NAME, and returns its URL. It adds a
// pod when that is ready, and learns that a pod is terminating only after delay, which simulates a cloud
// load balancer's deregistration. Pods that are ready at the call are served when it returns.
func Balancer(t testing.TB, namespace, name string, delay time.Duration) string {
	t.Helper()
	return BalancerOf(t, namespace, "app="+name, delay)
}

// BalancerOf is Balancer for the pods that match a label selector.
func BalancerOf(t testing.TB, namespace, selector string, delay time.Duration) string {
	t.Helper()
	url, socket := startHAProxy(t)
	ctx, cancel := context.WithCancel(context.Background())
	targets := &targets{t: t, ctx: ctx, socket: socket, delay: delay, added: map[types.UID]bool{}}
	informer := coreinformers.NewFilteredPodInformer(Clientset, namespace, 0, nil, func(options *metav1.ListOptions) {
		options.LabelSelector = selector
	})
	handler, err := informer.AddEventHandler(targets)
	targets.work.Go(func() { informer.RunWithContext(ctx) })
	t.Cleanup(func() {
		cancel()
		targets.work.Wait()
	})
	expect.NoError(t, err)
	if !cache.WaitForCacheSync(t.Context().Done(), handler.HasSynced) {
		t.Fatal("the balancer could not list its pods")
	}
	return url
}

func startHAProxy(t testing.TB) (url, socket string) {
	t.Helper()
	dir, err := os.MkdirTemp("", "haproxy-") // t.TempDir can be too long for a socket's path.
	expect.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	socket, config := filepath.Join(dir, "admin"), filepath.Join(dir, "haproxy.cfg")
	expect.NoError(t, os.WriteFile(config, fmt.Appendf(nil, haproxyConfig, socket), 0o600))

	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	expect.NoError(t, err)
	defer listener.Close()
	file, err := listener.File()
	expect.NoError(t, err)
	defer file.Close()

	var output strings.Builder
	haproxy := exec.Command("haproxy", "-db", "-f", config)
	haproxy.ExtraFiles, haproxy.Stderr = []*os.File{file}, &output
	haproxy.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	expect.NoError(t, haproxy.Start())
	t.Cleanup(func() {
		_ = haproxy.Process.Kill()
		_ = haproxy.Wait()
		if t.Failed() {
			t.Log("HAProxy:\n" + output.String())
		}
	})
	Eventually(t, "HAProxy", func() error {
		_, err := command(socket, "show version")
		return err
	})
	return "http://" + listener.Addr().String(), socket
}

// targets keeps HAProxy's servers in step with the pods.
type targets struct {
	t      testing.TB
	ctx    context.Context
	socket string
	delay  time.Duration
	// added is true while a pod serves, and false once its removal is under way.
	added map[types.UID]bool
	work  sync.WaitGroup
}

func (b *targets) OnAdd(object any, _ bool) { b.OnUpdate(nil, object) }

func (b *targets) OnUpdate(_, object any) {
	pod := object.(*corev1.Pod)
	ready := slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
		return condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue
	})
	if _, known := b.added[pod.UID]; pod.DeletionTimestamp != nil {
		b.removeLate(pod)
	} else if ready && !known {
		b.added[pod.UID] = true
		b.send(fmt.Sprintf("add server pods/%s %s:%d", pod.UID, pod.Status.PodIP, AppPort), "New server registered.")
		b.send(fmt.Sprintf("enable server pods/%s", pod.UID), "")
	}
}

func (b *targets) OnDelete(object any) {
	if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = missed.Obj
	}
	b.removeLate(object.(*corev1.Pod))
}

func (b *targets) removeLate(pod *corev1.Pod) {
	if !b.added[pod.UID] {
		return
	}
	b.added[pod.UID] = false
	b.work.Go(func() {
		select {
		case <-time.After(b.delay):
			b.send(fmt.Sprintf("disable server pods/%s", pod.UID), "") // Requests in flight go on.
		case <-b.ctx.Done():
		}
	})
}

func (b *targets) send(line, want string) {
	if answer, err := command(b.socket, line); err != nil || answer != want {
		b.t.Errorf("HAProxy answered %q with %q: %v", line, answer, err)
	}
}

func command(socket, line string) (string, error) {
	connection, err := net.Dial("unix", socket)
	if err != nil {
		return "", err
	}
	defer connection.Close()
	if _, err := fmt.Fprintln(connection, line); err != nil {
		return "", err
	}
	answer, err := io.ReadAll(connection)
	return strings.TrimSpace(string(answer)), err
}
