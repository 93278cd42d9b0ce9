package routes

import "slices"

// label is a pod's label in one namespace.
type label struct{ namespace, key, value string }

// selectors files each Service under one label of its selector: the one with the fewest Services so far.
// A look-up reads only what is filed under the pod's own labels, so it stays short even if all Services share some.
type selectors map[label][]*service

func (m selectors) add(s *service) {
	rarest := slices.MinFunc(s.selector, func(a, b label) int { return len(m[a]) - len(m[b]) })
	m[rarest] = append(m[rarest], s)
}

func (m selectors) remove(s *service) {
	for _, l := range s.selector {
		if m[l] = slices.DeleteFunc(m[l], func(other *service) bool { return other == s }); len(m[l]) == 0 {
			delete(m, l)
		}
	}
}

func (m selectors) match(namespace string, labels map[string]string) (found []*service) {
	lacks := func(l label) bool {
		value, present := labels[l.key]
		return !present || value != l.value
	}
	for key, value := range labels {
		for _, s := range m[label{namespace, key, value}] {
			if !slices.ContainsFunc(s.selector, lacks) {
				found = append(found, s)
			}
		}
	}
	return found
}
