package policy

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func secondPass(record string, grace int64, containers ...corev1.Container) Input {
	return template(usual+`; applied={"v":1,`+record+`}`, grace, containers...).from(ReinvokedPod)
}

const firstPass = `"grace":{"from":30,"to":53},"preStop":{"app":{"to":35},"istio-proxy":{"to":47}}`

func TestALaterWebhookBreaksAHook(t *testing.T) {
	merged := scripted("istio-proxy", "sleep 1")
	merged.Lifecycle.PreStop.Sleep = &corev1.SleepAction{Seconds: 47}
	emptied := hooked("app", corev1.LifecycleHandler{})
	cases{
		"the sleep is dropped":    {secondPass(firstPass, 53, emptied), "injected 53 app=35"},
		"dropped, and not needed": {template("drain-p99=1", 30, emptied).from(OwnedPod), "injected 30 app=0-"},
		"merged, a native proxy":  {secondPass(firstPass, 53, sleeping("app", 35), native(merged)), "injected 53 app=35 istio-proxy=1-"},
		"merged, a classic proxy": {secondPass(firstPass, 53, sleeping("app", 35), merged), "injected 53 app=35 istio-proxy=47 ~sidecar-exits-early"},
		"empty in a template":     {template(usual, 30, emptied), "injected 53 app=35 ~hook-broken"},
	}.run(t)
}

func TestALaterWebhookLowersTheGrace(t *testing.T) {
	app, proxy := sleeping("app", 35), sleeping("istio-proxy", 47)
	capped := secondPass(`"capped":true,"preStop":{"app":{"to":7}}`, 25, sleeping("app", 7))
	unknownDrain := func(in *Input) { delete(in.Pod.Annotations, "graceguard.io/drain-p99") }
	cases{
		"the drain is kept":     {secondPass(firstPass, 25, app, proxy), "injected 25 app=7 istio-proxy=19 ~grace-too-short"},
		"no room for a hold":    {secondPass(firstPass, 10, app), "injected 10 app=0- ~grace-too-short"},
		"an unknown drain":      {secondPass(firstPass, 25, app).with(unknownDrain), "injected 25 app=0- ~grace-too-short ~drain-unknown"},
		"a longer window":       {secondPass(`"grace":{"from":60,"to":95},"preStop":{"app":{"to":35}}`, 70, app).with(unknownDrain), "injected 70 app=10 ~grace-too-short ~drain-unknown"},
		"that window settles":   {secondPass(`"capped":true,"grace":{"from":60,"to":70},"preStop":{"app":{"to":10}}`, 70, sleeping("app", 10)).with(unknownDrain), "ok 70 app=10 ~grace-too-short ~drain-unknown"},
		"the author's grace":    {secondPass(`"preStop":{"app":{"to":35}}`, 40, app), "injected 40 app=22 ~grace-too-short"},
		"the author's sleep":    {secondPass(`"preStop":{"app":{"from":20,"to":35}}`, 25, app), "injected 25 app=20 ~hold-too-short ~grace-too-short"},
		"still enough":          {secondPass(`"grace":{"from":30,"to":900},"preStop":{"app":{"to":35}}`, 600, app), "ok 600 app=35"},
		"it settles":            {capped, "ok 25 app=7 ~grace-too-short"},
		"the validator agrees":  {capped.from(FinalPod), "ok 25 app=7 ~hold-too-short ~grace-too-short"},
		"strict raises again":   {secondPass(firstPass, 25, app).within("strict", ""), "injected 53 app=35"},
		"strict is not fooled":  {capped.from(Owned|FinalPod).within("strict", ""), "denied 25 app=7 !hold-too-short !grace-too-short"},
		"a record of one's own": {capped.from(AppliedPod), "denied 25 app=7 !grace-too-short"},
	}.run(t)
	if !Evaluate(capped.from(Owned | FinalPod)).Unprotected {
		t.Error("a capped pod must be reported as unprotected")
	}
}
