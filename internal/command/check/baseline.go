package check

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/internal/text"
	"graceguard.io/graceguard/policy"
)

const (
	baselineVersion  = 1
	maxBaselineBytes = 64 << 20
)

// Baseline lists the errors and warnings that a team has accepted for now. Teams keep it in their repositories,
// so every later release has to read it.
type Baseline struct {
	Version  int             `json:"graceguardBaseline"`
	Findings []baselineEntry `json:"findings"`
	LeftOut  []leftOutEntry  `json:"leftOut,omitempty"`
}

// leftOutEntry accepts one part of the input that is not judged.
type leftOutEntry struct {
	File   string          `json:"file"`
	Reason manifest.Reason `json:"reason"`
	Object string          `json:"object,omitempty"`
}

func entryOf(left manifest.LeftOut) (entry leftOutEntry, needed bool) {
	return leftOutEntry{filepath.ToSlash(filepath.Clean(left.File)), left.Reason, left.Object}, left.Fails || left.Reason == manifest.Broken
}

// findingKey identifies a finding by what it is about. It has no file, line or message, since those change
// while the problem stays the same.
type findingKey struct {
	Namespace string `json:"namespace"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	// RunningPods says that the finding is about the workload's running pods, whose own names keep changing.
	RunningPods bool   `json:"runningPods,omitempty"`
	Rule        string `json:"rule"`
	Container   string `json:"container,omitempty"`
}

type baselineEntry struct {
	findingKey
	// Kustomization tells apart overlays that give a workload the same name. It is not in the key, since a folder may move.
	Kustomization    string          `json:"kustomization,omitempty"`
	Severity         policy.Severity `json:"severity"`
	ShortfallSeconds float64         `json:"shortfallSeconds,omitempty"`
	// HoldSeconds and GraceSeconds are the workload's own, and are recorded with an error's shortfall.
	HoldSeconds  float64 `json:"holdSeconds,omitempty"`
	GraceSeconds int64   `json:"graceSeconds,omitempty"`
	// Value is the key and the text of a bad value. An entry without it stands for any one.
	Value string `json:"value,omitempty"`
}

func (w *Workload) entry(f Finding) baselineEntry {
	id := cmp.Or(w.owner, w.Identity)
	return baselineEntry{
		findingKey: findingKey{id.Namespace, id.Kind, id.Name, w.Owner != "", f.Rule, f.Container}, Severity: f.Severity, Value: f.value,
		ShortfallSeconds: f.shortfall.Seconds(), HoldSeconds: w.today.Hold.Duration.Seconds(), GraceSeconds: w.today.GraceSeconds,
	}
}

// overlays are the kustomizations that build the workload. The empty name stands for none.
func (w *Workload) overlays() []string {
	if len(w.Kustomizations) == 0 {
		return []string{""}
	}
	return w.Kustomizations
}

// beingUnprotected gives an unprotected pod an entry of its own, since it fails a check even if it silences every rule.
var beingUnprotected = Finding{Rule: unprotected, Severity: policy.Warning}

// covers compares shortfalls only within a severity: an error counts declared values alone, and a warning learned ones too.
// An error that has become a warning is no worse unless the workload's own numbers have fallen.
func (e baselineEntry) covers(found baselineEntry) bool {
	switch {
	case e.Value != "" && e.Value != found.Value:
		return false
	case e.Severity != found.Severity:
		return e.Severity == policy.Error && found.HoldSeconds >= e.HoldSeconds && found.GraceSeconds >= e.GraceSeconds
	}
	return e.ShortfallSeconds >= found.ShortfallSeconds
}

// compare orders entries by their key, and those with one key from the mildest to the worst.
func (e baselineEntry) compare(other baselineEntry) int {
	order := func(e baselineEntry) []string {
		return []string{e.Namespace, e.Kind, e.Name, fmt.Sprint(e.RunningPods), e.Rule, e.Container}
	}
	return cmp.Or(slices.Compare(order(e), order(other)),
		slices.Index(severities, other.Severity)-slices.Index(severities, e.Severity), cmp.Compare(e.ShortfallSeconds, other.ShortfallSeconds),
		cmp.Compare(e.Kustomization, other.Kustomization), cmp.Compare(e.Value, other.Value))
}

// Baseline records the report's errors and warnings. A finding that occurs twice is listed twice, so that a third is new.
func (r Report) Baseline() Baseline {
	entries := []baselineEntry{}
	for i := range r.Workloads {
		w := &r.Workloads[i]
		for _, f := range w.Findings {
			entry := w.entry(f)
			if f.Severity != policy.Error || f.shortfall == 0 {
				entry.HoldSeconds, entry.GraceSeconds = 0, 0
			}
			for _, entry.Kustomization = range w.overlays() {
				if f.Severity != policy.Info {
					entries = append(entries, entry)
				}
			}
		}
		if w.Unprotected {
			entries = append(entries, baselineEntry{findingKey: w.entry(beingUnprotected).findingKey, Severity: beingUnprotected.Severity})
		}
	}
	slices.SortFunc(entries, baselineEntry.compare)
	// The number of running pods is no reason to fail, so one entry stands for all that are alike.
	baseline := Baseline{Version: baselineVersion, Findings: slices.CompactFunc(entries, func(a, b baselineEntry) bool { return a == b && a.RunningPods })}
	for _, left := range r.LeftOut {
		if entry, needed := entryOf(left); needed {
			baseline.LeftOut = append(baseline.LeftOut, entry)
		}
	}
	return baseline
}

// ReadBaseline reads a file that --write-baseline wrote, even after an editor has changed its encoding.
func ReadBaseline(path string) (Baseline, error) {
	file, err := os.Open(path)
	if err != nil {
		return Baseline{}, err
	}
	defer file.Close()
	limited := &io.LimitedReader{R: file, N: maxBaselineBytes + 1}
	var baseline Baseline
	err = json.UnmarshalRead(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)), &baseline)
	switch {
	case limited.N == 0:
		return Baseline{}, fmt.Errorf("%s is above the limit of 64 MiB", path)
	case baseline.Version > baselineVersion:
		return Baseline{}, fmt.Errorf("%s is a baseline of version %d, and this graceguard reads only version %d", path, baseline.Version, baselineVersion)
	case baseline.Version != baselineVersion:
		return Baseline{}, fmt.Errorf("%s is %w", path, ErrNoBaseline)
	case err != nil:
		return Baseline{}, fmt.Errorf("the baseline %s is damaged: %w", path, err)
	}
	for i, entry := range baseline.Findings {
		if entry.Kind == "" || entry.Rule == "" || entry.Severity != policy.Error && entry.Severity != policy.Warning {
			return Baseline{}, fmt.Errorf("the baseline %s is damaged: finding %d needs a kind, a rule, and the severity error or warning", path, i+1)
		}
	}
	return baseline, nil
}

// ErrNoBaseline says that a file is something other than a baseline, whole or damaged.
var ErrNoBaseline = errors.New("not a baseline that --write-baseline wrote")

// baselineUse counts how a report compares with a baseline.
type baselineUse struct{ known, fresh, gone int }

// Accept marks the findings that the baseline has and that have not got worse. Those no longer fail the check.
func (r *Report) Accept(baseline Baseline) {
	type allowance struct {
		baselineEntry
		used bool
	}
	allowances := map[findingKey][]*allowance{}
	for _, entry := range slices.SortedFunc(slices.Values(baseline.Findings), baselineEntry.compare) {
		allowances[entry.findingKey] = append(allowances[entry.findingKey], &allowance{baselineEntry: entry})
	}
	r.baseline = &baselineUse{}
	r.acceptLeftOut(baseline.LeftOut)
	seen := map[findingKey]bool{}
	overlays := map[Identity][]string{}
	for i := range r.Workloads {
		w := &r.Workloads[i]
		overlays[w.Identity] = append(overlays[w.Identity], w.overlays()...)
	}
	take := func(found baselineEntry, fits func(overlay string) bool) bool {
		for _, a := range allowances[found.findingKey] {
			if !a.used && a.covers(found) && fits(a.Kustomization) {
				a.used = !found.RunningPods
				return true
			}
		}
		return false
	}
	isKnown := func(w *Workload, f Finding) bool {
		found, known := w.entry(f), true
		seen[found.findingKey] = true
		for _, own := range w.overlays() {
			known = take(found, func(overlay string) bool { return overlay == own }) && known
		}
		moved := func(overlay string) bool {
			return !slices.Contains(overlays[w.Identity], overlay) && mayHaveBecome(overlay, w.Kustomizations)
		}
		if known || take(found, moved) {
			r.baseline.known++
			return true
		}
		r.baseline.fresh++
		return false
	}
	for i := range r.Workloads {
		w := &r.Workloads[i]
		for j, f := range w.Findings {
			if f.Severity != policy.Info {
				known := isKnown(w, f)
				w.Findings[j].InBaseline, w.Findings[j].isNew = known, !known
			}
		}
		w.knownUnprotected = w.Unprotected && isKnown(w, beingUnprotected)
	}
	for key, entries := range allowances {
		if !seen[key] {
			r.baseline.gone += len(entries)
		}
	}
}

func (r *Report) acceptLeftOut(entries []leftOutEntry) {
	unused := map[leftOutEntry]int{}
	for _, entry := range entries {
		unused[entry]++
	}
	r.baseline.gone += len(entries)
	for i, left := range r.LeftOut {
		if entry, needed := entryOf(left); needed && unused[entry] > 0 {
			unused[entry]--
			r.LeftOut[i].InBaseline, r.baseline.known, r.baseline.gone = true, r.baseline.known+1, r.baseline.gone-1
		} else if needed {
			r.baseline.fresh++
		}
	}
}

// mayHaveBecome says that a folder is gone, or is one of the others under another path. One that is merely not in this run's input is neither.
func mayHaveBecome(folder string, others []string) bool {
	was, err := os.Stat(folder)
	return err != nil || slices.ContainsFunc(others, func(other string) bool {
		is, err := os.Stat(other)
		return err == nil && os.SameFile(was, is)
	})
}

func (b *baselineUse) describe() string {
	description := fmt.Sprintf("Compared with the baseline: %d new or worse, and %d known.", b.fresh, b.known)
	if b.gone > 0 {
		description += fmt.Sprintf(" This run did not find %s of the baseline; write it again to keep them from coming back.", text.Count(b.gone, "finding"))
	}
	return description
}
