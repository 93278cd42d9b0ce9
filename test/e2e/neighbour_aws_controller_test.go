//go:build e2e && neighbours

package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/node"
	"graceguard.io/graceguard/test/internal/repo"
)

const (
	awsNeighbour = node.Neighbour("aws")
	awsModule    = "sigs.k8s.io/aws-load-balancer-controller/v3"
	awsMetrics   = "127.0.0.1:15001"
	awsGateLabel = "elbv2.k8s.aws/pod-readiness-gate-inject"
)

var awsBindingKind = schema.GroupVersionKind{Group: "elbv2.k8s.aws", Version: "v1beta1", Kind: "TargetGroupBinding"}

// awsController is the AWS Load Balancer Controller, ready to be started against moto.
type awsController struct {
	*awsMoto
	program, chart, helm string
	// created are the objects to remove once the controller has stopped.
	created []*unstructured.Unstructured
}

// awsInstallation is what an administrator chose when installing the controller.
type awsInstallation struct {
	values, defaultTargetType string
}

func awsPrepare(t *testing.T) *awsController {
	t.Helper()
	c := &awsController{
		program: awsNeighbour.Build(t, awsModule), helm: node.Tool(t, "helm"),
		chart: filepath.Join(awsNeighbour.Source(t, awsModule), "helm", "aws-load-balancer-controller"),
	}
	gatewayCRDs, err := filepath.Glob(filepath.Join(awsNeighbour.Source(t, "sigs.k8s.io/gateway-api"), "config", "crd", "standard", "*.yaml"))
	expect.NoError(t, err)
	files := slices.Concat(gatewayCRDs, []string{filepath.Join(c.chart, "crds", "crds.yaml"), filepath.Join(c.chart, "crds", "gateway-crds.yaml")})
	node.Kubectl(t, "apply", "--server-side", "-f", strings.Join(files, ","))
	node.Kubectl(t, "wait", "crd", "--all", "--for=condition=Established", "--timeout=3m")
	// graceguard would find the new kinds by itself, but nothing shows when it has.
	node.Kubectl(t, "delete", "deployments", "--all", "-n", node.SystemNamespace, "--cascade=foreground")
	node.Install(t)
	c.awsMoto = awsStartMoto(t)
	return c
}

// start runs the controller on an empty mock until the test ends, with the webhooks of its chart.
func (c *awsController) start(t *testing.T, installation awsInstallation) {
	t.Helper()
	c.reset(t)
	t.Cleanup(func() { c.removeCreated(t) })
	pki := filepath.Join(os.Getenv("CLUSTER_DIR"), "pki")
	controller := exec.Command(c.program, "--kubeconfig", os.Getenv("KUBECONFIG"), "--cluster-name=e2e",
		"--aws-region="+awsRegion, "--aws-vpc-id="+c.vpc, "--default-target-type="+installation.defaultTargetType,
		"--enable-shield=false", "--enable-waf=false", "--enable-wafv2=false", "--enable-leader-election=false",
		"--metrics-bind-addr="+awsMetrics, "--health-probe-bind-addr=0",
		"--webhook-cert-dir="+pki, "--webhook-cert-file=cert.pem", "--webhook-key-file=key.pem",
		// moto has no rate limit, and it answers a value that it can't read with a 500, which is not worth a retry.
		"--aws-api-throttle=Elastic Load Balancing v2:.*=1000:1000", "--aws-max-retries=1")
	controller.Env = awsEnvironment()
	node.Start(t, controller)
	c.registerWebhooks(t, installation.values, filepath.Join(pki, "cert.pem"))
	node.Eventually(t, "the controller's webhooks", func() error {
		probe := awsParse(t, `{apiVersion: elbv2.k8s.aws/v1beta1, kind: TargetGroupBinding, metadata: {namespace: default, name: probe}, spec: {serviceRef: {name: a, port: 1}}}`)
		if err := node.Client.Create(t.Context(), probe, client.DryRunAll); !awsDenied(err) {
			return errors.Join(errors.New("a binding with no target group was not denied"), err)
		}
		return nil
	})
}

func awsDenied(err error) bool {
	return err != nil && strings.Contains(err.Error(), `.elbv2.k8s.aws" denied the request`)
}

// registerWebhooks changes only where the chart's webhooks are, since the controller is no pod here.
func (c *awsController) registerWebhooks(t *testing.T, values, certificate string) {
	t.Helper()
	helm := exec.Command(c.helm, "template", "aws", c.chart, "--show-only=templates/webhook.yaml", "--values=-", "--set=clusterName=e2e",
		"--set-file=webhookTLS.caCert="+certificate, "--set=webhookTLS.cert=unused,webhookTLS.key=unused")
	helm.Stdin = strings.NewReader(values)
	rendered, err := repo.Output(helm)
	expect.NoError(t, err)
	service := regexp.MustCompile(`service:\n.*name: .*\n.*namespace: .*\n.*path: `)
	for document := range strings.SplitSeq(service.ReplaceAllString(rendered, "url: https://127.0.0.1:9443"), "\n---") {
		if strings.Contains(document, "WebhookConfiguration") {
			expect.NoError(t, c.create(t, awsParse(t, document)))
		}
	}
}

func awsParse(t *testing.T, document string) *unstructured.Unstructured {
	t.Helper()
	var object unstructured.Unstructured
	if err := yaml.Unmarshal([]byte(document), &object); err != nil {
		t.Fatalf("%v: %s", err, document)
	}
	return &object
}

func (c *awsController) create(t *testing.T, object *unstructured.Unstructured) error {
	err := node.Client.Create(t.Context(), object)
	if err == nil {
		c.created = append(c.created, object)
	}
	return err
}

// removeCreated takes the finalizers off, which spares the mock the work of deleting each load balancer. The webhooks go first.
func (c *awsController) removeCreated(t *testing.T) {
	ctx := context.Background()
	release := client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`))
	for _, object := range slices.Concat(c.created, awsBindings(t)) {
		node.Eventually(t, "the removal of "+object.GetName(), func() error {
			if err := node.Client.Patch(ctx, object, release); err != nil {
				return client.IgnoreNotFound(err)
			}
			return client.IgnoreNotFound(node.Client.Delete(ctx, object))
		})
	}
	c.created = nil
}

func awsBindings(t *testing.T) (bindings []*unstructured.Unstructured) {
	t.Helper()
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(awsBindingKind)
	expect.NoError(t, node.Client.List(context.Background(), &list))
	for i := range list.Items {
		bindings = append(bindings, &list.Items[i])
	}
	return bindings
}

var awsBusy = regexp.MustCompile(`(?m)^(workqueue_depth|controller_runtime_active_workers)\{.*\} [1-9].*`)

// settle waits until the controller has had nothing to do, and has made no binding, at several looks in a row.
// It says nothing of an object that it ignores, so there is no status to wait for.
func (c *awsController) settle(t *testing.T) {
	t.Helper()
	const looks = 8
	quiet, bindings := 0, 0
	for deadline := time.Now().Add(15 * time.Minute); quiet < looks; time.Sleep(500 * time.Millisecond) {
		response, err := http.Get("http://" + awsMetrics + "/metrics")
		expect.NoError(t, err)
		metrics, err := io.ReadAll(response.Body)
		expect.NoError(t, errors.Join(err, response.Body.Close()))
		if busy := awsBusy.Find(metrics); busy != nil {
			if time.Now().After(deadline) {
				t.Fatalf("the controller is still busy: %s", busy)
			}
			continue // It retries what it refused, so idle looks need not follow each other.
		}
		quiet++
		if now := len(awsBindings(t)); now != bindings {
			quiet, bindings = 0, now
		}
	}
}

func awsField(object *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
	return fmt.Sprint(value)
}
