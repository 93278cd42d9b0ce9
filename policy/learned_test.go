package policy

import (
	"math"
	"testing"
	"time"

	"graceguard.io/graceguard/config"
)

func (in Input) measured(profile Profile) Input {
	in.Profile = profile
	return in
}

func TestALearnedDrainNeverShrinksTheWindow(t *testing.T) {
	quick := Profile{Samples: 6, DrainP99: 2 * time.Second}
	gunicorn := func(timeout string) Input {
		return template("dereg-delay=30", 60, running("gunicorn", "--graceful-timeout", timeout))
	}
	fixed := sleeping("app", 35)
	fixed.Command = []string{"gunicorn", "--graceful-timeout", "86400"}
	cases{
		"measured":          {template("dereg-delay=30; drain-p99=auto", 60).measured(quick), "injected 95 app=35"},
		"the default grace": {template("dereg-delay=30; drain-p99=auto", 30).measured(quick), "injected 65 app=35"},
		"a short timeout":   {gunicorn("10"), "injected 95 app=35"},
		"a long timeout":    {gunicorn("100"), "injected 141 app=35 ~grace-too-short"},
		"declared beats it": {gunicorn("100").ownedBy("Deployment", "drain-p99=12"), "injected 60 app=35"},
		"a wild timeout":    {gunicorn("86400"), "injected 3641 app=35 ~grace-too-short"},
		"fixed already":     {template("dereg-delay=30", 3641, fixed), "ok 3641 app=35"},
		"a wild sample":     {template("drain-p99=auto", 30).measured(Profile{Samples: 9, DrainP99: math.MaxInt64}), "injected 3606 app=0"},
		"beyond the grace":  {template("drain-p99=auto", 7200).measured(Profile{Samples: 9, DrainP99: 7201 * time.Second}), "injected 7206 app=0 ~grace-too-short"},
		"a long job":        {template("drain-p99=auto", 7200).measured(Profile{Samples: 9, DrainP99: 7199 * time.Second}), "injected 7205 app=0 ~grace-too-short"},
	}.run(t)
}

func TestAMeasuredDelay(t *testing.T) {
	auto := template("dereg-delay=auto; drain-p99=12", 30).within("", "dereg-delay=30")
	samples := func(count int, delay time.Duration) Profile { return Profile{DelaySamples: count, Delay: delay} }
	cases{
		"too few samples":     {auto.measured(samples(4, 3*time.Second)), "injected 53 app=35"},
		"below the inherited": {auto.measured(samples(5, 2500*time.Millisecond)), "injected 30 app=8"},
		"below a stated one":  {auto.measured(samples(5, 3*time.Second)).with(func(in *Input) { in.Routes = []Route{{Delay: new(time.Minute)}} }), "injected 30 app=8"},
		"raised at once":      {auto.measured(Profile{DelayFloor: 40 * time.Second}), "injected 63 app=45"},
		"a low bound":         {auto.measured(Profile{DelayFloor: 4 * time.Second}), "injected 53 app=35"},
		"the ceiling":         {auto.measured(samples(5, time.Hour)), "injected 323 app=305"},
		"strict's floor":      {auto.within("strict", "dereg-delay=30").measured(samples(5, time.Second)), "injected 53 app=35"},
		"it never denies": {
			template("dereg-delay=auto; drain-p99=1", 20, sleeping("app", 5)).within("", "dereg-delay=30"),
			"injected 42 app=35 ~hold-too-short ~grace-too-short",
		},
	}.run(t)
	held := template("dereg-delay=auto; drain-p99=12", 30, sleeping("app", 8)).within("", "dereg-delay=30").from(Owned | FinalPod)
	if Evaluate(held.measured(Profile{DelayFloor: time.Minute})).Unprotected {
		t.Error("a running pod must not turn unprotected when the measured delay moves")
	}
}

func TestPoliciesComeBetweenTheWorkloadAndTheNamespace(t *testing.T) {
	under := func(in Input, learned bool, values ...config.Defaults) Input {
		for _, v := range values {
			in.Policies = append(in.Policies, Override{Name: "edge", Values: v, ByClass: learned})
		}
		return in
	}
	slow, fleet := config.Defaults{DeregDelay: "60"}, template("", 53, web).within("enforce", usual)
	cases{
		"key by key":          {under(fleet.from(OwnedPod), false, slow, config.Defaults{DeregDelay: "1", DrainP99: "20"}), "injected 91 app=65 ~grace-too-short"},
		"the workload wins":   {under(fleet.ownedBy("Deployment", "dereg-delay=1"), false, slow), "injected 53 app=6"},
		"it can deny":         {under(fleet, false, slow), "denied 53 app=0 !grace-too-short"},
		"not by class":        {under(fleet, true, slow), "injected 83 app=65 ~grace-too-short"},
		"nor by class's mode": {under(template(usual, 45).within("audit", ""), true, config.Defaults{Mode: "enforce"}), "injected 53 app=35 ~grace-too-short"},
		"lower, by class":     {under(template("", 30, listening(sleeping("app", 6), "80")).within("enforce", usual).from(FinalPod), true, config.Defaults{DeregDelay: "1"}), "ok 30 app=6"},
		"it opts nobody in":   {under(template("", 30, web), false, config.Defaults{Mode: "enforce"}), "skipped 30 app=0"},
		"it can't set strict": {under(fleet, false, config.Defaults{Mode: "strict"}), "injected 53 app=35 ~bad-value"},
	}.run(t)
	if source := Evaluate(under(fleet, false, slow)).Dereg.Source; source != "ShutdownPolicy edge" {
		t.Errorf("the delay's source is %q", source)
	}
}

func TestAJobTemplatesAnnotationsAreDeclared(t *testing.T) {
	job := func(own string) Input {
		return template("", 20).ownedBy("CronJob", own).with(func(in *Input) { in.Workload.JobAnnotations = ours("drain-p99=40") })
	}
	cases{
		"alone":              {job(""), "denied 20 app=0 !grace-too-short"},
		"before the CronJob": {job("drain-p99=1"), "denied 20 app=0 !grace-too-short"},
	}.run(t)
}
