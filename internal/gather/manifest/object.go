package manifest

import (
	"cmp"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Object is a Kubernetes object of any kind.
type Object struct {
	metav1.TypeMeta
	Metadata Metadata
	// JSON is what kubectl would send.
	JSON []byte
	// File and Node are empty for an object from a cluster. For one that kustomize built, they hold the built text,
	// under the name of the source file.
	File *File
	Node Outline
	// Layers are the objects in files that kustomize built this one from: its source, and then its patches.
	Layers []*Object
	// BuiltBy is the folder of the kustomization that built it, if one did.
	BuiltBy string
	// Kustomizations are the folders that a report names for it: BuiltBy, and others that give the same result.
	Kustomizations []string
	// Excluded says that its source file matches --exclude, and that it is here only because a kustomization uses it.
	Excluded bool
	// Substitutions lists the variables among graceguard's values, and those that Decode has found in place of a number.
	Substitutions []Substitution

	// filled is JSON without those variables, if there are any.
	filled []byte
	// broken says that the object's metadata is among its file's Problems.
	broken bool
}

// Metadata is the part of an object's metadata that verdicts depend on.
type Metadata struct {
	Name            string                  `json:"name"`
	GenerateName    string                  `json:"generateName"`
	Namespace       string                  `json:"namespace"`
	UID             types.UID               `json:"uid"`
	Labels          map[string]string       `json:"labels"`
	Annotations     map[string]string       `json:"annotations"`
	OwnerReferences []metav1.OwnerReference `json:"ownerReferences"`
}

// FromCluster wraps an object that an API server sent.
func FromCluster(kind metav1.TypeMeta, encoded []byte) (*Object, error) {
	object := &Object{TypeMeta: kind, JSON: encoded}
	return object, object.Decode(&object.Metadata, "metadata")
}

// Line is the line in File of a field, or of its nearest ancestor that exists. It is 0 for an object from a cluster.
func (o *Object) Line(path ...string) int {
	switch {
	case o.File == nil:
		return 0
	case len(o.Layers) > 0:
		translated, _ := o.translate(path, o.Layers[0])
		return o.Layers[0].Line(translated...)
	}
	node, _ := o.Node.Deepest(path)
	return o.File.line(int(node.KeyStart))
}

// Place is the file and line at which a field is written, which may be in a kustomize patch.
// It is empty for an object from a cluster.
func (o *Object) Place(path ...string) (file string, line int) {
	if o.File == nil {
		return "", 0
	}
	layer, path := o.Written(path)
	return layer.File.Name, layer.Line(path...)
}

// Errorf makes an error that begins with the place of a field.
func (o *Object) Errorf(path []string, format string, args ...any) error {
	file, line := o.Place(path...)
	return Problem{cmp.Or(file, o.Kind+" "+strings.TrimPrefix(o.Metadata.Namespace+"/"+o.Metadata.Name, "/")), line, fmt.Sprintf(format, args...), o}
}

// RefuseTemplate returns an error if a field's value contains {{. It is for fields such as a name, where that can only be a template.
func (o *Object) RefuseTemplate(value string, path ...string) error {
	if o.File != nil && strings.Contains(value, "{{") {
		return o.Errorf(path, "%s", templateMessage)
	}
	return nil
}
