//go:build runtimes

// Package runtimes probes the example services and prints the table of docs/runtimes.md.
// RUNS sets the shutdowns measured for each row.
package runtimes

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"graceguard.io/graceguard/internal/command/probe"
	"graceguard.io/graceguard/test/internal/repo"
)

// firstPort is below the ports that the system hands out, and apart from another run's.
var firstPort = 20_000 + os.Getpid()%100*100

func TestRuntimes(t *testing.T) {
	t.Parallel()
	graceguard, err := repo.Graceguard()
	if err != nil {
		t.Fatal(err)
	}
	goApp, err := repo.Build("./test/services/golang", "app")
	if err != nil {
		t.Fatal(err)
	}
	all := slices.Concat(scenarios([]string{goApp})...)
	rows := make([]string, len(all))
	t.Cleanup(func() {
		fmt.Print("\n| Runtime | Shutdown | Verdict | Drain | Requests cut | Lost by busy clients | Also |\n|---|---|---|--:|--:|--:|---|\n", strings.Join(rows, ""), "\n")
	})
	for i, s := range all {
		t.Run(s.runtime+"/"+s.name, func(t *testing.T) {
			t.Parallel()
			report, output := s.probe(t, graceguard, firstPort+i)
			rows[i] = s.row(report, output)
			if s.check(t, report, output); t.Failed() {
				_ = report.WriteText(t.Output())
			}
		})
	}
}

func (s scenario) probe(t *testing.T, graceguard string, port int) (*probe.Report, string) {
	t.Helper()
	address := fmt.Sprintf("127.0.0.1:%d", port)
	args := []string{"probe", "-o", "json", "--show-output", "--ready-timeout", "5m", "--runs", cmp.Or(os.Getenv("RUNS"), "1")}
	if s.path != "" {
		args = append(args, "--url", "http://"+address+s.path)
	}
	args = append(args, withAddress(slices.Concat(s.flags, []string{"--"}, s.command), address)...)
	cmd := exec.CommandContext(t.Context(), graceguard, args...)
	var output bytes.Buffer
	cmd.Env, cmd.Stderr = append(os.Environ(), fmt.Sprint("PORT=", port), "TMPDIR="+t.TempDir(), s.env), &output
	stdout, err := cmd.Output()
	var report probe.Report
	if json.Unmarshal(stdout, &report) != nil || (err == nil) != (report.Verdict == probe.Graceful) {
		t.Fatalf("%v\n%s%s", err, stdout, &output)
	}
	return &report, output.String()
}

func withAddress(args []string, address string) (filled []string) {
	for _, arg := range args {
		filled = append(filled, strings.ReplaceAll(arg, "ADDRESS", address))
	}
	return filled
}

func (s scenario) check(t *testing.T, report *probe.Report, output string) {
	t.Helper()
	var busy string
	var streams []string
	for _, c := range report.Connections {
		if c.Kind == probe.KindBusy {
			busy = c.End
		} else if c.End != "" {
			streams = append(streams, c.End)
		}
	}
	if report.Verdict != s.verdict || busy != s.busy || !slices.Equal(streams, s.streams) {
		t.Errorf("got %s, busy clients %q, streams %v; want %s, %q, %v", report.Verdict, busy, streams, s.verdict, s.busy, s.streams)
		return
	}
	if strings.HasPrefix(s.path, "/slow") && report.Requests.Finished+report.Requests.Cut == 0 {
		t.Error("no request was in flight")
	}
	if s.leastDrain > 0 && *report.DrainP50Seconds < s.leastDrain {
		t.Errorf("the drain is %gs, want at least %gs", *report.DrainP50Seconds, s.leastDrain)
	}
	if got := jobs(output); got != s.jobs {
		t.Errorf("the jobs were %q, want %q", got, s.jobs)
	}
}

// jobs reads the app's own account: the probe cannot see background work that is lost.
func jobs(output string) string {
	switch accepted := strings.Count(output, "job accepted"); {
	case accepted == 0:
		return ""
	case strings.Count(output, "job finished") < accepted:
		return "lost"
	default:
		return "finished"
	}
}

func (s scenario) row(report *probe.Report, output string) string {
	drain, cut, lost := "", "", ""
	if report.Samples > 0 {
		drain = fmt.Sprintf("%.1f s", *report.DrainMaxSeconds)
	}
	if sent := report.Requests.Finished + report.Requests.Cut; sent > 0 {
		cut = fmt.Sprintf("%d of %d", report.Requests.Cut, sent)
	}
	var also []string
	for _, c := range report.Connections {
		switch {
		case c.Kind == probe.KindBusy:
			lost = fmt.Sprint(*c.LostRequests)
		case c.End != "":
			also = append(also, c.Kind+" end: "+c.End)
		case c.Holds():
			also = append(also, "an idle connection holds it")
		}
	}
	if outcome := jobs(output); outcome != "" {
		also = append(also, "task "+outcome)
	}
	return "| " + strings.Join([]string{s.runtime, s.name, string(report.Verdict), drain, cut, lost, strings.Join(also, "; ")}, " | ") + " |\n"
}
