package policy

import (
	"slices"
	"time"
)

// breach is a rule broken by declared values.
type breach struct {
	// subject tells breaches of one rule apart: a container's name, or an annotation.
	subject   string
	shortfall time.Duration
	kind      breachKind
}

type breachKind int

const (
	// tooSmall denies where the mode does.
	tooSmall breachKind = iota
	// leftMissing is a value that the mutator should have injected. The mutator also leaves alone a pod
	// that it expects to be denied, so this denies only if nothing else does.
	leftMissing
	// refusedByAPIServer denies in every mode.
	refusedByAPIServer
)

type breachKey struct{ rule, subject string }

// breaches lists what would deny the pod or template if it had that origin.
func (e *evaluation) breaches(origin Origin) map[breachKey]breach {
	var found map[breachKey]breach
	for _, rule := range e.rules {
		if rule.breaches == nil || !e.isJudged() {
			continue
		}
		for _, b := range rule.breaches(e.admission, origin) {
			if b.kind != refusedByAPIServer && !canDeny(e.settings.mode, origin) {
				continue
			}
			if found == nil {
				found = map[breachKey]breach{}
			}
			found[breachKey{rule.ID, b.subject}] = b
		}
	}
	return found
}

// decide picks the breaches that deny: on an update, those that are new or larger.
func (e *evaluation) decide() {
	breaches := e.breaches(e.in.Origin)
	if len(breaches) > 0 && !e.passesIfCreatedNow() {
		before, missing := e.breachesBefore(), map[breachKey]bool{}
		e.denials = map[breachKey]bool{}
		for key, b := range breaches {
			switch old, had := before[key]; {
			case had && old.shortfall >= b.shortfall:
			case b.kind == leftMissing:
				missing[key] = true
			default:
				e.denials[key] = true
			}
		}
		if len(e.denials) == 0 {
			e.denials = missing
		}
	}
	e.podsDenied = len(e.denials) == 0 && e.in.Origin.isTemplate() && canDeny(e.settings.mode, OwnedPod) && len(e.breaches(OwnedPod)) > 0
}

// breachesBefore judges the object as it was before an update.
func (e *evaluation) breachesBefore() map[breachKey]breach {
	if e.in.Previous == nil {
		return nil
	}
	previous := *e.in.Previous
	// A class policy that excused the old object must not make a shortfall look new. Neither must scaling up from one replica.
	previous.Policies = slices.DeleteFunc(slices.Clone(previous.Policies), func(p Override) bool { return p.ByClass })
	previous.OnlyReplica = previous.OnlyReplica && e.in.OnlyReplica
	return read(&previous, false).breaches(previous.Origin)
}

// passesIfCreatedNow says that the pod runs already, and that the mutator would mend all that it lacks.
func (e *evaluation) passesIfCreatedNow() bool {
	created := *e.in
	created.Origin = e.in.Origin.At(AppliedPod)
	return e.in.Origin.stage() == RunningPod && len(read(&created, !e.managed).breaches(created.Origin)) == 0
}

// hasDeclaredNumber says whether anyone wrote down a number that the pod's sums use.
func (e *evaluation) hasDeclaredNumber() bool {
	s := &e.settings
	return s.buffer.isDeclared || e.holdIsDeclared() ||
		slices.ContainsFunc(e.containers, func(c container) bool { return c.declaredDrain.isDeclared && !c.roleMayChange })
}

func (e *evaluation) holdIsDeclared() bool {
	return e.holdCanDeny && (e.settings.dereg.isDeclared || e.settings.margin.isDeclared)
}

// canFallShort says that a hold or a grace period that is too short for this app counts as a breach.
// Defaults alone deny nothing, and neither does a drain that was declared for another container.
func (e *evaluation) canFallShort(c *container) bool {
	return !e.isCapped() && !c.roleMayChange && (c.declaredDrain.isDeclared || e.settings.buffer.isDeclared || e.holdIsDeclared())
}

// bindingHold is the part of the hold that a denial can rest on.
func (e *evaluation) bindingHold() time.Duration {
	if !e.holdCanDeny {
		return 0
	}
	return e.settings.dereg.binding.Duration + e.settings.margin.binding.Duration
}

// hookCanDeny is false of a controller's pod whose hook is known only by a program's name. The name may mislead,
// and nobody can mend that pod.
func (c *container) hookCanDeny(origin Origin) bool { return !c.written.ByName || origin&Owned == 0 }

// bindingTotal is how long an app's hook runs by its spec and the declared numbers alone.
func (e *evaluation) bindingTotal(c *container, origin Origin) time.Duration {
	switch hold := e.bindingHold(); {
	case c.isSettable() && c.serves() < hold:
		return seconds(roundUp(hold - c.sureWait))
	case c.hookCanDeny(origin):
		return c.written.Least
	default:
		return 0
	}
}

// bindingGrace is the least grace period that an app's declared values allow.
func (e *evaluation) bindingGrace(c *container, origin Origin) int64 {
	return secondAbove(e.bindingTotal(c, origin) + c.declaredDrain.binding.Duration + e.settings.buffer.binding.Duration)
}

// severityOf is Error if the rule denies the subject, and otherwise lesser.
func (e *evaluation) severityOf(rule, subject string, lesser Severity) Severity {
	if e.denials[breachKey{rule, subject}] {
		return Error
	}
	return lesser
}

// missingSeverity is for a value that nobody wrote. It is only information if graceguard injects the value,
// or will do so once the denial is mended.
func (e *evaluation) missingSeverity() Severity {
	if e.mayChange() || len(e.denials) > 0 {
		return Info
	}
	return Warning
}

// canDeny is the table of modes: where a value that is too small is refused.
func canDeny(mode string, origin Origin) bool {
	return Mode(mode) == Strict && origin != OwnedTemplate || Mode(mode) == Enforce && origin&Owned == 0
}
