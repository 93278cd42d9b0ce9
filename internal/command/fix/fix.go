// Package fix writes the derived preStop hooks and grace periods into manifests, and keeps every other byte.
package fix

import (
	"maps"
	"slices"

	"graceguard.io/graceguard/internal/command/check"
	"graceguard.io/graceguard/internal/gather/manifest"
)

// maxRounds is for a pod template that several workloads or overlays share. A sleep that is raised for one of them
// can leave the grace period of another too short, which the next round mends.
const maxRounds = 4

// Result is what a fix changes, and what it leaves. Its JSON fields never change.
type Result struct {
	Files []File `json:"files"`
	// Unfixed has the lines of the text after the changes, until UseInputLines is called.
	Unfixed []Unfixed          `json:"unfixed"`
	LeftOut []manifest.LeftOut `json:"leftOut,omitempty"`
	// Unmanaged says that check.Options.All would take more workloads.
	Unmanaged bool `json:"-"`
}

// File is a file that changes.
type File struct {
	Name    string   `json:"file"`
	Changes []Change `json:"changes"`

	before, after *manifest.File
}

// Bytes are those of the fixed file.
func (f File) Bytes() []byte { return f.after.Raw }

// Change is one number that is written.
type Change struct {
	check.Identity
	// Container has its preStop sleep set. It is empty if the grace period is set.
	Container string `json:"container,omitempty"`
	Seconds   int64  `json:"seconds"`

	// object is the index in its file of the object that is edited.
	object int
}

// Unfixed is something that a person has to mend.
type Unfixed struct {
	check.Identity
	check.Finding
}

// objectID names an object in a file, and stays the same when the file is edited and read again.
type objectID struct {
	file  string
	index int
}

// refusal is why an object is not edited.
type refusal struct {
	check.Identity
	reason string
}

// fixer holds what stays the same over the attempts at one input.
type fixer struct {
	options  check.Options
	exclude  []string
	editable func(name string) bool
	refusals map[objectID]refusal
	start    *state
	// repositories holds, by its root, each Git repository that was searched for other overlays.
	repositories map[string]*state
}

// state is the input at one stage of the editing.
type state struct {
	input   *manifest.Input
	joined  *check.Joined
	ids     map[*manifest.Object]objectID
	changes map[string][]Change
	doubts  []*manifest.Scope
}

func newState(input *manifest.Input, joined *check.Joined, changes map[string][]Change) *state {
	s := &state{input, joined, map[*manifest.Object]objectID{}, changes, doubtsOf(input)}
	for _, file := range input.Files {
		for index, object := range file.Objects {
			s.ids[object] = objectID{file.Name, index}
		}
	}
	return s
}

// idOf also names an object in a file outside the input, which is never edited, by its offset.
func (s *state) idOf(object *manifest.Object) (id objectID, inInput bool) {
	if id, inInput = s.ids[object]; !inInput {
		id = objectID{object.File.Name, object.Node.Start()}
	}
	return id, inInput
}

// Fix works out the new text of the files for which editable is true. It builds and judges every kustomization with
// that text, and takes back the edits that would leave one worse off. exclude has the globs that the input was read with.
func Fix(input *manifest.Input, joined *check.Joined, options check.Options, editable func(name string) bool, exclude ...string) (Result, error) {
	result := Result{Files: []File{}, Unfixed: []Unfixed{}, LeftOut: joined.LeftOut}
	if whole := input.WithBases(); len(whole.Scopes) > len(input.Scopes) {
		var err error
		if joined, err = check.JoinInput(whole, options); err != nil {
			return Result{}, err
		}
		input = whole
	}
	f := &fixer{options, exclude, editable, map[objectID]refusal{}, newState(input, joined, map[string][]Change{}), map[string]*state{}}
	for {
		refused := len(f.refusals)
		end, err := f.attempt()
		if err != nil {
			return Result{}, err
		}
		// An attempt may hold one half of a refused edit, so it is made again from the start, without the refused objects.
		if f.refuseHarm(end); len(f.refusals) == refused {
			if err := f.refuseHarmOutside(end); err != nil {
				return Result{}, err
			}
		}
		if len(f.refusals) == refused {
			f.report(&result, end)
			return result, nil
		}
	}
}

// attempt edits all objects that have not been refused.
func (f *fixer) attempt() (*state, error) {
	current := f.start
	for range maxRounds {
		settings, edited, changes := f.plan(current), map[*manifest.File]*manifest.File{}, maps.Clone(current.changes)
		for _, file := range current.input.Files {
			if after, written := rewrite(file, settings, f.refusals); len(written) > 0 {
				edited[file], changes[file.Name] = after, slices.Concat(changes[file.Name], written)
			}
		}
		if len(edited) == 0 {
			break
		}
		input := current.input.With(edited)
		joined, err := check.JoinInput(input, f.options)
		if err != nil {
			return nil, err
		}
		current = newState(input, joined, changes)
	}
	return current, nil
}

// layersOf lists the objects in files that an object consists of.
func layersOf(object *manifest.Object) []*manifest.Object {
	if len(object.Layers) > 0 {
		return object.Layers
	}
	return []*manifest.Object{object}
}
