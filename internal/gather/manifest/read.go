package manifest

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

const (
	// StdinArgument stands for standard input among paths.
	StdinArgument = "-"
	// StdinName is the Name of the File that was read from standard input.
	StdinName = "<stdin>"
)

// Input is what a command's arguments hold.
type Input struct {
	// Files are those that the arguments lead to, apart from kustomizations. A build may read others too.
	Files []*File
	// Scopes begins with the scope of the loose files, which no kustomization uses.
	Scopes  []*Scope
	LeftOut []LeftOut

	library *library
}

// Scope is a set of objects that are applied together: the result of one kustomization, the loose files,
// or a file beside a kustomization that does not list it.
type Scope struct {
	// Kustomization is its folder, and empty for files.
	Kustomization string
	// Unlisted says that it is a file beside a kustomization.
	Unlisted bool
	Objects  []*Object
	// Namespace is set for a kustomization that names one but could not be built. It applies to objects without their own.
	Namespace string
	// Base says that another kustomization includes this one. Only WithBases adds such scopes.
	Base bool
	// Doubt says why Objects may differ from what kustomize itself would give, if they may.
	Doubt string
	// Uses has the names of the resource and patch files that the kustomization and its bases refer to.
	// It is nil if the kustomization cannot be parsed.
	Uses map[string]bool

	kustomization *kustomization
}

// Read reads files, folders and standard input, without the paths that match a glob in exclude. The error lists
// every problem of the files that were named outright. Those of files that were found in a folder are in LeftOut.
func Read(paths []string, stdin io.Reader, exclude ...string) (*Input, error) {
	walked, err := walk(paths, exclude)
	if err != nil {
		return nil, err
	}
	in := &Input{LeftOut: walked.leftOut, library: newLibrary(walked.excluded)}
	files := make([]*File, len(walked.files))
	Parallel(len(files), func(i int) {
		if entry := walked.files[i]; entry.resolved == StdinName {
			raw, err := readAll(stdin)
			files[i] = parseFound(entry, raw, err)
		} else if _, err := os.Stat(entry.name); err != nil || !isKustomization(entry.name) || isOfFlux(entry.name) {
			raw, err := readFile(entry.name)
			files[i] = parseFound(entry, raw, err)
		}
	})

	var problems []error
	var kustomizations []*kustomization
	for i, entry := range walked.files {
		if files[i] == nil {
			continue
		}
		in.library.files[entry.resolved], in.Files = files[i], append(in.Files, files[i])
		if entry.named {
			problems = append(problems, files[i].Problems...)
		}
	}
	for i, entry := range walked.files {
		if files[i] != nil {
			continue
		}
		k := in.library.kustomization(realPath(filepath.Dir(entry.name)))
		if k == nil {
			problems = append(problems, Problem{Place: entry.name, Message: "this is not a regular file"})
			continue
		}
		if k.name, k.named = entry.name, k.named || entry.named; !slices.Contains(kustomizations, k) {
			kustomizations = append(kustomizations, k)
		}
	}
	problems = append(problems, in.buildRoots(kustomizations))
	in.addLoose()
	return in, errors.Join(problems...)
}

// InputOf is the input that consists of files that were parsed already.
func InputOf(files ...*File) *Input {
	in := &Input{Files: files, library: newLibrary(nil)}
	in.addLoose()
	return in
}

// addLoose adds the files that no kustomization uses.
func (in *Input) addLoose() {
	used := map[string]bool{}
	for _, scope := range in.Scopes {
		maps.Copy(used, scope.Uses)
	}
	in.Scopes = slices.Insert(in.Scopes, 0, &Scope{})
	for _, file := range in.Files {
		if used[file.Name] {
			continue
		}
		scope := in.Scopes[0]
		if file.Optional && len(in.library.kustomizations) > 0 {
			folder := realPath(filepath.Dir(file.Name))
			if file.Unlisted = in.library.covers(folder); in.library.kustomizations[folder] != nil {
				scope = &Scope{Unlisted: true}
				in.Scopes = append(in.Scopes, scope)
			}
		}
		in.addFile(scope, file)
	}
}

func (in *Input) addFile(scope *Scope, file *File) {
	objects, leftOut := file.Objects, []LeftOut(nil)
	if file.Optional || len(file.Objects)+len(file.Problems) == 0 {
		objects, leftOut = file.usable()
	}
	scope.Objects, in.LeftOut = append(scope.Objects, objects...), append(in.LeftOut, leftOut...)
}

// FreeText drops the text of the files, which is needed to edit them and not to report on them.
func (in *Input) FreeText() {
	for _, file := range in.Files {
		file.Raw, file.Text = nil, nil
	}
}

// With gives the input as it would be if some of its files were replaced. It builds again the kustomizations that
// use them, and writes nothing. Each replacement must have as many objects as the file that it replaces.
func (in *Input) With(replacements map[*File]*File) *Input {
	next := &Input{Files: slices.Clone(in.Files), library: in.library.with(replacements)}
	replaced := map[*Object]*Object{}
	for i, file := range in.Files {
		if replacement := replacements[file]; replacement != nil {
			next.Files[i], replacement.Optional, replacement.Unlisted = replacement, file.Optional, file.Unlisted
			for index, object := range file.Objects {
				replaced[object] = replacement.Objects[index]
			}
		}
	}
	changed := slices.Collect(maps.Keys(replacements))
	for _, scope := range in.Scopes {
		again := *scope
		if scope.kustomization == nil {
			again.Objects = slices.Clone(scope.Objects)
			for i, object := range again.Objects {
				if replaced[object] != nil {
					again.Objects[i] = replaced[object]
				}
			}
		} else if slices.ContainsFunc(changed, func(file *File) bool { return scope.Uses[file.Name] }) {
			again.Objects, _, _ = next.library.build(scope.kustomization)
		}
		next.Scopes = append(next.Scopes, &again)
	}
	return next
}

func parseFound(entry found, raw []byte, err error) (file *File) {
	switch {
	case err != nil:
		file = &File{Name: entry.name, Problems: []error{Problem{Place: entry.name, Message: withoutPath(err).Error()}}}
	// A repository may hold large data files, which are not worth parsing. The zero bytes are those of UTF-16.
	case !entry.named && len(raw) > largeBytes && !bytes.Contains(raw, []byte("apiVersion")) && !bytes.Contains(raw, []byte{0}):
		file = &File{Name: entry.name, strays: []int{0}}
	default:
		file = Parse(entry.name, raw)
	}
	file.Optional = !entry.named
	return file
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readAll(file)
}

// readAll reads one byte past the limit at most, so that Parse can refuse the input.
func readAll(reader io.Reader) ([]byte, error) {
	return io.ReadAll(io.LimitReader(reader, maxFileBytes+1))
}

func withoutPath(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}
