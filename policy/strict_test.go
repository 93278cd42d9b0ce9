package policy

import (
	"testing"

	"graceguard.io/graceguard/config"
)

func (in Input) under(policies ...Override) Input {
	in.Policies = append(in.Policies, policies...)
	return in
}

func TestOnlyAPolicyThatSelectsTheNamespaceLoosensStrict(t *testing.T) {
	short := template("skip-containers=app", 45, web).within("strict", usual).from(OwnedPod)
	const denied = "denied 45 app=0 ~unknown-annotation !grace-too-short"
	for name, c := range map[string]struct {
		values   config.Defaults
		loosened string
	}{
		"enforce": {config.Defaults{Mode: "enforce"}, "ok 45 app=0"},
		"audit":   {config.Defaults{Mode: "audit"}, "ok 45 app=0"},
		"a delay": {config.Defaults{DeregDelay: "1"}, "injected 45 app=6 ~unknown-annotation"},
		"a drain": {config.Defaults{DrainP99: "1"}, "injected 45 app=35 ~unknown-annotation"},
		"auto":    {config.Defaults{DrainP99: "auto"}, "injected 80 app=35 ~unknown-annotation"},
		"traffic": {config.Defaults{Traffic: "none"}, "ok 45 app=0 ~unknown-annotation"},
	} {
		cases{
			name + " for every pod":     {short.under(Override{Values: c.values}), denied},
			name + " by class":          {short.under(Override{Values: c.values, ByClass: true}), denied},
			name + " for the namespace": {short.under(Override{Values: c.values, SelectsNamespace: true}), c.loosened},
		}.run(t)
	}
}

func TestEveryNumberHasAFloorUnderStrict(t *testing.T) {
	zeros := template("dereg-delay=0; drain-p99=0; margin=0; buffer=0", 8, sleeping("app", 1)).from(OwnedPod)
	strict, numbers := zeros.within("strict", ""), config.Defaults{DeregDelay: "30", DrainP99: "12", Margin: "6", Buffer: "7"}
	const warned = " ~strict-no-floor ~strict-no-floor"
	const raised = "injected 56 app=36" + warned + warned + " ~hold-too-short ~grace-too-short"
	cases{
		"none outside strict":  {zeros, "ok 8 app=1"},
		"the defaults":         {strict, "injected 11 app=5" + warned + " ~hold-too-short ~grace-too-short"},
		"the config file":      {strict.with(func(in *Input) { in.Config.Defaults = numbers }), raised},
		"a class policy":       {strict.under(Override{Values: numbers, ByClass: true}), raised},
		"a policy denies":      {strict.under(Override{Values: numbers}), "denied 8 app=1 !hold-too-short !grace-too-short"},
		"a namespace of zeros": {zeros.within("strict", "margin=0; buffer=0"), "ok 8 app=1"},
		"each app's drain": {
			template("drain-p99=12, web=0", 30, bare("app"), bare("web")).within("strict", "").with(func(in *Input) { in.Config.Defaults = numbers }),
			"injected 56 app=36 web=36 ~strict-no-floor",
		},
	}.run(t)
}
