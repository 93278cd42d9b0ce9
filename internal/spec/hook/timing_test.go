package hook_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"graceguard.io/graceguard/internal/spec/hook"
)

var testEnv = []corev1.EnvVar{
	{Name: "WAIT", Value: "7"},
	{Name: "COPY", Value: "$(WAIT)"},
	{Name: "ESCAPED", Value: "$$(WAIT)"},
	{Name: "FORWARD", Value: "$(LATER)"},
	{Name: "LATER", Value: "3"},
	{Name: "EMPTY"},
	{Name: "PAIR", Value: "2 3"},
	{Name: "TOKEN", Value: "hunter2"},
	{Name: "MAPPED", ValueFrom: &corev1.EnvVarSource{}},
}

func execHook(argv ...string) *corev1.Container {
	handler := &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: argv}}
	return &corev1.Container{Env: testEnv, Lifecycle: &corev1.Lifecycle{PreStop: handler}}
}

// brief writes "HOLD TOTAL", with + after a lower bound and < before a limit, and then what else is set.
func brief(t hook.Timing) string {
	bound := map[bool]string{false: "+"}
	text := fmt.Sprintf("%g%s %s%g%s", t.Hold.Seconds(), bound[t.HoldExact], map[bool]string{true: "<"}[t.Bounded], t.Total.Seconds(), bound[t.TotalKnown])
	if t.PlainSleep {
		text += " plain"
	}
	if t.Defect != "" {
		text += " broken"
	}
	if t.Caveat != "" {
		text += " caveat"
	}
	return text
}

func TestScripts(t *testing.T) {
	for shell, scripts := range map[string]map[string]string{
		"sh": {
			"sleep 5; sleep 2":                         "7 7 plain",
			"set -eu; exec /bin/sleep 5 >/dev/null":    "5 5 plain",
			"command sleep 5":                          "5 5 plain",
			"nohup nice sleep 5":                       "5 5 plain",
			"echo bye; sleep 5":                        "5 5",
			"(sleep 2; exit 1) && sleep 9; sleep 3":    "5 5 plain",
			"{ sleep 2; exit; }; sleep 9":              "2 2 plain",
			"! true || sleep 4":                        "4 4 plain",
			"sleep 2 | sleep 5":                        "5 5 plain",
			"echo bye | tee /proc/1/fd/1; sleep 5":     "5 5",
			"sleep 5 >/var/log/hook":                   "0+ <5",
			"set -e; echo >/proc/1/fd/1; sleep 5":      "5 5",
			": >/tmp/stopping; sleep 5":                "0+ <5",
			"touch /tmp/stopping || true; sleep 5":     "5 5",
			"curl localhost/drain && sleep 60":         "0+ <60+",
			"curl localhost/drain || sleep 60":         "0+ <60+",
			"if /busy; then sleep 60; fi":              "0+ <60+",
			"[ -f /slow ] && sleep 60":                 "0+ <60",
			"( echo $WAIT#a; sleep 5 )":                "0+ 0+",
			"echo ${WAIT#a} # note\nsleep 5":           "5 5",
			"rm /run/app.sock; sleep 5":                "0+ 5",
			"cat /run/gate":                            "0+ 0+",
			"echo stop >/run/ctl.fifo":                 "0+ 0+",
			"echo q | tee /tmp/FIFO; sleep 5":          "0+ 5+",
			"echo q >/tmp/uwsgi-master; sleep 5":       "0+ 0+",
			"echo d >/sv/app/control; sleep 5":         "0+ 0+",
			"echo $(date) bye; sleep 5":                "5 5",
			"x=$(sleep 3); sleep 1":                    "4 4 plain",
			"hold() { sleep $1; }; hold 4; hold 2":     "6 6 plain",
			"sleep() { :; }; sleep 30":                 "0 0",
			"f() { return 1; sleep 9; }; f || sleep 2": "2 2 plain",
			"f() { f; }; sleep 2; f":                   "2+ 2+",
			"trap 'exit 0' TERM; sleep 5":              "5 5",
			"trap 'sleep 60' EXIT; sleep 5":            "5+ 5+",
			"sleep 3; . /etc/stop.sh; sleep 9":         "3+ 3+",
			`eval "$CMD"; sleep 9`:                     "0+ 0+",
			"case $X in a) exit;; esac; sleep 9":       "0+ 0+",

			"for i in 1 2 3; do sleep $i; done":                              "6 6 plain",
			"for i in $(seq 1 30); do sleep 1; done":                         "30 30 plain",
			"for i in $(seq 9); do /ready && break; sleep 1; done":           "0+ <9+",
			"for i in $(seq 30 -1 1); do sleep 1; done":                      "30 30 plain",
			"for i in $(seq 0 5 31); do sleep 5; done":                       "35 35 plain",
			"for i in $(seq 30 1); do sleep 1; done":                         "0 0",
			"for i in {30..1}; do sleep 1; done":                             "1+ 1+",
			"for f in /hooks/*; do sleep 9; done":                            "0+ 0+",
			"i=0; while [ $i -lt 20 ]; do sleep 1; i=$((i+1)); done":         "20 20",
			"n=3; until [ $n -eq 0 ]; do sleep 2; n=$((n-1)); done; sleep 1": "7 7",
			"sleep 4; while true; do sleep 1; done":                          "5+ 5+",
			"sleep 4; until [ -f /tmp/done ]; do sleep 1; done; sleep 2":     "6+ 6+",
			`if [ -n "$WAIT" ]; then sleep $WAIT; else sleep 1; fi`:          "7 7",
			"if [ -f /a ]; then sleep 3; else sleep 8; fi":                   "3+ <8",

			"sleep 9 &":                                             "0+ 0+",
			"sleep 9 & wait $!":                                     "9 9 plain",
			"sleep 9 & p=$!; sleep 2; wait $p":                      "9 9 plain",
			"sleep 9 & kill $!; wait":                               "0+ <9",
			"(sleep 2; kill 1) & sleep 9":                           "2 9",
			"/stop.sh & sleep 9":                                    "0+ 9+",
			"sleep 9 &>/dev/null":                                   "0+ 0+",
			"timeout 3 sleep 9":                                     "3 3 plain",
			"timeout 30 sleep 9":                                    "9 9 plain",
			"timeout 3 sh -c 'sleep 9; kill 1'":                     "3 3",
			"sh -c 'sleep 4'; sleep 1":                              "5 5 plain",
			"WAIT=1; sh -c 'sleep $WAIT'":                           "0+ 0+",
			"WAIT=1 sleep $WAIT":                                    "7 7 plain",
			"export T=4; sleep $T":                                  "4 4 plain",
			"sleep $COPY":                                           "7 7 plain",
			"sleep $PAIR":                                           "5 5 plain",
			"sleep $FORWARD":                                        "0+ 0+",
			"sleep $MAPPED; sleep 4":                                "4+ 4+",
			"sleep $FROM_IMAGE":                                     "0+ 0+",
			"set -u; echo $FROM_IMAGE; sleep 4":                     "0+ <4",
			"set -u; echo $MAPPED; sleep 4":                         "4 4",
			"set -o pipefail; sleep 4":                              "0+ <4",
			"sleep $((20 + RANDOM % 10))":                           "0+ 0+",
			"sleep 30; cat <<< x":                                   "0+ 0+",
			"sleep $'5'":                                            "0+ 0+",
			"sleep 3; kill -0 1; sleep 2":                           "5 5",
			"sleep 3; kill -s INT 1; sleep 2":                       "3 5",
			"kill -HUP 1; sleep 30":                                 "0+ 30",
			"pkill helper; sleep 30":                                "0+ 30",
			"nginx -s reload; sleep 30":                             "0+ 30+",
			"[ -f /a ] && kill 1; sleep 30":                         "0+ 30",
			"curl localhost:80/actuator/shutdown; sleep 9":          "0+ 9+",
			"curl -sX POST localhost:80/actuator/shutdown; sleep 9": "0 9+",
			"wget --post-data= localhost:80/actuator/shutdown":      "0 0+",
			"curl peer:80/actuator/shutdown":                        "0+ 0+",
			"echo about to sleep 30; /drain.sh":                     "0+ 0+",
			"sleep 1m30s || sleep 90":                               "90 90",
			"sleep 8\n&& true":                                      "8 8",
			"sleep 8; echo 'unclosed":                               "0 0 broken",
			"if true; then sleep 8":                                 "0 0 broken",
			"sleep $EMPTY":                                          "0 0 broken",
			"sleep $ESCAPED":                                        "0 0 broken",
			"sleep $TOKEN":                                          "0 0 broken",
			"sleep $(WAIT); /opt/flush.sh":                          "0+ 0+ broken",
			"cat <<EOF\nunclosed; sleep 3":                          "0+ 0+",
			"echo a\r\nsleep 30\r\nexit 0\r\n":                      "0 0 broken",
		},
		"bash": {
			"set -euo pipefail; sleep 4":                     "4 4 plain",
			"sleep 9 &>/dev/null":                            "9 9 plain",
			"sleep 9 &>/dev/null &":                          "0 0 broken",
			"sleep $((20 + $RANDOM % 10))":                   "20+ 20+",
			"function f { local t=$1; sleep $t; }; f 4":      "4 4 plain",
			"[[ -f /a ]] && echo a; sleep 4":                 "4 4",
			"sleep 2; for ((i=0;i<9;i++)); do sleep 1; done": "11 11 plain",
			"echo stop >/dev/tcp/localhost/9; sleep 9":       "0+ 0+",
			"for i in {30..1}; do sleep 1; done":             "30 30 plain",
			"for i in {3..0}; do sleep $i; done":             "6 6 plain",
			"for i in {0..60..5}; do sleep 5; done":          "65 65 plain",
			"for i in {01..30}; do sleep 1; done":            "0+ 0+",
			"sleep {1,2}":                                    "0+ 0+",
		},
	} {
		for script, want := range scripts {
			timing := hook.Time(execHook(shell, "-c", script))
			if got := brief(timing); got != want {
				t.Errorf("%s -c %q: got %s, want %s", shell, script, got, want)
			}
			if strings.Contains(timing.Defect, "hunter2") {
				t.Errorf("%q: the defect quotes an env value: %s", script, timing.Defect)
			}
		}
	}
}

func TestCommandLines(t *testing.T) {
	for argv, want := range map[string]string{
		"bash|-lc|sleep 5":                          "5 5 plain",
		"bash|--login|-c|sleep $WAIT":               "0+ 0+",
		"bash|-euo|pipefail|-c|sleep 5":             "5 5 plain",
		"sh|-n|-c|sleep 5":                          "0+ 0+",
		"busybox|sh|-c|sleep 5":                     "5 5 plain",
		"env|WAIT=1|sh|-c|sleep $WAIT":              "0+ 0+",
		"kong|quit|--wait=15":                       "15 <25",
		"kong|quit|--wait|15":                       "15 <25",
		"kong|quit|--wait=soon":                     "0+ 0+",
		"sh|-c|killall -0 nginx; sleep 5":           "5 5",
		"perl|-e|sleep 5":                           "5 5 plain",
		"ruby|-e|sleep(5)":                          "5 5 plain",
		"ruby|-e|sleep(5":                           "0+ 0+",
		"php|-r|sleep(5);":                          "5 5 plain",
		"env|-i|sleep|5":                            "0+ 0+",
		"sleep|1e1":                                 "0+ 0+",
		"sleep|99999999999999d":                     "1e+09 1e+09 plain",
		"/app/sleep|30":                             "0+ 0+",
		"/opt/my app/stop":                          "0+ 0+",
		`C:\Program Files\app\stop.exe`:             "0+ 0+",
		"cmd|/c|stop|&&|sleep|5":                    "0+ 0+",
		"powershell.exe|-Command|Start-Sleep -s 20": "20 20 plain",
		"python|-c|import time; time.sleep(2); x()": "0+ 0+",
		"sleep|5|&&|nginx|-s|quit":                  "0 0 broken",
		"sh|-c|sleep|30":                            "0 0 broken",
		"sh|-c sleep 30":                            "0 0 broken",
		"sh|sleep 30":                               "0 0 broken",
		"sh|-c":                                     "0 0 broken",
	} {
		if got := brief(hook.Time(execHook(strings.Split(argv, "|")...))); got != want {
			t.Errorf("%s: got %s, want %s", argv, got, want)
		}
	}
}

func TestDefectsNameTheFix(t *testing.T) {
	for argv, want := range map[string]string{
		"sleep 30":              `split it, as in ["sleep", "30"]`,
		"sleep|$(WAIT)":         "does not expand $(NAME)",
		"sh|-c|sleep $(WAIT)":   "write $NAME",
		"sh|-c|sleep|30":        "join them into one string",
		"sh|-c|sleep 30\r\n":    "use LF alone",
		"sh|-c|echo a\n&& true": "syntax error at 2:1",
	} {
		if got := hook.Time(execHook(strings.Split(argv, "|")...)).Defect; !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want it to hold %q", argv, got, want)
		}
	}
}

func TestActionsThatCannotRunAreBroken(t *testing.T) {
	for _, handler := range []*corev1.LifecycleHandler{
		{TCPSocket: &corev1.TCPSocketAction{}},
		{Sleep: &corev1.SleepAction{Seconds: 35}, Exec: &corev1.ExecAction{Command: []string{"true"}}},
	} {
		if got := brief(hook.Time(&corev1.Container{Lifecycle: &corev1.Lifecycle{PreStop: handler}})); got != "0 0 broken" {
			t.Errorf("%v: got %s", handler, got)
		}
	}
}
