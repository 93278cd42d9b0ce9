package policy

import (
	"fmt"
	"slices"
	"strings"

	"graceguard.io/graceguard/internal/spec/annotation"
)

var unknownAnnotation = rule{
	Rule: Rule{
		ID: "unknown-annotation", Severity: Warning,
		Summary: "A `graceguard.io/` annotation has no effect: the key is unknown, it does not count where it stands, or `ignore` names a rule that does not exist.",
		Remedy:  "Remove it, or use a known key. A namespace sets its mode with a label.",
	},
	forUnmanaged: true,
	check: func(e *evaluation) (found findings) {
		for i := range e.settings.sources {
			if from := &e.settings.sources[i]; len(from.annotations) > 0 && (from.own() || e.isJudged()) {
				found = slices.Concat(found, unknownKeys(from), e.overruledKeys(from))
			}
		}
		return append(found, e.unknownRules()...)
	},
}

var knownKeys = strings.ReplaceAll(strings.Join(annotation.Keys, ", "), annotation.Prefix, "")

func unknownKeys(from *source) (found findings) {
	for _, key := range annotation.Unknown(from.annotations) {
		if _, near := annotation.NearMiss(key); !near {
			found.warn(nil, from.field(key), fmt.Sprintf("%s on %s has no effect; the keys are %s", quoted(key), from.label, knownKeys))
		}
	}
	return found
}

func (e *evaluation) overruledKeys(from *source) (found findings) {
	strict, traffic := e.isJudged() && e.settings.mode == annotation.Strict, e.settings.traffic.first()
	for _, key := range [...]string{annotation.Mode, annotation.SkipContainers, annotation.Sidecars, annotation.Traffic} {
		switch text, written := from.annotations[key]; {
		case !written, key == annotation.Traffic && (traffic.from == from || traffic.value == strings.ToLower(text)):
		case key == annotation.Mode && !from.own():
			found.warn(nil, from.field(key), fmt.Sprintf("%s on %s has no effect as an annotation; make it a label", key, from.label))
		case strict && (from.own() || key == annotation.SkipContainers):
			found.warn(nil, from.field(key), fmt.Sprintf("%s on %s has no effect in a strict namespace; remove it", key, from.label))
		}
	}
	return found
}

func (e *evaluation) unknownRules() (found findings) {
	const most = 8
	ignore := e.settings.ignore
	for _, id := range ignore.value[:min(len(ignore.value), most)] {
		if !slices.ContainsFunc(e.rules, func(r *rule) bool { return r.ID == id }) {
			found.warn(nil, ignore.from.field(annotation.Ignore), fmt.Sprintf("%s on %s names %s, which is no rule's id, so it silences nothing; each warning ends with the id to use",
				annotation.Ignore, ignore.from.label, quoted(id)))
		}
	}
	return found
}
