package report

import (
	"encoding/json"
	"flag"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the golden files")

const hostile = "</title></style><img id=injected src=/injected onerror=alert(1)>\"'><script>alert(1)</script>\x1b[2J\u202e"

func seconds(s float64) Seconds { return Seconds(s * float64(time.Second)) }

// sample has one of everything, with suffix after each text that comes from outside.
func sample(suffix string) *Report {
	seen := func(at float64) *Moment { return &Moment{seconds(at), Observed} }
	inferred := func(at float64) *Moment { return &Moment{seconds(at), Inferred} }
	r := &Report{
		Verdict: Fail, Unfinished: "interrupted" + suffix, Workload: Workload{"Deployment", "shop" + suffix, "api" + suffix},
		RestartedAt: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC), Duration: seconds(30),
		Load: Load{Method: "GET", URL: "https://shop.example.com/?a=1&b=2" + suffix, HeaderNames: []string{"Authorization"}, Rate: 50, Requests: 1600, Failed: 1, P50: seconds(0.004), P99: seconds(0.012), Max: seconds(0.02)},
		Segments: []Segment{
			{PreStop, Pass, "each pod lived through its hold"},
			{Deregistration, NotMeasured, "not deleted yet"},
			{Drain, Fail, "container app" + suffix + " was still running"},
			{Grace, Fail, "killed"},
			{EndToEnd, Fail, "1 × HTTP 502"},
		},
		Diagnoses:   []Diagnosis{{DrainCut, 1, "It was in flight." + suffix, "Raise the grace period." + suffix}},
		Notes:       []string{"A poll failed." + suffix},
		TargetGroup: &TargetGroup{"arn" + suffix, seconds(3)},
		Pods: []Pod{
			{
				Name: "api-1" + suffix, Deleted: seen(5), LeftEndpoints: seen(5.1), TargetDraining: seen(6), LeftTargetGroup: seen(9), Deadline: inferred(20), Gone: seen(21),
				LastRequest: seen(7.5), Witness: &Witness{Result: "sample", Outcome: "lost", Lost: 1, LastRequest: new(seconds(2.5))},
				Containers: []Container{
					{Name: "app" + suffix, Outcome: "killed", Signalled: inferred(10), Exited: seen(20), Hold: seconds(5), Idle: seconds(10), Killed: true},
					{Name: "proxy" + suffix, Outcome: "drained", Signalled: inferred(13), Exited: seen(15), Hold: seconds(8), Drain: seconds(2)},
				},
			},
			{Name: "api-2", Witness: &Witness{Result: "nothing", Reason: "not-ended", Outcome: "unknown"}, Containers: []Container{{Name: "app", Outcome: "running"}}},
		},
		Losses:        &Losses{"lost", 1, map[string]int{"cut": 1}, "The witnesses of 1 of 2 pods counted at least 1 lost request (1 cut)"},
		MeasuredDelay: new(seconds(2.5)),
		Delay:         &Delay{"2.5s, the longest measured in 1 of 2 pods", "Annotate the workload with `graceguard.io/dereg-delay=3s`.", "graceguard.io/dereg-delay=3s", new(seconds(3))},
		NewPods:       []NewPod{{"api-3" + suffix, *seen(0.1), seen(4.9)}, {"api-4", *seen(22), nil}},
		Failures:      []Failure{{seconds(8), seconds(20), "HTTP 502", DrainCut, "api-1" + suffix, "hold"}},
	}
	for at := -2.0; at < 30; at += 16 {
		r.Traffic = append(r.Traffic, Interval{At: seconds(at), Width: seconds(16), Requests: 800, MeanLatency: seconds(0.005), MaxLatency: seconds(0.02)})
	}
	return r
}

func golden(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if diff := cmp.Diff(string(want), got); err != nil || diff != "" {
		t.Errorf("%s: %v (-want +got):\n%s", path, err, diff)
	}
}

func textOf(t *testing.T, r *Report) string {
	t.Helper()
	t.Setenv("COLUMNS", "120")
	var out strings.Builder
	if err := r.WriteText(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestText(t *testing.T) { golden(t, "testdata/sample.txt", textOf(t, sample(""))) }

// Pipelines read these fields: the golden file may grow, but nothing in it may change.
func TestJSON(t *testing.T) {
	encoded, err := json.MarshalIndent(sample(""), "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	golden(t, "testdata/sample.json", string(encoded)+"\n")
}

func TestNamesStayText(t *testing.T) {
	if out := textOf(t, sample(hostile)); strings.ContainsAny(out, "\x1b\u202e") {
		t.Errorf("a control character reached the terminal:\n%q", out)
	}
	var page strings.Builder
	if err := sample(hostile).WriteHTML(&page); err != nil || strings.Contains(page.String(), "<img") || strings.Contains(page.String(), "<script") ||
		strings.ContainsAny(page.String(), "\x1b\u202e") || strings.Contains(page.String(), "ZgotmplZ") {
		t.Errorf("markup reached the page: %v\n%s", err, &page)
	}
}

func TestAReportOfAlmostNothingIsDrawn(t *testing.T) {
	r := &Report{Verdict: Incomplete}
	var page strings.Builder
	if err := r.WriteHTML(&page); err != nil || strings.Contains(page.String()+textOf(t, r), "NaN") {
		t.Errorf("%v\n%s", err, &page)
	}
}
