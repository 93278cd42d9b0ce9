//go:build e2e && neighbours

package e2e

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/node"
)

const (
	argoCanary = `canary: {stableService: live, canaryService: next, maxSurge: 1, maxUnavailable: 0, steps: [{setWeight: 50}, {pause: {}}],
  stableMetadata: {labels: {role: live}}, canaryMetadata: {labels: {role: next}}}`
	argoBlueGreen = `blueGreen: {activeService: live, previewService: next, autoPromotionEnabled: false, scaleDownDelaySeconds: 2, abortScaleDownDelaySeconds: 2,
  activeMetadata: {labels: {role: live}}, previewMetadata: {labels: {role: next}}}`
	argoWait = "history rollout/api --wait --timeout=8m"
)

// argoNumbers give a sleep of 7 and a grace of 43.
func argoNumbers() map[string]string {
	return map[string]string{"graceguard.io/dereg-delay": "2", "graceguard.io/drain-p99": "30s"}
}

func TestBesideArgoRollouts(t *testing.T) {
	node.Graceguard(t) // Building it later would starve the pods.
	enableWitnesses(t)
	startArgo(t)
	var tests sync.WaitGroup
	for name, test := range map[string]func(*testing.T){
		"canary":                        argoLife{strategy: argoCanary, annotated: "rollout", mode: "strict"}.run,
		"blue-green":                    argoLife{strategy: argoBlueGreen, annotated: "template"}.run,
		"canary by reference":           argoLife{strategy: argoCanary, annotated: "deployment", scaleDown: "progressively"}.run,
		"blue-green by reference":       argoLife{strategy: argoBlueGreen, annotated: "rollout", scaleDown: "onsuccess", mode: "strict"}.run,
		"beside a running Deployment":   argoLife{strategy: argoCanary, annotated: "template", scaleDown: "never"}.run,
		"violations":                    argoViolations,
		"violations by reference":       argoViolationsByReference,
		"a Service for promoted pods":   argoPromotedLabels,
		"adoption and a measured delay": argoAdoption,
	} {
		tests.Go(func() { t.Run(name, test) })
	}
	tests.Wait()
}

// argoLife takes a Rollout through a promotion, an abort, a revert, an undo and a restart. With a scaleDown, it has a workloadRef.
type argoLife struct{ strategy, annotated, scaleDown, mode string }

func (l argoLife) run(t *testing.T) {
	a := newArgoApp(t, l.mode)
	on := map[string]map[string]string{l.annotated: argoNumbers()}
	a.Annotations, a.Spec.Template.Annotations = on["deployment"], on["template"]
	a.addService("live", "app: api")
	a.addService("next", "app: api")
	if l.scaleDown != "" {
		a.lend()
	}
	expect.NoError(t, a.create(on["rollout"], l.strategy, l.scaleDown))
	a.await("1", "Healthy")
	a.expectPods("1", 7, 43)
	if l.scaleDown != "" && l.scaleDown != "never" {
		a.awaitFields("deployment/api", "{.spec.replicas}", "0")
	}

	// A pipeline does not wait for Argo to notice the change. The first revision must not pass for this one.
	a.release("2")
	var pipeline sync.WaitGroup
	defer pipeline.Wait()
	pipeline.Go(func() { a.graceguard(argoWait, 0, "This rollout, to revision 2:") })
	a.promote("2")
	pipeline.Wait()
	a.expectPods("2", 7, 43)

	a.release("3")
	a.await("3", "Paused")
	a.setStatus(`"abort": true`)
	a.graceguard(argoWait, 2, "aborted")
	a.expectPods("2", 7, 43)

	// The way back to the stable ReplicaSet. Argo's undo would copy the stableMetadata, and so make a new one.
	a.release("2")
	a.await("4", "Healthy")
	a.undo("1")
	a.promote("5")
	a.graceguard(argoWait, 0, "This rollout, to revision 5:")
	a.expectPods("1", 7, 43)
	a.graceguard("check --cluster", 0, "Rollout")

	want := "2:2 3:1 3-aborted:1 5:2"
	if l.strategy == argoBlueGreen {
		want = "2:2 3-aborted:2 5:2"
	}
	if l.annotated != "template" {
		a.kubectl("annotate", "--overwrite", l.annotated+"/api", "graceguard.io/dereg-delay=4")
		a.restart()
		a.graceguard(argoWait, 0, "This rollout, to revision 5-restart")
		a.expectPods("1", 9, 45)
		want += " 5-restart:2"
	}
	a.expectHistory(want)
	t.Log("\n" + a.graceguard("history", 0))
}

func (a *argoApp) expectDenial(err error) {
	a.Helper()
	if err == nil || !strings.Contains(err.Error(), "denied the request") || !strings.Contains(err.Error(), "43") {
		a.Fatalf("want a denial that names a grace period of 43, got %v", err)
	}
}

// expectGraceDenied tries dry runs, because an update that names no annotation is admitted if it gets no verdict in time.
func (a *argoApp) expectGraceDenied(seconds string) {
	a.Helper()
	var denial error
	node.Eventually(a.T, "a denial", func() error {
		if denial = a.setInTemplate("/spec/terminationGracePeriodSeconds", seconds, "--dry-run=server"); denial == nil {
			return errors.New("a grace period of " + seconds + " is admitted")
		}
		return nil
	})
	a.expectDenial(denial)
}

// argoViolations has a Rollout whose grace period is too short for the numbers that its namespace declares later.
func argoViolations(t *testing.T) {
	a := newArgoApp(t, "")
	a.Spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(20))
	a.expectDenial(a.create(argoNumbers(), "canary: {}", ""))
	expect.NoError(t, a.create(map[string]string{"graceguard.io/mode": "enforce"}, "canary: {}", ""))
	a.await("1", "Healthy")
	a.kubectl("annotate", "namespace", a.Namespace, "graceguard.io/dereg-delay=2", "graceguard.io/drain-p99=30s")
	node.Eventually(t, "the namespace's numbers", func() error {
		_, err := node.TryKubectl("", "annotate", "rollout/api", "note=x", "-n", a.Namespace, "--dry-run=server", "--warnings-as-errors")
		if err == nil {
			return errors.New("an update gets no warning yet")
		}
		return nil
	})

	a.release("2")
	a.await("2", "Healthy")
	a.expectPods("2", 7, 43)
	mended := &a.Spec.Template.Spec
	mended.TerminationGracePeriodSeconds, mended.Containers[0].Env[0].Value = new(int64(50)), "3"
	expect.NoError(t, a.setInTemplate("/spec", a.json(mended)))
	a.await("3", "Healthy")
	a.expectPods("3", 7, 50)
	a.expectGraceDenied("25")
	a.undo("1")
	a.await("4", "Healthy")
	a.expectPods("1", 7, 43)
}

// In a strict namespace, a violation that got past the Deployment would show only as pods that are never created.
func argoViolationsByReference(t *testing.T) {
	a := newArgoApp(t, "strict")
	a.Spec.Replicas = new(int32(0))
	a.lend()
	expect.NoError(t, a.create(argoNumbers(), "canary: {}", "never"))
	a.await("1", "Healthy")
	a.expectGraceDenied("20")
	a.expectPods("1", 7, 43)
}

// Argo promotes a pod by changing its labels, so a load balancer can reach a pod that it did not select at its creation.
func argoPromotedLabels(t *testing.T) {
	a := newArgoApp(t, "enforce")
	a.addService("live", "app: api")
	a.addService("next", "app: api")
	a.addService("public", "role: live")
	expect.NoError(t, a.apply(`{apiVersion: networking.k8s.io/v1, kind: Ingress,
  metadata: {name: public, annotations: {alb.ingress.kubernetes.io/target-type: ip, alb.ingress.kubernetes.io/target-group-attributes: deregistration_delay.timeout_seconds=3}},
  spec: {ingressClassName: alb, defaultBackend: {service: {name: public, port: {number: 80}}}}}`))
	expect.NoError(t, a.create(map[string]string{"graceguard.io/drain-p99": "30s"}, argoBlueGreen, ""))
	a.await("1", "Healthy")
	a.expectPods("1", 8, 44)
	a.release("2")
	a.promote("2")
	a.expectPods("2", 8, 44)
}

// argoAdoption annotates a Rollout that is running, and follows what the commands then say.
func argoAdoption(t *testing.T) {
	a := newArgoApp(t, "")
	a.Spec.Replicas = new(int32(0))
	a.lend()
	expect.NoError(t, a.create(nil, "canary: {}", "never"))
	a.await("1", "Healthy")
	a.kubectl("annotate", "namespace", a.Namespace, "graceguard.io/dereg-delay=10")
	a.kubectl("annotate", "rollout/api", "graceguard.io/dereg-delay=auto", "graceguard.io/drain-p99=30s")
	t.Log("\n" + a.graceguard("check --cluster", 0, "Rollout", "unprotected"))
	const advice = "kubectl argo rollouts restart"
	a.graceguard("restart rollout/api", 2, advice)
	a.graceguard("restart --all --yes", 2, "Rollout "+a.Namespace+"/api has 2 pods left", advice)

	a.restart()
	a.graceguard(argoWait, 0, "This rollout, to revision 1-restart")
	a.expectPods("1", 15, 51)
	a.awaitWitnesses()
	a.sendTraffic()
	a.release("2")
	a.graceguard(argoWait, 0, "This rollout, to revision 2: clean")
	a.awaitFields("drainprofile/rollout-api", "{.status.delaySamples}", "2")
	t.Log("\n" + a.kubectl("get", "drainprofiles", "-o", "wide"))
}
