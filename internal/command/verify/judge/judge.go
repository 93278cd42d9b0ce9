// Package judge turns what was seen of a rollout into a report. It does no I/O.
package judge

import (
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"graceguard.io/graceguard/internal/command/rollout"
	"graceguard.io/graceguard/internal/command/verify/load"
	"graceguard.io/graceguard/internal/command/verify/report"
	"graceguard.io/graceguard/internal/command/verify/targetgroup"
	"graceguard.io/graceguard/internal/termination"
	"graceguard.io/graceguard/internal/termination/witness"
	"graceguard.io/graceguard/internal/text"
	"graceguard.io/graceguard/policy"
)

// maxIntervals is the most points in the report's traffic.
const maxIntervals = 400

// Evidence is all that was seen. Its times are on the local clock, except within a termination.Pod.
type Evidence struct {
	Workload         rollout.Ref
	Plan             load.Plan
	Restarted, Ended time.Time
	// Unfinished says why the rollout was not followed to its end.
	Unfinished string
	Traffic    load.Record
	// UsualLatency is that of the slowest request before the restart.
	UsualLatency time.Duration
	OldPods      []OldPod
	NewPods      []rollout.NewPod
	Outages      []rollout.Outage
	// Targets is nil if no target group was given.
	Targets *targetgroup.History
	// Witnessed says that the old pods were given witnesses.
	Witnessed bool
	Notes     []string
}

// OldPod is what was seen of a pod from before the restart.
type OldPod struct {
	Spec        *corev1.PodSpec
	Addresses   []netip.Addr
	Policy      policy.Result
	Termination termination.Pod
	Endpoints   rollout.Listing
	// Witness is zero in a run without witnesses.
	Witness witness.Reading
	// Injected says that the webhook changed the pod.
	Injected bool
	// Deleted and Gone are zero if not seen.
	Deleted, Gone time.Time
}

// trial is the state of one call of Judge.
type trial struct {
	Evidence
	// pods is in the order of deletion.
	pods       []*pod
	containers []*container
	failures   []placed
}

// Judge gives each segment its verdict, and each failed request its likely cause.
func Judge(evidence Evidence) *report.Report {
	t := &trial{Evidence: evidence}
	for _, old := range evidence.OldPods {
		t.pods = append(t.pods, t.newPod(old))
	}
	slices.SortStableFunc(t.pods, func(a, b *pod) int { return t.orEnd(a.Deleted).Compare(t.orEnd(b.Deleted)) })
	t.placeFailures()

	segments := t.segments()
	out := &report.Report{
		Verdict: report.Pass, Unfinished: t.Unfinished, RestartedAt: t.Restarted.UTC(), Duration: t.since(t.Ended),
		Workload: report.Workload{Kind: t.Workload.Kind.Kind, Namespace: t.Workload.Namespace, Name: t.Workload.Name},
		Load: report.Load{
			Method: t.Plan.Method, URL: t.Plan.URL, HeaderNames: slices.Sorted(maps.Keys(t.Plan.Header)), Rate: t.Plan.Rate,
			Requests: t.Traffic.Requests, Failed: t.Traffic.Failed,
			P50: report.Seconds(t.Traffic.P50), P99: report.Seconds(t.Traffic.P99), Max: report.Seconds(t.Traffic.Max),
		},
		Segments: segments, Diagnoses: t.diagnoses(), Notes: t.notes(), Traffic: t.intervals(),
		Pods: each(t.pods, t.reportPod), NewPods: each(t.NewPods, t.reportNewPod), Failures: each(t.failures, t.reportFailure),
	}
	out.MeasuredDelay, out.Delay = t.delay()
	out.Losses = t.losses()
	// With neither load nor a reading, a pass would prove nothing about the requests.
	if !t.Plan.Sends() && t.sawNothing() && out.Unfinished == "" {
		out.Unfinished = "no load was sent and the witnesses measured nothing; give --url"
	}
	if t.Targets != nil {
		out.TargetGroup = &report.TargetGroup{ARN: t.Targets.ARN, Delay: report.Seconds(t.Targets.Delay)}
	}
	if slices.ContainsFunc(segments, func(s report.Segment) bool { return s.Status == report.Fail }) {
		out.Verdict = report.Fail
	} else if out.Unfinished != "" {
		out.Verdict = report.Incomplete
	}
	return out
}

// each converts a list. The result is never nil, so that JSON has a list and not null.
func each[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}

func (t *trial) since(at time.Time) report.Seconds { return report.Seconds(at.Sub(t.Restarted)) }

func (t *trial) orEnd(at time.Time) time.Time {
	if at.IsZero() {
		return t.Ended
	}
	return at
}

func (t *trial) moment(at time.Time, basis report.Basis) *report.Moment {
	if at.IsZero() {
		return nil
	}
	return &report.Moment{At: t.since(at), Basis: basis}
}

func (t *trial) reportNewPod(pod rollout.NewPod) report.NewPod {
	return report.NewPod{Name: pod.Name, Created: *t.moment(pod.Created, report.Observed), Ready: t.moment(pod.Ready, report.Observed)}
}

// intervals merges the buckets of a long run. It leaves out a last span that is not full, which would look like a drop in the rate.
func (t *trial) intervals() []report.Interval {
	buckets := t.Traffic.Buckets
	size := len(buckets)/maxIntervals + 1
	intervals := []report.Interval{}
	for first := 0; first+size < len(buckets); first += size {
		var sum load.Bucket
		for _, bucket := range buckets[first : first+size] {
			sum.Requests += bucket.Requests
			sum.Failed += bucket.Failed
			sum.LatencySum += bucket.LatencySum
			sum.LatencyMax = max(sum.LatencyMax, bucket.LatencyMax)
		}
		intervals = append(intervals, report.Interval{
			At: t.since(t.Traffic.Start.Add(time.Duration(first) * load.BucketWidth)), Width: report.Seconds(time.Duration(size) * load.BucketWidth), Requests: sum.Requests, Failed: sum.Failed,
			MeanLatency: report.Seconds(sum.LatencySum / time.Duration(max(sum.Requests-sum.Failed, 1))), MaxLatency: report.Seconds(sum.LatencyMax),
		})
	}
	return intervals
}

func (t *trial) notes() []string {
	notes := append([]string{}, t.Notes...)
	note := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	for _, code := range slices.Sorted(maps.Keys(t.Traffic.Answers)) {
		if code >= http.StatusMultipleChoices && code != http.StatusNotModified {
			note("%s got HTTP %d. That does not count as a failure, but it may not have come from a pod.", text.Count(t.Traffic.Answers[code], "request"), code)
		}
	}
	if i := slices.IndexFunc(t.containers, (*container).usedAllGrace); i >= 0 {
		note("Pod %s used its whole grace period, so its hook was probably cut short. Raise terminationGracePeriodSeconds.", t.containers[i].pod.name)
	}
	if p, count := t.latest(witness.Nothing); p != nil && !t.sawNothing() {
		note("The witnesses of %s measured nothing. In pod %s, %s.", text.Count(count, "pod"), p.name, p.Witness.Reason.Explain())
	}
	if kept := len(t.Traffic.Failures); kept < t.Traffic.Failed {
		note("Only the first %d failed requests were matched to a pod and a cause; the other %d were only counted.", kept, t.Traffic.Failed-kept)
	}
	if due := t.Traffic.EndedUpTo.Sub(t.Traffic.Start).Seconds() * float64(t.Plan.Rate); t.Unfinished == "" && float64(t.Traffic.Requests) < 0.9*due-1 {
		note("This machine sent only %d of the %.0f requests that the rate asks for.", t.Traffic.Requests, due)
	}
	if t.Targets != nil && t.Targets.FailedPolls > 0 {
		note("%s of the target group failed, so its times may be late. The last error: %v", text.Count(t.Targets.FailedPolls, "poll"), t.Targets.LastError)
	}
	return notes
}
