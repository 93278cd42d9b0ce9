package policy

import (
	"time"

	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/spec/hook"
)

// recallWritten sees through what an earlier pass set. Each pass then plans from the same start,
// so that it can raise its own values and never adds to them.
func (e *evaluation) recallWritten(earlier annotation.Record) {
	if e.in.Origin.isTemplate() || e.in.Origin.isFinal() {
		earlier = annotation.Record{}
	}
	if grace := earlier.Grace; grace != nil && wentUp(*grace) && grace.From != nil && (grace.To == e.givenGrace || e.in.Origin.stage() == ReinvokedPod && grace.To > e.givenGrace) {
		e.writtenGrace = int64(*grace.From)
	}
	for i := range e.containers {
		c := &e.containers[i]
		sleep := earlier.Sleeps[c.spec.Name]
		e.mendHook(c, sleep.To)
		if c.role == Exempt || c.role == NativeSidecar || sleep.To != c.nativeSleep() || !wentUp(sleep) {
			continue
		}
		c.sleep, c.hasHook = sleep.To, sleep.From != nil
		c.written = hook.Timing{HoldKnown: true, HoldExact: true, TotalKnown: true}
		if c.hasHook {
			from := time.Duration(*sleep.From * float64(time.Second))
			c.written.Hold, c.written.Total, c.written.Least, c.written.PlainSleep = from, from, from, true
		}
	}
}

// wentUp tests a change for being one that graceguard could have made, since anyone can write the record.
func wentUp(change annotation.Change) bool {
	return change.To > 0 && change.To <= maxSeconds && (change.From == nil || *change.From >= 0 && *change.From < float64(change.To))
}

func (e *evaluation) record() string {
	applied := annotation.Record{Capped: e.isCapped(), Sleeps: map[string]annotation.Change{}, Inputs: annotation.Inputs{
		DeregDelay: sourced(e.dereg),
		Margin:     sourced(e.settings.margin.Value),
		Buffer:     sourced(e.settings.buffer.Value),
		Mode:       e.settings.mode,
	}}
	if e.plan.grace > e.writtenGrace {
		applied.Grace = &annotation.Change{From: new(float64(e.writtenGrace)), To: e.plan.grace}
	}
	for i := range e.containers {
		c := &e.containers[i]
		if c.sleep > 0 {
			change := annotation.Change{To: c.sleep}
			if c.hasHook {
				change.From = new(c.written.Total.Seconds())
			}
			applied.Sleeps[c.spec.Name] = change
		}
	}
	var slowest Value
	for _, c := range e.apps {
		if !slowest.Known || c.drain.Duration > slowest.Duration {
			slowest = c.drain
		}
		applied.Repaired = applied.Repaired || c.hasHook && c.sleep > 0 || e.graceIsSet() && e.writtenGrace < e.bindingGrace(c, e.in.Origin)
	}
	applied.Inputs.DrainP99 = sourced(slowest)
	return applied.String()
}
