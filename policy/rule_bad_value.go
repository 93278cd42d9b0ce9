package policy

import (
	"fmt"
	"slices"

	"graceguard.io/graceguard/internal/spec/annotation"
)

const badValueID = "bad-value"

var badValueRule = rule{
	Rule: Rule{
		ID: badValueID, Severity: Error,
		Summary: "An annotation's value can't be read, or its key is a near miss of a known one. Where that does not deny, the next source is used.",
		Remedy:  "Write the key or the value in one of the forms that the message lists.",
	},
	breaches: func(e *evaluation, _ Origin) (breaches []breach) {
		for _, bad := range e.badValues() {
			if bad.from.own() {
				breaches = append(breaches, breach{subject: bad.subject()})
			}
		}
		return breaches
	},
	check: func(e *evaluation) (found findings) {
		for _, bad := range e.badValues() {
			severity := Warning
			if bad.from.own() {
				severity = e.severityOf(badValueID, bad.subject(), Warning)
			}
			found.add(severity, nil, bad.from.field(bad.key), fmt.Sprintf("%s on %s is %s: %v", bad.key, bad.from.label, quoted(bad.text), bad.err))
		}
		if label, labelled := e.in.Namespace.Labels[annotation.Mode]; labelled && !isLabelMode(label) {
			field := Field{Kind: "Namespace", Name: e.in.Namespace.Name, Path: []string{"metadata", "labels", annotation.Mode}}
			found.warn(nil, field, fmt.Sprintf("label %s on %s is %s, which counts as enforce: write disabled, audit, repair, enforce or strict",
				annotation.Mode, e.settings.namespace().label, quoted(label)))
		}
		return found
	},
}

func (e *evaluation) badValues() []badValue {
	bad := slices.Clip(e.settings.bad)
	for i := range e.settings.sources {
		from := &e.settings.sources[i]
		for _, key := range annotation.Unknown(from.annotations) {
			if meant, near := annotation.NearMiss(key); near {
				bad = append(bad, badValue{from: from, key: key, text: from.annotations[key], err: fmt.Errorf("no such key; did you mean %s?", meant)})
			}
		}
	}
	return bad
}

// subject holds the value too, so that an update from one bad value to another is a new breach.
func (b badValue) subject() string { return b.from.kind + "/" + b.key + "=" + b.text }
