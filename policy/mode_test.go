package policy

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"graceguard.io/graceguard/config"
)

func TestTableOfModes(t *testing.T) {
	const (
		left     = "skipped 45 app=10"
		warned   = "ok 45 app=10 ~hold-too-short ~grace-too-short"
		raised   = "injected 53 app=35 ~hold-too-short ~grace-too-short"
		denied   = "denied 45 app=10 !hold-too-short !grace-too-short"
		injected = "injected 53 app=35"
	)
	for mode, want := range map[string][3]string{
		"disabled": {"skipped 30 app=0", left, left},
		"audit":    {"ok 30 app=0 ~hook-missing ~grace-too-short", warned, warned},
		"repair":   {injected, raised, raised},
		"enforce":  {injected, denied, raised},
		"strict":   {injected, denied, denied},
	} {
		missing, short := template(usual, 30).within(mode, ""), template(usual, 45, sleeping("app", 10)).within(mode, "")
		cases{
			mode + ", missing":          {missing, want[0]},
			mode + ", missing in a pod": {missing.from(OwnedPod), want[0]},
			mode + ", a workload":       {short, want[1]},
			mode + ", a person's pod":   {short.from(AppliedPod), want[1]},
			mode + ", an owned pod":     {short.from(OwnedPod), want[2]},
		}.run(t)
		if Evaluate(short.from(OwnedTemplate)).Verdict == Denied {
			t.Errorf("%s denies an owned workload", mode)
		}
	}
}

func TestWhatIsManaged(t *testing.T) {
	changed := Input.with
	const untouched = "skipped 30 app=0"
	cases{
		"nothing":            {template("", 30), untouched},
		"applied alone":      {template("applied={}", 30), untouched},
		"namespace numbers":  {template("", 30).within("", usual), untouched},
		"namespace label":    {template("", 30, web).within("repair", usual), "injected 53 app=35"},
		"the workload":       {template("", 30).ownedBy("Deployment", usual), "injected 53 app=35"},
		"an unknown key":     {template("team=web", 30), untouched + " ~unknown-annotation"},
		"a near miss":        {template("dereg-dealy=30", 30), "denied 30 app=0 !bad-value"},
		"short-lived":        {changed(template("", 30).within("enforce", ""), func(in *Input) { in.Pod.Spec.RestartPolicy = corev1.RestartPolicyNever }), untouched},
		"kube-system":        {changed(template(usual, 30), func(in *Input) { in.Namespace.Name = "kube-system" }), untouched},
		"mirror pod":         {changed(template(usual, 30), func(in *Input) { in.Pod.Annotations[corev1.MirrorPodAnnotationKey] = "x" }), untouched},
		"pod beats disabled": {template(usual+"; mode=enforce", 30).within("disabled", ""), "injected 53 app=35"},
	}.run(t)
}

func TestPrecedenceIsKeyByKey(t *testing.T) {
	in := template("dereg-delay=1", 30).ownedBy("Deployment", "dereg-delay=9; margin=20").within("", "dereg-delay=9; margin=9; buffer=300")
	in.Config.Defaults = config.Defaults{DeregDelay: "9", Margin: "9", Buffer: "9", DrainP99: "4000", Mode: "audit"}
	cases{
		"the config's mode":   {in, "ok 30 app=0 ~hook-missing ~grace-too-short"},
		"the label beats it":  {in.within("repair", "buffer=300"), "injected 4322 app=21"},
		"a bad value, passed": {template("dereg-delay=1,5; drain-p99=12", 30).ownedBy("Deployment", "dereg-delay=30").from(OwnedPod), "injected 53 app=35 ~bad-value"},
		"a bad mode":          {template(usual+"; mode=strict", 30), "denied 30 app=0 !bad-value"},
		"a bad namespace":     {template(usual, 30).within("strict", "margin=x; bufer=1"), "injected 53 app=35 ~bad-value ~bad-value"},
		"an unknown label":    {template(usual, 45).within("Audit", ""), "denied 45 app=0 ~bad-value !grace-too-short"},
		"unknown names":       {template(usual+", db=1; sidecars=x", 30), "injected 53 app=35 ~unknown-container ~unknown-container"},
		"an unknown rule":     {template(usual+"; ignore=drain-unknowns, no-disruption-budget", 30), "injected 53 app=35 ~unknown-annotation"},
		"ignore":              {template("dereg-delay=30; ignore=drain-unknown, grace-too-short", 20), "denied 20 app=0 !grace-too-short"},
	}.run(t)
}

func TestStrictCannotBeEscaped(t *testing.T) {
	strict := func(annotations string) Input {
		return template(annotations, 30, bare("app"), bare("log")).within("strict", usual)
	}
	const floor = "injected 53 app=35 log=35"
	cases{
		"mode":       {strict("mode=disabled"), floor + " ~unknown-annotation"},
		"skip":       {strict("skip-containers=log"), floor + " ~unknown-annotation"},
		"sidecars":   {strict("sidecars=log"), floor + " ~unknown-annotation"},
		"lower":      {strict("dereg-delay=0; drain-p99=0, app=1, log=1"), floor},
		"auto":       {strict("drain-p99=auto"), floor},
		"traffic":    {strict("traffic=none"), floor + " ~unknown-annotation"},
		"no floor":   {strict("margin=0; buffer=0"), floor + " ~strict-no-floor ~strict-no-floor"},
		"a floor":    {strict("margin=0").within("strict", usual+"; margin=5"), floor},
		"higher":     {strict("dereg-delay=40"), "injected 63 app=45 log=45"},
		"owned, bad": {strict("margin=x").from(OwnedPod), "denied 30 app=0 log=0 !bad-value"},
	}.run(t)
}

func TestUpdatesDenyOnlyWhatIsNewOrLarger(t *testing.T) {
	old := template(usual, 45)
	const passes, denied = " app=35 ~grace-too-short", " app=0 !grace-too-short"
	cases{
		"the same":        {template(usual, 45).after(old), "injected 53" + passes},
		"smaller":         {template(usual, 50).after(old), "injected 53" + passes},
		"larger":          {template(usual, 44).after(old), "denied 44" + denied},
		"a longer drain":  {template("dereg-delay=30; drain-p99=13", 45).after(old), "denied 45" + denied},
		"newly managed":   {old.after(template("", 45)), "denied 45" + denied},
		"newly enforced":  {old.after(template(usual+"; mode=repair", 45)), "denied 45" + denied},
		"loosened":        {template(usual+"; mode=repair", 45).after(old), "injected 53" + passes},
		"a new container": {template(usual, 45, bare("app"), bare("web")).after(old), "denied 45 app=0 web=0 !grace-too-short"},
		"an old bad one":  {template(usual+"; margin=x", 30).after(template(usual+"; margin=x", 30)), "injected 53 app=35 ~bad-value"},
		"a new bad one":   {template(usual+"; margin=y", 30).after(template(usual+"; margin=x", 30)), "denied 30 app=0 !bad-value"},
	}.run(t)
}

func TestTheValidatorJudgesTheSpec(t *testing.T) {
	const forged = `; applied={"v":1,"grace":{"from":30,"to":45},"preStop":{"app":{"to":10}}}`
	cases{
		"never mutated":           {template(usual, 30).from(FinalPod), "denied 30 app=0 !hook-missing !grace-too-short"},
		"left to be denied":       {template(usual, 45).from(FinalPod), "denied 45 app=0 !grace-too-short"},
		"a running pod":           {template(usual, 30).from(Owned | FinalPod), "ok 30 app=0 ~hook-missing ~grace-too-short"},
		"a forged record":         {template(usual+forged, 45, sleeping("app", 10)).from(FinalPod), "denied 45 app=10 !hold-too-short !grace-too-short"},
		"its own, raised":         {template(usual+forged, 45, sleeping("app", 10)).from(AppliedPod), "injected 53 app=35"},
		"repaired, applied again": {template(usual+`; applied={"v":1,"grace":{"from":45,"to":53},"preStop":{"app":{"from":1,"to":35}}}`, 53, sleeping("app", 35)).from(AppliedPod), "ok 53 app=35 ~hold-too-short ~grace-too-short"},
		"a late sidecar":          {template(usual, 53, sleeping("app", 35), bare("istio-proxy")).from(FinalPod), "ok 53 app=35 istio-proxy=0 ~sidecar-exits-early"},
	}.run(t)
}

func TestWhatTheAPIServerRefuses(t *testing.T) {
	in := template(usual, 30, sleeping("app", 35))
	cases{
		"a template":    {in, "denied 30 app=35 ~grace-too-short !sleep-exceeds-grace"},
		"even in audit": {in.within("audit", ""), "denied 30 app=35 ~grace-too-short !sleep-exceeds-grace"},
		"a pod":         {in.from(AppliedPod), "injected 53 app=35 ~grace-too-short"},
	}.run(t)
}

func TestStrictWarnsThatASparedTemplateGetsNoPods(t *testing.T) {
	old := template(usual, 45).within("strict", "")
	for _, in := range []Input{old.after(old), old.from(OwnedTemplate)} {
		result := Evaluate(in)
		last := result.Findings[len(result.Findings)-1]
		if outcome(result) != "ok 45 app=0 ~grace-too-short" || !strings.HasSuffix(last.Message, "strict denies its pods") || strings.Contains(last.Message, "pods get") {
			t.Errorf("%s: %s", outcome(result), last.Message)
		}
	}
}

func TestTheFixForAHookThatStopsFirstWorks(t *testing.T) {
	message := Evaluate(template(usual, 45, scripted("app", "nginx -s quit; sleep 20"))).Findings[0].Message
	if !strings.Contains(message, `command: ["sh", "-c", "sleep 35; nginx -s quit; sleep 20"], with terminationGracePeriodSeconds 73 or more`) || strings.Contains(message, "remove") {
		t.Error(message)
	}
	cases{"fixed": {template(usual, 73, scripted("app", "sleep 35; nginx -s quit; sleep 20")), "ok 73 app=35..55"}}.run(t)
}

func TestDenialsGiveSumsSourcesAndFixes(t *testing.T) {
	in := template("drain-p99=12s", 20, sleeping("app", 10)).ownedBy("Deployment", "dereg-delay=30").within("", "buffer=5")
	var messages []string
	for _, finding := range Evaluate(in).Findings {
		messages = append(messages, finding.Message)
	}
	want := "preStop of container app holds 10s but must hold dereg-delay 30s (Deployment api) + margin 5s (default) = 35s; " +
		"sleep 35s or more, with terminationGracePeriodSeconds 53 or more, or remove the hook and graceguard injects one\n" +
		"terminationGracePeriodSeconds is 20 but must exceed preStop 35s + drain 12s + buffer 5s = 52s; set 53 or more " +
		"(container app; preStop: dereg-delay 30s (Deployment api) + margin 5s (default) = 35s; drain: pod template; buffer: namespace shop)"
	if got := strings.Join(messages, "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestDefaultsAloneDenyNothing(t *testing.T) {
	short := listening(sleeping("app", 2), "80")
	cases{
		"a drain says nothing of the hold": {template("drain-p99=12", 60, short), "injected 60 app=5 ~hold-too-short"},
		"nor does it under strict":         {template("", 60, short).within("strict", "drain-p99=12").from(OwnedPod), "injected 60 app=5 ~hold-too-short"},
		"nor of a missing hook":            {template("drain-p99=12", 60, web).from(FinalPod), "ok 60 app=0 ~hook-missing"},
		"a margin does":                    {template("drain-p99=12; margin=5", 60, short), "denied 60 app=2 !hold-too-short"},
		"another container's drain":        {template("drain-p99=web=3", 42, sleeping("app", 40), bare("web")), "injected 46 app=40 web=0 ~grace-too-short"},
	}.run(t)
}

func TestAdviceDoesNoHarm(t *testing.T) {
	direct := hooked("app", corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"nginx", "-s", "quit"}}})
	for name, test := range map[string]struct {
		in   Input
		says string
	}{
		"a longer sleep keeps the time to drain": {template("dereg-delay=30", 60, sleeping("app", 10)), "sleep 35s or more, with terminationGracePeriodSeconds 85 or more"},
		"an image may have no shell":             {template(usual, 60, direct), `if the image has sh and sleep, command: ["sh", "-c", "sleep 35; nginx -s quit"]`},
		"two messages name one grace period":     {template(usual, 10, direct), "set 18 for the hook as it is, and 53 once it holds"},
		"a hook-duration is not overwritten":     {template(usual+"; hook-duration=web=40", 60, scripted("app", "/a"), scripted("web", "/b")), "adding app=35s..35s to"},
		"nor is the one that was just advised":   {template(usual, 60, scripted("app", "/a"), scripted("web", "/b")), "adding web=35s..35s to"},
	} {
		if _, messages := adviceOn(test.in); !strings.Contains(messages, test.says) {
			t.Errorf("%s:\n%s", name, messages)
		}
	}
}

func TestOnlyWhatSurelyLosesWorkIsASureHazard(t *testing.T) {
	broken := hooked("app", corev1.LifecycleHandler{TCPSocket: &corev1.TCPSocketAction{}})
	for name, test := range map[string]struct {
		in   Input
		sure bool
	}{
		"a broken hook behind a Service": {template("", 30, broken).behindService("80"), true},
		"a broken hook beside a port":    {template("", 30, listening(broken, "80")), false},
		"a worker's broken hook":         {template("", 30, broken), false},
		"a shell that stays":             {template("", 30, running("sh", "-c", "serve | tee log")), true},
		"a shell that may exec":          {template("", 30, running("sh", "-c", "serve")), false},
	} {
		found := Preview(test.in).Findings
		if !slices.ContainsFunc(found, func(f Finding) bool { return f.Hazard.What != "" }) || slices.ContainsFunc(found, func(f Finding) bool { return f.Hazard.Sure }) != test.sure {
			t.Errorf("%s: %+v", name, found)
		}
	}
}
