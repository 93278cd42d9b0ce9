package check

import (
	"fmt"
	"slices"
	"testing"

	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/policy"
)

func TestRiskIsThatOfThePodAsWritten(t *testing.T) {
	const (
		service = "{apiVersion: v1, kind: Service, metadata: {name: api}, spec: {selector: {app: api}, ports: [{port: 80}]}}"
		scaler  = "\n---\n{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: api}, spec: {scaleTargetRef: {name: api}}}"
		port    = "ports: [{containerPort: 80}]"
	)
	sleep := func(seconds int) string { return fmt.Sprintf("lifecycle: {preStop: {sleep: {seconds: %d}}}", seconds) }
	script := func(text string) string { return "lifecycle: {preStop: {exec: {command: [sh, -c, " + text + "]}}}" }
	for name, c := range map[string]struct{ annotations, spec, pod, app, others, want string }{
		"no hook":                  {others: service, want: "high: no preStop hook"},
		"only a port":              {app: port, want: "medium: no preStop hook"},
		"hostNetwork":              {pod: "hostNetwork: true,", want: "high: no preStop hook"},
		"a declared delay":         {annotations: "graceguard.io/dereg-delay: 3s", want: "high: no preStop hook"},
		"no replicas":              {spec: "replicas: 0,", others: service, want: "none: "},
		"no replicas for now":      {spec: "replicas: 0,", others: service + scaler, want: "high: no preStop hook"},
		"stops at once":            {app: script("kill 1"), others: service, want: "high: the hook does not hold"},
		"outlasts the grace":       {app: script("sleep 60"), others: service, want: "high: the hook outlasts the grace period"},
		"broken":                   {app: "lifecycle: {preStop: {tcpSocket: {port: 80}}}", others: service, want: "high: the hook is broken"},
		"a short hold":             {app: sleep(2), others: service, want: "medium: the hold is too short"},
		"a hold one second short":  {app: sleep(4), others: service, want: "none: "},
		"a short grace":            {app: sleep(27), others: service, want: "medium: the grace period is too short"},
		"a grace one second short": {app: sleep(25), others: service, want: "none: "},
		"short of a declaration":   {annotations: "graceguard.io/buffer: 5s", app: sleep(25), others: service, want: "medium: the grace period is too short"},
		"an unknown hook":          {app: script("/leave"), others: service, want: "medium: the hook can't be timed"},
		"an early sidecar":         {app: sleep(5) + "}, {name: cloud-sql-proxy, image: proxy", others: service, want: "medium: a sidecar stops before the app"},
		"a long timeout":           {app: "command: [gunicorn, --graceful-timeout=90]", want: "medium: the grace period is too short"},
		"a timeout that fits":      {app: "command: [gunicorn, --graceful-timeout=28]", want: "none: "},
		"an ignored fault":         {annotations: "graceguard.io/ignore: package-manager-as-pid1", app: "command: [npm, start]", want: "medium: a package manager is PID 1"},
		"right":                    {app: sleep(5), others: service, want: "none: "},
		"a worker":                 {pod: "terminationGracePeriodSeconds: 1,", want: "none: "},
		"the only replica":         {spec: "strategy: {type: Recreate},", others: service, want: "none: "},
	} {
		file := manifest.Parse("f", fmt.Appendf(nil, `{apiVersion: apps/v1, kind: Deployment, metadata: {name: api, annotations: {%s}},
  spec: {%s selector: {matchLabels: {app: api}}, template: {metadata: {labels: {app: api}}, spec: {%s containers: [{name: app, image: app, %s}]}}}}
---
%s`, c.annotations, c.spec, c.pod, c.app, c.others))
		for _, options := range []Options{{}, {All: true}, {Mode: policy.Repair}} {
			subjects, err := Join(file.Objects, options)
			if err != nil || file.Problems != nil {
				t.Fatal(name, err, file.Problems)
			}
			w := Judge(subjects).Workloads[0]
			if got := fmt.Sprintf("%s: %s", w.Risk, w.RiskReason); got != c.want {
				t.Errorf("%s, %+v: got %q, want %q", name, options, got, c.want)
			}
			warns := slices.ContainsFunc(w.Findings, func(f Finding) bool { return f.Severity != policy.Info })
			isMended := w.Verdict == policy.Injected && !w.Assumed
			if w.Risk == HighRisk && w.Verdict != policy.Skipped && !warns && !isMended {
				t.Errorf("%s, %+v: a high risk has no warning behind it: %+v", name, options, w.Findings)
			}
			if name == "a grace one second short" && (warns || w.result.Plan.GraceSeconds != 30) {
				t.Errorf("%s, %+v: want it left alone, got a plan of %+v and %+v", name, options, w.result.Plan, w.Findings)
			}
		}
	}
}

func TestAKillIsMediumOnlyIfItsWitnessSawNoLoss(t *testing.T) {
	for seen, want := range map[string]Risk{"witnessedKills: 1": MediumRisk, "witnessedKills: 1, causes: {cut: 0}": HighRisk, "witnessedKills: 0": HighRisk} {
		got := Judge(subjectsOf(t, `{apiVersion: apps/v1, kind: Deployment, metadata: {name: api}, spec: {template: {spec: {containers: [{name: app}]}}}}
---
{apiVersion: graceguard.io/v1alpha1, kind: DrainProfile, metadata: {name: api}, spec: {workload: {kind: Deployment, name: api}},
  status: {rollouts: [{revision: a, outcome: killed, killed: 2, `+seen+`}]}}`, ""))
		if risk := got.Workloads[0].Risk; risk != want {
			t.Errorf("with %s, the risk is %s, want %s", seen, risk, want)
		}
	}
}
