package hook_test

import (
	"flag"
	"math/rand/v2"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"graceguard.io/graceguard/internal/spec/hook"
)

var scriptCount = flag.Int("scripts", 200, "how many generated scripts to run in each real shell")

// In a real shell these functions stand in for the programs. They log to descriptor 9 and take no time.
const standIns = `exec 9>&1 >/dev/null 2>&1
sleep() { case $#${1-} in 1[0-9]*) echo "$1" >&9;; *) return 1;; esac; }
nginx() { echo stop >&9; }
job() { return $JOB_STATUS; }
`

var (
	simpleCommands = []string{
		"sleep 1", "sleep 2", "sleep 4", "sleep $WAIT", `sleep "$a"`, "sleep ${a:-3}", "sleep $((WAIT * 2 + 1))", "sleep $EMPTY", "sleep $1",
		"true", "false", "! true", "! false", "echo $UNSET", "job", "nginx -s quit", "exit", "exit 1", "exec true",
		"a=5", "a=", "export a=6", "a=8 true", "a=9 :", "WAIT=2", "set -e", "set +e", "set -u", "set -o pipefail", "f", "f 3",
		`[ "$a" = 5 ]`, "[ $WAIT -gt 3 ]", `[ -z "$EMPTY" ]`, "echo >/dev/null/refused", ": >/dev/null/refused", "echo a \\\n b", "sleep 1 # note\n:",
	}
	// Each @ is a script. The last ones are syntax errors in some or all shells.
	compounds = []string{
		"@; @", "@; @", "@; @", "@\n@", "@\n@", "@ && @", "@ || @", "( @ )", "{ @; }", "! { @; }", "b=$( @ )", "echo $( @ )", "true | { @; }",
		"if @; then @; fi", "if @; then @; else @; fi", "if @; then @; elif @; then @; fi",
		"for a in 1 2; do @; done", "for n in {1..2}; do @; done", "for n in 1 2 3; do @ && break; @; done", "for n in 1 2; do @ || continue; @; done",
		"while @; do @; break; done", "( i=0; while [ $i -lt 2 ]; do i=$((i+1)); @; done )",
		"( j=0; while [ $j -lt 3 ] && job; do j=$((j+1)); @; done )", "( for ((k=0; k<2; k++)); do @; done )",
		"( m=0; while [[ $m -lt 2 ]]; do m=$((m+1)); @; done )",
		"@\n&& @", "@; fi", "@; cat <<< a",
	}
)

func generate(random *rand.Rand, depth int) string {
	if depth == 0 || random.IntN(5) == 0 {
		return simpleCommands[random.IntN(len(simpleCommands))]
	}
	parts := strings.Split(compounds[random.IntN(len(compounds))], "@")
	for i := range parts[1:] {
		parts[i] += generate(random, depth-1)
	}
	return strings.Join(parts, "")
}

// runIn gives the hold and total that a real shell would have.
func runIn(t *testing.T, shell []string, script, jobStatus string) (hold, total time.Duration) {
	command := exec.CommandContext(t.Context(), shell[0], append(shell[1:], "-c", standIns+script)...)
	command.Env = []string{"WAIT=7", "EMPTY=", "JOB_STATUS=" + jobStatus, "PATH=/usr/bin:/bin"}
	log, _ := command.Output() // scripts are meant to fail too
	stopped := false
	for entry := range strings.FieldsSeq(string(log)) {
		seconds, err := strconv.Atoi(entry)
		total += time.Duration(seconds) * time.Second
		if stopped = stopped || err != nil; !stopped {
			hold = total
		}
	}
	return hold, total
}

func TestAgainstRealShells(t *testing.T) {
	for _, shell := range []struct{ real, namedAs string }{{"dash", "sh"}, {"busybox sh", "sh"}, {"bash --posix", "sh"}, {"bash", "bash"}} {
		t.Run(shell.real, func(t *testing.T) {
			argv := strings.Fields(shell.real)
			if _, err := exec.LookPath(argv[0]); err != nil {
				t.Skip(err)
			}
			random, exact := rand.New(rand.NewPCG(1, 2)), 0
			for range *scriptCount {
				function := strings.ReplaceAll(generate(random, 1), "f 3", "return 1")
				script := "f() { " + function + "; }\n" + generate(random, 2) + "\n" + generate(random, 3)
				if strings.Contains(" "+strings.NewReplacer(";", " ", "\n", " ").Replace(function)+" ", " f ") {
					continue // endless recursion
				}
				got := hook.Time(execHook(shell.namedAs, "-c", script))
				hold, total := runIn(t, argv, script, strconv.Itoa(random.IntN(2)))
				if got.Hold > hold || got.HoldExact && got.Hold != hold || got.TotalKnown && (total > got.Total || total < got.Total && !got.Bounded) {
					t.Errorf("got %s, but the shell holds %v of %v:\n%s", brief(got), hold, total, script)
				}
				if got.HoldExact && got.Hold > 0 {
					exact++
				}
			}
			if exact < *scriptCount/20 {
				t.Errorf("only %d scripts had an exact hold, which proves little", exact)
			}
		})
	}
}

// The parser is stricter than shells are in places, and a syntax error can deny.
func TestRealShellsRefuseSyntaxErrors(t *testing.T) {
	random, refused := rand.New(rand.NewPCG(3, 4)), 0
	for range *scriptCount {
		script := generate(random, 2)
		at := random.IntN(len(script))
		script = script[:at] + []string{"", ";", "&", "|", "(", ")", "{", "}", "'", `"`, "\n", "!", "$", "\\", "#"}[random.IntN(15)] + script[at+1:]
		if !strings.Contains(hook.Time(execHook("sh", "-c", script)).Defect, "syntax error") {
			continue
		}
		refused++
		for _, shell := range []string{"dash", "bash"} {
			if exec.CommandContext(t.Context(), shell, "-n", "-c", script).Run() == nil {
				t.Errorf("%s accepts %q", shell, script)
			}
		}
	}
	if refused < *scriptCount/20 {
		t.Errorf("only %d scripts were refused, which proves little", refused)
	}
}
