package manifest

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// inFolder makes a new working folder with these files. A text that begins with -> is the target of a link.
func inFolder(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, text := range files {
		err := os.MkdirAll(filepath.Dir(name), 0o755)
		if target, isLink := strings.CutPrefix(text, "->"); isLink {
			err = errors.Join(err, os.Symlink(target, name))
		} else {
			err = errors.Join(err, os.WriteFile(name, []byte(text), 0o644))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

// describeInput has a line for each object and for each thing that was left out.
func describeInput(in *Input) (lines []string) {
	for _, scope := range in.Scopes {
		for _, object := range scope.Objects {
			file, line := object.Place()
			lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s:%d %s %s", file, line, object.Metadata.Name, scope.Kustomization)))
		}
	}
	for _, left := range in.LeftOut {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s:%d %s %s", left.File, left.Line, left.Reason, left.Command)))
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

func TestWhatArgumentsLeadTo(t *testing.T) {
	const broken, template = pod + "a: b: c\n", head + "metadata:\n  name: {{ .Values.name }}\n"
	other := strings.Replace(pod, "name: a", "name: b", 1)
	for name, test := range map[string]struct {
		files          map[string]string
		paths, exclude string
		want           []string
		err            string
	}{
		"no manifests": {
			files: map[string]string{
				"a/pod.YML": pod, "notes.txt": pod, ".git/pod.yaml": pod, "node_modules/pod.yaml": pod, "empty.yaml": "",
				"values.yaml": "replicas: 1\n", "tsconfig.json": "{\"a\": 1 // why\n\"b\": 2}",
			},
			paths: ". a/pod.YML", want: []string{"a/pod.YML:1 a", "tsconfig.json:0 not-a-manifest", "values.yaml:0 not-a-manifest"},
		},
		"a broken document costs only itself": {
			files: map[string]string{"a.yaml": broken + "---\n" + other + "---\n" + pod + "  labels: [a]\n"},
			want:  []string{"a.yaml:16 broken", "a.yaml:5 broken", "a.yaml:7 b"},
		},
		"a broken file that is named too": {
			files: map[string]string{"a.yaml": broken}, paths: ". a.yaml missing.yaml",
			err: "a.yaml:5: invalid YAML: mapping values are not allowed in this context\nmissing.yaml: no such file or directory",
		},
		"templates": {
			files: map[string]string{
				"my chart/Chart.yaml": "", "my chart/templates/a/b.yaml": template, "my chart/templates/plain.yaml": pod,
				"my chart/templates/include.yaml": `{{ include "x" . }}`, "templates/t.yaml": pod + "---\n" + template,
			},
			want: []string{
				"my chart/templates/a/b.yaml:0 template helm template './my chart' | graceguard check -",
				"my chart/templates/include.yaml:0 template helm template './my chart' | graceguard check -",
				"my chart/templates/plain.yaml:1 a", "templates/t.yaml:1 a", "templates/t.yaml:9 template",
			},
		},
		"links": {
			files: map[string]string{
				"in/a": "->z", "in/z/pod.yaml": pod, "in/z/loop": "->..", "in/up": "->..", "in/gone": "->nowhere",
				"in/shared": "->../shared", "shared/b.yaml": other, "shared/again": "->../in/shared",
			},
			paths: "in", want: []string{"in/gone:0 link", "in/shared/b.yaml:1 b", "in/up:0 link", "in/z/pod.yaml:1 a"},
		},
		"globs": {
			files:   map[string]string{"a/test/x.yaml": pod, "a/x.dev.yaml": pod, "b/x.yaml": pod, "c/b/x.yaml": pod, "d/e/f/x.yaml": pod, "g/x.yaml": broken},
			paths:   ". g/x.yaml",
			exclude: "test *.dev.yaml ./b d/**/x.yaml g/", want: []string{"c/b/x.yaml:1 a"},
		},
		"overlays": {
			files: map[string]string{
				"base/kustomization.yaml": "resources: [pod.yaml]", "base/pod.yaml": "# The pod.\n" + pod, "base/unlisted.yaml": other,
				"prod/kustomization.yml": "bases: [../base]\nnamePrefix: prod-\npatchesStrategicMerge: [p.yaml]", "prod/p.yaml": pod + "  labels: {a: b}\n",
				"dev/Kustomization": "resources: [../base]\npatches: [{target: {kind: Pod}, patch: '- {op: add, path: /metadata/annotations, value: {a: b}}'}]",
			},
			want: []string{"base/pod.yaml:2 a dev", "base/pod.yaml:2 prod-a prod", "base/unlisted.yaml:1 b"},
		},
		"an overlay that does not build": {
			files: map[string]string{
				"base/kustomization.yaml": "resources: [pod.yaml]", "base/pod.yaml": pod, "prod/b.yaml": other, "prod/p.yaml": pod,
				"prod/kustomization.yaml": "resources: [../base, b.yaml, gone.yaml]\npatches: [{path: p.yaml}]",
			},
			want: []string{"base/pod.yaml:1 a base", "prod/b.yaml:1 b prod", "prod/kustomization.yaml:0 not-built kustomize build ./prod | graceguard check -", "prod/p.yaml:0 patch"},
		},
		"a broken kustomization that is named": {
			files: map[string]string{"kustomization.yaml": "resourcez: []"}, paths: "kustomization.yaml",
			err: `kustomization.yaml: this kustomization does not build: invalid Kustomization: json: unknown field "resourcez"`,
		},
		"a circle": {
			files: map[string]string{"a/kustomization.yaml": "resources: [../b, pod.yaml]", "a/pod.yaml": pod, "b/kustomization.yaml": "resources: [../a]"},
			want: []string{
				"a/kustomization.yaml:0 not-built kustomize build ./a | graceguard check -", "a/pod.yaml:1 a a",
				"b/kustomization.yaml:0 not-built kustomize build ./b | graceguard check -",
			},
		},
		"an alias bomb in a kustomization": {
			files: map[string]string{"kustomization.yaml": "resources: [a.yaml]", "a.yaml": aliasBomb("[]")},
			want:  []string{"a.yaml:12 broken", "kustomization.yaml:0 not-built kustomize build . | graceguard check -"},
		},
		"an anchor that contains itself, wherever kustomize would parse it": {
			files: map[string]string{
				"a/kustomization.yaml": "resources: [../loop.txt]", "b/kustomization.yaml": "transformers: [../loop.txt]",
				"c/kustomization.yaml": "patches: [{patch: '{kind: Pod, metadata: &m {labels: *m}}'}]", "loop.txt": head + "metadata: &m {name: a, labels: *m}",
			},
			want: []string{
				"a/kustomization.yaml:0 not-built kustomize build ./a | graceguard check -", "b/kustomization.yaml:0 not-built kustomize build ./b | graceguard check -",
				"c/kustomization.yaml:0 not-built kustomize build ./c | graceguard check -", "loop.txt:3 broken",
			},
		},
		"edits of what is remote": {
			files: map[string]string{
				"kustomization.yaml": `resources: [https://git.example.com/queue, a.yaml]
patchesStrategicMerge: [both.yaml, '{apiVersion: v1, kind: Pod, metadata: {name: c}}']
patches: [{path: b.yaml}, {path: ops.yaml, target: {name: d}}, {path: b.yaml, target: {name: a}}]
configMapGenerator: [{name: remote, behavior: merge, literals: [a=b]}]
secretGenerator: [{name: s, envs: [.env], files: [script.lua], options: {disableNameSuffixHash: true}}]
replicas: [{name: queue, count: 2}]
replacements: [{source: {name: queue}, targets: [{select: {name: a}}]}]`,
				"a.yaml": pod, "b.yaml": other, "both.yaml": other + "---\n" + pod, "ops.yaml": "- {op: remove, path: /spec}", "script.lua": "--- a comment",
			},
			want: []string{
				"a.yaml:1 a .", "b.yaml:0 patch kustomize build . | graceguard check -", "both.yaml:0 patch kustomize build . | graceguard check -",
				"kustomization.yaml:0 missing kustomize build . | graceguard check -", "kustomization.yaml:0 patch kustomize build . | graceguard check -",
				"kustomization.yaml:0 remote kustomize build . | graceguard check -", "kustomization.yaml:1 s .", "ops.yaml:0 patch kustomize build . | graceguard check -",
			},
		},
		"plugins": {
			files: map[string]string{
				"kustomization.yaml": "resources: [a.yaml]\ngenerators: [secrets.txt]\nhelmCharts: [{name: redis}]\n" +
					"transformers: ['{apiVersion: builtin, kind: PrefixTransformer, metadata: {name: p}, prefix: x-, fieldSpecs: [{path: metadata/name}]}']",
				"a.yaml": pod, "secrets.txt": "{apiVersion: example.com/v1, kind: Secrets, metadata: {name: s}}",
			},
			want: []string{
				"a.yaml:1 x-a .", "kustomization.yaml:0 plugin kustomize build --enable-alpha-plugins . | graceguard check -",
				"kustomization.yaml:0 plugin kustomize build --enable-helm . | graceguard check -",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, test.files)
			if test.paths == "" {
				test.paths = "."
			}
			in, err := Read(strings.Fields(test.paths), nil, strings.Fields(test.exclude)...)
			if err != nil && err.Error() != test.err || err == nil && test.err != "" {
				t.Fatalf("got the error %v, want %q", err, test.err)
			}
			if diff := cmp.Diff(test.want, describeInput(in)); err == nil && diff != "" {
				t.Error(diff, in.LeftOut)
			}
		})
	}
}

func TestABuildFetchesNothing(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	for entry, want := range map[string]Reason{
		"bases: [URL/a.yaml]": Remote, "bases: [URL/org/repo//base?ref=v1]": Remote, "components: [URL/org/repo.git]": Remote,
		"transformers: [URL/org/repo]": Remote, "patches: [{path: URL/p.yaml}]": Remote, "openapi: {path: URL/s.json}": Remote,
		"configMapGenerator: [{name: c, files: [k=URL/f]}]": Remote, "secretGenerator: [{name: c, env: URL/f}]": Remote,
		"patchesStrategicMerge: [URL/p.yaml]": Remote, "patchesJson6902: [{path: URL/p.yaml}]": Remote, "replacements: [{path: URL/r.yaml}]": Remote,
		"crds: [URL/c.json]": Remote, "configurations: [URL/c.yaml]": Remote, "generators: [URL/g.yaml]": Remote,
		"generators: [generator.yaml]": NotBuilt, "generators: [listed]": NotBuilt, "transformers: [patched]": Plugin,
		"transformers: ['{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: URL/p.yaml}']": NotBuilt,
	} {
		entry = strings.ReplaceAll(strings.ReplaceAll(entry, "?", "%3F"), "URL", server.URL)
		inFolder(t, map[string]string{
			"kustomization.yaml": "resources: [a.yaml]\n" + entry, "a.yaml": pod,
			"generator.yaml":             "{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: g}, Files: ['k=" + server.URL + "']}",
			"listed/kustomization.yaml":  "resources: [../generator.yaml]",
			"patched/p.yaml":             "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}}",
			"patched/kustomization.yaml": "resources: [p.yaml]\npatches: [{target: {name: p}, patch: '- {op: add, path: /path, value: \"" + server.URL + "\"}'}]",
		})
		in, err := Read([]string{"."}, nil, "generator.yaml", "listed", "patched")
		if err != nil || len(objectsOf(in)) == 0 || len(in.LeftOut) != 1 || in.LeftOut[0].Reason != want || requests.Load() > 0 {
			t.Errorf("%s: got %v and %+v, after %d requests", entry, err, in.LeftOut, requests.Load())
		}
	}
}

func TestDeprecatedFieldsBuildAsInKustomize(t *testing.T) {
	named := func(name string) string { return strings.Replace(pod, "name: a", "name: "+name, 1) }
	inFolder(t, map[string]string{
		"a.yaml": pod + "  annotations: {graceguard.io/margin: $(HOST)}\nspec: {hostname: a}\n---\n" + named("b") + "---\n" + named("c"),
		"p.yaml": pod + "spec: {hostname: early}\n---\n" + named("b") + "$patch: delete\n---\n" + named("c") + "$patch: delete\n",
		"kustomization.yaml": `resources: [a.yaml]
namespace: shop
namePrefix: x-
commonLabels: {team: a}
vars: [{name: HOST, objref: {apiVersion: v1, kind: Pod, name: a}, fieldref: {fieldpath: spec.hostname}}]
patches: [{patch: '{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {hostname: late}}'}]
patchesStrategicMerge: [p.yaml]
patchesJson6902: [{target: {version: v1, kind: Pod, name: x-a, namespace: shop}, patch: '- {op: add, path: /metadata/labels/json, value: b}'}]
replacements: [{source: {kind: Pod, fieldPath: metadata.labels.json}, targets: [{select: {kind: Pod}, fieldPaths: [metadata.labels.team]}]}]`,
	})
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), ".")
	if err != nil {
		t.Fatal(err)
	}
	want, _ := built.Resources()[0].MarshalJSON()
	in, err := Read([]string{"."}, nil)
	if err != nil || len(objectsOf(in)) != 1 || string(objectsOf(in)[0].JSON) != string(want) {
		t.Errorf("got %v, %v and %q, want %s", err, in.LeftOut, describeInput(in), want)
	}
}

func TestAFieldIsPlacedWhereItWasWritten(t *testing.T) {
	inFolder(t, map[string]string{
		"kustomization.yaml": "resources: [a.yaml]\npatches: [{path: p.yaml}]\nnameSuffix: -x",
		"a.yaml":             pod + "spec:\n  hostname: a\n  containers:\n  - name: first\n    image: a\n  - name: second\n    image: b\n",
		"p.yaml":             pod + "spec:\n  containers:\n  - name: added\n  - name: second\n    tty: true\n  hostname: b\n",
	})
	in, err := Read([]string{"."}, nil)
	if err != nil {
		t.Fatal(err)
	}
	built := objectsOf(in)[0]
	// Kustomize puts the patch's containers first.
	for path, want := range map[string]string{
		"spec.hostname": "p.yaml:10", "spec.containers.0.lifecycle": "p.yaml:7", "spec.containers.1": "a.yaml:10", "spec.containers.1.tty": "p.yaml:9",
		"spec.containers.1.image": "a.yaml:11", "spec.containers.2.lifecycle": "a.yaml:8", "spec.absent": "a.yaml:5",
	} {
		if file, line := built.Place(strings.Split(path, ".")...); fmt.Sprintf("%s:%d", file, line) != want {
			t.Errorf("%s is at %s:%d, want %s", path, file, line, want)
		}
	}
	if len(built.Metadata.Annotations) > 0 {
		t.Errorf("the build left %v", built.Metadata.Annotations)
	}
}

func objectsOf(in *Input) (objects []*Object) {
	for _, scope := range in.Scopes {
		objects = append(objects, scope.Objects...)
	}
	return objects
}
