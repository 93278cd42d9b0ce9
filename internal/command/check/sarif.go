package check

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"

	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/policy"
)

// SARIF is a log in SARIF 2.1.0, which code scanning tools read.
type SARIF struct {
	Schema  string     `json:"$schema"`
	Version string     `json:"version"`
	Runs    []sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver struct {
			Name    string      `json:"name"`
			Version string      `json:"version,omitempty"`
			Rules   []sarifRule `json:"rules"`
		} `json:"driver"`
	} `json:"tool"`
	Results     []sarifResult     `json:"results"`
	Invocations []sarifInvocation `json:"invocations,omitempty"`
}

// sarifInvocation names the manifests that were not judged, which have no result to show it.
type sarifInvocation struct {
	Successful    bool                `json:"executionSuccessful"`
	Notifications []sarifNotification `json:"toolExecutionNotifications"`
}

type sarifNotification struct {
	Message sarifText `json:"message"`
}

type sarifRule struct {
	ID               string    `json:"id"`
	ShortDescription sarifText `json:"shortDescription"`
	FullDescription  sarifText `json:"fullDescription"`
	Help             sarifText `json:"help"`
	Default          struct {
		Level string `json:"level"`
	} `json:"defaultConfiguration"`
}

type sarifText struct {
	Text string `json:"text"`
}

type sarifResult struct {
	RuleID    string          `json:"ruleId"`
	Level     string          `json:"level"`
	Message   sarifText       `json:"message"`
	Locations []sarifLocation `json:"locations"`
	// GitHub follows a result from one run to the next by this one fingerprint, and ignores any other.
	Fingerprints struct {
		Primary string `json:"primaryLocationLineHash"`
	} `json:"partialFingerprints"`
	BaselineState string `json:"baselineState,omitempty"`
}

type sarifLocation struct {
	Physical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			StartLine int `json:"startLine"`
		} `json:"region"`
	} `json:"physicalLocation"`
	Logical []sarifName `json:"logicalLocations"`
}

type sarifName struct {
	FullyQualifiedName string `json:"fullyQualifiedName"`
}

var sarifLevels = map[policy.Severity]string{policy.Error: "error", policy.Warning: "warning", policy.Info: "note"}

// mostResults is as many as GitHub shows. It refuses a file with five times that number.
const mostResults = 5000

// rank puts errors first, and within a level what is new.
func (r sarifResult) rank() int {
	rank := 2 * slices.Index([]string{"error", "warning", "note"}, r.Level)
	if r.BaselineState != "new" {
		rank++
	}
	return rank
}

// SARIF converts the report.
func (r Report) SARIF(version string) SARIF {
	run := sarifRun{Results: []sarifResult{}}
	driver := &run.Tool.Driver
	driver.Name, driver.Version = "graceguard", version
	for _, rule := range policy.Rules() {
		described := sarifRule{ID: rule.ID, ShortDescription: sarifText{rule.ID}, FullDescription: sarifText{rule.Summary}, Help: sarifText{rule.Remedy}}
		described.Default.Level = sarifLevels[rule.Severity]
		driver.Rules = append(driver.Rules, described)
	}
	occurrences := map[findingKey]int{}
	for i := range r.Workloads {
		w := &r.Workloads[i]
		for _, f := range w.Findings {
			result := sarifResult{
				RuleID: f.Rule, Level: sarifLevels[f.Severity], Message: sarifText{w.title() + ": " + f.Message},
				Locations: []sarifLocation{locationOf(w, f)},
			}
			key := w.entry(f).findingKey
			occurrences[key]++
			result.Fingerprints.Primary = fmt.Sprintf("%s:%d", key.fingerprint(), occurrences[key])
			// SARIF wants a state on every result or on none. A baseline records no notes, so none is new.
			if f.isNew {
				result.BaselineState = "new"
			} else if r.baseline != nil {
				result.BaselineState = "unchanged"
			}
			run.Results = append(run.Results, result)
		}
	}
	var notes []sarifNotification
	if cut := len(run.Results) - mostResults; cut > 0 {
		slices.SortStableFunc(run.Results, func(a, b sarifResult) int { return a.rank() - b.rank() })
		run.Results = run.Results[:mostResults]
		notes = append(notes, sarifNotification{sarifText{fmt.Sprintf("The %d mildest results are cut, to keep to %d; -o json lists all.", cut, mostResults)}})
	}
	for _, left := range r.LeftOut {
		if left.Reason != manifest.NotManifest {
			notes = append(notes, sarifNotification{sarifText{left.String()}})
		}
	}
	for _, pod := range r.LeftBehind {
		notes = append(notes, sarifNotification{sarifText{pod.describe()}})
	}
	if notes != nil {
		run.Invocations = []sarifInvocation{{Successful: len(r.Unjudged()) == 0, Notifications: notes}}
	}
	return SARIF{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []sarifRun{run}}
}

// fingerprint must stay the same in every release, or code scanning would close each alert and open it again.
func (k findingKey) fingerprint() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %t %q %q", k.Namespace, k.Kind, k.Name, k.RunningPods, k.Rule, k.Container))
	return hex.EncodeToString(sum[:8])
}

// locationOf makes up a path for an object from a cluster, because GitHub refuses a result that has no file.
func locationOf(w *Workload, f Finding) sarifLocation {
	name := w.Namespace + "/" + w.Kind + "/" + w.Name
	location := sarifLocation{Logical: []sarifName{{name}}}
	location.Physical.Artifact.URI, location.Physical.Region.StartLine = uriOf(cmp.Or(f.File, "cluster/"+name)), max(1, f.Line)
	return location
}

func uriOf(file string) string {
	if file == manifest.StdinName {
		return "stdin"
	}
	uri := url.URL{Path: filepath.ToSlash(filepath.Clean(file))}
	if filepath.IsAbs(file) {
		uri.Scheme = "file"
	}
	return uri.String()
}
