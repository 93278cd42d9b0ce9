package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/internal/gather/shutdownpolicy"
	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/spec/workload"
)

// Resembles says that a kind is the known one, or within a slip of it for every four letters.
func Resembles(kind, known string) bool {
	return levenshtein.ComputeDistance(strings.ToLower(kind), strings.ToLower(known)) <= (len(known)+1)/4
}

// decisiveKinds are those that are judged, or can opt a workload in.
func decisiveKinds() []schema.GroupVersionKind {
	kinds := []schema.GroupVersionKind{podKind.WithVersion("v1"), namespaceKind.WithVersion("v1"), shutdownpolicy.Kind}
	for _, known := range workload.Kinds {
		kinds = append(kinds, known.GroupVersionKind)
	}
	return kinds
}

func decidesVerdicts(kind string) bool {
	return slices.ContainsFunc(decisiveKinds(), func(known schema.GroupVersionKind) bool { return Resembles(kind, known.Kind) })
}

// refuseMistypedKind reports a misspelled kind or a retired apiVersion. Without this, such an object would be
// ignored like the many kinds that no verdict depends on.
func refuseMistypedKind(object *manifest.Object) error {
	// The group of another project's custom resource has a dot, and its kind may be anything.
	if group := object.GroupVersionKind().Group; strings.Contains(group, ".") && !Resembles(group, shutdownpolicy.Kind.Group) {
		return nil
	}
	for _, known := range append(decisiveKinds(), corev1.SchemeGroupVersion.WithKind("Service")) {
		if Resembles(object.Kind, known.Kind) {
			field := "kind"
			if object.Kind == known.Kind {
				field = "apiVersion"
			}
			return object.Errorf([]string{field}, "there is no %q in %q; did you mean %s in %s?", object.Kind, object.APIVersion, known.Kind, known.GroupVersion())
		}
	}
	if strings.ContainsFunc(object.Kind, func(r rune) bool { return r > unicode.MaxASCII }) {
		return object.Errorf([]string{"kind"}, "the kind %+q has letters that are not ASCII", object.Kind)
	}
	return nil
}

// slips names graceguard's keys that have no effect: their prefix is misspelt, they stand outside the annotations,
// or a repeated key has replaced them.
func slips(object *manifest.Object) (leftOut []manifest.LeftOut) {
	object.Node.Keys(func(path []string) {
		key, advice := path[len(path)-1], ""
		meant := meantKey(key)
		if meant == "" {
			return
		}
		if _, lost := object.Node.Deepest(path); len(lost) > 0 {
			advice = "a key above it is written twice, and only the last counts; join the two"
		}
		if advice = cmp.Or(adviseOnPlace(object, path, meant), advice); advice != "" {
			left := object.LeftOut(manifest.Annotation, fmt.Sprintf("%.80q on %s %s has no effect; %s", key, object.Kind, object.Metadata.Name, advice), path...)
			left.Fails = true
			leftOut = append(leftOut, left)
		}
	})
	return leftOut
}

func adviseOnPlace(object *manifest.Object, path []string, meant string) string {
	key, place := path[len(path)-1], strings.Join(path[max(0, len(path)-3):len(path)-1], ".")
	isModeLabel := place == "metadata.labels" && meant == annotation.Mode && isNamespace(object)
	switch {
	case strings.HasSuffix(place, "matchLabels"):
		return "" // A selector only reads a label, such as a Namespace's mode.
	case place == "metadata.labels" && !isModeLabel:
		return "write " + meant + " as an annotation, not as a label"
	case place != "metadata.annotations" && !isModeLabel:
		return "put it in metadata.annotations, and check the indentation"
	case !isModeLabel && meant == annotation.Mode && lacksModeLabel(object):
		return "write " + meant + " as a label, since that is where a Namespace has its mode"
	// The rule bad-value reports a slip in an annotation's name.
	case !strings.HasPrefix(key, annotation.Prefix), isModeLabel && key != meant:
		return "write " + meant
	}
	return ""
}

// lacksModeLabel is true of a Namespace that asks for a mode by an annotation alone, and not by kustomize's commonAnnotations.
func lacksModeLabel(object *manifest.Object) bool {
	asked := object.Source().Metadata.Annotations[annotation.Mode]
	return isNamespace(object) && asked != "" && asked != string(annotation.Disabled) && object.Metadata.Labels[annotation.Mode] == ""
}

// meantKey is the one of graceguard's keys that a key resembles in both its prefix and its name, or "".
func meantKey(key string) string {
	const product, mostSlips = "graceguard", 2
	if !strings.ContainsAny(key, "./") {
		return ""
	}
	if slices.Contains(annotation.Keys, key) {
		return key
	}
	prefix, name, found := strings.Cut(key, "/")
	if !found {
		prefix, name = key, key[strings.LastIndex(key, ".")+1:]
	}
	resembles := func(word string) bool {
		return len(word) >= len(product)-mostSlips && levenshtein.ComputeDistance(strings.ToLower(word), product) <= mostSlips
	}
	if !slices.ContainsFunc(strings.Split(strings.TrimSuffix(prefix, "-io"), "."), resembles) {
		return ""
	}
	meant, _ := annotation.NearMiss(name)
	return meant
}
