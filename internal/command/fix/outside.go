package fix

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"

	"graceguard.io/graceguard/internal/command/check"
	"graceguard.io/graceguard/internal/gather/manifest"
)

// refuseHarmOutside protects the overlays that are in the same Git repository as the input, but not in the input.
// They get no numbers of their own; an edit only must not harm them.
func (f *fixer) refuseHarmOutside(end *state) error {
	edited := map[string]*manifest.File{}
	for _, file := range end.input.Files {
		if len(end.changes[file.Name]) > 0 && file.Name != manifest.StdinName {
			edited[realPath(file.Name)] = file
		}
	}
	for _, root := range repositoriesOf(edited) {
		start, err := f.readRepository(root)
		if err != nil {
			return fmt.Errorf("cannot look for other overlays in %s: %w", root, err)
		}
		replaced := map[*manifest.File]*manifest.File{}
		for _, file := range start.input.Files {
			if after := edited[realPath(file.Name)]; after != nil {
				replaced[file] = manifest.Parse(file.Name, after.Raw)
			}
		}
		input := start.input.With(replaced)
		joined, err := check.JoinInput(input, f.options)
		if err != nil {
			return err
		}
		refuse := func(layer *manifest.Object, s check.Identity, reason string) {
			if after := edited[realPath(layer.File.Name)]; after != nil {
				f.refuse(objectID{after.Name, start.ids[layer].index}, s, reason+"; that kustomization is not in the input")
			}
		}
		for file := range replaced {
			if reason := start.doubt(file); reason != "" {
				for _, change := range end.changes[edited[realPath(file.Name)].Name] {
					refuse(file.Objects[change.object], change.Identity, reason)
				}
			}
		}
		now := newState(input, joined, nil)
		for i, scope := range start.joined.Scopes {
			if scope.Kustomization != "" && !f.hasKustomization(scope.Kustomization) {
				findHarm(start, now, i, refuse)
			}
		}
	}
	return nil
}

func (f *fixer) hasKustomization(folder string) bool {
	return slices.ContainsFunc(f.start.joined.Scopes, func(scope check.JoinedScope) bool {
		return scope.Kustomization != "" && realPath(scope.Kustomization) == realPath(folder)
	})
}

func (f *fixer) readRepository(root string) (*state, error) {
	if f.repositories[root] == nil {
		// What is broken in it has no bearing on the input, unless it uses an edited file.
		input, err := manifest.Read([]string{relativeTo(realPath("."), root)}, nil, f.exclude...)
		if input == nil {
			return nil, err
		}
		joined, err := check.JoinInput(input, f.options)
		if err != nil {
			return nil, err
		}
		f.repositories[root] = newState(input, joined, nil)
	}
	return f.repositories[root], nil
}

// repositoriesOf leaves out a file with no kustomization beside or above it, since kustomize would not load it.
func repositoriesOf(files map[string]*manifest.File) (roots []string) {
	for path := range files {
		kustomized := false
		for folder := filepath.Dir(path); folder != path; path, folder = folder, filepath.Dir(folder) {
			holds := func(name string) bool {
				_, err := os.Lstat(filepath.Join(folder, name))
				return err == nil
			}
			kustomized = kustomized || slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), holds)
			if kustomized && holds(".git") {
				roots = append(roots, folder)
				break
			}
		}
	}
	slices.Sort(roots)
	return slices.Compact(roots)
}

// realPath is absolute, and free of symbolic links if the file exists.
func realPath(name string) string {
	if here, err := os.Getwd(); err == nil && !filepath.IsAbs(name) {
		// Joining would drop a .. before the links in the working folder's name are followed.
		name = here + string(filepath.Separator) + name
	}
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	return filepath.Clean(name)
}

// relativeTo takes two absolute paths, for which filepath.Rel cannot fail.
func relativeTo(folder, path string) string {
	relative, _ := filepath.Rel(folder, path)
	return relative
}
