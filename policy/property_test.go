package policy

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"graceguard.io/graceguard/config"
)

type dice struct{ *rand.Rand }

func oneOf[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// values leaves most keys out.
func (d dice) values() config.Defaults {
	some := func(choices ...string) string { return oneOf(d, "", "", oneOf(d, choices...)) }
	return config.Defaults{
		Mode: some("disabled", "audit", "repair", "enforce", "enforce"), DeregDelay: some("0", "10", "30", "auto"),
		DrainP99: some("0", "12", "auto", "web=40", "3, pgbouncer=20"), Margin: some("0", "20"), Buffer: some("0", "20"),
		Traffic: some("auto", "served", "none"), Sidecars: oneOf(d, nil, nil, nil, []string{}, []string{"web"}, []string{"app", "fluentd"}),
	}
}

func (d dice) annotations() map[string]string {
	annotations, from := map[string]string{}, source{values: new(d.values())}
	for _, key := range strings.Fields("mode dereg-delay drain-p99 margin buffer traffic sidecars") {
		if text, written := from.text("graceguard.io/" + key); written {
			annotations["graceguard.io/"+key] = text
		}
	}
	return annotations
}

// pod is one that the API server would take: its native sleeps fit into its grace period.
func (d dice) pod() *corev1.PodTemplateSpec {
	grace := oneOf[int64](d, 10, 30, 30, 45, 60, 200)
	pod := template("", grace).Pod
	pod.Annotations, pod.Spec.Containers = d.annotations(), nil
	pod.Spec.Volumes = []corev1.Volume{{Name: "hooks", VolumeSource: corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "hooks"}},
	}}}
	names := []string{"app", "web", "pgbouncer", "fluentd", "exporter", "istio-proxy"}
	for _, i := range d.Perm(len(names))[:oneOf(d, 1, 1, 2, 2, 3)] {
		c := oneOf(d, bare(names[i]), sleeping(names[i], min(grace, oneOf[int64](d, 2, 20, 40))),
			scripted(names[i], oneOf(d, "sleep 8", "sleep 5; sh /hooks/leave", "pg_ctl stop", "sleep 40; nginx -s quit", "kill 1", "timeout 90 /finish")))
		c.VolumeMounts = []corev1.VolumeMount{{Name: "hooks", MountPath: "/hooks"}}
		pod.Spec.Containers = append(pod.Spec.Containers, oneOf(d, c, listening(c, fmt.Sprint(8000+i))))
	}
	return pod
}

func (d dice) input() Input {
	in := Input{
		Pod: d.pod(), Origin: oneOf(d, AppliedTemplate, AppliedTemplate, AppliedPod, OwnedPod, FinalPod, Owned|FinalPod, RunningPod),
		Workload: Object{Kind: "Deployment", Name: "api"}, OnlyReplica: d.IntN(6) == 0,
	}.within(oneOf(d, "", "audit", "enforce", "enforce", "strict", "strict"), "")
	in.Namespace.Annotations, in.Config.Defaults = d.annotations(), oneOf(d, config.Defaults{}, d.values())
	if d.IntN(4) == 0 {
		in.Policies = []Override{{Values: d.values(), SelectsNamespace: d.IntN(2) == 0}}
	}
	if in.Origin == AppliedTemplate && d.IntN(2) == 0 {
		previous := in
		previous.Pod = d.pod()
		previous.Pod.Annotations = oneOf(d, previous.Pod.Annotations, in.Pod.Annotations)
		in.Previous = &previous
	}
	return in
}

// another gives a change that puts one more object into the cluster.
func (d dice) another() func(*Input) {
	service := Route{Field: Field{Kind: "Service"}, Ports: servicePorts([]string{oneOf(d, "8000", "8001", "8002", "8003", "8004", "6432")})}
	route := Route{Balancer: ALB, Field: Field{Kind: "Ingress"}, Delay: new(oneOf(d, time.Second, time.Minute))}
	class, rank := Override{Values: d.values(), ByClass: true, SelectsNamespace: d.IntN(2) == 0}, d.IntN(3)
	script := oneOf(d, "sleep 90", "kill 1", "true")
	profile := Profile{Samples: 9, DrainP99: oneOf(d, time.Second, time.Minute), DelaySamples: 9, Delay: oneOf(d, 0, time.Minute)}
	addClass := func(in *Input) {
		in.Policies = slices.Insert(slices.Clone(in.Policies), min(rank, len(in.Policies)), class)
	}
	return oneOf(d, addClass, addClass,
		func(in *Input) { in.Routes = append(slices.Clip(in.Routes), service) },
		func(in *Input) { in.Routes = append(slices.Clip(in.Routes), service, route) },
		func(in *Input) { in.ConfigMaps = map[string]map[string]string{"hooks": {"leave": script}} },
		func(in *Input) { in.Profile = profile })
}

func TestNoOtherObjectTurnsAnAdmittedPodIntoADeniedOne(t *testing.T) {
	const inputs = 5_000
	deniedAtFirst := 0
	for seed := range uint64(inputs) {
		d := dice{rand.New(rand.NewPCG(seed, 0))}
		in := d.input()
		before := Evaluate(in)
		if before.Verdict == Denied {
			deniedAtFirst++
		}
		for step := range 4 {
			add := d.another()
			if add(&in); in.Previous != nil && d.IntN(4) > 0 {
				add(in.Previous)
			}
			after := Evaluate(in)
			if before.Verdict != Denied && after.Verdict == Denied {
				t.Fatalf("seed %d, step %d: %s became %s\n%+v", seed, step, outcome(before), outcome(after), after.Findings)
			}
			before = after
		}
	}
	if deniedAtFirst < inputs/10 || deniedAtFirst > inputs/2 {
		t.Errorf("%d of %d inputs are denied, so they don't try both sides", deniedAtFirst, inputs)
	}
}

// Otherwise a denial would come from graceguard's own numbers, and nobody could mend it.
func TestTheValidatorAdmitsWhatTheMutatorMade(t *testing.T) {
	for seed := range uint64(3_000) {
		d := dice{rand.New(rand.NewPCG(seed, 1))}
		in := d.input().from(oneOf(d, AppliedPod, OwnedPod))
		in.Previous = nil
		d.another()(&in)
		d.another()(&in)
		mutated := Evaluate(in)
		if mutated.Verdict == Denied {
			continue
		}
		in.Pod.Spec.TerminationGracePeriodSeconds = &mutated.GraceSeconds
		for i, c := range mutated.Containers {
			if c.SetSleepSeconds > 0 {
				in.Pod.Spec.Containers[i].Lifecycle = sleeping("", c.SetSleepSeconds).Lifecycle
			}
		}
		if final := Evaluate(in.from(in.Origin.At(FinalPod))); final.Verdict == Denied {
			t.Fatalf("seed %d: %s became %s\n%+v", seed, outcome(mutated), outcome(final), final.Findings)
		}
	}
}

var (
	advisedSleep = regexp.MustCompile(`sleep (\d+)s (or more|before anything else)`)
	advisedGrace = regexp.MustCompile(`(?:with terminationGracePeriodSeconds|; set \d+ for the hook as it is, and|; set) (\d+)`)
)

func numberIn(pattern *regexp.Regexp, message string) (number int64) {
	if match := pattern.FindStringSubmatch(message); match != nil {
		number, _ = strconv.ParseInt(match[1], 10, 64)
	}
	return number
}

// The plan's numbers are those that check shows and fix writes.
func TestADenialNamesThePlansNumbersAndFollowingItIsEnough(t *testing.T) {
	followed := 0
	for seed := range uint64(3_000) {
		d := dice{rand.New(rand.NewPCG(seed, 2))}
		in := d.input().from(AppliedTemplate)
		in.Previous = nil
		denied := Evaluate(in)
		if denied.Verdict != Denied {
			continue
		}
		followed++
		spec := &in.Pod.Spec
		for _, f := range denied.Findings {
			if f.Severity == Info || f.Rule != holdTooShortID && f.Rule != graceTooShortID {
				continue
			}
			if grace := numberIn(advisedGrace, f.Message); grace > 0 {
				spec.TerminationGracePeriodSeconds = &grace
			}
			if f.Rule == graceTooShortID {
				continue
			}
			i := slices.IndexFunc(spec.Containers, func(c corev1.Container) bool { return c.Name == f.Container })
			sleep, lifecycle := numberIn(advisedSleep, f.Message), spec.Containers[i].Lifecycle
			if planned := denied.Plan.SleepSeconds[i]; planned == 0 {
				lifecycle.PreStop.Exec.Command[2] = fmt.Sprintf("sleep %d; %s", sleep, lifecycle.PreStop.Exec.Command[2])
			} else if *lifecycle = *sleeping("", sleep).Lifecycle; sleep != planned {
				t.Fatalf("seed %d: the plan's sleep is %d: %s", seed, planned, f.Message)
			}
		}
		if grace := *spec.TerminationGracePeriodSeconds; grace != denied.Plan.GraceForHold {
			t.Fatalf("seed %d: the advice leads to a grace of %d, and the plan has %d\n%+v", seed, grace, denied.Plan.GraceForHold, denied.Findings)
		}
		if mended := Evaluate(in); mended.Verdict == Denied || strings.Contains(outcome(mended), holdTooShortID) {
			t.Fatalf("seed %d: %s became %s\n%+v", seed, outcome(denied), outcome(mended), denied.Findings)
		}
	}
	if followed < 300 {
		t.Errorf("only %d inputs were denied", followed)
	}
}

// A person hears of a denial at kubectl apply. A controller's pod that is denied later is an outage.
func TestThePodsOfANewlyAdmittedTemplateAreAdmitted(t *testing.T) {
	for seed := range uint64(3_000) {
		d := dice{rand.New(rand.NewPCG(seed, 3))}
		in := d.input().from(AppliedTemplate)
		in.Previous = nil
		if Evaluate(in).Verdict == Denied {
			continue
		}
		d.another()(&in)
		if pod := Evaluate(in.from(OwnedPod)); pod.Verdict == Denied {
			t.Fatalf("seed %d: %s\n%+v", seed, outcome(pod), pod.Findings)
		}
	}
}
