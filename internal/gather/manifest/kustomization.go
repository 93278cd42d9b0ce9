package manifest

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"
)

// library holds the files and kustomizations that were read, by their real paths. Each is read once.
type library struct {
	files          map[string]*File
	kustomizations map[string]*kustomization
	// marked caches the text that kustomize is given for a file.
	marked   map[*File][]byte
	excluded []string
	// here is the real path of the working folder.
	here string
}

func newLibrary(excluded []string) *library {
	return &library{map[string]*File{}, map[string]*kustomization{}, map[*File][]byte{}, excluded, realPath(".")}
}

func (l *library) with(replacements map[*File]*File) *library {
	next := *l
	next.files = maps.Clone(l.files)
	for resolved, file := range l.files {
		if replacement := replacements[file]; replacement != nil {
			next.files[resolved] = replacement
		}
	}
	return &next
}

// file also reads a file that lies outside the arguments, as the base of an overlay may.
func (l *library) file(resolved string) *File {
	if l.files[resolved] == nil {
		raw, err := readRegular(resolved)
		l.files[resolved] = parseFound(found{name: l.nameOf(resolved), named: true}, raw, err)
		l.files[resolved].Optional = true
	}
	return l.files[resolved]
}

func (l *library) nameOf(resolved string) string {
	if relative, err := filepath.Rel(l.here, resolved); err == nil {
		return relative
	}
	return resolved
}

// kustomization is a kustomization file, and what it refers to.
type kustomization struct {
	name, folder string
	named        bool
	// spec lacks the entries that need the network, another program or a file that is missing. They are in leftOut.
	// It is nil if the file cannot be parsed.
	spec    *types.Kustomization
	leftOut []LeftOut
	// problem is why it cannot be built.
	problem error
	// altered says that one of those entries could have changed the objects that remain.
	altered   bool
	component bool
	namespace string
	bases     []*kustomization
	// These are real paths. Data are the files that generators copy without parsing them.
	resources, patches, data []string
}

// kustomization returns the kustomization in a folder, given by its real path, or nil if it has none.
func (l *library) kustomization(folder string) *kustomization {
	if k, seen := l.kustomizations[folder]; seen {
		return k
	}
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if raw, err := readRegular(filepath.Join(folder, name)); err == nil {
			k := &kustomization{name: l.nameOf(filepath.Join(folder, name)), folder: folder}
			l.kustomizations[folder] = k
			if k.problem = Parse(k.name, raw).hazard; k.problem == nil {
				k.problem = new(types.Kustomization).Unmarshal(raw)
				// With a misspelt key it does not build, but it still tells which files are its own.
				if spec := new(types.Kustomization); yaml.Unmarshal(raw, spec) == nil {
					l.readReferences(k, spec)
				}
			}
			return k
		}
	}
	return nil
}

// covers says whether a kustomization was found in a folder or above it.
func (l *library) covers(folder string) bool {
	parent := filepath.Dir(folder)
	return l.kustomizations[folder] != nil || parent != folder && l.covers(parent)
}

// isOfFlux is true of a file that has a kustomization's name, and holds Flux's kind of that name.
func isOfFlux(path string) bool {
	raw, _ := readRegular(path)
	return fluxVersion.Match(raw)
}

var fluxVersion = regexp.MustCompile(`(?m)^apiVersion: *["']?kustomize\.toolkit\.fluxcd\.io/`)

func (l *library) readReferences(k *kustomization, spec *types.Kustomization) {
	spec.FixKustomization()
	k.spec, k.component, k.namespace = spec, spec.Kind == types.ComponentKind, spec.Namespace
	l.takeOffline(k)
	for _, entry := range slices.Concat(spec.Resources, spec.Components) {
		if base := l.kustomization(k.resolve(entry)); base != nil {
			k.bases = append(k.bases, base)
		} else {
			k.resources = k.appendFile(k.resources, entry)
		}
	}
	for _, patch := range slices.Concat(spec.Patches, spec.PatchesJson6902) { //nolint:staticcheck // Users still write it.
		k.patches = k.appendFile(k.patches, patch.Path)
	}
}

func (k *kustomization) resolve(entry string) string {
	if filepath.IsAbs(entry) {
		return realPath(entry)
	}
	return realPath(filepath.Join(k.folder, entry))
}

func (k *kustomization) appendFile(files []string, entry string) []string {
	if info, err := os.Stat(k.resolve(entry)); err == nil && info.Mode().IsRegular() {
		return append(files, k.resolve(entry))
	}
	return files
}

// family lists a kustomization's bases and components at any depth, in the order in which they apply, and then itself.
func (k *kustomization) family() (all []*kustomization) {
	seen := map[*kustomization]bool{}
	var visit func(*kustomization)
	visit = func(k *kustomization) {
		if !seen[k] {
			seen[k] = true
			for _, base := range k.bases {
				visit(base)
			}
			all = append(all, k)
		}
	}
	visit(k)
	return all
}
