package check

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"graceguard.io/graceguard/test/internal/chart"
	"graceguard.io/graceguard/test/internal/controlplane"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/repo"
)

const shop = `
{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {graceguard.io/mode: enforce}, annotations: {graceguard.io/dereg-delay: 30s}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: api, namespace: shop}, spec: {selector: {matchLabels: {app: api}},
  template: {metadata: {labels: {app: api}}, spec: {containers: [{name: app, image: app, ports: [{containerPort: 80}]}]}}}}
---
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: cache, namespace: shop}, spec: {replicas: 3, selector: {matchLabels: {app: cache}},
  template: {metadata: {labels: {app: cache}}, spec: {containers: [{name: app, image: app, ports: [{containerPort: 80}]}]}}}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: cache, namespace: shop}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: cache}}}}`

// cluster is a real API server with no controllers, so the test creates their objects itself.
type cluster struct {
	*testing.T
	*controlplane.Plane
}

func (c cluster) kubectl(stdin string, args ...string) string {
	c.Helper()
	output, err := c.Kubectl(stdin, args...)
	expect.NoError(c, err)
	return output
}

func (c cluster) ownedBy(kind, name string) string {
	uid := c.kubectl("", "get", kind, name, "-n", "shop", "-o", "jsonpath={.metadata.uid}")
	return fmt.Sprintf("namespace: shop, ownerReferences: [{apiVersion: apps/v1, kind: %s, name: %s, uid: %s, controller: true}]", kind, name, uid)
}

func (c cluster) runPod(name, owner string, held bool) {
	hook := map[bool]string{true: ", lifecycle: {preStop: {sleep: {seconds: 35}}}"}[held]
	c.kubectl(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, %s},
  spec: {nodeName: one, terminationGracePeriodSeconds: 65, containers: [{name: app, image: app, ports: [{containerPort: 80}]%s}]}}`, name, owner, hook), "create", "-f", "-")
}

// run gives all that graceguard prints, and then its exit code.
func (c cluster) run(args string) string {
	binary, err := repo.Graceguard()
	expect.NoError(c, err)
	cmd := exec.Command(binary, strings.Fields(args)...)
	cmd.Env = append(os.Environ(), "COLUMNS=1000", "KUBECONFIG="+c.Kubeconfig, "KUBERNETES_SERVICE_HOST=")
	output, _ := cmd.CombinedOutput()
	return fmt.Sprintf("%sexit %d", output, cmd.ProcessState.ExitCode())
}

// says runs check --cluster, and requires its output to match each pattern, or with a leading ! not to match it.
func (c cluster) says(args string, patterns ...string) {
	c.Helper()
	if err := c.mismatches("check --cluster "+args, patterns); err != nil {
		c.Error(err)
	}
}

func (c cluster) mismatches(args string, patterns []string) (err error) {
	output := c.run(args)
	for _, written := range patterns {
		if pattern, unwanted := strings.CutPrefix(written, "!"); regexp.MustCompile(pattern).MatchString(output) == unwanted {
			err = errors.Join(err, fmt.Errorf("%s fails %q:\n%s", args, written, output))
		}
	}
	return err
}

func TestCluster(t *testing.T) {
	t.Parallel()
	c := cluster{t, controlplane.New(t, controlplane.Options{})}
	c.kubectl(shop, "create", "-f", "-")
	c.says("-n shop", "The webhook is not installed", `Deployment shop/api: would be injected \(enforce\), preStop 35s`, "exit 0")
	c.says("-n shop --baseline "+c.baselineOf("-n shop")+" --fail-on warning", "The webhook is not installed", "0 new or worse", "exit 1")
	c.versionSays("", "\nThe webhook is not installed.*")
	c.says("-n shop -o json", `"webhook": "absent"`, "The webhook is not installed")
	c.says("-n shop -o sarif", `"uri": "cluster/shop/Deployment/api"\s+},\s+"region": {\s+"startLine": 1\s`)

	// The other commands that talk to a cluster say so too, before they find that there is nothing to test.
	for _, args := range []string{"probe --pod absent", "verify deployment/absent --url http://127.0.0.1:1"} {
		if output := c.run(args); !strings.Contains(output, "The webhook is not installed") {
			t.Errorf("%s gives %s", args, output)
		}
	}
	c.runningPods()
	c.leftBehind()
	c.installations()
	c.beforeAnUpgrade()
	c.seen()
}

// baselineOf accepts today's findings, so that only something else can fail the check.
func (c cluster) baselineOf(args string) string {
	file := filepath.Join(c.TempDir(), "baseline.json")
	c.says(args+" --write-baseline "+file, "exit 0")
	return file
}

func (c cluster) leftBehind() {
	uid := c.kubectl("", "get", "deployment", "api", "-n", "shop", "-o", "jsonpath={.metadata.uid}")
	c.runPod("api-0-old", "namespace: shop, labels: {graceguard.io/retiring: "+uid+"}", true)
	const named = "left Pod shop/api-0-old behind: .* graceguard restart -n shop deployment/api"
	c.says("-n shop", named+"\n")
	c.says("-n shop deployment/api --kubeconfig "+c.Kubeconfig, named+" --kubeconfig=/")
	c.says("-n shop statefulset/cache", "!behind")
	c.kubectl("", "label", "pod", "api-0-old", "-n", "shop", "--overwrite", "graceguard.io/retiring=gone")
	c.says("-n shop -o json", `"command": "kubectl delete pod -n shop api-0-old"`)
	c.kubectl("", "delete", "pod", "api-0-old", "-n", "shop", "--force")
}

// beforeAnUpgrade has objects that were admitted once, and that this version denies.
func (c cluster) beforeAnUpgrade() {
	const (
		short    = "{terminationGracePeriodSeconds: 45, containers: [{name: app, image: app, ports: [{containerPort: 80}]}]}"
		fine     = "{terminationGracePeriodSeconds: 90, containers: [{name: app, image: app, ports: [{containerPort: 80}], lifecycle: {preStop: {sleep: {seconds: 60}}}}]}"
		operator = ", ownerReferences: [{apiVersion: example.com/v1, kind: Database, name: db, uid: a, controller: true}]"
	)
	create := func(format string, args ...any) {
		c.kubectl(fmt.Sprintf(format, args...), "create", "-n", "bank", "-f", "-")
	}
	set := func(name, metadata, pod string) {
		create(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: %s%s}, spec: {replicas: 2, selector: {matchLabels: {app: a}},
  template: {metadata: {labels: {app: a}}, spec: %s}}}`, name, metadata, pod)
	}
	create(`{apiVersion: v1, kind: Namespace, metadata: {name: bank, labels: {graceguard.io/mode: strict},
  annotations: {graceguard.io/dereg-delay: 30s, graceguard.io/drain-p99: 12s}}}`)
	set("mended", "", fine)
	set("short", "", short)
	set("floor", ", annotations: {graceguard.io/dereg-delay: 0s, graceguard.io/drain-p99: 0s}", short)
	set("operated", ", annotations: {graceguard.io/ignore: grace-too-short}"+operator, short)
	create(`{apiVersion: batch/v1, kind: CronJob, metadata: {name: nightly}, spec: {schedule: "@daily", jobTemplate: {
  metadata: {annotations: {graceguard.io/drain-p99: 5m}}, spec: {template: {spec: {restartPolicy: Never, %s}}}}}`, short[1:])
	uid := c.kubectl("", "get", "statefulset", "mended", "-n", "bank", "-o", "jsonpath={.metadata.uid}")
	owned := ", ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: mended, controller: true, uid: " + uid + "}]"
	for name, rest := range map[string]string{
		"mended-0": owned + "}, spec: " + fine, "mended-1": owned + "}, spec: " + short,
		"mended-2": owned + ", annotations: {graceguard.io/margin: soon}}, spec: " + fine,
		"bare":     "}, spec: " + short, "of-operator": operator + "}, spec: " + short,
	} {
		create("{apiVersion: v1, kind: Pod, metadata: {name: %s%s}", name, rest)
	}
	want := []string{"denied: 2 running pods of StatefulSet bank/mended: mended-1, mended-2\n", "!mended-0", "StatefulSet bank/mended .* ok ", "exit 1"}
	for _, title := range []string{"StatefulSet bank/short", "StatefulSet bank/floor", "StatefulSet bank/operated", "CronJob bank/nightly", "Pod bank/bare", "Pod bank/of-operator"} {
		want = append(want, title+" .* denied ")
	}
	c.says("", want...)
	c.says("-n bank --mode strict", want...)
}

func (c cluster) seen() {
	const counts = `start: "2026-01-02T03:04:05Z", end: "2026-01-02T03:05:05Z", pods: 2, witnessed: 2, lostRequests: 0`
	c.kubectl("", "create", "namespace", "seen")
	for name, rollout := range map[string]string{
		"a-new": "", "b-clean": "outcome: clean", "c-closing": "outcome: at-risk, causes: {reset: 0}", "d-idle": "outcome: killed, killed: 1, witnessedKills: 1",
		"e-killed": "outcome: killed, killed: 2", "f-few": "outcome: lost, lostRequests: 3, causes: {cut: 3}", "g-many": "outcome: lost, lostRequests: 16, causes: {reset: 16}",
	} {
		c.kubectl(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: `+name+`, annotations: {graceguard.io/drain-p99: 1s}}, spec: {selector: {matchLabels: {app: a}},
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: app}]}}}}`, "create", "-n", "seen", "-f", "-")
		if rollout != "" {
			c.kubectl(`{apiVersion: graceguard.io/v1alpha1, kind: DrainProfile, metadata: {name: `+name+`}, spec: {workload: {kind: Deployment, name: `+name+`}}}`, "create", "-n", "seen", "-f", "-")
			c.kubectl("", "patch", "drainprofile", name, "-n", "seen", "--subresource=status", "--type=merge", "-p", `status: {drained: 0, killed: 0, hookFailed: 0, invalid: 0,
  samples: 0, idleSeconds: 0, rollouts: [{`+counts+`, outcome: lost}, {`+counts+`, `+rollout+`}]}`)
		}
	}
	c.says("-n seen", `\ARISK +SEEN .*
high +lost 16 +Deployment seen/g-many .* 16 requests reset on a kept-alive connection
high +lost 3 +Deployment seen/f-few .*
high +killed +Deployment seen/e-killed .* 2 pods killed at the deadline
medium +killed +Deployment seen/d-idle .*
medium +at-risk +Deployment seen/c-closing .*
none +not observed +Deployment seen/a-new .*
none +clean +Deployment seen/b-clean `, "warning: loss-observed, in 3 workloads", "exit 0")
	c.says("-n seen deployment/g-many -o json", `"lastRollout": {\s+"outcome": "lost",\s+"lostRequests": 16`)
}

func (c cluster) runningPods() {
	c.kubectl(`{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: api-1, `+c.ownedBy("Deployment", "api")+`}, spec: {selector: {matchLabels: {app: api}},
  template: {metadata: {labels: {app: api}}, spec: {containers: [{name: app, image: app}]}}}}`, "create", "-f", "-")
	c.says("-n shop rs/api-1", "ReplicaSet shop/api-1: ", "!running pod")
	c.says("-n shop deploy/api", `Risk today: medium \(no preStop hook\)`, "SIGKILL at 65s", "!cache")

	// The template has no hook, but what counts is how the pods run.
	set := c.ownedBy("ReplicaSet", "api-1")
	c.runPod("api-1-a", set, true)
	c.says("-n shop deployment.apps/api", "Risk today: none", "Today its hold is 35s and its grace period 65s")
	c.says("-n shop pod/api-1-a", `Pod shop/api-1-a: ok \(enforce\).* a running pod of Deployment/api`, "SIGKILL at 65s")
	c.runPod("api-1-b", set, false)
	c.says("-n shop deployment/api --fail-on warning", "Risk today: medium", "unprotected: 1 running pod of Deployment shop/api: api-1-b\n", "1 workload and 1 running pod: ", "exit 1")
	c.says("-n shop deployment/apj", `namespace shop has no Deployment named "apj"`, "exit 2")

	// A hook's script is read from the ConfigMap that the pod mounts.
	c.kubectl("", "create", "configmap", "hooks", "-n", "shop", "--from-literal", "stop.sh=sleep 42")
	c.kubectl(`{apiVersion: v1, kind: Pod, metadata: {name: scripted, namespace: shop}, spec: {volumes: [{name: hooks, configMap: {name: hooks}}],
  containers: [{name: app, image: app, volumeMounts: [{name: hooks, mountPath: /hooks}], lifecycle: {preStop: {exec: {command: [sh, /hooks/stop.sh]}}}}]}}`, "create", "-f", "-")
	c.says("-n shop pod/scripted", "preStop 42s")

	// Behind a budget, the pods of a StatefulSet leave a node one after the other.
	c.runPod("cache-0", c.ownedBy("StatefulSet", "cache"), false)
	c.runPod("cache-1", c.ownedBy("StatefulSet", "cache"), false)
	c.says("-n shop --mode enforce", `A rollout takes up to 105s longer \(StatefulSet shop/cache\). Draining a node takes up to 70s longer`,
		"3 running pods would stay unprotected", "!unprotected: ")
}

func (c cluster) installations() {
	const api = "-n shop deployment/api"
	setStatus := func(status string) {
		c.kubectl("", "patch", "deployment", "graceguard", "-n", controlplane.Namespace, "--subresource=status", "--type=merge", "-p", `{"status": `+status+`}`)
	}
	// The kustomization keeps the config in a ConfigMap.
	expect.NoError(c, c.Install())
	c.kubectl(`{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: graceguard}}`, "create", "-f", "-")
	configMap := c.kubectl("", "get", "deployment", "graceguard", "-n", controlplane.Namespace, "-o", "jsonpath={..configMap.name}")
	c.kubectl("", "patch", "configmap", configMap, "-n", controlplane.Namespace, "-p", `{"data": {"config.yaml": "defaults: {margin: 10s}"}}`)
	c.says(api, "graceguard-system/graceguard has no ready replica", "would be injected .* preStop 40s")
	setStatus(`{"replicas": 2, "updatedReplicas": 2, "readyReplicas": 2}`)
	c.says(api, ": injected .* preStop 40s", "!The webhook is")
	c.versions(api)

	// While a rollout is stuck, the config that counts is that of the old, ready replica.
	labels := c.kubectl("", "get", "deployment", "graceguard", "-n", controlplane.Namespace, "-o", "jsonpath={.spec.selector.matchLabels}")
	withReadyPod := func(volumes string, want ...string) {
		c.kubectl(`{apiVersion: v1, kind: Pod, metadata: {name: old, labels: `+labels+`, annotations: {graceguard-config: "defaults: {margin: 7s}"}},
  spec: {serviceAccountName: graceguard, volumes: [`+volumes+`], securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}},
    containers: [{name: graceguard, image: old, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]}}`, "create", "-n", controlplane.Namespace, "-f", "-")
		c.kubectl("", "patch", "pod", "old", "-n", controlplane.Namespace, "--subresource=status", "-p", `{"status": {"conditions": [{"type": "Ready", "status": "True"}]}}`)
		c.says(api, want...)
		c.kubectl("", "delete", "pod", "old", "-n", controlplane.Namespace)
	}
	setStatus(`{"updatedReplicas": 1}`)
	withReadyPod("", "its newest ready replica, old", "preStop 37s")
	withReadyPod("{name: config, configMap: {name: pruned}}", "uses its newest config", "preStop 40s")
	setStatus(`{"updatedReplicas": 2}`)

	file := filepath.Join(c.TempDir(), "config.yaml")
	expect.NoError(c, os.WriteFile(file, []byte("defaults: {margin: 1s}"), 0o600))
	c.says(api+" --config "+file, "preStop 31s")

	c.kubectl("", "create", "serviceaccount", "team", "-n", controlplane.Namespace)
	c.kubectl("", "create", "role", "team", "-n", "shop", "--verb=get,list", "--resource=namespaces,pods,services,ingresses,pdb,deployments,replicasets,statefulsets,daemonsets,jobs,cronjobs")
	c.kubectl("", "create", "rolebinding", "team", "-n", "shop", "--role=team", "--serviceaccount", controlplane.Namespace+":team")
	team, err := c.ServiceAccountKubeconfig("team")
	expect.NoError(c, err)
	c.says(api+" --kubeconfig "+team, "not known whether the webhook is installed: you are not allowed", "The built-in defaults stand in", "preStop 35s", "exit 0")

	// A CRD with a looser schema lets in an object that does not decode.
	c.kubectl("", "patch", "crd", "drainprofiles.graceguard.io", "--type=json", "-p",
		`[{"op": "replace", "path": "/spec/versions/0/schema/openAPIV3Schema", "value": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}]`)
	expect.Eventually(c, func() error {
		_, err := c.Kubectl(`{apiVersion: graceguard.io/v1alpha1, kind: DrainProfile, metadata: {name: bad, namespace: shop}, spec: {workload: 7}}`, "create", "-f", "-")
		return err
	})
	c.says(api, "Left out, because it could not be read: DrainProfile shop/bad", "preStop 40s", "exit 0")

	// The chart keeps the config in the pod template, and may be in any namespace.
	c.kubectl("", "create", "namespace", "platform")
	c.applyChart("--set", "config.defaults.margin=20s")
	c.says(api, "platform/graceguard has no ready replica", "preStop 50s")
	c.applyChart("--set", "excludedNamespaces={shop}")
	c.says(api+" --all", "Deployment shop/api: skipped", "excludes the namespace of 1 workload", "!unprotected", "!--all judges")
}

// applyChart applies what describes the installation. The webhook loses its rules, since no process is there to be called.
func (c cluster) applyChart(flags ...string) {
	objects := chart.Render(c, "", append(flags, "--namespace", "platform")...)
	registration := chart.Get[admissionv1.MutatingWebhookConfiguration](c, objects, "MutatingWebhookConfiguration/graceguard")
	registration.Webhooks[0].Rules = nil
	c.kubectl("", "delete", "mutatingwebhookconfiguration/graceguard", "deployment/graceguard", "service/graceguard", "-n", "platform", "--ignore-not-found")
	c.kubectl("", "create", "service", "externalname", "graceguard", "-n", "platform", "--external-name", "127.0.0.1")
	expect.NoError(c, c.Client.Create(c.Context(), registration))
	expect.NoError(c, c.Client.Create(c.Context(), objects["Deployment/graceguard"]))
}
