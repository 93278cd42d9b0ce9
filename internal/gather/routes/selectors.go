package routes

import "slices"

type label struct{ key, value string }

// selectorTree holds each selector as a path of its sorted labels, below a root for each namespace.
// A look-up follows only the pod's own labels, so other Services cost it nothing, whatever labels they share.
// One map holds every edge: a map in each node would take several times the memory.
type selectorTree map[edge]*node

type edge struct {
	from  *node
	label label
}

type node struct {
	children int
	services []*service
}

func rootEdge(namespace string) edge { return edge{label: label{value: namespace}} }

func (t selectorTree) add(namespace string, s *service) {
	at := t.grow(rootEdge(namespace))
	for _, l := range s.selector {
		at = t.grow(edge{at, l})
	}
	at.services = append(at.services, s)
}

func (t selectorTree) grow(e edge) *node {
	if t[e] == nil {
		t[e] = &node{}
		if e.from != nil {
			e.from.children++
		}
	}
	return t[e]
}

func (t selectorTree) remove(namespace string, s *service) {
	t.prune(rootEdge(namespace), s.selector, s)
}

func (t selectorTree) prune(e edge, rest []label, s *service) {
	at := t[e]
	if len(rest) > 0 {
		t.prune(edge{at, rest[0]}, rest[1:], s)
	} else {
		at.services = slices.DeleteFunc(at.services, func(other *service) bool { return other == s })
	}
	if at.children == 0 && len(at.services) == 0 {
		delete(t, e)
		if e.from != nil {
			e.from.children--
		}
	}
}

func (t selectorTree) match(namespace string, labels map[string]string) []*service {
	return t.collect(nil, t[rootEdge(namespace)], labels)
}

func (t selectorTree) collect(found []*service, at *node, labels map[string]string) []*service {
	if at == nil {
		return found
	}
	found = append(found, at.services...)
	if at.children > 0 {
		for key, value := range labels {
			found = t.collect(found, t[edge{at, label{key, value}}], labels)
		}
	}
	return found
}
