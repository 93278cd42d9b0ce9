package policy

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

func advisedInput(app corev1.Container, routes ...Route) Input {
	app.Name = "app"
	annotations := map[string]string{"graceguard.io/drain-p99": "12s"}
	return Input{Routes: routes, Pod: &corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Annotations: annotations},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{app}},
	}}
}

func adviceOn(in Input) (rules, messages string) {
	for _, finding := range Preview(in).Findings {
		if finding.Severity != Info {
			rules, messages = rules+" "+finding.Rule, messages+finding.Message+"\n"
		}
	}
	return strings.TrimSpace(rules), messages
}

func TestAdviceQuotesNoEnvValue(t *testing.T) {
	rules, messages := adviceOn(advisedInput(corev1.Container{
		Command: []string{"sh", "-c", "login hunter2 && gunicorn app"},
		Env: []corev1.EnvVar{
			{Name: "JAVA_OPTS", Value: "-Dpassword=hunter2 -Dserver.shutdown=immediate"},
			{Name: "SPRING_APPLICATION_JSON", Value: `{"password": "hunter2", "spring.lifecycle.timeout-per-shutdown-phase": "1s"}`},
			{Name: "GUNICORN_CMD_ARGS", Value: "--env KEY=hunter2 --graceful-timeout 1"},
			{Name: "DOTNET_SHUTDOWNTIMEOUTSECONDS", Value: "hunter2"},
		},
	}))
	if rules != "shell-as-pid1 spring-immediate-shutdown spring-phase-timeout gunicorn-timeout" || strings.Contains(messages, "hunter2") {
		t.Errorf("got %s:\n%s", rules, messages)
	}
}

func TestRouteAdvice(t *testing.T) {
	field := Field{Kind: "Ingress", Name: "shop", Path: []string{"attributes"}}
	atDefault := Route{Balancer: NLB, Field: field, Targets: PodTargets, DefaultDelay: 300 * time.Second}
	bound := Route{Balancer: TargetGroup, Field: field, Targets: PodTargets, DefaultDelay: 300 * time.Second}
	stated := Route{Balancer: ALB, Field: field, Targets: PodTargets, Delay: new(30 * time.Second)}
	autoMode := Route{Balancer: ALB, Field: field, Targets: PodTargets, AutoMode: true}
	gke := Route{Balancer: GKE, Field: field, Targets: PodTargets, Delay: new(30 * time.Second)}
	for _, test := range []struct {
		name, dereg, kind, want string
		routes                  []Route
	}{
		{name: "one field, two Services", routes: []Route{atDefault, atDefault}, want: "lb-default-delay"},
		{name: "the default is declared", routes: []Route{atDefault}, dereg: "300"},
		{name: "a binding asks for a declaration", routes: []Route{bound}, want: "lb-default-delay"},
		{name: "any declaration settles a binding", routes: []Route{bound}, dereg: "30"},
		{name: "another route's delay settles no binding", routes: []Route{bound, stated}, want: "lb-default-delay"},
		{name: "nor does it under auto", routes: []Route{bound, stated}, dereg: "auto", want: "lb-default-delay"},
		{name: "Auto Mode heeds another label", routes: []Route{atDefault, autoMode}, dereg: "300", want: "lb-no-readiness-gate"},
		{name: "a Job has no hold", routes: []Route{atDefault, gke}, kind: "Job"},
		{name: "short of the advised margin", routes: []Route{gke}, dereg: "84", want: "lb-margin-too-small"},
		{name: "the delay includes the advised margin", routes: []Route{gke}, dereg: "85"},
	} {
		in := advisedInput(web, test.routes...)
		in.Namespace.Labels = map[string]string{gateLabel(&atDefault): "enabled"}
		if in.Workload.Kind = test.kind; test.dereg != "" {
			in.Pod.Annotations["graceguard.io/dereg-delay"] = test.dereg
		}
		if rules, _ := adviceOn(in); rules != test.want {
			t.Errorf("%s: got %q, want %q", test.name, rules, test.want)
		}
	}
}

func TestWhoHasAReadinessGate(t *testing.T) {
	selecting := func(namespaces, pods labels.Set) []GateWebhook {
		return []GateWebhook{{Namespaces: namespaces.AsSelector(), Pods: pods.AsSelector()}}
	}
	for _, test := range []struct {
		name, gate, want string
		labelled         bool
		route            Route
	}{
		{name: "version 1's gate", gate: "target-health.alb.ingress.k8s.aws/web_api_80", want: "label the namespace"},
		{name: "a gate, and no known binding", gate: "target-health.elbv2.k8s.aws/a"},
		{name: "the binding's gate", gate: "target-health.elbv2.k8s.aws/a", route: Route{Bindings: []string{"a"}}},
		{name: "one gate for two bindings", gate: "target-health.elbv2.k8s.aws/a", route: Route{Bindings: []string{"a", "b"}}, want: "label the namespace"},
		{name: "the webhook selects by name", route: Route{GateWebhooks: selecting(labels.Set{corev1.LabelMetadataName: "shop"}, nil)}},
		{name: "it selects other namespaces", labelled: true, route: Route{GateWebhooks: selecting(labels.Set{"team": "a"}, nil)}, want: "namespace to match team=a"},
		{name: "it selects other pods", labelled: true, route: Route{GateWebhooks: selecting(nil, labels.Set{"gated": "yes"})}, want: "pod to match gated=yes"},
	} {
		test.route.Balancer, test.route.Targets = ALB, PodTargets
		in := advisedInput(corev1.Container{Name: "app"}, test.route)
		in.Namespace.Name, in.Pod.Spec.ReadinessGates = "shop", []corev1.PodReadinessGate{{ConditionType: corev1.PodConditionType(test.gate)}}
		if test.labelled {
			in.Namespace.Labels = map[string]string{gateLabel(&test.route): "enabled"}
		}
		if rules, messages := adviceOn(in); (rules == "lb-no-readiness-gate") != (test.want != "") || !strings.Contains(messages, test.want) {
			t.Errorf("%s: got %q, want %q", test.name, messages, test.want)
		}
	}
}

func TestConfiguredCeiling(t *testing.T) {
	in := advisedInput(corev1.Container{})
	in.Config.GraceCeiling = "25s"
	if _, messages := adviceOn(in); !strings.Contains(messages, "is 30 (the spec), above the ceiling of 25s (config)") {
		t.Errorf("got %q", messages)
	}
}

func BenchmarkRules(b *testing.B) {
	var env []corev1.EnvVar
	for i := range 30 {
		env = append(env, corev1.EnvVar{Name: fmt.Sprint("SOME_SETTING_", i), Value: "some ordinary value"})
	}
	options := corev1.EnvVar{Name: "JAVA_TOOL_OPTIONS", Value: "-Xmx1g -Dserver.shutdown=graceful -Dspring.lifecycle.timeout-per-shutdown-phase=15s"}
	for name, app := range map[string]corev1.Container{
		"plain":  {Args: []string{"--port=8080", "--log-level=info"}, Env: env},
		"spring": {Command: []string{"sh", "-c", "exec java -jar app.jar"}, Env: append(env, options)},
	} {
		b.Run(name, func(b *testing.B) {
			in := advisedInput(app, Route{}, Route{Balancer: NLB, Targets: PodTargets, Delay: new(30 * time.Second)})
			in.Namespace.Labels = map[string]string{gateLabel(&Route{}): "enabled"}
			e := read(&in, false)
			b.ReportAllocs()
			for b.Loop() {
				if found, _ := e.applyRules(); slices.ContainsFunc(found, func(f Finding) bool { return f.Severity != Info }) {
					b.Fatal(found)
				}
			}
		})
	}
}
