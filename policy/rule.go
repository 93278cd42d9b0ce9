package policy

import "slices"

// Rule describes one kind of finding. Its ID never changes.
type Rule struct {
	ID string
	// Severity is the highest that its findings can have.
	Severity        Severity
	Summary, Remedy string
	// CheckOnly says that the rule reads more than a pod and its routes, so only the check command applies it.
	CheckOnly bool
}

type rule struct {
	Rule
	// breaches lists what the rule would deny in a pod of that origin. It is nil for a rule that never denies.
	breaches func(*evaluation, Origin) []breach
	// check reads the pod, the plan and the verdict, and returns the findings.
	check func(*evaluation) findings
	// hazard is that of each of its warnings and errors, unless the finding has its own.
	hazard Hazard
	// forUnmanaged says that it also speaks to a pod that has not opted in, since that may be the very mistake.
	forUnmanaged bool
	// onlyServed says that it speaks only to a pod that gets a hold.
	onlyServed bool
}

var rules = []*rule{
	&badValueRule, &unknownAnnotation, &misplacedAnnotation, &unknownContainer, &strictNoFloor,
	&hookBroken, &hookUnknown, &hookMissing, &holdTooShort, &sidecarExitsEarly,
	&graceTooShort, &sleepExceedsGrace, &drainUnknown,

	// From here on, the rules only advise.
	&lbMalformed, &lbDefaultDelay, &lbDelayUnderstated, &lbInstanceMode, &lbNoReadinessGate, &lbMarginTooSmall, &lbLocalTraffic, &publishNotReady, &headlessDNS,
	&shellAsPID1, &packageManagerAsPID1, &stopSignal,
	&springImmediateShutdown, &springPhaseTimeout, &springBareDuration, &springAwaitWithoutPeriod,
	&gunicornTimeout, &uvicornTimeout, &dotnetTimeout, &appTimeout, &hookCutsDrain,
	&istioDrain, &linkerdWait, &daprShutdown,
	&probeGraceTooShort, &graceAboveCeiling, &spotDeadline,

	&allReplicasDown, &lossObserved, &misplacedField, &noDisruptionBudget, &evictionUncovered, &templateNotFound,
}

// Rules lists every rule.
func Rules() []Rule {
	all := make([]Rule, len(rules))
	for i, rule := range rules {
		all[i] = rule.Rule
	}
	return all
}

// applyRules runs each rule, and sets aside the warnings that the pod ignores.
func (e *evaluation) applyRules() (all, silenced []Finding) {
	planned, unmanaged := e.isPlanned(), !e.managed && !isOutOfScope(e.in)
	for _, rule := range e.rules {
		if rule.CheckOnly || rule.onlyServed && !e.needsHold() || !planned && (!rule.forUnmanaged || !unmanaged) {
			continue
		}
		for _, finding := range rule.check(e).distinct() {
			if finding.Rule = rule.ID; finding.Severity != Info && finding.Hazard.What == "" {
				finding.Hazard = rule.hazard
			}
			if e.podsDenied && finding.Severity == Warning && rule.breaches != nil {
				finding.Message += "; as it stands, strict denies its pods"
			}
			if finding.Severity != Error && slices.Contains(e.settings.ignore.value, rule.ID) {
				silenced = append(silenced, finding)
			} else {
				all = append(all, finding)
			}
		}
	}
	return all, silenced
}

// findings is what a rule returns.
type findings []Finding

// distinct drops what repeats a message. Several apps may share a number, and one Ingress may lead to a pod through several Services.
func (f findings) distinct() findings {
	if len(f) < 2 {
		return f
	}
	said := map[string]bool{}
	return slices.DeleteFunc(f, func(finding Finding) bool {
		repeats := said[finding.Message]
		said[finding.Message] = true
		return repeats
	})
}

// add appends a finding about a container, or about the whole pod if c is nil. It returns it, so that more can be filled in.
func (f *findings) add(severity Severity, c *container, field Field, message string) *Finding {
	finding := Finding{Severity: severity, Message: message, Field: field}
	if c != nil {
		finding.Container = c.spec.Name
	}
	*f = append(*f, finding)
	return &(*f)[len(*f)-1]
}

func (f *findings) warn(c *container, field Field, message string) *Finding {
	return f.add(Warning, c, field, message)
}
