package manifest

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (p *parser) addDocument(root *Node, encoded []byte) {
	switch {
	case string(encoded) == "null", string(encoded) == "{}":
	case root.Shape == Mapping && p.refuseSecondKind(root):
	case !p.addObject(root, encoded, metav1.TypeMeta{}):
		p.strays = append(p.strays, int(root.Start))
	}
}

// refuseSecondKind finds two objects with no separator between them. kubectl would read the second and lose the first.
func (p *parser) refuseSecondKind(root *Node) bool {
	isKind := func(entry Node) bool { return entry.Key == "kind" }
	first := slices.IndexFunc(root.Children, isKind)
	rest := root.Children[first+1:]
	second := slices.IndexFunc(rest, isKind)
	if second >= 0 {
		p.problem(int(rest[second].KeyStart), "this document already has a kind, on line %d; is a --- missing between two objects?",
			p.file.line(int(root.Children[first].KeyStart)))
	}
	return second >= 0
}

// addObject reports whether the value is meant as a Kubernetes object. An item of a list such as a PodList may omit its kind.
func (p *parser) addObject(node *Node, encoded []byte, implied metav1.TypeMeta) bool {
	if node.Shape != Mapping {
		return false
	}
	object := &Object{JSON: encoded, File: p.file}
	object.APIVersion = cmp.Or(text(member(encoded, "apiVersion")), implied.APIVersion)
	object.Kind = cmp.Or(text(member(encoded, "kind")), implied.Kind)
	if strings.HasSuffix(object.Kind, "List") && node.Child(itemsKey) != nil {
		p.addItems(object, node)
		return true
	}
	if object.APIVersion == "" || object.Kind == "" {
		// Chart.yaml has an apiVersion, and a kustomization may have only a kind, but neither has metadata as well.
		meant := object.APIVersion+object.Kind != "" && object.Kind != "Kustomization" && node.Child("metadata") != nil
		if meant {
			p.problem(int(node.Start), "this object needs both apiVersion and kind")
		}
		return meant
	}
	object.dropUnread(node)
	object.Node = pack(node)
	object.fillOwnValues()
	for _, err := range []error{
		object.Decode(&object.Metadata, "metadata"),
		cmp.Or(
			object.RefuseTemplate(object.APIVersion, "apiVersion"),
			object.RefuseTemplate(object.Metadata.Name, "metadata", "name"),
			object.RefuseTemplate(object.Metadata.Namespace, "metadata", "namespace"),
		),
	} {
		if err != nil {
			p.problems, object.broken = append(p.problems, err), true
		}
	}
	p.objects = append(p.objects, object)
	return true
}

func (p *parser) addItems(list *Object, root *Node) {
	list.Node = pack(root)
	var items []jsontext.Value
	if err := list.Decode(&items, itemsKey); err != nil {
		p.problems = append(p.problems, err)
	}
	for i, item := range items {
		node, _ := root.Deepest([]string{itemsKey, strconv.Itoa(i)})
		p.addItem(node, item, impliedType(list.TypeMeta))
	}
}

func (p *parser) addItem(node *Node, item jsontext.Value, implied metav1.TypeMeta) {
	if item.Kind() != 'n' && len(p.problems) < maxProblems && !p.addObject(node, item, implied) {
		p.problem(int(node.Start), "this item needs both apiVersion and kind")
	}
}

// dropUnread frees the large parts of kubectl get's output that no verdict depends on.
// A custom resource keeps its status, since a DrainProfile has its measurements there.
func (o *Object) dropUnread(root *Node) {
	o.drop(root, "metadata", "managedFields")
	if !strings.Contains(o.GroupVersionKind().Group, ".") {
		o.drop(root, "status")
	}
	o.JSON = bytes.Clone(o.JSON)
}

// drop turns the value at a path of keys into null.
func (o *Object) drop(root *Node, path ...string) {
	node, missing := root.Deepest(path)
	if len(missing) > 0 {
		return
	}
	node.Children = nil
	if at, found := locate(o.JSON, path); found {
		o.JSON = slices.Concat(o.JSON[:at.start], []byte("null"), o.JSON[at.end:])
	}
}
