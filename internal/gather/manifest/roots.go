package manifest

import (
	"errors"
	"path/filepath"
	"slices"
)

// buildRoots adds a scope for each kustomization that no other includes. The bases of one that does not build are
// then roots themselves. The error is about kustomizations that were named outright.
func (in *Input) buildRoots(pending []*kustomization) error {
	var problems []error
	finished := map[*kustomization]bool{}
	for len(pending) > 0 {
		included := map[*kustomization]bool{}
		for _, k := range pending {
			for _, member := range k.family() {
				included[member] = included[member] || member != k
			}
		}
		roots := slices.DeleteFunc(slices.Clone(pending), func(k *kustomization) bool { return included[k] })
		if len(roots) == 0 {
			roots = []*kustomization{pending[0]} // They include each other, which the build will report.
		}
		for _, root := range roots {
			done := root.family()
			if root.component && len(root.resources)+len(root.bases) == 0 {
				_ = in.addUnbuilt(root, nil) // It has nothing to patch.
			} else if err := in.addBuilt(root, false); err != nil {
				problems, done = append(problems, in.addUnbuilt(root, err)), []*kustomization{root}
			}
			for _, k := range done {
				finished[k] = true
			}
		}
		pending = slices.DeleteFunc(pending, func(k *kustomization) bool { return finished[k] })
	}
	return errors.Join(problems...)
}

// WithBases gives the input with a scope for each base too, since a base can be applied without an overlay.
func (in *Input) WithBases() *Input {
	next := &Input{Files: in.Files, Scopes: slices.Clone(in.Scopes), library: in.library}
	seen := map[*kustomization]bool{}
	for _, scope := range in.Scopes {
		seen[scope.kustomization] = true
	}
	for _, scope := range in.Scopes {
		if scope.kustomization == nil {
			continue
		}
		for _, base := range scope.kustomization.family() {
			if !seen[base] && !base.component {
				seen[base] = true
				_ = next.addBuilt(base, true) // A base that does not build alone is never applied alone.
			}
		}
	}
	return next
}

func (in *Input) addBuilt(root *kustomization, base bool) error {
	objects, leftOut, err := in.library.build(root)
	if err != nil {
		return err
	}
	scope := in.newScope(root)
	scope.Objects, scope.Base, scope.kustomization = objects, base, root
	if slices.ContainsFunc(leftOut, func(left LeftOut) bool { return left.Message == replacementsLeftOut }) {
		scope.Doubt = "has replacements that were not applied"
	}
	in.Scopes, in.LeftOut = append(in.Scopes, scope), append(in.LeftOut, leftOut...)
	return nil
}

// addUnbuilt takes the resource files of a kustomization that does not build as they are written.
func (in *Input) addUnbuilt(root *kustomization, cause error) error {
	scope := in.newScope(root)
	scope.Namespace = root.namespace
	in.Scopes = append(in.Scopes, scope)
	for _, resolved := range root.resources {
		if !in.library.isExcluded(resolved) {
			in.addFile(scope, in.library.file(resolved))
		}
	}
	for _, resolved := range root.patches {
		in.LeftOut = append(in.LeftOut, LeftOut{File: in.library.file(resolved).Name, Reason: Patch, Message: "this is a patch of a kustomization that was not built"})
	}
	// A component patches the objects of the kustomization that includes it, so it seldom builds alone.
	if root.component {
		// Flux and Argo CD can include it themselves.
		optsIn := HoldsOwnKey(encode(root.spec)) || slices.ContainsFunc(root.patches, func(path string) bool { return HoldsOwnKey(in.library.file(path).Text) })
		in.LeftOut = append(in.LeftOut, LeftOut{File: root.name, Reason: Patch, Message: "no kustomization that was built includes this component", Fails: optsIn})
		return nil
	}
	scope.Doubt = "does not build"
	// The build may have failed only because graceguard left out a remote entry or a plugin, which is not the file's fault.
	if root.named && !slices.ContainsFunc(root.family(), func(k *kustomization) bool { return len(k.leftOut) > 0 }) {
		return Problem{Place: root.name, Message: "this kustomization does not build: " + cause.Error()}
	}
	in.LeftOut = append(in.LeftOut, LeftOut{
		File: root.name, Reason: NotBuilt, Fails: true, Command: pipeToCheck(kustomizeBuild, scope.Kustomization),
		Message: "this kustomization does not build here, so its resources are judged as written: " + cause.Error(),
	})
	return nil
}

// newScope also notes the entries that were left out of the kustomization and its bases.
func (in *Input) newScope(root *kustomization) *Scope {
	scope := &Scope{Kustomization: filepath.Dir(root.name), Uses: map[string]bool{}}
	for _, member := range root.family() {
		for _, resolved := range slices.Concat(member.resources, member.patches) {
			scope.Uses[in.library.file(resolved).Name] = true
		}
		for _, left := range member.leftOut {
			// These annotations would opt in the workloads of a remote entry or a chart too.
			left.Fails = left.Fails || left.Reason != Missing && root.spec != nil && HoldsOwnKey(encode(root.spec.CommonAnnotations))
			left.File, left.Command = member.name, pipeToCheck(left.Command, filepath.Dir(member.name))
			in.LeftOut = append(in.LeftOut, left)
		}
		if member.altered {
			scope.Doubt = "has a remote entry or a plugin that was not applied"
		}
	}
	if root.spec == nil {
		scope.Uses = nil
	}
	return scope
}

func (l *library) isExcluded(resolved string) bool {
	return slices.ContainsFunc(l.excluded, func(excluded string) bool { return within(resolved, excluded) })
}
