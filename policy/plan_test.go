package policy

import (
	"fmt"
	"math"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestArithmetic(t *testing.T) {
	cases{
		"the usual":       {template(usual, 30), "injected 53 app=35"},
		"no drain":        {template("dereg-delay=30; drain-p99=0", 30), "injected 41 app=35"},
		"never lowered":   {template("dereg-delay=0; drain-p99=2s", 30), "injected 30 app=5"},
		"part of second":  {template("dereg-delay=30; drain-p99=1500ms", 30), "injected 42 app=35"},
		"long":            {template("dereg-delay=300; drain-p99=20s", 30), "injected 331 app=305"},
		"hold rounds up":  {template("dereg-delay=30.1; drain-p99=12s", 30), "injected 54 app=36"},
		"a hold of 0":     {template("margin=0; drain-p99=2s", 30), "ok 30 app=0"},
		"equal is short":  {template(usual, 52), "denied 52 app=0 !grace-too-short"},
		"just enough":     {template(usual, 53, sleeping("app", 35)), "ok 53 app=35"},
		"a longer sleep":  {template(usual, 53, sleeping("app", 40)), "denied 53 app=40 !grace-too-short"},
		"negative grace":  {template(usual, -5), "denied 1 app=0 !grace-too-short"},
		"the slowest":     {template(usual+", worker=40s", 30, bare("app"), bare("worker")), "injected 81 app=35 worker=35"},
		"skipped":         {template(usual+"; skip-containers=log", 30, bare("app"), bare("log")), "injected 53 app=35 log=0"},
		"all skipped":     {template(usual+"; skip-containers=app", 3), "ok 3 app=0"},
		"a Job":           {template("dereg-delay=30; drain-p99=40s", 30, bare("app"), bare("istio-proxy")).ownedBy("CronJob", ""), "injected 46 app=0 istio-proxy=0"},
		"the largest int": {template("dereg-delay=30", math.MaxInt64), "injected 9223372036854775807 app=35 ~drain-unknown"},
	}.run(t)
}

func TestUnknownDrainKeepsTheWindow(t *testing.T) {
	cases{
		"not set":        {template("dereg-delay=30", 30), "injected 65 app=35 ~drain-unknown"},
		"set":            {template("dereg-delay=30", 60), "injected 95 app=35 ~drain-unknown"},
		"judged first":   {template("dereg-delay=30", 20), "denied 20 app=0 !grace-too-short ~drain-unknown"},
		"a raised sleep": {template("dereg-delay=30", 60, sleeping("app", 10)).from(OwnedPod), "injected 85 app=35 ~hold-too-short ~drain-unknown"},
		"nothing added":  {template("dereg-delay=30", 41, sleeping("app", 35)), "ok 41 app=35 ~drain-unknown"},
	}.run(t)
}

func TestSidecars(t *testing.T) {
	app, proxy := bare("app"), bare("istio-proxy")
	cases{
		"outlives the app":           {template(usual, 30, app, proxy), "injected 53 app=35 istio-proxy=47"},
		"unknown drain":              {template("dereg-delay=30", 30, proxy, app), "injected 65 istio-proxy=59 app=35 ~drain-unknown"},
		"its own drain":              {template(usual+", istio-proxy=3s", 30, app, proxy), "injected 56 app=35 istio-proxy=47"},
		"named":                      {template(usual+"; sidecars=log", 30, app, bare("log")), "injected 53 app=35 log=47"},
		"alone is an app":            {template(usual, 30, proxy), "injected 53 istio-proxy=35"},
		"a meshed proxy":             {template(usual, 30, proxy, bare("pgbouncer")), "injected 53 istio-proxy=47 pgbouncer=35"},
		"grace is filled, not short": {template("dereg-delay=30; drain-p99=mesh=2", 60, app, proxy, native(bare("mesh"))), "injected 97 app=35 istio-proxy=89 mesh=0 ~drain-unknown"},
		"never denies":               {template(usual+", istio-proxy=9s", 53, app, sleeping("istio-proxy", 5)), "injected 62 app=35 istio-proxy=47 ~sidecar-exits-early ~grace-too-short"},
		"its hook is kept":           {template(usual, 30, app, scripted("istio-proxy", "kill 1")), "injected 53 app=35 istio-proxy=0 ~sidecar-exits-early"},
		"native, no hook":            {template(usual, 30, app, native(proxy)), "injected 53 app=35 istio-proxy=0"},
		"native, in series":          {template(usual+", a=3, b=4", 30, app, native(scripted("a", "sleep 52")), native(bare("b"))), "injected 61 app=35 a=52 b=0 ~grace-too-short"},
		"native, reversed":           {template(usual+", a=3, b=4", 30, app, native(bare("b")), native(scripted("a", "sleep 52"))), "injected 65 app=35 b=0 a=52 ~grace-too-short"},
	}.run(t)
}

func TestHooksThatAreNotPlainSleeps(t *testing.T) {
	opaque := scripted("app", "/opt/leave.sh")
	cases{
		"opaque":                 {template(usual, 30, opaque), "injected 53 app=? ~hook-unknown"},
		"assumed can't deny":     {template(usual, 20, opaque), "injected 53 app=? ~hook-unknown ~grace-too-short"},
		"known part denies":      {template(usual, 55, scripted("app", "sleep 40; /opt/leave.sh")), "denied 55 app=40..? ~hook-unknown !grace-too-short"},
		"may hold longer":        {template(usual, 30, scripted("app", "sleep 10; /opt/leave.sh")), "injected 53 app=10..? ~hook-unknown"},
		"stops first":            {template(usual, 60, scripted("app", "nginx -s quit; sleep 40")), "denied 60 app=0..40 !hold-too-short"},
		"never replaced":         {template(usual, 30, scripted("app", "nginx -s quit; sleep 40")).from(OwnedPod), "injected 58 app=0..40 ~hold-too-short ~grace-too-short"},
		"exec sleep raised":      {template(usual, 30, scripted("app", "sleep 10")).from(OwnedPod), "injected 53 app=35 ~hold-too-short"},
		"settled":                {template(usual+"; hook-duration=40", 30, opaque), "injected 58 app=40 ~grace-too-short"},
		"settled, short":         {template(usual+"; hook-duration=10..40", 30, opaque), "denied 30 app=10..40 !hold-too-short ~grace-too-short"},
		"a lower bound, settled": {template(usual+"; hook-duration=40", 30, scripted("app", "sleep 10; kill -HUP 1; sleep 30")), "injected 58 app=40 ~grace-too-short"},
		"proof outweighs it":     {template(usual+"; hook-duration=40", 30, sleeping("app", 10)), "denied 30 app=10 !hold-too-short"},
	}.run(t)
}

func TestLearnedValuesRaiseAndNeverDeny(t *testing.T) {
	behind := func(in Input, delays ...int) Input {
		for _, delay := range delays {
			in.Routes = append(in.Routes, Route{Field: Field{Kind: "Ingress", Name: "web"}, Delay: new(time.Duration(delay) * time.Second)})
		}
		return in
	}
	measured := func(in Input, samples int) Input {
		in.Profile = Profile{Samples: samples, DrainP99: 40 * time.Second}
		return in
	}
	cases{
		"largest route":   {behind(template("drain-p99=12", 30), 10, 45, 20), "injected 68 app=50"},
		"over namespace":  {behind(template("drain-p99=12", 30).within("", "dereg-delay=30"), 45), "injected 68 app=50"},
		"under namespace": {behind(template("drain-p99=12", 30).within("", "dereg-delay=30"), 10), "injected 53 app=35"},
		"the pod's wins":  {behind(template(usual, 30), 45), "injected 53 app=35"},
		"raised":          {behind(template("drain-p99=12", 40, sleeping("app", 10)).within("strict", ""), 45), "injected 68 app=50 ~hold-too-short ~grace-too-short"},
		"too few samples": {measured(template("dereg-delay=30; drain-p99=auto", 30), 4), "injected 65 app=35"},
		"auto":            {measured(template("dereg-delay=30; drain-p99=auto", 45), 5), "injected 81 app=35 ~grace-too-short"},
		"only if asked":   {measured(template(usual, 30), 50), "injected 53 app=35"},
		"auto, floored":   {measured(template("dereg-delay=30; drain-p99=auto", 30).within("strict", "drain-p99=50"), 5), "injected 91 app=35"},
	}.run(t)
}

func TestThePodsHooksShareABudget(t *testing.T) {
	crowd := func(script string) []Container {
		containers := make([]corev1.Container, 1000)
		for i := range containers {
			containers[i] = scripted(fmt.Sprint("c", i), script)
		}
		return Evaluate(template(usual, 30, containers...)).Containers
	}
	if last := crowd("sleep 40; kill 1")[999]; !last.Total.Known || last.Hold.Duration != 40*time.Second {
		t.Errorf("everyday hooks must all be timed, but the last has %+v", last)
	}
	if costly := crowd("for i in $(seq 200); do sleep 1; done"); !costly[0].Total.Known || costly[999].Total.Known || costly[999].Hold.Known {
		t.Errorf("the first has %+v, and the last %+v", costly[0], costly[999])
	}
}

func TestAnEmptyInputIsSkipped(t *testing.T) {
	cases{
		"no pod":          {Input{}, "skipped 30"},
		"managed, no pod": {Input{Previous: &Input{}}.within("enforce", ""), "ok 30"},
	}.run(t)
}

func TestThePlanIsTheSameInEveryMode(t *testing.T) {
	for _, mode := range []string{"", "disabled", "audit", "repair", "enforce", "strict"} {
		in := template("", 45, sleeping("app", 10), sleeping("web", 35)).within(mode, usual)
		in.Pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 80}}
		if got := fmt.Sprint(Preview(in).Plan); got != "{35s 53 53 [35 0]}" {
			t.Errorf("%q: got %s", mode, got)
		}
	}
}

func TestARunningPodIsDeniedOnlyIfANewOneWouldBe(t *testing.T) {
	cases{
		"would be injected": {template(usual, 30).from(RunningPod), "ok 30 app=0 ~hook-missing ~grace-too-short"},
		"would be denied":   {template(usual, 45).from(RunningPod), "denied 45 app=0 !grace-too-short"},
	}.run(t)
}

func BenchmarkEvaluate(b *testing.B) {
	for name, in := range map[string]Input{
		"annotated": template("", 30, web).ownedBy("Deployment", usual).behindService("8080").from(OwnedPod),
		"meshed":    template("", 30, web, bare("istio-proxy")).ownedBy("Deployment", usual).behindService("8080").from(OwnedPod),
		"strict":    template("", 30, web).within("strict", usual).behindService("8080").from(OwnedPod),
		"unmanaged": template("", 30, web).from(OwnedPod),
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				Evaluate(in)
			}
		})
	}
}
