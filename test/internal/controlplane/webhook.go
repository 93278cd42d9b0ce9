package controlplane

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/test/internal/repo"
	"graceguard.io/graceguard/test/internal/scrape"
)

// webhookName names the webhook's ServiceAccount, Service and configurations in deploy/.
const webhookName = "graceguard"

// WebhookOptions may be left zero.
type WebhookOptions struct {
	// Config is the text of the config file.
	Config string
	// Flags are added to graceguard serve.
	Flags []string
	// Env holds more NAME=VALUE pairs.
	Env []string
	// Kubeconfig is a path. The default is ServiceAccountKubeconfig("graceguard").
	Kubeconfig string
	// Binary is the path of another graceguard, such as a released one. The default is built from the checkout.
	Binary string
}

// Webhook is a graceguard serve process that the API server calls.
type Webhook struct {
	// Options apply at the next Start.
	Options WebhookOptions
	// URL takes /mutate and /validate (see TLSConfig), and HealthURL /healthz and /readyz.
	URL, HealthURL, MetricsURL string

	plane   *Plane
	flags   []string
	process *os.Process
	exited  chan struct{}
	exit    error
}

// StartWebhook installs deploy/ and starts the plane's one webhook, which stops with the plane.
func (p *Plane) StartWebhook(options WebhookOptions) (*Webhook, error) {
	if p.webhook != nil {
		return nil, errors.New("this plane has a webhook; Stop it, change its Options and Start it")
	}
	// The slow steps come first, since another process may take a port between its choice and its use.
	_, err := repo.Graceguard()
	if err := errors.Join(err, p.Install()); err != nil {
		return nil, err
	}
	webhook, port, err := p.newWebhook(options)
	if err != nil {
		return nil, err
	}
	if err := p.routeWebhooks(port); err != nil {
		return nil, err
	}
	p.webhook = webhook
	return p.webhook, p.webhook.Start()
}

// StartReplica starts another process like w, which only direct calls reach. The caller kills it.
func (w *Webhook) StartReplica() (*Webhook, error) {
	replica, _, err := w.plane.newWebhook(w.Options)
	if err != nil {
		return nil, err
	}
	return replica, replica.Start()
}

// newWebhook chooses the addresses of a process, and returns its admission port.
func (p *Plane) newWebhook(options WebhookOptions) (*Webhook, int, error) {
	addresses, err := FreeAddresses(3)
	if err != nil {
		return nil, 0, err
	}
	admission, health, metrics := addresses[0], addresses[1].String(), addresses[2].String()
	return &Webhook{
		Options: options, plane: p,
		URL: "https://" + admission.String(), HealthURL: "http://" + health, MetricsURL: "http://" + metrics + "/metrics",
		flags: []string{"--namespace", Namespace, "--address", admission.String(), "--health-address", health, "--metrics-address", metrics},
	}, admission.Port, nil
}

// Start starts a stopped webhook, and returns once the API server calls both of its routes.
// It finds that out with dry runs, which show in the metrics: compare them before and after.
func (w *Webhook) Start() error {
	cmd, err := w.command()
	if err != nil {
		return err
	}
	logs, err := os.OpenFile(w.logFile(), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer logs.Close()
	cmd.Stdout, cmd.Stderr = logs, logs
	if err := cmd.Start(); err != nil {
		return err
	}
	w.process, w.exited = cmd.Process, make(chan struct{})
	go func() {
		w.exit = cmd.Wait()
		close(w.exited)
	}()
	if err := await("the webhook", w.answers); err != nil {
		w.Kill()
		return fmt.Errorf("%w\n%s", err, w.Logs())
	}
	return nil
}

func (w *Webhook) command() (*exec.Cmd, error) {
	binary, err := repo.Graceguard()
	if err != nil {
		return nil, err
	}
	binary = cmp.Or(w.Options.Binary, binary)
	kubeconfig := w.Options.Kubeconfig
	if kubeconfig == "" {
		if kubeconfig, err = w.plane.ServiceAccountKubeconfig(webhookName); err != nil {
			return nil, err
		}
	}
	args := append([]string{"serve", "--kubeconfig", kubeconfig}, w.flags...)
	if w.Options.Config != "" {
		config := filepath.Join(w.plane.dir, "config.yaml")
		if err := os.WriteFile(config, []byte(w.Options.Config), 0o600); err != nil {
			return nil, err
		}
		args = append(args, "--config", config)
	}
	cmd := exec.Command(binary, append(args, w.Options.Flags...)...)
	cmd.Env = append(os.Environ(), w.Options.Env...)
	return cmd, nil
}

func (w *Webhook) answers(ctx context.Context) error {
	select {
	case <-w.exited:
		return finalError{fmt.Errorf("graceguard serve ended: %w", w.exit)}
	default:
	}
	response, err := (&http.Client{Timeout: 10 * time.Second}).Get(w.HealthURL + "/readyz")
	if err != nil {
		return err
	}
	response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("/readyz: %s", response.Status)
	}

	dryRun := func(delay string) (*corev1.Pod, error) {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "canary", Annotations: map[string]string{
				"graceguard.io/mode": "enforce", "graceguard.io/dereg-delay": delay,
			}},
			Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}},
		}
		return pod, w.plane.Client.Create(ctx, pod, client.DryRunAll)
	}
	if pod, err := dryRun("30"); err != nil {
		return err
	} else if pod.Spec.Containers[0].Lifecycle == nil {
		return errors.New("an annotated pod got no hook")
	}
	if _, err := dryRun("bad"); err == nil || !strings.Contains(err.Error(), "denied the request") {
		return errors.Join(errors.New("a bad value was not denied"), err)
	}
	return nil
}

// Stop sends SIGTERM and waits. The error is a failing exit status.
func (w *Webhook) Stop() error {
	_ = w.process.Signal(syscall.SIGTERM) // If it has ended already, exit tells how.
	<-w.exited
	return w.exit
}

// Kill sends SIGKILL and waits.
func (w *Webhook) Kill() {
	if w.process != nil {
		_ = w.process.Kill()
		<-w.exited
	}
}

// PID is the process's id.
func (w *Webhook) PID() int { return w.process.Pid }

// Logs returns all that it has printed, over every start.
func (w *Webhook) Logs() string {
	text, _ := os.ReadFile(w.logFile()) // The file exists from the first start on.
	return string(text)
}

func (w *Webhook) logFile() string { return filepath.Join(w.plane.dir, "webhook.log") }

// Metrics scrapes it.
func (w *Webhook) Metrics() (scrape.Metrics, error) { return scrape.Get(w.MetricsURL) }

// TLSConfig trusts what the API server trusts, for calling URL directly.
func (w *Webhook) TLSConfig() (*tls.Config, error) {
	configuration, err := w.plane.Clientset.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(context.Background(), webhookName, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	target := configuration.Webhooks[0].ClientConfig
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(target.CABundle)
	return &tls.Config{RootCAs: roots, ServerName: target.Service.Name + "." + target.Service.Namespace + ".svc"}, nil
}

// FreeAddresses chooses different ports on loopback.
func FreeAddresses(count int) ([]*net.TCPAddr, error) {
	var addresses []*net.TCPAddr
	for range count {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return nil, err
		}
		defer listener.Close() // Held until all are chosen, so that they differ.
		addresses = append(addresses, listener.Addr().(*net.TCPAddr))
	}
	return addresses, nil
}
