package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// LeftOut is a part of the input that is not judged. Its JSON fields never change.
type LeftOut struct {
	File string `json:"file"`
	// Line is 0 if the entry is about the whole file.
	Line    int    `json:"line"`
	Reason  Reason `json:"reason"`
	Message string `json:"message"`
	// Command renders what was left out and checks it, if there is such a command.
	Command string `json:"command,omitempty"`
	// Fails says that something which opted in, or may have, was not judged. InBaseline says that a baseline accepts that.
	Fails      bool `json:"fails,omitempty"`
	InBaseline bool `json:"inBaseline,omitempty"`
	// Object is the kind and name of what is left out, if that is one object.
	Object string `json:"object,omitempty"`
	// Kinds is the kind of a broken object. For text that does not parse, it has those that the text names, with spaces between.
	Kinds string `json:"-"`
}

func (l LeftOut) String() string {
	line := Problem{Place: l.File, Line: l.Line, Message: l.Message}.Error()
	if l.Command != "" {
		line += "; to check all of it: " + l.Command
	}
	return line
}

// Reason is why something was left out.
type Reason string

// The reasons. docs/inputs.md explains each.
const (
	NotManifest Reason = "not-a-manifest"
	Template    Reason = "template"
	Broken      Reason = "broken"
	Patch       Reason = "patch"
	NotBuilt    Reason = "not-built"
	Remote      Reason = "remote"
	Plugin      Reason = "plugin"
	Link        Reason = "link"
	UnknownKind Reason = "unknown-kind"
	Duplicate   Reason = "duplicate"
	Annotation  Reason = "annotation"
	Missing     Reason = "missing"
	NotRendered Reason = "not-rendered"
	Variable    Reason = "variable"
	Policy      Reason = "policy"
	Spared      Reason = "spared"
)

// ownKey matches one of graceguard's keys that is given a value, as YAML, JSON, a JSON patch and helm --set write that,
// and the kind of a policy, which can opt workloads in as well.
// It also matches what does not count, with an empty group: a comment, and a mode that opts out.
var ownKey = regexp.MustCompile(`(?m)(?:^|[ \t])#(?:[^\\\n]|\\[^n])*|graceguard\.io/mode["'\\]*: *["'\\]*disabled|` +
	`(graceguard(?:\.io/[\w-]+["'\\]* *[:=]|\.io~1|\\+\.io/)|^kind: *ShutdownPolicy)`)

// HoldsOwnKey says whether a text that cannot be judged sets one of graceguard's annotations or labels.
func HoldsOwnKey(text []byte) bool {
	return bytes.Contains(text, []byte("graceguard")) &&
		slices.ContainsFunc(ownKey.FindAllSubmatch(text, -1), func(match [][]byte) bool { return match[1] != nil })
}

// LeftOut describes a field of an object.
func (o *Object) LeftOut(reason Reason, message string, path ...string) LeftOut {
	file, line := o.Place(path...)
	return LeftOut{File: file, Line: line, Reason: reason, Message: message, Object: o.Kind + " " + cmp.Or(o.Metadata.Name, o.Metadata.GenerateName)}
}

// LeftOut describes a problem in a file that was only found in a folder, which does not end the run.
func (p Problem) LeftOut() LeftOut {
	left := LeftOut{Reason: Broken, Message: p.Message}
	if p.Object != nil {
		left = p.Object.LeftOut(Broken, p.Message)
		left.Kinds, left.Fails = p.Object.Kind, HoldsOwnKey(p.Object.JSON)
	}
	if left.File, left.Line = p.Place, p.Line; strings.Contains(p.Message, templateMessage) {
		left.Reason, left.Message = Template, renderFirst
	}
	return left
}

const renderFirst = "this is an unrendered template; render it, and pipe the result to graceguard check -"

// templateName matches the names that other tools than Helm give to their templates of YAML.
var templateName = regexp.MustCompile(`\.ya?ml\.(j2|jinja2?|tpl|tmpl|gotmpl|tftpl|template|erb|envsubst)$`)

// usable returns the objects of a file that was only found in a folder, and what it leaves out.
func (f *File) usable() (objects []*Object, leftOut []LeftOut) {
	if left, ofChart := f.partOfChart(); ofChart {
		return nil, []LeftOut{left}
	}
	if templateName.MatchString(f.Name) {
		if !HoldsOwnKey(f.Text) {
			return nil, nil
		}
		return nil, []LeftOut{{File: f.Name, Reason: Template, Message: renderFirst, Fails: true}}
	}
	if len(f.Objects) == 0 && (len(f.Problems) == 0 || f.Raw != nil && !f.resemblesManifest()) {
		if len(f.Problems)+len(f.strays) == 0 {
			return nil, nil
		}
		return nil, []LeftOut{f.withoutObjects()}
	}
	for _, problem := range Problems(errors.Join(f.Problems...)) {
		left := problem.LeftOut()
		if problem.Line == 0 {
			left.Fails = true // Anything may be in what could not be read.
		} else if problem.Object == nil {
			document := f.documentAt(problem.Line)
			// Text without a kind is most likely a piece of another document.
			if kindsIn(document) == "" && left.Reason == Broken {
				document = f.Text
			}
			left.Kinds, left.Fails = kindsIn(document), HoldsOwnKey(document)
		}
		leftOut = append(leftOut, left)
	}
	return slices.DeleteFunc(slices.Clone(f.Objects), func(object *Object) bool { return object.broken }), leftOut
}

var (
	looseTypeKey   = regexp.MustCompile(`(?im)^[\s-]*"?apiVersion"?\s*:`)
	annotationsKey = regexp.MustCompile(`[a-z]Annotations"?:`) // A chart names its values so, as in podAnnotations.
)

// withoutObjects describes a file that is no manifest, although it may have been meant to opt a workload in.
func (f *File) withoutObjects() LeftOut {
	left := LeftOut{File: f.Name, Reason: NotManifest, Message: "this file holds no Kubernetes object"}
	switch {
	case !HoldsOwnKey(f.Text):
	case strings.Contains(f.Name, "values"), annotationsKey.Match(f.Text) && !looseTypeKey.Match(f.Text):
		left.Reason, left.Fails, left.Message = Template, true, "these seem to be values for a Helm chart"
		left.Command = "helm template CHART --values " + Quote(f.Name) + " | graceguard check -"
	case looseTypeKey.Match(f.Text):
		left.Reason, left.Fails = Broken, true
		left.Message = "this file holds graceguard's keys, but no object can be read from it; each needs apiVersion and kind at its top level"
	}
	return left
}

// kindLine also matches a comment, with an empty kind, so that a kind in it does not count.
var kindLine = regexp.MustCompile(`(?m)(?:^|[ \t])#.*|(^)?\bkind["']?\s*:\s*["']?(\w+)`)

var containersKey = regexp.MustCompile(`(?m)^ +containers: *\r?$`)

// kindsIn lists the kinds that a text names at its top level or, if there is none, anywhere.
func kindsIn(text []byte) string {
	var top, nested []string
	for _, match := range kindLine.FindAllSubmatch(text, -1) {
		if match[1] != nil {
			top = append(top, string(match[2]))
		} else if match[2] != nil {
			nested = append(nested, string(match[2]))
		}
	}
	if top == nil && containersKey.Match(text) {
		top = []string{"Pod"} // Its own kind is lost, but it has pods.
	}
	return cmp.Or(strings.Join(top, " "), strings.Join(nested, " "))
}

// partOfChart describes a Helm chart's Chart.yaml, values or template. A template's conditions and loops may
// span documents, so those that parse cannot be trusted either.
func (f *File) partOfChart() (LeftOut, bool) {
	chart := ""
	if bytes.Contains(f.Text, []byte("{{")) && len(f.Problems)+len(f.strays) > 0 || filepath.Ext(f.Name) == helpersExtension {
		chart = chartOf(f.Name)
	}
	if chart == "" && len(f.Objects) == 0 && len(f.strays) > 0 && isChart(filepath.Dir(f.Name)) {
		chart = filepath.Dir(f.Name)
	}
	if chart == "" {
		return LeftOut{}, false
	}
	return LeftOut{
		File: f.Name, Reason: Template, Message: "this is a part of a Helm chart", Command: pipeToCheck("helm template", chart), Fails: HoldsOwnKey(f.Text),
	}, true
}

// helpersExtension is that of the files in which a chart defines what its templates share, such as annotations.
const helpersExtension = ".tpl"

func isChart(folder string) bool {
	_, err := os.Stat(filepath.Join(folder, "Chart.yaml"))
	return err == nil
}

// chartOf returns the folder of the Helm chart that has a file among its templates, or "".
func chartOf(path string) string {
	absolute, _ := filepath.Abs(path)
	for ; absolute != filepath.Dir(absolute); absolute, path = filepath.Dir(absolute), filepath.Join(path, "..") {
		if filepath.Base(absolute) == "templates" && isChart(filepath.Join(path, "..")) {
			return filepath.Join(path, "..")
		}
	}
	return ""
}

func pipeToCheck(renderer, folder string) string {
	// Without the ./, Helm would take a/b for the chart b in the repository a, and any tool -a for a flag.
	if filepath.IsLocal(folder) && folder != "." {
		folder = "./" + folder
	}
	return renderer + " " + Quote(folder) + " | graceguard check -"
}

// Quote makes a text one word of a shell command.
func Quote(word string) string {
	quoted, _ := syntax.Quote(word, syntax.LangBash) // Only a NUL fails, and no path or name has one.
	return quoted
}
