package observe

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"

	"graceguard.io/graceguard/internal/termination"
)

const (
	batchEvery = 2 * time.Second
	// keepFor is how long a sample waits to be written: on a standby, or while writes fail.
	keepFor      = 10 * time.Minute
	writers      = 8
	batchTimeout = time.Minute
)

// writer holds samples until they are in their profiles. A standby holds them too, since it cannot know
// what the leader has written. When it takes over, each profile tells it which pods have been counted.
type writer struct {
	pending []sample
	// ledSince is zero on a standby.
	ledSince time.Time
	// answerable says that no other replica held the Lease at the last flush, so nobody else has written the samples.
	answerable bool
	// refreshed is the survey whose outdated profiles were last rewritten.
	refreshed *survey
}

// flush writes each workload's samples that are due by now.
func (o *observer) flush(ctx context.Context, now time.Time) {
	w := &o.writer
	answerable := !o.lease.heldByAnother()
	w.answerable = w.answerable && answerable
	o.dropExpired()
	w.answerable = answerable
	defer func() { samplesWaiting.Set(float64(len(w.owed(w.pending)))) }()
	o.place(ctx)
	w.pending = append(w.pending, o.tracker.take(now)...)
	if !o.leads() {
		w.ledSince = time.Time{}
		return
	}
	if w.ledSince.IsZero() {
		w.ledSince = time.Now().Add(-batchEvery)
	}

	batches, latest := map[subject][]sample{}, o.latest.Load()
	for _, s := range w.pending {
		// A pod without a workload has no profile that could say whether the last leader counted it.
		if s.subject.Kind != kindPod || s.seen.After(w.ledSince) {
			batches[s.subject] = append(batches[s.subject], s)
		}
	}
	subjects := slices.Collect(maps.Keys(batches))
	if latest != w.refreshed {
		w.refreshed = latest
		for about, workload := range latest.workloads {
			if workload.outdated && batches[about] == nil {
				subjects = append(subjects, about)
			}
		}
	}

	ctx, cancel := context.WithTimeout(ctx, batchTimeout)
	defer cancel()
	var done sync.Map
	workqueue.ParallelizeUntil(ctx, writers, len(subjects), func(i int) {
		if err := o.record(ctx, subjects[i], batches[subjects[i]], latest); err != nil {
			o.log.Error(err, "could not write a DrainProfile; trying again", "workload", subjects[i].String())
			return
		}
		done.Store(subjects[i], true)
	})
	w.pending = slices.DeleteFunc(w.pending, func(s sample) bool {
		_, written := done.Load(s.subject)
		return written || batches[s.subject] == nil
	})
}

// owed returns the samples if it is up to this replica to write them.
func (w *writer) owed(samples []sample) []sample {
	if !w.answerable {
		return nil
	}
	return samples
}

func (o *observer) dropExpired() {
	var expired []sample
	o.writer.pending = slices.DeleteFunc(o.writer.pending, func(s sample) bool {
		if time.Since(s.seen) <= keepFor {
			return false
		}
		expired = append(expired, s)
		return true
	})
	o.lose(expired, "every write has failed for "+keepFor.String())
}

// lose reports samples that will never be written. A standby drops its copies without a word.
func (o *observer) lose(samples []sample, cause string) {
	lost := map[subject]int{}
	for _, s := range o.writer.owed(samples) {
		lost[s.subject]++
		samplesLost.WithLabelValues(notWritten).Inc()
	}
	for about, samples := range lost {
		o.log.Error(nil, "dropped samples that could not be written", "workload", about.String(), "samples", samples, "cause", cause)
	}
}

// record stores one workload's samples, and reports those that are new.
func (o *observer) record(ctx context.Context, about subject, samples []sample, latest *survey) error {
	notices := map[notice]bool{}
	if about.Kind != kindPod {
		// The newest pods say what is declared now. Those that ended may be of an older template.
		var declared declaredDrains
		if running := latest.workloads[about]; running != nil {
			declared = running.declared
		} else {
			declared = samples[len(samples)-1].declared
		}
		status, fresh, err := o.profiles.write(ctx, about, samples, declared)
		if errors.Is(err, errWorkloadGone) {
			return nil
		} else if err != nil {
			return err
		}
		samples = fresh
		for _, excess := range excesses(status, declared) {
			notices[excess.notice()] = true
		}
	}
	for _, s := range samples {
		outcome, reason := s.outcome()
		if reason == termination.StartNotSeen || reason == termination.EndNotSeen {
			samplesLost.WithLabelValues(notSeen).Inc()
		}
		o.metrics.countTermination(s)
		o.log.Info("a pod ended", "workload", about.String(), "pod", s.Name, "outcome", outcome, "reason", reason, "lostRequests", s.reading.Losses.Count())
		for _, n := range s.notices() {
			notices[n] = true
		}
	}
	for n := range notices {
		o.announce(ctx, about, n)
	}
	return nil
}
