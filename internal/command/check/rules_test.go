package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/policy"
)

func TestAnOnlyReplicaIsReadFromTheSpecAsTheWebhookDoes(t *testing.T) {
	for replicas, want := range map[string]policy.Traffic{"1": policy.Sole, "3": policy.Served, "null": policy.Served} {
		got := Judge(subjectsOf(t, `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, annotations: {graceguard.io/drain-p99: 5s}},
  spec: {replicas: `+replicas+`, template: {spec: {containers: [{name: app, ports: [{containerPort: 80}]}]}}}}
---
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {scaleTargetRef: {kind: StatefulSet, name: db}, minReplicas: 2, maxReplicas: 5}}`, ""))
		if traffic := got.Workloads[0].Traffic; traffic != want {
			t.Errorf("with replicas: %s, the traffic is %s, want %s", replicas, traffic, want)
		}
	}
}

func TestWorkloadRules(t *testing.T) {
	const down, budget = "all-replicas-down", "no-disruption-budget"
	pdb := func(namespace, selector string) string {
		return fmt.Sprintf("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a, namespace: %s}, spec: {%s}}", namespace, selector)
	}
	all := pdb("default", "selector: {}")
	autoscaler := "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {scaleTargetRef: {kind: Deployment, name: api}, minReplicas: 2, maxReplicas: 5}}"
	scaled := func(counts string) string {
		return "{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, spec: {scaleTargetRef: {name: api}, " + counts + "}}"
	}
	for _, test := range []struct{ kind, spec, other, ignore, traffic, want string }{
		{kind: "Deployment"},
		{kind: "Deployment", spec: "strategy: {type: Recreate}, replicas: 2", traffic: "none"},
		{kind: "StatefulSet", spec: "updateStrategy: {type: Recreate}, replicas: 3", other: all, want: down},
		{kind: "Rollout", spec: "strategy: {canary: {maxUnavailable: 1, maxSurge: 0, trafficRouting: {nginx: {stableIngress: a}}}}"},
		{kind: "Deployment", spec: "strategy: {type: Recreate}, replicas: 1"},
		{kind: "Deployment", spec: "strategy: {type: Recreate}, replicas: 0"},
		{kind: "Deployment", spec: "strategy: {type: Recreate}, replicas: 2", want: down + " " + budget},
		{kind: "Deployment", spec: "strategy: {type: Recreate}, replicas: 2", ignore: down + "," + budget},
		{kind: "Deployment", spec: "strategy: {rollingUpdate: {maxUnavailable: 1}}", want: down},
		{kind: "Deployment", spec: "strategy: {rollingUpdate: {maxUnavailable: 1}}", other: autoscaler, want: budget},
		{kind: "Deployment", spec: "strategy: {rollingUpdate: {maxUnavailable: 1}}", other: scaled("minReplicaCount: 2"), want: budget},
		{kind: "Deployment", spec: "strategy: {type: Recreate}", other: scaled(""), want: down + " " + budget},
		{kind: "Deployment", spec: "strategy: {type: Recreate}", other: scaled("maxReplicaCount: 1")},
		{kind: "Deployment", spec: "strategy: {rollingUpdate: {maxSurge: 0}}", want: down},
		{kind: "Deployment", spec: "strategy: {rollingUpdate: {maxSurge: 0}}, replicas: 2", other: all},
		{kind: "Deployment", spec: "strategy: {rollingUpdate: {maxUnavailable: 100%}}, replicas: 3", other: all, want: down},
		{kind: "Deployment", spec: "strategy: {rollingUpdate: {maxUnavailable: 99%}}, replicas: 3", other: all},
		{kind: "Rollout", spec: "strategy: {canary: {maxUnavailable: 3}}, replicas: 3", other: all, want: down},
		{kind: "Rollout", spec: "strategy: {blueGreen: {}}"},
		{kind: "StatefulSet", spec: "updateStrategy: {rollingUpdate: {maxUnavailable: 1}}"},
		{kind: "StatefulSet", spec: "updateStrategy: {rollingUpdate: {maxUnavailable: 2}}, replicas: 2", want: down + " " + budget},
		{kind: "DaemonSet", spec: "updateStrategy: {rollingUpdate: {maxUnavailable: 1}}"},
		{kind: "DaemonSet", spec: "updateStrategy: {rollingUpdate: {maxUnavailable: 100%}}", want: down},
		{kind: "Deployment", spec: "replicas: 2", other: pdb("default", "selector: {matchLabels: {app: api, tier: web}}")},
		{kind: "Deployment", spec: "replicas: 2", other: pdb("default", "selector: {matchExpressions: [{key: app, operator: In, values: [a, api]}]}")},
		{kind: "Deployment", spec: "replicas: 2", other: pdb("default", "selector: {matchLabels: {app: api, tier: db}}"), want: budget},
		{kind: "Deployment", spec: "replicas: 2", other: pdb("other", "selector: {}"), want: budget},
		{kind: "Deployment", spec: "replicas: 2", other: pdb("default", ""), want: budget},
	} {
		apiVersion := "apps/v1"
		if test.kind == "Rollout" {
			apiVersion = "argoproj.io/v1alpha1"
		}
		text := fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {name: api, annotations: {graceguard.io/ignore: "drain-unknown,%s", graceguard.io/traffic: %s}},
  spec: {template: {metadata: {labels: {app: api, tier: web}}, spec: {containers: [{name: app, ports: [{containerPort: 80}]}]}}, %s}}
---
%s`, apiVersion, test.kind, test.ignore, cmp.Or(test.traffic, "auto"), test.spec, test.other)
		file := manifest.Parse("f", []byte(text))
		subjects, err := Join(file.Objects, Options{})
		if err != nil || file.Problems != nil {
			t.Fatal(err, file.Problems)
		}
		var got []string
		for _, finding := range Judge(subjects).Workloads[0].Findings {
			if slices.Contains([]string{down, budget}, finding.Rule) {
				got = append(got, finding.Rule)
			}
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}
