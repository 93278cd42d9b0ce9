package check

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"

	"graceguard.io/graceguard/internal/text"
	"graceguard.io/graceguard/internal/text/page"
	"graceguard.io/graceguard/policy"
)

var (
	//go:embed page.html page.css
	pageFiles embed.FS
	//go:embed page.js
	pageScript string
)

// fleetPage is what page.html shows.
type fleetPage struct {
	Summary       string
	Notes         []string
	Preview, Seen bool
	Total         totals
	Namespaces    []*totals
	Rows          []pageRow
	// The page's content security policy allows only the script with this hash.
	Script     template.JS
	ScriptHash string
}

type totals struct {
	Namespace                                              string
	Workloads, High, Medium, Denied, Injected, Unprotected int
}

type pageRow struct {
	Identity
	Cells row
	// The columns that hold numbers or levels sort by these values.
	RiskLevel, Pods, TodayGrace, DerivedGrace int
	Rollout                                   float64

	Kustomizations   string
	Status, Place    string
	Diagnosis        []string
	Findings         []pageFinding
	Delays, Deadline string
	Tracks           []track
}

type pageFinding struct {
	Finding
	Where string
}

// track is one container's timeline.
type track struct {
	Name, Story string
	Role        policy.Role
	Bars        []pageBar
}

type pageBar struct {
	Class string
	Width template.CSS
}

// WriteHTML writes the report as one page that needs no other file.
func (r Report) WriteHTML(out io.Writer) error {
	hash := sha256.Sum256([]byte(pageScript))
	p := fleetPage{
		Summary: r.summary(), Notes: r.notes(), Preview: r.Preview != nil, Seen: r.showsSeen(),
		Script: template.JS(pageScript), ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
	}
	if len(r.LeftOut) > 0 {
		p.Notes = append(p.Notes, fmt.Sprintf("This page leaves out %s of the input, which -o json lists.", text.Count(len(r.LeftOut), "part")))
	}
	unprotectedPods := map[Identity][]string{}
	for _, pods := range r.podsByOwner() {
		for _, pod := range pods {
			unprotectedPods[pod.owner] = append(unprotectedPods[pod.owner], pod.Name)
		}
	}
	namespaces := map[string]*totals{}
	for _, w := range r.ranked() {
		if namespaces[w.Namespace] == nil {
			namespaces[w.Namespace] = &totals{Namespace: w.Namespace}
		}
		pods := unprotectedPods[w.Identity]
		namespaces[w.Namespace].add(w, len(pods))
		p.Total.add(w, len(pods))
		p.Rows = append(p.Rows, w.pageRow(pods))
	}
	p.Namespaces = slices.SortedFunc(maps.Values(namespaces), func(a, b *totals) int {
		return cmp.Or(b.High-a.High, b.Medium-a.Medium, cmp.Compare(a.Namespace, b.Namespace))
	})
	return page.Write(out, pageFiles, p)
}

func (t *totals) add(w *Workload, unprotectedPods int) {
	count := func(total *int, counts bool) {
		if counts {
			*total++
		}
	}
	t.Workloads++
	t.Unprotected += unprotectedPods
	count(&t.Unprotected, w.Unprotected)
	count(&t.High, w.Risk == HighRisk)
	count(&t.Medium, w.Risk == MediumRisk)
	count(&t.Denied, w.Verdict == policy.Denied)
	count(&t.Injected, w.Verdict == policy.Injected)
}

func (w *Workload) pageRow(unprotectedPods []string) pageRow {
	row := pageRow{
		Identity: w.Identity, Cells: w.row(), Status: w.status(), Place: w.prefix() + w.outcome() + w.detail(), Diagnosis: w.diagnosis(),
		Kustomizations: strings.Join(w.Kustomizations, ", "),
		RiskLevel:      slices.Index(riskOrder, w.Risk), Pods: w.pods, TodayGrace: int(w.today.GraceSeconds), DerivedGrace: int(w.result.Plan.GraceForHold),
	}
	if len(unprotectedPods) > 0 {
		row.Diagnosis = append(row.Diagnosis, "These pods run without their hook or grace period, or would be denied if they were created now: "+strings.Join(unprotectedPods, ", ")+".")
	}
	if w.Cost != nil {
		row.Rollout = *cmp.Or(w.Cost.RolloutSeconds, &w.Cost.PodSeconds)
	}
	for _, f := range w.Findings {
		row.Findings = append(row.Findings, pageFinding{f, strings.TrimSuffix(f.prefix(), ": ")})
	}
	row.Delays, row.Deadline = delays(w.result), deadline(w.result)
	grace := float64(w.result.GraceSeconds)
	for i, signal := range signalTimes(w.result.Containers) {
		c := w.result.Containers[i]
		t, drawn := track{Name: c.Name, Role: c.Role, Story: narrate(c, signal, grace)}, 0.0
		for _, p := range phases(c, signal, grace) {
			if p.end > drawn {
				t.Bars, drawn = append(t.Bars, pageBar{p.class, template.CSS(fmt.Sprintf("width:%.2f%%", 100*(p.end-drawn)))}), p.end
			}
		}
		row.Tracks = append(row.Tracks, t)
	}
	return row
}
