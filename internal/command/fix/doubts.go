package fix

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"strings"

	"graceguard.io/graceguard/internal/gather/manifest"
)

// doubtsOf lists the kustomizations on which the effect of an edit cannot be checked.
func doubtsOf(input *manifest.Input) (doubts []*manifest.Scope) {
	for _, scope := range input.Scopes {
		if scope.Doubt != "" {
			doubts = append(doubts, scope)
		}
	}
	for _, file := range input.Files {
		for _, object := range file.Objects {
			if gitOpsGroups[object.GroupVersionKind().Group] && shutdownPatch.Match(object.JSON) {
				doubts = append(doubts, &manifest.Scope{
					Kustomization: file.Name, Uses: deployedBy(object, input),
					Doubt: "has patches for a hook, a grace period or graceguard's keys that only its controller applies",
				})
			}
		}
	}
	return doubts
}

// Flux's Kustomization and Argo CD's Application can patch the folder that they deploy.
var (
	gitOpsGroups  = map[string]bool{"kustomize.toolkit.fluxcd.io": true, "argoproj.io": true}
	shutdownPatch = regexp.MustCompile(`"patches":.*(?:lifecycle|` + graceField + `|graceguard\.io)`)
	// deployedPath ends before a template's variable.
	deployedPath = regexp.MustCompile(`"path":"([^"{$]*)(["{$])`)
)

// deployedBy has the files in or below a GitOps object's paths, and those that the kustomizations there use.
// The root that the paths lead from is not known, so they count wherever they occur in a file's own path.
func deployedBy(object *manifest.Object, input *manifest.Input) map[string]bool {
	matches := deployedPath.FindAllStringSubmatch(string(object.JSON), -1)
	if matches == nil {
		return nil // It deploys the root, and so may use any file.
	}
	uses := map[string]bool{}
	for _, match := range matches {
		start := path.Join("/", match[1])
		if match[2] == `"` && start != "/" {
			start += "/"
		}
		for _, file := range input.Files {
			uses[file.Name] = uses[file.Name] || strings.Contains(realPath(file.Name), start)
		}
		for _, scope := range input.Scopes {
			if scope.Kustomization != "" && strings.Contains(realPath(scope.Kustomization)+"/", start) {
				maps.Copy(uses, scope.Uses)
			}
		}
	}
	return uses
}

// doubt says why the effect of an edit of a file cannot be checked, if it cannot.
func (s *state) doubt(file *manifest.File) string {
	for _, scope := range s.doubts {
		// A kustomization that cannot even be parsed may use any file.
		if scope.Uses == nil || scope.Uses[file.Name] {
			return fmt.Sprintf("the kustomization in %s may use this file and %s, so the effect of an edit on it is unknown; "+
				"edit the file by hand, or leave that kustomization out with --exclude", scope.Kustomization, scope.Doubt)
		}
	}
	return ""
}
