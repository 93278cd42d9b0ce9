package policy

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestWhichHooksCanDeny(t *testing.T) {
	envoy := hooked("envoy", corev1.LifecycleHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/shutdown/ready"}})
	envoy.Lifecycle.PreStop.HTTPGet.Port.IntVal = 19002
	mounting := scripted("app", "sh /hooks/leave.sh")
	mounting.VolumeMounts = []corev1.VolumeMount{{Name: "hooks", MountPath: "/hooks"}}
	withScript := func(in *Input) {
		source := &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "hooks"}}
		in.Pod.Spec.Volumes = []corev1.Volume{{Name: "hooks", VolumeSource: corev1.VolumeSource{ConfigMap: source}}}
		in.ConfigMaps = map[string]map[string]string{"hooks": {"leave.sh": "sleep 90"}}
	}
	cases{
		"a name denies a person":        {template(usual, 60, scripted("app", "pg_ctl stop")), "denied 60 app=0..? ~hook-unknown !hold-too-short"},
		"but no controller's pod":       {template(usual, 60, scripted("app", "pg_ctl stop")).within("strict", "").from(OwnedPod), "ok 60 app=0..? ~hook-unknown ~hold-too-short"},
		"nor does Kong's wait":          {template(usual, 90, scripted("app", "kong quit --wait=15")).within("strict", "").from(OwnedPod), "ok 90 app=15..25 ~hold-too-short"},
		"the spec alone denies both":    {template(usual, 60, scripted("app", "kill 1")).within("strict", "").from(OwnedPod), "denied 60 app=0 !hold-too-short"},
		"one duration is no hold":       {template(usual+"; hook-duration=40", 60, scripted("app", "pg_ctl stop")), "denied 60 app=0..40 !hold-too-short"},
		"a stated hold corrects a name": {template(usual+"; hook-duration=35..40", 60, scripted("app", "pg_ctl stop")), "ok 60 app=35..40"},
		"a sleep that may not run":      {template(usual, 45, scripted("app", "/leave && sleep 60")), "injected 78 app=? ~hook-unknown ~grace-too-short"},
		"a limit":                       {template(usual, 60, scripted("app", "sleep 35; timeout 100 /finish")), "injected 153 app=35..135 ~grace-too-short"},
		"a longer hold than hook-duration declares": {
			template(usual+"; hook-duration=40s", 60, scripted("app", "bash -c 'for ((i=0; i<90; i++)); do sleep 1; done'")),
			"denied 60 app=90 !grace-too-short",
		},
		"one warning for a proxy and its shutdown manager": {
			template(usual, 360, envoy, scripted("manager", "envoy-gateway envoy shutdown")).from(OwnedPod), "ok 360 envoy=5..60 manager=5..60 ~hook-unknown",
		},
		"a script that the webhook can't see": {template(usual, 60, mounting).with(withScript), "ok 60 app=90 ~grace-too-short"},
	}.run(t)
}

func TestAnOwnWaitStandsInForASleepOnlyIfItIsSure(t *testing.T) {
	const wait = "--entrypoints.web.transport.lifecycle.requestacceptgracetimeout=40s"
	traefik, quarkus, stopped := running("traefik", wait), running("java", "-Dquarkus.shutdown.delay=40s"), scripted("app", "sleep 5; /leave")
	traefik.Image, stopped.Image, stopped.Args = "traefik:v3.5", "traefik:v3.5", []string{wait}
	daprd := func(args ...string) corev1.Container {
		return corev1.Container{Name: "daprd", Args: append([]string{"/daprd"}, args...)}
	}
	const block = "--dapr-block-shutdown-duration"
	cases{
		"sure":                   {template(usual, 30, traefik).from(OwnedPod), "injected 58 app=0 ~grace-too-short"},
		"unsure":                 {template(usual, 30, quarkus).from(OwnedPod), "injected 93 app=35"},
		"after an unknown step":  {template(usual, 90, stopped).from(OwnedPod), "injected 93 app=5..? ~hook-unknown ~grace-too-short"},
		"Dapr outlives its app":  {template(usual, 30, running("api"), daprd()).from(OwnedPod), "injected 53 app=35 daprd=47"},
		"Dapr blocks for a part": {template(usual, 30, running("api"), daprd(block, "20s")).from(OwnedPod), "injected 53 app=35 daprd=27"},
		"Dapr blocks throughout": {template(usual, 30, running("api"), daprd(block, "50s")).from(OwnedPod), "injected 56 app=35 daprd=0 ~grace-too-short"},
	}.run(t)
}

func TestAdviceOnPrograms(t *testing.T) {
	sidekiq := running("sidekiq", "-t", "600")
	meshed := func(annotations ...string) Input {
		return template(usual, 30).with(func(in *Input) {
			for _, annotation := range annotations {
				key, value, _ := strings.Cut(annotation, "=")
				in.Pod.Annotations[key] = value
			}
		})
	}
	const linkerd, istio = linkerdWaitKey + "=10", "proxy.istio.io/config=terminationDrainDuration: 60s"
	for name, test := range map[string]struct {
		in          Input
		rules, says string
	}{
		"a timeout in a workload that has not opted in":    {template("", 30, sidekiq), "app-timeout", "terminationGracePeriodSeconds to 606"},
		"a timeout under audit":                            {template("mode=audit", 30, sidekiq), "app-timeout", "above grace 30s"},
		"a timeout that gets its window":                   {template("mode=enforce", 30, running("sidekiq", "-t", "90")), "", ""},
		"a limit that fits into the grace period":          {template("", 30, listening(scripted("app", "kong quit --wait=15"), "80")), "", ""},
		"a container with no port beside one that listens": {template("", 30, web, bare("cleanup")).behindService("8080"), "hook-missing", "container app"},
		"a backend whose front already holds": {
			template("", 30, listening(sleeping("nginx", 5), "80"), bare("fpm")).behindService("80"), "hook-missing", "container fpm",
		},
		"metrics behind kube-rbac-proxy": {
			template("", 30, bare("app"), listening(imaged("guard", "example.com/kube-rbac-proxy:v1"), "https=8443")).behindService("8443"), "", "",
		},
		"Istio, of unknown kind":   {meshed(istio), "", ""},
		"Linkerd, of unknown kind": {meshed(linkerd), "", ""},
		"Linkerd's stable key beats its alpha key": {
			meshed(linkerd, "config.linkerd.io/proxy-enable-native-sidecar=false", "config.alpha.linkerd.io/proxy-enable-native-sidecar=true"), "linkerd-wait", "",
		},
	} {
		test.in.Config.GraceCeiling = "1h"
		if rules, messages := adviceOn(test.in); rules != test.rules || !strings.Contains(messages, test.says) {
			t.Errorf("%s: got %q:\n%s", name, rules, messages)
		}
	}
}
