package policy

import (
	"strings"

	"graceguard.io/graceguard/config"
	"graceguard.io/graceguard/internal/spec/annotation"
)

// source is one place that may declare values: an object's annotations, a ShutdownPolicy or the config file.
type source struct {
	level       level
	label       string
	kind, name  string
	annotations map[string]string
	values      *config.Defaults
	// byClass and selectsNamespace are those of an [Override].
	byClass, selectsNamespace bool
}

// level orders the sources, the strongest first.
type level int

const (
	// ownLevel is the pod and its workload: what the pod's author wrote.
	ownLevel level = iota
	policyLevel
	namespaceLevel
	configLevel
)

// What a [Value] names as its Source, unless that is an object.
const (
	sourceDefault    = "default"
	sourceConfig     = "config"
	sourceProfile    = "DrainProfile"
	sourceAppTimeout = annotation.SourceAppTimeout
)

// mostSources is room for the usual ones and a policy.
const mostSources = 5

// appendSources lists a pod's sources, the strongest first.
func appendSources(sources []source, in *Input) []source {
	pod := "pod"
	if in.Origin.isTemplate() {
		pod = "pod template"
	}
	sources = append(sources, source{label: pod, annotations: in.Pod.Annotations})
	workload := in.Workload.source()
	if len(in.Workload.JobAnnotations) > 0 {
		sources = append(sources, source{label: jobTemplateOf + workload.label, kind: workload.kind, name: workload.name, annotations: in.Workload.JobAnnotations})
	}
	sources = append(sources, workload)
	if len(in.Lender.Annotations) > 0 {
		sources = append(sources, in.Lender.source())
	}
	for i := range in.Policies {
		p := &in.Policies[i]
		sources = append(sources, source{
			level: policyLevel, label: "ShutdownPolicy " + p.Name, kind: "ShutdownPolicy", name: p.Name,
			values: &p.Values, byClass: p.ByClass, selectsNamespace: p.SelectsNamespace,
		})
	}
	namespace := &in.Namespace
	return append(sources,
		source{level: namespaceLevel, label: strings.TrimSpace("namespace " + namespace.Name), kind: "Namespace", name: namespace.Name, annotations: namespace.Annotations},
		source{level: configLevel, label: sourceConfig, values: &in.Config.Defaults})
}

func (o *Object) source() source {
	return source{label: o.Kind + " " + o.Name, kind: o.Kind, name: o.Name, annotations: o.Annotations}
}

const jobTemplateOf = "the jobTemplate of "

// own and isByClass are false of nil, which stands for the default.
func (s *source) own() bool       { return s != nil && s.level == ownLevel }
func (s *source) isByClass() bool { return s != nil && s.byClass }

// mayLoosen says whether the source has the last word in a strict namespace. Any other can only tighten it.
func (s *source) mayLoosen() bool { return s == nil || s.level > policyLevel || s.selectsNamespace }

// field locates a key in the source. For the config file it is where the pod would override it.
func (s *source) field(key string) Field {
	field := Field{Kind: s.kind, Name: s.name, Path: []string{"metadata", "annotations", key}}
	switch {
	case s.level == policyLevel:
		field.Path = []string{"spec", "values"}
	case strings.HasPrefix(s.label, jobTemplateOf):
		field.Path = append([]string{"spec", "jobTemplate"}, field.Path...)
	}
	return field
}

// text returns the source's value for a key, written as the annotation would be.
func (s *source) text(key string) (text string, found bool) {
	if s.values == nil {
		text, found = s.annotations[key]
		return text, found
	}
	switch key {
	case annotation.Mode:
		text = s.values.Mode
	case annotation.DeregDelay:
		text = s.values.DeregDelay
	case annotation.DrainP99:
		text = s.values.DrainP99
	case annotation.Margin:
		text = s.values.Margin
	case annotation.Buffer:
		text = s.values.Buffer
	case annotation.Traffic:
		text = s.values.Traffic
	case annotation.Witness:
		text = s.values.Witness
	case annotation.Sidecars:
		return strings.Join(s.values.Sidecars, ","), s.values.Sidecars != nil
	case annotation.Ignore:
		return strings.Join(s.values.Ignore, ","), s.values.Ignore != nil
	}
	return text, text != ""
}

// declared is a parsed value and the source that gave it, which is nil if none did.
type declared[T any] struct {
	value T
	from  *source
}

// badValue is a value that could not be read.
type badValue struct {
	from      *source
	key, text string
	err       error
}

// values are all that the sources give for one key, the strongest first.
type values[T any] []declared[T]

// lookUp reads a key in every source, and notes the bad values in s. A bad one that is hidden today
// takes effect when the one before it is removed.
func lookUp[T any](s *settings, sources []source, key string, parse func(string) (T, error)) (found values[T]) {
	for i := range sources {
		from := &sources[i]
		text, written := from.text(key)
		if !written {
			continue
		}
		if value, err := parse(text); err != nil {
			s.bad = append(s.bad, badValue{from: from, key: key, text: text, err: err})
		} else {
			found = append(found, declared[T]{value: value, from: from})
		}
	}
	return found
}

// first is the value that counts. It is zero if there is none.
func (v values[T]) first() declared[T] {
	if len(v) == 0 {
		return declared[T]{}
	}
	return v[0]
}

// split gives the values of the class policies that come first, and the value that counts without them.
// A class policy comes and goes with a route, so a denial has to stand under each of these.
func (v values[T]) split() (byClass values[T], lasting declared[T]) {
	at := 0
	for at < len(v) && v[at].from.isByClass() {
		at++
	}
	return v[:at], v[at:].first()
}
