package policy

import (
	"slices"
	"time"

	"graceguard.io/graceguard/internal/spec/annotation"
)

const (
	defaultMargin = 5 * time.Second
	defaultBuffer = 5 * time.Second
)

// settings are a pod's declared values, after precedence.
type settings struct {
	sources []source
	room    [mostSources]source

	mode                  string
	dereg, margin, buffer number
	// unmeasuredDereg counts in place of auto until there are enough samples.
	unmeasuredDereg amount
	drains          values[annotation.PerContainer[annotation.Measurable]]
	hookSpans       declared[annotation.PerContainer[annotation.HookSpan]]
	traffic         values[string]
	sidecars        values[[]string]
	skip, ignore    declared[[]string]
	witness         string
	bad             []badValue
}

func (s *settings) inherited() []source {
	return s.sources[slices.IndexFunc(s.sources, func(from source) bool { return !from.own() }):]
}

func (s *settings) own() []source      { return s.sources[:len(s.sources)-len(s.inherited())] }
func (s *settings) namespace() *source { return &s.sources[len(s.sources)-2] }

func (s *settings) read(in *Input) {
	s.readMode(in)
	var room [mostSources]amount
	delays := s.amounts(room[:0], annotation.DeregDelay, annotation.ParseDeregDelay, 0)
	if s.dereg = s.resolve(delays); s.dereg.auto {
		after := delays[slices.IndexFunc(delays, func(a amount) bool { return a.auto }):]
		s.unmeasuredDereg = after[slices.IndexFunc(after, func(a amount) bool { return a.Known })]
	}
	s.margin = s.resolve(s.amounts(room[:0], annotation.Margin, parseFixedDelay, defaultMargin))
	s.buffer = s.resolve(s.amounts(room[:0], annotation.Buffer, parseFixedDelay, defaultBuffer))
	s.drains = lookUp(s, s.sources, annotation.DrainP99, annotation.ParseDrains)
	s.hookSpans = lookUp(s, s.sources, annotation.HookDuration, annotation.ParseHookSpans).first()
	s.ignore = lookUp(s, s.sources, annotation.Ignore, annotation.ParseNames).first()
	s.witness = lookUp(s, s.sources, annotation.Witness, annotation.ParseWitness).first().value
	s.traffic = lookUp(s, s.sources, annotation.Traffic, annotation.ParseTraffic)
	if s.mode != annotation.Strict {
		s.sidecars = lookUp(s, s.sources, annotation.Sidecars, annotation.ParseNames)
		s.skip = lookUp(s, s.sources, annotation.SkipContainers, annotation.ParseNames).first()
		return
	}
	s.sidecars = lookUp(s, s.inherited(), annotation.Sidecars, annotation.ParseNames)
	s.traffic = append(slices.DeleteFunc(s.traffic, func(d declared[string]) bool {
		return d.value != annotation.Served && (!d.from.mayLoosen() || d.from.level == configLevel)
	}), declared[string]{value: annotation.Served})
}

// readMode takes the namespace's mode from its label. In a strict namespace only a policy that selects it comes before that.
func (s *settings) readMode(in *Input) {
	label, labelled := in.Namespace.Labels[annotation.Mode]
	sources := s.sources[:len(s.sources)-2]
	if label == annotation.Strict {
		sources = sources[len(s.own()):]
	}
	modes := slices.DeleteFunc(lookUp(s, sources, annotation.Mode, annotation.ParseMode), func(d declared[string]) bool {
		return label == annotation.Strict && !d.from.mayLoosen()
	})
	byClass, lasting := modes.split()
	switch s.mode = lasting.value; {
	case s.mode != "":
	case isLabelMode(label):
		s.mode = label
	case labelled || in.Config.Defaults.Mode == "":
		s.mode = annotation.Enforce
	default:
		s.mode, _ = annotation.ParseMode(in.Config.Defaults.Mode)
	}
	// A class policy's mode never denies, so its enforce only repairs, unless the pod is enforced without it too.
	isLenient := func(d declared[string]) bool { return d.value != annotation.Enforce }
	switch {
	case len(byClass) == 0:
	case isLenient(byClass[0]):
		s.mode = byClass[0].value
	case s.mode != annotation.Enforce || slices.ContainsFunc(byClass, isLenient):
		s.mode = annotation.Repair
	}
}

// isLabelMode takes exact values only, as the selectors of the webhook configurations do.
func isLabelMode(label string) bool {
	return slices.Contains([]Mode{Disabled, Audit, Repair, Enforce, Strict}, Mode(label))
}

func parseFixedDelay(text string) (annotation.Measurable, error) {
	delay, err := annotation.ParseDelay(text)
	return annotation.Measurable{Duration: delay}, err
}

// amounts appends what each source says of a key, and then the default.
func (s *settings) amounts(list []amount, key string, parse func(string) (annotation.Measurable, error), fallback time.Duration) []amount {
	for _, written := range lookUp(s, s.sources, key, parse) {
		list = append(list, amountOf(written.value, written.from))
	}
	return append(list, byDefault(fallback))
}

// drainOf takes a source's drain-p99 as a whole: one that leaves the container out hides the sources after it.
// Only an app's drain can be unknown.
func (s *settings) drainOf(c *container) number {
	amounts := make([]amount, 0, mostSources)
	for _, written := range s.drains {
		if drain, found := pick(written.value, c); found {
			amounts = append(amounts, amountOf(drain, written.from))
		} else {
			amounts = append(amounts, amount{from: written.from})
		}
	}
	drain := s.resolve(append(amounts, amount{}))
	if !drain.Known && c.role != App {
		drain.Value = byDefault(0).Value
	}
	return drain
}

// pick returns a container's own value, or for an app the value that names no container.
func pick[T comparable](values annotation.PerContainer[T], c *container) (T, bool) {
	value, found := values[c.spec.Name]
	if !found && c.role == App {
		value, found = values[""]
	}
	return value, found
}
