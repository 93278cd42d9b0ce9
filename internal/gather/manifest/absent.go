package manifest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
)

// A kustomization may go on to edit what was left out of it. Such a build is repeated without each edit that fails.

// absentTarget matches the errors of those edits. It captures a patch's target, the name that a generator merges into or
// whose replicas are set, or nothing for a replacement or a var.
var absentTarget = regexp.MustCompile(`no matches for Id (\S+); failed to find unique target|` +
	`Name:"([^"]*)", Namespace:"[^"]*"} does not exist; cannot merge|resource with name (\S+) does not match a config|` +
	`nothing selected by|is missing for replacement source|cannot be mapped to a field`)

// learnAbsent says whether an error names an absent target that was not known before.
func (b *buildFiles) learnAbsent(err error) bool {
	match := absentTarget.FindStringSubmatch(err.Error())
	if match == nil || !b.incomplete || b.absent[cmp.Or(match[1:]...)] {
		return false
	}
	b.absent[cmp.Or(match[1:]...)] = true
	return true
}

// offline is the text that kustomize gets for a kustomization.
//
//nolint:staticcheck // Users still write the deprecated fields.
func (b *buildFiles) offline(k *kustomization) []byte {
	spec := *k.spec
	mergesIntoAbsent := func(args types.GeneratorArgs) bool { return b.absent[args.Name] && args.Behavior != "" }
	spec.ConfigMapGenerator = slices.DeleteFunc(slices.Clone(spec.ConfigMapGenerator), func(g types.ConfigMapArgs) bool { return mergesIntoAbsent(g.GeneratorArgs) })
	spec.SecretGenerator = slices.DeleteFunc(slices.Clone(spec.SecretGenerator), func(g types.SecretArgs) bool { return mergesIntoAbsent(g.GeneratorArgs) })
	spec.Replicas = slices.DeleteFunc(slices.Clone(spec.Replicas), func(r types.Replica) bool { return b.absent[r.Name] })
	// Vars are deprecated and have no equivalent, so they are kept, with kustomize's warning, only where they may set a number.
	if spec.Vars != nil && !varInNumber.Match(encode(spec)) && !slices.ContainsFunc(b.order, func(path string) bool { return b.file(path).usesVar() }) {
		spec.Vars = nil
	}
	if b.absent[""] && len(spec.Replacements)+len(spec.Vars) > 0 {
		b.leftOut = append(b.leftOut, LeftOut{
			File: k.name, Reason: Patch, Message: replacementsLeftOut, Fails: HoldsOwnKey(encode(spec.Replacements)), Command: b.command,
		})
		spec.Replacements, spec.Vars = nil, nil
	}
	spec.Patches = b.applicable(k, spec.Patches)

	// These patches are deprecated, and apply later than the others. As transformers they keep their turn.
	var late []string
	transformer := func(kind string, config []byte) {
		late = append(late, fmt.Sprintf(`{"apiVersion":%q,"kind":%q,"metadata":{"name":"late-%d"},%s`, konfig.BuiltinPluginApiVersion, kind, len(late), config[1:]))
	}
	for _, patch := range b.applicable(k, spec.PatchesJson6902) {
		transformer("PatchTransformer", encode(patch))
	}
	if late != nil && spec.Replacements != nil {
		transformer("ReplacementTransformer", encode(types.Kustomization{Replacements: spec.Replacements}))
		spec.Replacements = nil
	}
	spec.Transformers, spec.PatchesJson6902 = append(late, spec.Transformers...), nil
	if spec.CommonLabels != nil {
		spec.Labels, spec.CommonLabels = append(slices.Clip(spec.Labels), types.Label{Pairs: spec.CommonLabels, IncludeSelectors: true}), nil
	}
	return encode(spec)
}

var varInNumber = regexp.MustCompile(`(graceguard\.io|"sleep)[^$]{0,80}\$\(`)

func (f *File) usesVar() bool {
	return slices.ContainsFunc(f.Objects, func(object *Object) bool { return object.Kind != definitionKind && varInNumber.Match(object.JSON) })
}

const replacementsLeftOut = "the replacements and vars are not applied, since one reads from something that was left out"

// applicable drops the inline patches whose target is absent. A patch with a selector that matches nothing does not fail,
// so a probe goes before it, which marks what it matches.
func (b *buildFiles) applicable(k *kustomization, patches []types.Patch) (kept []types.Patch) {
	for _, patch := range patches {
		if patch.Target == nil && patch.Patch != "" {
			if patch.Patch = string(b.withoutAbsent(k.name, []byte(patch.Patch))); patch.Patch == "" {
				continue
			}
		}
		name, text := k.name, []byte(patch.Patch)
		if patch.Path != "" {
			file := b.file(k.resolve(patch.Path))
			name, text = file.Name, file.Text
		}
		// A base's or a component's patch may well find nothing in one overlay, but an overlay's own has a slip in the name.
		if patch.Target != nil && (b.incomplete || k == b.root && patch.Target.Name != "" && HoldsOwnKey(text)) {
			mark := markPrefix + "probe-" + strconv.Itoa(len(b.unmatched))
			b.unmatched[mark] = b.unapplied(name, patch.Target.Kind+" "+patch.Target.Name, text)
			probe := fmt.Sprintf("{apiVersion: v1, kind: Probe, metadata: {name: probe, annotations: {%s: probe}}}", mark)
			kept = append(kept, types.Patch{Target: patch.Target, Patch: probe})
		}
		kept = append(kept, patch)
	}
	return kept
}

// withoutAbsent drops the documents of a patch whose targets are absent.
func (b *buildFiles) withoutAbsent(name string, text []byte) (kept []byte) {
	if len(b.absent) == 0 {
		return text
	}
	patches, _ := provider.NewDefaultDepProvider().GetResourceFactory().SliceFromBytes(text)
	isAbsent := func(patch *resource.Resource) bool { return b.absent[patch.OrgId().String()] }
	if !slices.ContainsFunc(patches, isAbsent) {
		return text
	}
	for _, patch := range patches {
		if document := []byte(patch.MustString()); isAbsent(patch) {
			b.leftOut = append(b.leftOut, b.unapplied(name, patch.GetKind()+" "+patch.GetName(), document))
		} else {
			kept = slices.Concat(kept, []byte(separator+"\n"), document)
		}
	}
	return kept
}

func (b *buildFiles) unapplied(file, target string, text []byte) LeftOut {
	return LeftOut{
		File: file, Reason: Patch, Object: strings.TrimSpace(target), Fails: HoldsOwnKey(text), Command: b.command,
		Message: "this patch finds no target among what can be built here",
	}
}
