package manifest

import (
	"bytes"
	"slices"
	"strconv"
)

// Source is the object in a file that kustomize built this one from, or else the object itself.
func (o *Object) Source() *Object {
	if len(o.Layers) > 0 {
		return o.Layers[0]
	}
	return o
}

// Written finds the source object or patch in which a field is written, and the field's path there.
// If none has the field, it takes the one that has the most of its ancestors.
func (o *Object) Written(path []string) (*Object, []string) {
	best, bestPath, bestDepth := o, path, -1
	for _, layer := range o.Layers {
		translated, depth := o.translate(path, layer)
		// A patch wins for a field that it sets, but not for an object or a container that it only passes through.
		overrides := false
		if depth == len(path) && depth > 0 {
			_, err := strconv.Atoi(path[depth-1])
			overrides = err != nil
		}
		if depth > bestDepth || overrides {
			best, bestPath, bestDepth = layer, translated, depth
		}
	}
	return best, bestPath
}

// translate turns a path in a built object into the path of the same field in a layer, and says how many of its
// steps exist there. A patch may reorder a list, so items that have a name are matched by it.
func (o *Object) translate(path []string, layer *Object) (translated []string, depth int) {
	translated = slices.Clone(path)
	built, written := o.JSON, layer.JSON
	for depth = range path {
		built = member(built, path[depth])
		if name := text(member(built, "name")); name != "" && bytes.HasPrefix(written, []byte("[")) {
			translated[depth] = strconv.Itoa(indexByName(written, name))
		}
		if written = member(written, translated[depth]); written == nil {
			return translated, depth
		}
	}
	return translated, len(path)
}

func indexByName(list []byte, name string) int {
	index := 0
	for _, at := range entries(list) {
		if text(member(list[at.start:at.end], "name")) == name {
			return index
		}
		index++
	}
	return -1
}

// Value is the JSON at a path of keys and indexes, or nil if there is none.
func (o *Object) Value(path ...string) []byte { return member(o.JSON, path...) }
