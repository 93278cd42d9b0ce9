package hook_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"graceguard.io/graceguard/internal/spec/hook"
)

func expectTiming(t *testing.T, name string, timer *hook.Timer, c *corev1.Container, want string) hook.Timing {
	t.Helper()
	got := timer.Time(c)
	if brief(got) != want {
		t.Errorf("%q: got %s, want %s", name, brief(got), want)
	}
	return got
}

func TestATimingSaysWhetherItRestsOnAName(t *testing.T) {
	for script, want := range map[string]bool{
		"sleep 5": false, "sleep 5; kill 1": false, "for ((i=0; i<3; i++)); do sleep 1; done": false, "timeout 9 /finish": false,
		"pg_ctl stop": true, "sleep 5; nginx -s quit": true, "kong quit --wait=3": true, "pkill haproxy": true,
	} {
		if got := hook.Time(execHook("bash", "-c", script)); got.ByName != want {
			t.Errorf("%q: got %+v", script, got)
		}
	}
}

func TestSleepFirstKeepsWhatTheHookDoes(t *testing.T) {
	for argv, want := range map[string]string{
		"bash|-ec|nginx -s quit; /wait \"$X\"|hook": `["bash", "-ec", "sleep 8; nginx -s quit; /wait \"$X\"", "hook"]`,
		"/opt/stop|-m|two words":                    `["sh", "-c", "sleep 8; /opt/stop -m 'two words'"]`,
		"sh|-c|" + strings.Repeat("date; ", 100):    "",
	} {
		if got := hook.SleepFirst(execHook(strings.Split(argv, "|")...), 8); got != want {
			t.Errorf("%q: got %s, want %s", argv, got, want)
		}
	}
}

func TestLimitsAndStops(t *testing.T) {
	for script, want := range map[string]string{
		"timeout 600s /app/finish":                                                    "0+ <600",
		"sleep 5; timeout -s INT -k 10 1m /app/finish":                                "5+ <75",
		"timeout --kill-after=5 --foreground 20 /app/finish":                          "0+ <25",
		"timeout 60 sh -c 'until /idle; do sleep 1; done'":                            "0+ <60",
		"timeout 60 sh -c 'sleep 5; nginx -s quit; /wait'":                            "5 <60",
		"timeout $UNSEEN /app/finish":                                                 "0+ 0+",
		"for i in $(seq 45); do /idle && break; sleep 2; done":                        "0+ <90+",
		"for i in {1..9}; do [ -f /done ] && exit; sleep 1; done":                     "0+ <9",
		"for ((i=0; i<30; i++)); do sleep 1; done":                                    "30 30 plain",
		"for ((i=10; i>0; i-=5)); do /idle && break; sleep 3; done":                   "0+ <6+",
		"for ((;;)); do sleep 1; done":                                                "0+ 0+",
		"i=0; while [ $i -lt 20 ] && pgrep app; do sleep 3; i=$((i+1)); done":         "0+ <60",
		"i=0; until [ -f /done ]; do sleep 2; ((++i)); [[ $i -ge 5 ]] && break; done": "0+ <10",
		"n=4; while ((n > 0)); do sleep 1; let n--; done":                             "4 4 plain",
		"set -e; i=0; ((i++)); sleep 5":                                               "0 0",
		"sleep 4; while /busy; do sleep 1; done":                                      "4+ 4+",
		"if [ -f /a ]; then sleep 3; else sleep 8; fi":                                "3+ <8",

		"kill -QUIT 1; sleep 30":                                               "0+ 30",
		"kill -USR1 1; sleep 30":                                               "0+ 30",
		"sleep 5; kill -QUIT $(cat /run/nginx.pid); sleep 30":                  "5 35",
		"kill -s USR1 $(pidof haproxy); while pidof haproxy; do sleep 1; done": "0 0+",
		"kill -USR1 $(pidof nginx); sleep 30":                                  "0+ 30",
		"sleep 4; pkill -f -3 php-fpm8.3; sleep 9":                             "4 13",
		"killall -s HUP nginx; sleep 9":                                        "0+ 9",
		"killall --wait envoy":                                                 "0 0+",
		"sleep 8; pg_ctl -D /data stop -m fast":                                "8 8+",
		"redis-cli -h replica shutdown":                                        "0+ 0+",
		"nodetool status":                                                      "0+ 0+",
		"curl -XPOST localhost:9901/healthcheck/fail; sleep 20":                "20+ 20+",
		"curl -m 3 -XPOST localhost:9901/healthcheck/fail; sleep 20":           "20+ <23",
		"curl -m 3 localhost/leave http://registry/leave; sleep 20":            "0+ <26",
		"curl -m 3 --retry 9 localhost/leave; sleep 20":                        "0+ 20+",
		"set -e; echo bye >/proc/1/fd/1; sleep 5":                              "5 5",
		"rm -rf /registration/disk /csi/csi.sock":                              "0 0",
		"rm -rf /cache": "0+ 0+",

		"kong quit -t 30 -w 5": "5 <35",
		"envoy-gateway envoy shutdown --drain-timeout=2m --min-drain-duration 45s": "45 <120",
		"envoy-gateway envoy shutdown --drain-timeout=5s":                          "5 5",
		"envoy-gateway envoy shutdown --drain-timeout=$UNSEEN":                     "0+ 0+",
		"/bin/contour envoy shutdown --drain-delay=5s --check-delay=20s":           "25 25+",
	} {
		expectTiming(t, script, new(hook.Timer), execHook("bash", "-c", script), want)
	}
}

func TestWhatTheContainerTells(t *testing.T) {
	for _, tc := range []struct{ image, args, hook, want string }{
		{"ingress-nginx/controller", "", "/wait-shutdown", "0 0+"},
		{"edge", "/nginx-ingress-controller --shutdown-grace-period=$(WAIT)", "sh|-c|sleep 3; /wait-shutdown", "10 10+"},
		{"edge", "/nginx-ingress-controller --shutdown-grace-period=$(MAPPED)", "/wait-shutdown", "0+ 0+"},
		{"edge", "", "/wait-shutdown", "0+ 0+"},
		{"example.com/haproxy:3.1", "", "sh|-c|kill -USR1 1; sleep 9", "0 9"},
		{"nginx:1.29", "", "sh|-c|kill -QUIT 1; sleep 9", "0 9"},
		{"haproxy", "", "sh|-c|kill -QUIT 1; sleep 9", "0+ 9"},
		{"api", "", "sh|-c|kill -SIGTERM 1; sleep 9", "0+ 9"},
		{"api:alpine", "", "sh|-c|kill -SIGTERM 1; sleep 9", "0 9"},
		{"api", "", "sh|-c|consul leave; sleep 9", "0+ 9+"},
		{"api", "", "sh|-c|i=0; while [[ $i -lt 9 ]]; do sleep 1; i=$((i+1)); done", "0+ <9"},
		{"api", "", "sh|-c|[[ -f /a ]]; cat <<<bye; sleep 9", "0+ <9+"},
		{"api", "", "sh|-c|[[ -f /a ]]; sleep 9 &>/dev/null", "0+ <9"},
		{"api:alpine", "", "sh|-c|i=0; while [[ $i -lt 9 ]]; do sleep 1; i=$((i+1)); done", "9 9 plain"},
		{"edge", "/nginx-ingress-controller $(MAPPED)", "/wait-shutdown", "0+ 0+"},
		{"contour", "", "contour|envoy|shutdown", "0+ 0+"},
		{"gateway", "", "envoy-gateway|envoy|shutdown", "5+ <60"},
		{"gateway", "", "envoy-gateway|envoy|shutdown|--min-drain-duration=90s", "60+ 60+"},
		{"api", "java -jar api.jar", "sh|-c|kill -QUIT 1; sleep 9", "0+ 9"},
		{"php", "", "sh|-c|sleep 9 && kill -SIGQUIT 1", "9 9 caveat"},
		{"php", "", "sh|-c|sleep 9 && kill -s SIGUSR1 1", "9 9 caveat"},
		{"php", "", "sh|-c|sleep 9 && kill -SIGTERM 1", "9 9"},
		{"php", "", "sh|-c|sleep 9 && /bin/kill -SIGQUIT 1", "9 9"},
		{"php", "", "bash|-c|sleep 9 && kill -SIGQUIT 1", "9 9"},
		{"php:8-alpine", "", "sh|-c|sleep 9 && kill -SIGQUIT 1", "9 9"},
		{"api", "", `sh|-c|left=20; while [[ "$role" -eq 1 && $left -gt 0 ]]; do sleep 1; role=$(/role); left=$((left-1)); done`, "0+ <20+"},
		{"api", "", "$APP_HOME/stop", "0 0 broken"},
	} {
		c := execHook(strings.Split(tc.hook, "|")...)
		c.Image, c.Args = tc.image, strings.Fields(tc.args)
		expectTiming(t, fmt.Sprint(tc), new(hook.Timer), c, tc.want)
	}
}

func TestPID1IsNotTheAppInASharedNamespace(t *testing.T) {
	for _, pod := range []*corev1.PodSpec{{HostPID: true}, {ShareProcessNamespace: new(true)}} {
		expectTiming(t, fmt.Sprint(pod.HostPID), hook.NewTimer(pod, nil), execHook("sh", "-c", "kill 1; sleep 9"), "0+ 9")
	}
}

func TestHooksThatCutTheDrain(t *testing.T) {
	for script, want := range map[string]string{
		"sleep 10; kill -INT 1":                          "0s",
		"sleep 10 && killall -INT pgbouncer && sleep 20": "20s",
		"kill -INT 1; while kill -0 1; do sleep 1; done": "",
		"sleep 10":                        "",
		"sleep 9; nginx -s quit; sleep 2": "2s",
		"kong quit --wait=15":             "10s",
		"envoy-gateway envoy shutdown --min-drain-duration=35s --drain-timeout=36s": "1s",
		"contour envoy shutdown --check-delay=5s":                                   "",
	} {
		c, got := execHook("sh", "-c", script), ""
		c.Image = "example.com/pgbouncer:1.24"
		if cut := hook.Time(c).Cut; cut != nil {
			got = cut.After.String()
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", script, got, want)
		}
	}
}

func TestEnvoyWaitsForItsShutdownManager(t *testing.T) {
	for _, tc := range []struct {
		path          string
		port          int32
		manager, want string
	}{
		{"/shutdown/ready", 19002, "envoy-gateway envoy shutdown --min-drain-duration=10s", "10 <60"},
		{"/shutdown", 8090, "/bin/contour envoy shutdown --check-delay=30s", "30 30+"},
		{"/shutdown", 8080, "/bin/contour envoy shutdown", "0+ 0+"},
		{"/shutdown", 8090, "sleep 5", "0+ 0+"},
	} {
		get := &corev1.HTTPGetAction{Path: tc.path, Port: intstr.FromInt32(tc.port)}
		pod := &corev1.PodSpec{Containers: []corev1.Container{
			{Lifecycle: &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{HTTPGet: get}}}, *execHook(strings.Fields(tc.manager)...),
		}}
		got := expectTiming(t, fmt.Sprint(tc), hook.NewTimer(pod, nil), &pod.Containers[0], tc.want)
		if got.ByName && !strings.Contains(fmt.Sprintf(got.Remedy, 65), "65s") {
			t.Errorf("%v: the remedy is %q", tc, got.Remedy)
		}
	}
}

func TestScriptsFromConfigMaps(t *testing.T) {
	configMaps := map[string]map[string]string{"hooks": {
		"leave.sh": "#!/usr/bin/env bash\nset -euo pipefail\necho leaving\nsleep ${1:-$WAIT}\n",
		"bare.sh":  "sleep 90", "lib.sh": "hold() { sleep $1; }", "crlf.sh": "#!/bin/sh\r\nsleep 9\r\n",
		"leave.py": "#!/usr/bin/python3\nsleep(9)", "self.sh": "#!/bin/sh\n/run/self.sh",
	}}
	hooks := corev1.LocalObjectReference{Name: "hooks"}
	renamed := []corev1.KeyToPath{{Key: "leave.sh", Path: "bin/go", Mode: new(int32(0o555))}}
	pod := &corev1.PodSpec{Volumes: []corev1.Volume{
		{Name: "plain", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: hooks}}},
		{Name: "executable", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: hooks, DefaultMode: new(int32(0o755))}}},
		{Name: "projected", VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{
			{Secret: &corev1.SecretProjection{}}, {ConfigMap: &corev1.ConfigMapProjection{LocalObjectReference: hooks, Items: renamed}},
		}}}},
		{Name: "empty"},
	}}
	for argv, want := range map[string]string{
		"sh|/hooks/bare.sh":                "90 90",
		"sh|-e|bare.sh":                    "90 90",
		"sh|-c|cd /app; sh bare.sh":        "0+ 0+",
		"/run/leave.sh|20":                 "20 20",
		"/stop.sh":                         "0 0 broken",
		"sh|-c|sleep 1; /stop.sh; sleep 1": "92 92",
		"/all/bin/go|4":                    "4 4",
		"sh|/all/bare.sh":                  "0+ 0+",
		"sh|-c|. /hooks/lib.sh; hold 6":    "6 6",
		"/hooks/leave.sh":                  "0 0 broken",
		"/run/crlf.sh":                     "0 0 broken",
		"/run/leave.py":                    "0+ 0+",
		"/run/self.sh":                     "0+ 0+",
		"sh|/run/bare.sh":                  "0+ 0+",
		"sh|/hooks-other/bare.sh":          "0+ 0+",
	} {
		c := execHook(strings.Split(argv, "|")...)
		c.WorkingDir, c.VolumeMounts = "/hooks", []corev1.VolumeMount{
			{Name: "plain", MountPath: "/hooks/"},
			{Name: "empty", MountPath: "/run/bare.sh"},
			{Name: "executable", MountPath: "/run"},
			{Name: "executable", MountPath: "/stop.sh", SubPath: "bare.sh"},
			{Name: "projected", MountPath: "/all"},
		}
		expectTiming(t, argv, hook.NewTimer(pod, configMaps), c, want)
	}
}
