package manifest

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"sigs.k8s.io/kustomize/api/konfig"
)

// found is a file to read.
type found struct {
	// resolved is the absolute path with no symbolic link in it, by which a file is known however it was reached.
	name, resolved string
	// named says that it was an argument, and not merely in a folder that was.
	named bool
}

// walker lists the files that a command's arguments lead to.
type walker struct {
	globs []string
	files []found
	// indexes gives each real path's place in files, and visited has the real paths of folders.
	indexes map[string]int
	visited map[string]bool
	// excluded has the real paths of the files and folders that a glob matched.
	excluded []string
	leftOut  []LeftOut
	// links are the symbolic links to folders that are yet to be followed.
	links []string
}

// walk lists files. A glob that begins with /, ./ or ../ matches from there, and any other at any depth.
func walk(paths, exclude []string) (*walker, error) {
	w := &walker{indexes: map[string]int{}, visited: map[string]bool{}}
	for _, glob := range exclude {
		if glob == "" || !doublestar.ValidatePattern(glob) {
			return nil, fmt.Errorf("--exclude %q is not a valid glob", glob)
		}
		if !filepath.IsAbs(glob) && !strings.HasPrefix(glob, "./") && !strings.HasPrefix(glob, "../") {
			glob = "**/" + glob
		}
		w.globs = append(w.globs, filepath.Clean(glob))
	}
	for _, path := range paths {
		switch info, err := os.Stat(path); {
		case path == StdinArgument:
			w.add(found{StdinName, StdinName, true})
		case w.excludesArgument(path):
		case err == nil && info.IsDir():
			w.walkFolder(filepath.Clean(path))
		default:
			w.add(found{path, realPath(path), true})
		}
	}
	// Links come last, so that a file that can be reached without one goes by that name.
	for len(w.links) > 0 {
		link := w.links[0]
		w.links = w.links[1:]
		if target := realPath(link); !w.visited[target] && within(realPath(filepath.Dir(link)), target) {
			w.leftOut = append(w.leftOut, LeftOut{File: link, Reason: Link, Message: "this link leads to a folder that contains it"})
		} else {
			w.walkFolder(link)
		}
	}
	return w, nil
}

func (w *walker) add(file found) {
	if i, seen := w.indexes[file.resolved]; seen {
		w.files[i].named = w.files[i].named || file.named
		return
	}
	w.indexes[file.resolved], w.files = len(w.files), append(w.files, file)
}

func (w *walker) walkFolder(folder string) {
	resolved := realPath(folder)
	if w.visited[resolved] {
		return
	}
	w.visited[resolved] = true
	entries, err := os.ReadDir(folder)
	if err != nil {
		w.leftOut = append(w.leftOut, LeftOut{File: folder, Reason: Broken, Fails: true, Message: withoutPath(err).Error()})
	}
	for _, entry := range entries {
		name, mode := entry.Name(), entry.Type()
		file := found{name: filepath.Join(folder, name), resolved: filepath.Join(resolved, name)}
		if name == ".git" || name == "node_modules" || w.excludes(file.name) || name[0] == '.' && !mode.IsRegular() && gitIgnores(folder, name) {
			continue
		}
		if mode&fs.ModeSymlink != 0 {
			target, err := os.Stat(file.name)
			if err != nil {
				w.leftOut = append(w.leftOut, LeftOut{File: file.name, Reason: Link, Message: "this link leads nowhere: " + withoutPath(err).Error()})
				continue
			}
			if mode = target.Mode(); mode.IsDir() {
				w.links = append(w.links, file.name)
				continue
			}
			file.resolved = realPath(file.name)
		}
		switch {
		case mode.IsDir():
			w.walkFolder(file.name)
		case !mayHoldObjects(file.name):
		case !mode.IsRegular():
			w.leftOut = append(w.leftOut, LeftOut{File: file.name, Reason: NotManifest, Message: "this is not a regular file"})
		case isKustomization(name):
			// A kustomization's paths start from its own folder, even if the file is a link.
			w.add(found{name: file.name, resolved: filepath.Join(resolved, name)})
		default:
			w.add(file)
		}
	}
}

func mayHoldObjects(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return isKustomization(path) || slices.Contains([]string{".yaml", ".yml", ".json"}, extension) ||
		templateName.MatchString(path) || extension == helpersExtension && chartOf(path) != ""
}

// gitIgnores is false without Git or outside a repository. The setting keeps a repository's config from running a program.
func gitIgnores(folder, name string) bool {
	ask := exec.Command("git", "-c", "core.fsmonitor=false", "check-ignore", "--quiet", "--", name)
	ask.Dir = folder
	return ask.Run() == nil
}

func (w *walker) excludes(path string) bool {
	if len(w.globs) == 0 {
		return false
	}
	absolute, _ := filepath.Abs(path)
	matches := slices.ContainsFunc(w.globs, func(glob string) bool {
		return doublestar.MatchUnvalidated(glob, path) || filepath.IsAbs(glob) && doublestar.MatchUnvalidated(glob, absolute)
	})
	if matches {
		w.excluded = append(w.excluded, realPath(path))
	}
	return matches
}

// excludesArgument also tries the folders in a relative path, as for the arguments that a shell's wildcard gives.
func (w *walker) excludesArgument(path string) bool {
	for path = filepath.Clean(path); path != "." && filepath.Base(path) != ".."; path = filepath.Dir(path) {
		if excluded := w.excludes(path); excluded || filepath.IsAbs(path) {
			return excluded
		}
	}
	return false
}

func isKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

func realPath(path string) string {
	absolute, _ := filepath.Abs(path)
	if target, err := filepath.EvalSymlinks(absolute); err == nil {
		return target
	}
	return absolute
}

// within says whether a path is a folder, or lies below it.
func within(path, folder string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}
