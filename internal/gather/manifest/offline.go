package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
)

// Kustomize downloads any path that is a URL, and prints a warning for each deprecated field. It has no option for
// either, so it is given kustomizations that hold neither.

const kustomizeBuild = "kustomize build"

// takeOffline leaves out the entries of a kustomization that cannot be read here.
//
//nolint:staticcheck // Users still write the deprecated fields.
func (l *library) takeOffline(k *kustomization) {
	spec := k.spec
	for _, chart := range spec.HelmCharts {
		values := encode(chart.ValuesInline)
		for _, name := range append(chart.AdditionalValuesFiles, chart.ValuesFile) {
			values = slices.Concat(values, []byte("\n"), l.file(k.resolve(name)).Text)
		}
		k.leaveOut(Plugin, "the Helm chart "+chart.Name+" is not rendered", kustomizeBuild+" --enable-helm").Fails = HoldsOwnKey(values)
	}
	spec.HelmCharts, spec.Validators = nil, nil
	spec.Resources, spec.Generators = k.keepLocal(spec.Resources...), l.keepBuiltIn(k, spec.Generators)
	for i := range spec.ConfigMapGenerator {
		k.keepPresent(&spec.ConfigMapGenerator[i].KvPairSources)
	}
	for i := range spec.SecretGenerator {
		k.keepPresent(&spec.SecretGenerator[i].KvPairSources)
	}
	if spec.OpenAPI["path"] != "" && k.isRemote(spec.OpenAPI["path"]) {
		spec.OpenAPI = nil
	}

	harmless := len(k.leftOut)
	spec.Components, spec.Transformers = k.keepLocal(spec.Components...), l.keepBuiltIn(k, spec.Transformers)
	spec.Crds, spec.Configurations = k.keepLocal(spec.Crds...), k.keepLocal(spec.Configurations...)
	spec.Replacements = slices.DeleteFunc(spec.Replacements, func(r types.ReplacementField) bool { return k.isRemote(r.Path) })
	for _, entry := range slices.Backward(spec.PatchesStrategicMerge) {
		patch := types.Patch{Path: string(entry)}
		if strings.ContainsAny(patch.Path, "\n{") {
			patch = types.Patch{Patch: string(entry)}
		}
		spec.Patches = slices.Insert(spec.Patches, 0, patch)
	}
	cannotApply := func(patch types.Patch) bool {
		k.problem = cmp.Or(k.problem, Parse(k.name, []byte(patch.Patch)).hazard)
		return k.isRemote(patch.Path)
	}
	spec.Patches, spec.PatchesJson6902 = slices.DeleteFunc(spec.Patches, cannotApply), slices.DeleteFunc(spec.PatchesJson6902, cannotApply)
	spec.PatchesStrategicMerge, k.altered = nil, len(k.leftOut) > harmless
	// Kustomize refuses a kustomization with nothing in it, and all its entries may have been left out.
	spec.MetaData = &types.ObjectMeta{Name: "offline"}
}

// encode is for values that were decoded from JSON, which always encode.
func encode[T any](value T) []byte {
	encoded, _ := json.Marshal(value)
	return encoded
}

func (k *kustomization) leaveOut(reason Reason, message, renderer string) *LeftOut {
	k.leftOut = append(k.leftOut, LeftOut{Reason: reason, Message: message, Command: renderer})
	return &k.leftOut[len(k.leftOut)-1]
}

var (
	remoteEntry = regexp.MustCompile(`(?i)^(git::|[a-z][a-z0-9+]*://|[\w-]+@|[\w.-]+\.(com|org|io)[/:])`)
	downloaded  = regexp.MustCompile(`(?i)^([^=]*=)?https?:`)
)

// isRemote also notes a remote entry as left out.
func (k *kustomization) isRemote(entry string) bool {
	_, err := os.Stat(k.resolve(entry))
	remote := downloaded.MatchString(entry) || err != nil && remoteEntry.MatchString(entry)
	if remote {
		k.leaveOut(Remote, entry+" is remote, and is not fetched", kustomizeBuild)
	}
	return remote
}

// keepLocal leaves out the entries that are URLs. It begins the others with ./, so kustomize cannot take one for a
// Git repository and clone it.
func (k *kustomization) keepLocal(entries ...string) (kept []string) {
	for _, entry := range entries {
		switch {
		case k.isRemote(entry):
		case filepath.IsAbs(entry), strings.HasPrefix(entry, "./"), strings.HasPrefix(entry, "../"):
			kept = append(kept, entry)
		default:
			kept = append(kept, "./"+entry)
		}
	}
	return kept
}

// keepPresent leaves out a generator's files that are remote or missing, as secrets are that stay out of Git.
func (k *kustomization) keepPresent(sources *types.KvPairSources) {
	isAbsent := func(entry string) bool {
		if k.isRemote(entry) {
			return true
		}
		path := entry[strings.Index(entry, "=")+1:]
		_, err := os.Stat(k.resolve(path))
		if k.data = k.appendFile(k.data, path); err != nil {
			k.leaveOut(Missing, "the generator's file "+path+" is missing, so the build goes without it", kustomizeBuild)
		}
		return err != nil
	}
	sources.FileSources, sources.EnvSources = slices.DeleteFunc(sources.FileSources, isAbsent), slices.DeleteFunc(sources.EnvSources, isAbsent)
}

// keepBuiltIn leaves out the generators or transformers that are plugins. An entry is a path, or the configuration itself.
func (l *library) keepBuiltIn(k *kustomization, entries []string) (kept []string) {
	for _, entry := range entries {
		// The comment keeps an inline configuration from being taken for a URL.
		config, local := Parse(k.name, []byte(entry)), []string{"#\n" + entry}
		if len(config.Objects) == 0 && config.hazard == nil {
			config, local = l.file(k.resolve(entry)), k.keepLocal(entry)
		}
		k.problem = cmp.Or(k.problem, config.refusal())
		if i := slices.IndexFunc(config.Objects, func(o *Object) bool { return o.APIVersion != konfig.BuiltinPluginApiVersion }); i >= 0 {
			k.leaveOut(Plugin, "the plugin "+config.Objects[i].Kind+" is not run", kustomizeBuild+" --enable-alpha-plugins").Fails = HoldsOwnKey(config.Text)
		} else if folder := l.kustomization(k.resolve(entry)); folder != nil && slices.ContainsFunc(folder.family(), (*kustomization).edits) {
			// An edit could put a URL into a configuration after refusal has seen it.
			k.leaveOut(Plugin, "the plugins that "+entry+" patches are not run", kustomizeBuild)
		} else {
			kept = append(kept, local...)
		}
	}
	return kept
}

func (k *kustomization) edits() bool {
	spec := k.spec
	//nolint:staticcheck // Users still write the deprecated fields.
	return spec != nil && len(spec.Patches)+len(spec.PatchesJson6902)+len(spec.Transformers)+len(spec.Replacements)+len(spec.Configurations) > 0
}

// refusal says why kustomize must not see a file: it would not survive parsing it, or would download what it names.
func (f *File) refusal() error {
	if len(f.Problems) > 0 && bytes.Contains(f.Text, []byte("apiVersion: "+konfig.BuiltinPluginApiVersion)) {
		return f.Problems[0]
	}
	for _, object := range f.Objects {
		if object.APIVersion != konfig.BuiltinPluginApiVersion {
			continue
		}
		var config struct {
			Path, TargetFilePath string
			Paths, Files, Envs   []string
			Replacements         []struct{ Path string }
		}
		_ = json.Unmarshal(object.JSON, &config) // Kustomize reports a value of the wrong type.
		paths := slices.Concat(config.Paths, config.Files, config.Envs, []string{config.Path, config.TargetFilePath})
		for _, replacement := range config.Replacements {
			paths = append(paths, replacement.Path)
		}
		if slices.ContainsFunc(paths, downloaded.MatchString) {
			return errors.New("the " + object.Kind + " in " + f.Name + " names a remote file, which graceguard does not fetch")
		}
		for _, inline := range append(config.Paths, text(member(object.JSON, "patch")), text(member(object.JSON, "patches"))) {
			if hazard := Parse(f.Name, []byte(inline)).hazard; hazard != nil {
				return hazard
			}
		}
	}
	return f.hazard
}
