package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

// markPrefix begins an annotation that is put on each resource and patch before a build. Kustomize carries it through
// renames and merges, so the marks on a built object tell which objects it was made from. Annotations in this domain
// survive even a JSON patch that replaces all annotations.
const markPrefix = "internal.config.kubernetes.io/graceguard-"

// definitionKind is a kind that no verdict depends on, and that is most of the text of many kustomizations.
const definitionKind = "CustomResourceDefinition"

// buildFiles is the file system as one build sees it.
type buildFiles struct {
	filesys.FileSystem
	*library
	root *kustomization
	// order lists the real paths of the resource files, and then of the patch files in the order in which they apply.
	order     []string
	resources int
	data      []string
	// incomplete says that entries were left out, and command builds the kustomization with them.
	incomplete bool
	command    string
	// absent has the targets of edits that are not among the objects, and unmatched the patches by the marks of their probes.
	absent    map[string]bool
	unmatched map[string]LeftOut
	leftOut   []LeftOut
	// refused is why a file was kept from kustomize, whose own error may hide that.
	refused error
}

// build runs kustomize in this process. It also returns the built objects that cannot be read.
func (l *library) build(root *kustomization) (objects []*Object, leftOut []LeftOut, err error) {
	files := &buildFiles{
		FileSystem: filesys.MakeFsOnDisk(), library: l, root: root, absent: map[string]bool{},
		command: pipeToCheck(kustomizeBuild, filepath.Dir(root.name)),
	}
	var patches []string
	for _, member := range root.family() {
		if member.problem != nil && member != root {
			return nil, nil, fmt.Errorf("in %s: %w", member.name, member.problem)
		}
		files.order, patches = append(files.order, member.resources...), append(patches, member.patches...)
		files.data, files.incomplete = append(files.data, member.data...), files.incomplete || len(member.leftOut) > 0
	}
	if root.problem != nil {
		return nil, nil, root.problem
	}
	files.resources, files.order = len(files.order), append(files.order, patches...)
	var built resmap.ResMap
	for again := true; again; again = err != nil && files.learnAbsent(err) {
		files.leftOut, files.unmatched = nil, map[string]LeftOut{}
		built, err = kustomize(files, root.folder)
	}
	if err != nil {
		return nil, nil, cmp.Or(files.refused, l.rootCause(err))
	}
	for _, each := range built.Resources() {
		layers, excluded := files.takeMarks(each)
		if each.GetKind() == definitionKind {
			continue
		}
		encoded, err := each.MarshalJSON()
		if err != nil {
			return nil, nil, l.rootCause(err)
		}
		file := Parse(root.name, encoded)
		file.Optional = !root.named
		for _, object := range file.Objects {
			if object.Layers, object.BuiltBy, object.Excluded = layers, filepath.Dir(root.name), excluded; len(layers) > 0 {
				file.Name = layers[0].File.Name
				file.Optional = file.Optional && layers[0].File.Optional
			}
			if !object.broken {
				objects = append(objects, object)
			}
		}
		for _, problem := range Problems(errors.Join(file.Problems...)) {
			if problem.Object != nil {
				problem.Place, problem.Line = problem.Object.Place()
			}
			if !excluded {
				leftOut = append(leftOut, problem.LeftOut())
			}
		}
	}
	return objects, slices.AppendSeq(append(leftOut, files.leftOut...), maps.Values(files.unmatched)), nil
}

// rootCause shortens an error of kustomize, which tries each entry as a file and as a folder and reports both, at every
// base on the way.
func (l *library) rootCause(err error) error {
	message := strings.Join(strings.Fields(strings.ReplaceAll(err.Error(), l.here+string(filepath.Separator), "")), " ")
	if last := strings.LastIndex(message, "recursed accumulation of path "); last >= 0 {
		message = "in " + strings.TrimPrefix(message[last:], "recursed accumulation of path ")
	}
	message, _, _ = strings.Cut(message, "': must build at directory")
	return errors.New(strings.Replace(message, "accumulating resources: accumulation err='", "", 1))
}

// kustomizing guards the global variables that kustomize uses.
var kustomizing sync.Mutex

func kustomize(files filesys.FileSystem, folder string) (built resmap.ResMap, err error) {
	kustomizing.Lock()
	defer kustomizing.Unlock()
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("kustomize failed: %v", cause)
		}
		// A kustomization's own schema would otherwise apply to the next one too.
		if strings.Contains(openapi.GetSchemaVersion(), "custom") {
			openapi.ResetOpenAPI()
		}
	}()
	// The default options allow no plugin. Flux, and many who run kustomize themselves, allow files outside the folder.
	options := krusty.MakeDefaultOptions()
	options.LoadRestrictions = types.LoadRestrictionsNone
	return krusty.MakeKustomizer(options).Run(files, folder)
}

// ReadFile gives kustomize the offline text of a kustomization, and the marked text of a resource or a patch.
func (b *buildFiles) ReadFile(path string) ([]byte, error) {
	if b.Exists(path) && isKustomization(path) {
		if k := b.kustomization(realPath(filepath.Dir(path))); k != nil && k.spec != nil && k.problem == nil {
			return b.offline(k), nil
		}
		return nil, errors.New(path + " cannot be read")
	}
	resolved := realPath(path)
	position := slices.Index(b.order, resolved)
	if info, err := os.Stat(resolved); err != nil || info.IsDir() || position < 0 && slices.Contains(b.data, resolved) {
		return readRegular(path)
	}
	file := b.file(resolved)
	if file.Text == nil {
		return readRegular(path)
	}
	if err := file.refusal(); err != nil {
		b.refused = err
		return nil, err
	}
	if position < 0 {
		return b.withoutAbsent(file.Name, file.Raw), nil
	}
	if b.marked[file] == nil {
		b.marked[file] = mark(file, resolved, position >= b.resources)
	}
	if position < b.resources {
		return b.marked[file], nil
	}
	return b.withoutAbsent(file.Name, b.marked[file]), nil
}

// mark annotates each object with its index and its file's real path. Where it cannot, kustomize gets the text as it is.
func mark(file *File, resolved string, isPatch bool) []byte {
	if !slices.ContainsFunc(file.Objects, func(object *Object) bool { return object.Kind != definitionKind }) {
		return file.Raw
	}
	// Kustomize reads YAML 1.2, so the values have to come from its own parser.
	nodes, err := provider.NewDefaultDepProvider().GetResourceFactory().RNodesFromBytes(file.Text)
	if err != nil {
		return file.Raw
	}
	taken := make([]bool, len(file.Objects))
	for _, node := range nodes {
		// In a patch, `annotations: null` removes all annotations, and adding a mark would undo that.
		metadata, _ := node.Pipe(kyaml.Lookup("metadata"))
		if field := metadata.Field("annotations"); isPatch && field != nil && field.Value.IsTaggedNull() {
			continue
		}
		kind, name, namespace := node.GetKind(), node.GetName(), node.GetNamespace()
		for i, object := range file.Objects {
			if !taken[i] && object.Kind == kind && object.Metadata.Name == name && object.Metadata.Namespace == namespace {
				taken[i] = node.PipeE(kyaml.SetAnnotation(fmt.Sprintf("%s%d-%x", markPrefix, i, resolved), "")) == nil
				break
			}
		}
	}
	marked, err := kio.StringAll(nodes)
	if err != nil {
		return file.Raw
	}
	return []byte(marked)
}

// takeMarks removes the marks from a built object, and returns its layers and whether its source file is excluded.
func (b *buildFiles) takeMarks(built *resource.Resource) (layers []*Object, excluded bool) {
	annotations := built.GetAnnotations()
	var marks [][2]int
	for key := range annotations {
		var index int
		var resolved string
		if strings.HasPrefix(key, markPrefix) {
			delete(annotations, key)
			delete(b.unmatched, key)
		}
		if _, err := fmt.Sscanf(key, markPrefix+"%d-%x", &index, &resolved); err == nil {
			if position := slices.Index(b.order, resolved); position >= 0 && index >= 0 && index < len(b.file(resolved).Objects) {
				marks = append(marks, [2]int{position, index})
			}
		}
	}
	_ = built.SetAnnotations(annotations) // It fails only for an object with no metadata, which kustomize refuses.
	slices.SortFunc(marks, func(a, b [2]int) int { return slices.Compare(a[:], b[:]) })
	for _, at := range marks {
		layers = append(layers, b.file(b.order[at[0]]).Objects[at[1]])
	}
	return layers, len(marks) > 0 && b.isExcluded(b.order[marks[0][0]])
}

// readRegular refuses a pipe or a device, which might never end, and a file above the limit.
func readRegular(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New(path + " is not a regular file")
	case info.Size() > maxFileBytes:
		return nil, errors.New(path + " is larger than the limit of " + strconv.Itoa(maxFileBytes>>20) + " MiB")
	}
	return readFile(path)
}
