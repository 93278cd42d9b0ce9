//go:build e2e && neighbours

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/node"
	"graceguard.io/graceguard/test/internal/repo"
)

const (
	awsRounds, awsSetUpsPerRound, awsLeastEqual = 12, 25, 200
	// The defaults of graceguard and of AWS, in seconds.
	awsMargin, awsDefaultDelay = 5, 300
)

var awsInstallations = []awsInstallation{
	{"", "instance"},
	{"", "ip"},
	{"objectSelector: {matchLabels: {gated: 'yes'}}", "instance"},
	{"webhookNamespaceSelectors: [{key: team, operator: Exists}]", "ip"},
	{"enableServiceMutatorWebhook: false", "instance"},
	{"objectSelector: {matchExpressions: [{key: gated, operator: NotIn, values: ['no']}]}", "ip"},
}

// awsSources are parts of a target group's tags. If one never appears, the mock or the generator has left a kind out.
var awsSources = []string{"ingress.k8s.aws/stack", "service.k8s.aws/stack", "binding=", "HTTPRoute", "GRPCRoute", "TCPRoute", "UDPRoute", "TLSRoute"}

// The outcomes of a set-up, in the order in which one pod's overrides another's.
const (
	awsNoGroup = iota
	awsEqual
	// awsCautious is where the controller ignored or refused one of the objects, and graceguard, which counts it, holds longer or warns more.
	awsCautious
	awsDifferent
)

// TestBesideAWSSetUps has the real controller judge how graceguard reads random set-ups. Each round is one installation, and its number is its seed.
func TestBesideAWSSetUps(t *testing.T) {
	controller := awsPrepare(t)
	var namespaces []string
	for _, labels := range []awsStrings{
		{awsGateLabel: "enabled", "team": "shop"},
		{awsGateLabel: "enabled"},
		{"team": "shop"},
		{awsGateLabel: "true", "eks.amazonaws.com/pod-readiness-gate-inject": "enabled"},
		{},
	} {
		namespaces = append(namespaces, node.Namespace(t, labels))
	}
	var outcomes [awsDifferent + 1]int
	rounds, made := 0, map[string]int{}
	for round := range awsRounds {
		t.Run(fmt.Sprintf("round%02d", round), func(t *testing.T) {
			rounds++
			controller.start(t, awsInstallations[round%len(awsInstallations)])
			setUps := awsCreateSetUps(t, controller, round, namespaces)
			controller.settle(t)
			groups, checked := awsGroupsByService(t, controller), awsCheck(t)
			for _, group := range slices.Concat(slices.Collect(maps.Values(groups))...) {
				for _, source := range awsSources {
					made[source] += strings.Count(group.tags, source)
				}
			}
			for _, s := range setUps {
				outcome := awsNoGroup
				for _, pod := range s.pods {
					outcome = max(outcome, s.compare(t, pod, groups, checked[pod.name]))
				}
				outcomes[outcome]++
			}
		})
	}
	t.Logf("with a target group: %d equal, %d more cautious, %d different; with none: %d", outcomes[awsEqual], outcomes[awsCautious], outcomes[awsDifferent], outcomes[awsNoGroup])
	t.Logf("target groups by their source: %v", made)
	if rounds == awsRounds && (outcomes[awsEqual] < awsLeastEqual || slices.Contains(slices.Collect(maps.Values(made)), 0)) {
		t.Errorf("want at least %d equal, and target groups from every source", awsLeastEqual)
	}
}

func awsCreateSetUps(t *testing.T, controller *awsController, round int, namespaces []string) (setUps []*awsSetUp) {
	t.Helper()
	random := rand.New(rand.NewPCG(uint64(round), 0))
	settings := []string{
		awsObject("elbv2.k8s.aws/v1beta1", "IngressClassParams", "", "alb", nil, []string{"", "", "targetType: ip", "targetType: instance"}[random.IntN(4)]),
		awsObject("networking.k8s.io/v1", "IngressClass", "", "alb", awsStrings{"ingressclass.kubernetes.io/is-default-class": fmt.Sprint(round%4 != 3)},
			"controller: ingress.k8s.aws/alb, parameters: {apiGroup: elbv2.k8s.aws, kind: IngressClassParams, name: alb}"),
	}
	var entrances []string
	for i := range awsSetUpsPerRound {
		s := &awsSetUp{
			Rand: rand.New(rand.NewPCG(uint64(round), uint64(i+1))), name: fmt.Sprintf("r%02ds%02d", round, i),
			namespace: namespaces[random.IntN(len(namespaces)-1)], shared: namespaces[len(namespaces)-1],
			makeGroup: func(name, targetType string) string { return controller.createGroup(t, name, targetType) },
		}
		s.draw()
		setUps, settings, entrances = append(setUps, s), append(settings, s.settings...), append(entrances, s.entrances...)
		for _, pod := range s.pods {
			// A paused Deployment makes no pods.
			settings = append(settings, awsObject("apps/v1", "Deployment", s.namespace, pod.name, nil,
				fmt.Sprintf("paused: true, selector: {matchLabels: %s}, template: {%s}", pod.labels, pod.template(s.namespace))))
		}
	}
	for i, document := range slices.Concat(settings, entrances) {
		object := awsParse(t, document)
		err := controller.create(t, object)
		if awsDenied(err) {
			continue
		}
		if err != nil {
			t.Fatalf("%v: %s", err, document)
		}
		if object.GetKind() == "Ingress" && !strings.Contains(document, "ingressClassName") && i%2 == 0 {
			// The API server has filled in the default class. An Ingress that is older than that class has none.
			expect.NoError(t, node.Client.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"ingressClassName": null}}`))))
		}
	}
	return setUps
}

func (p awsPod) template(namespace string) string {
	return fmt.Sprintf("metadata: {namespace: %s, name: %s, labels: %s, annotations: {graceguard.io/drain-p99: 5s}}, spec: {readinessGates: [%s], containers: [{name: app, image: %s}]}",
		namespace, p.name, p.labels, p.gates, node.AppImage)
}

// awsBoundGroup is a target group that the controller fills with a Service's targets.
type awsBoundGroup struct {
	*awsGroup
	binding string
}

func awsGroupsByService(t *testing.T, controller *awsController) map[string][]awsBoundGroup {
	t.Helper()
	bindings := map[string]*unstructured.Unstructured{}
	for _, binding := range awsBindings(t) {
		bindings[awsField(binding, "spec", "targetGroupARN")] = binding
	}
	byService := map[string][]awsBoundGroup{}
	for arn, group := range controller.groups(t, slices.Collect(maps.Keys(bindings))) {
		service := awsField(bindings[arn], "spec", "serviceRef", "name")
		byService[service] = append(byService[service], awsBoundGroup{group, bindings[arn].GetName()})
	}
	return byService
}

// awsChecked is a workload in the output of check.
type awsChecked struct {
	Name       string
	Containers []struct{ HoldSeconds float64 }
	Findings   []struct{ Rule, Severity, Message string }
}

func awsCheck(t *testing.T) map[string]awsChecked {
	t.Helper()
	output, err := repo.Output(exec.Command(node.Graceguard(t), "check", "--cluster", "-o", "json"))
	expect.NoError(t, err)
	var report struct{ Workloads []awsChecked }
	expect.NoError(t, json.Unmarshal([]byte(output), &report))
	byName := map[string]awsChecked{}
	for _, workload := range report.Workloads {
		byName[workload.Name] = workload
	}
	return byName
}

// awsReading is what a user can learn of the load balancers in front of one pod.
type awsReading struct {
	// Delay is the longest that was set on a group of pods.
	Delay int
	// AtDefault says that a group of pods has AWS's default delay, and no other has a longer one.
	AtDefault, NodeTargets, LacksGate bool
	// TypeUnknown and Unreadable are never true of a group that exists.
	TypeUnknown, Unreadable bool
}

func awsReadGroups(groups []awsBoundGroup, admitted *corev1.Pod) awsReading {
	var reading awsReading
	for _, group := range groups {
		if group.targetType != "ip" {
			reading.NodeTargets = true
			continue
		}
		if group.delay == awsDefaultDelay {
			reading.AtDefault = true
		} else {
			reading.Delay = max(reading.Delay, group.delay)
		}
		gate := corev1.PodReadinessGate{ConditionType: corev1.PodConditionType("target-health.elbv2.k8s.aws/" + group.binding)}
		reading.LacksGate = reading.LacksGate || !slices.Contains(admitted.Spec.ReadinessGates, gate)
	}
	reading.AtDefault = reading.AtDefault && reading.Delay < awsDefaultDelay
	return reading
}

func (c awsChecked) reading() awsReading {
	has := func(rule, severity string) bool {
		return slices.ContainsFunc(c.Findings, func(f struct{ Rule, Severity, Message string }) bool { return f.Rule == rule && f.Severity == severity })
	}
	return awsReading{
		Delay: int(c.Containers[0].HoldSeconds) - awsMargin, AtDefault: has("lb-default-delay", "warning"),
		NodeTargets: has("lb-instance-mode", "warning"), TypeUnknown: has("lb-instance-mode", "info"),
		LacksGate: has("lb-no-readiness-gate", "warning"), Unreadable: has("lb-malformed", "warning"),
	}
}

// covers says that a reading holds at least as long as the truth needs, and leaves out none of its warnings.
func (r awsReading) covers(truth awsReading) bool {
	return r.Delay >= truth.Delay && (r.AtDefault || !truth.AtDefault || r.Delay >= awsDefaultDelay) && (r.NodeTargets || !truth.NodeTargets) && (r.LacksGate || !truth.LacksGate)
}

// compare sends a pod through both programs' webhooks, and holds what graceguard made of it against the target groups.
func (s *awsSetUp) compare(t *testing.T, pod awsPod, byService map[string][]awsBoundGroup, checked awsChecked) int {
	t.Helper()
	var groups []awsBoundGroup
	for _, service := range pod.services {
		groups = append(groups, byService[service]...)
	}
	var admitted corev1.Pod
	expect.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(awsParse(t, "{apiVersion: v1, kind: Pod, "+pod.template(s.namespace)+"}").Object, &admitted))
	expect.NoError(t, node.Client.Create(t.Context(), &admitted, client.DryRunAll))
	truth, read := awsReadGroups(groups, &admitted), checked.reading()
	// A mistyped setting that the controller passes over is worth its warning.
	truth.Unreadable = read.Unreadable && s.misspellsNLBTargets()
	hold := int(admitted.Spec.Containers[0].Lifecycle.PreStop.Sleep.Seconds)
	unmet := slices.ContainsFunc(s.wishes, func(wish awsWish) bool {
		return slices.Contains(pod.services, wish.service) &&
			!slices.ContainsFunc(byService[wish.service], func(group awsBoundGroup) bool { return strings.Contains(group.tags, wish.mark) })
	})
	switch {
	case hold != read.Delay+awsMargin:
		t.Errorf("%s: the webhook gave a hold of %ds, and check one of %ds", pod.name, hold, read.Delay+awsMargin)
	case len(groups) == 0 && (unmet || read == truth):
		return awsNoGroup
	case read == truth:
		return awsEqual
	case unmet && read.covers(truth):
		t.Logf("%s: more cautious: %+v for %+v", pod.name, read, truth)
		return awsCautious
	}
	made := ""
	for _, group := range groups {
		made += fmt.Sprintf("%+v\n", *group.awsGroup)
	}
	t.Errorf("%s:\ngraceguard %+v\ncontroller %+v\nlabels %s, gates %v\n%s%+v\n%s", pod.name, read, truth, pod.labels, admitted.Spec.ReadinessGates, made,
		checked.Findings, strings.Join(slices.Concat(s.settings, s.entrances), "\n"))
	return awsDifferent
}

func (s *awsSetUp) misspellsNLBTargets() bool {
	targetType, stated := s.services[0].annotations[awsNLB+"nlb-target-type"]
	return stated && targetType != "ip" && targetType != "instance"
}
