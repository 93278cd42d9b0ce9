package manifest

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
)

const (
	head = "apiVersion: v1\nkind: Pod\n"
	pod  = head + "metadata:\n  name: a\n"
)

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestObjectsAndTheirLines(t *testing.T) {
	const podJSON = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a"}}`
	for name, test := range map[string]struct{ text, want string }{
		"plain":            {pod, "Pod a:4"},
		"CRLF":             {strings.ReplaceAll(pod+"---\n"+pod, "\n", "\r\n"), "Pod a:4 Pod a:9"},
		"byte order marks": {"\uFEFF" + pod + "---\n\uFEFF" + pod + "\uFEFF---\n" + pod, "Pod a:4 Pod a:9 Pod a:14"},
		"UTF-16":           {utf16(pod), "Pod a:4"},
		"empty documents":  {"---\n# none\n--- # here\n\n---\n" + pod + "...\n---\n", "Pod a:9"},
		"line separator":   {"# a\u2028\n" + pod, "Pod a:5"},
		"last key wins":    {pod + "  name: b\n", "Pod b:5"},
		"merge":            {head + "x: &x\n  name: b\nmetadata:\n  <<: *x\n", "Pod b:4"},
		"merge overridden": {head + "x: &x\n  name: b\nmetadata:\n  <<: [*x]\n  name: c\n", "Pod c:7"},
		"flow style":       {"{apiVersion: v1, kind: Pod,\n metadata: {name: a}}", "Pod a:2"},
		"JSON stream":      {podJSON + podJSON + "\n" + podJSON, "Pod a:1 Pod a:1 Pod a:2"},
		"JSON documents":   {podJSON + "\n---\n" + podJSON, "Pod a:1 Pod a:3"},
		"JSON escapes":     {"{\n\t\"x\": \"\\ud83d\\ude00\\/\",\n\t" + podJSON[1:], "Pod a:3"},
		"list":             {"apiVersion: v1\nkind: List\nitems:\n- " + podJSON + "\n- " + podJSON, "Pod a:4 Pod a:5"},
		"typed list":       {"apiVersion: v1\nkind: PodList\nitems:\n- metadata:\n    name: a\n", "Pod a:5"},
		"indented items":   {"items:\n  - " + podJSON + "\n# next\n\n  -\n    " + podJSON + "\nkind: List\napiVersion: v1\n", "Pod a:2 Pod a:6"},
		"anchor in a list": {"kind: List\nitems:\n- &p " + podJSON + "\n- *p\n", "Pod a:3 Pod a:3"},
		"dash in a string": {"kind: List\nitems:\n- x: 'a\n- b'\n  apiVersion: v1\n  kind: Pod\n  metadata: {name: a}\n", "Pod a:7"},
		"items of no list": {pod + "items:\n- " + podJSON + "\n", "Pod a:4"},
		"JSON list":        {"{\"items\": [\n" + podJSON + ",null,\n" + podJSON + "], \"kind\": \"List\"}", "Pod a:2 Pod a:3"},
		"empty list":       {"apiVersion: v1\nkind: List\nitems: []\n", ""},
		"braces in text":   {pod + "  annotations:\n    a: '{{ .x }}'\n    b: |\n      {{ if .x }}\n    c: x {{ y }}\n# {{ z }}\n", "Pod a:4"},
		"chart":            {"apiVersion: v2\nname: shop\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			file := Parse("f", []byte(test.text))
			var got []string
			for _, object := range file.Objects {
				got = append(got, fmt.Sprintf("%s %s:%d", object.Kind, object.Metadata.Name, object.Line("metadata", "name")))
			}
			if strings.Join(got, " ") != test.want || file.Problems != nil {
				t.Errorf("got %q and %v, want %q", got, file.Problems, test.want)
			}
		})
	}
}

func aliasBomb(leaf string) string {
	text := pod + "a0: &a0 " + leaf + "\n"
	for i := 1; i < 30; i++ {
		text += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	return text
}

func TestProblemsNameTheirLine(t *testing.T) {
	for name, test := range map[string]struct {
		text string
		want []string
	}{
		"unquoted values": {pod + "  annotations:\n    a: 30\n    b: yes\n", []string{
			`f:6: metadata.annotations.a is a number, not a string, and the API server refuses that; put it in quotes: "30"`,
			`f:7: metadata.annotations.b is a boolean, not a string, and the API server refuses that; put it in quotes: "yes"`,
		}},
		"wrong type":          {pod + "  labels: [a]\n", []string{"f:5: metadata.labels must be a mapping, not a list"}},
		"each document":       {pod + " b: 1\n---\n" + pod + "  a: b: c\n", []string{"f:5: invalid YAML", "f:11: invalid YAML"}},
		"deep in a block":     {pod + "spec:\n  a:\n    b: [1]\n    c: [2]\n   d: 3\n  e: 4\n", []string{"f:9: invalid YAML"}},
		"unknown anchor":      {pod + "a: 1\nb: *x\nc: 2\n", []string{"f:1: invalid YAML: unknown anchor 'x'"}},
		"tab":                 {pod + "spec:\n\ta: 1\n", []string{"f:6: invalid YAML: found character that cannot start any token; indent with spaces"}},
		"no-break space":      {"apiVersion:\u00a0v1\nkind: Pod\n", []string{"replace the no-break space"}},
		"JSON":                {"{\n\"kind\": \"Pod\"\n\"a\": 1}", []string{"f:3: invalid JSON"}},
		"truncated JSON":      {"{\n\"kind\": \"Pod\",\n", []string{"invalid JSON: unexpected EOF"}},
		"template value":      {pod + "  namespace: {{ .Release.Namespace }}\n", []string{"f:5: this is an unrendered template"}},
		"template block":      {"{{- if .Values.on }}\n" + pod + "{{- end }}\n", []string{"f:1: this is an unrendered template"}},
		"template include":    {pod + "  labels:\n    {{- include \"x\" . | nindent 4 }}\n", []string{"f:6: this is an unrendered template"}},
		"template in a name":  {head + "metadata:\n  name: a-{{ .Release.Name }}\n", []string{"f:4: this is an unrendered template"}},
		"template in quotes":  {head + "a: \"{{ include \"x\" . }}\"\n", []string{"this is an unrendered template"}},
		"no template":         {pod + "data: |\n  {{ if .x }}\na: b: c\n", []string{"f:7: invalid YAML"}},
		"stray separator":     {pod + "---\nspec: {}\n", []string{"f:6: this document has no apiVersion and kind"}},
		"missing separator":   {pod + pod, []string{"f:6: this document already has a kind, on line 2"}},
		"text on a separator": {pod + "--- x\n", []string{"f:5: kubectl allows only a comment"}},
		"text after the end":  {pod + "...\n" + pod, []string{"f:6: invalid YAML"}},
		"no kind":             {"apiVersion: v1\nmetadata: {}\n", []string{"f:1: this object needs both"}},
		"item without kind":   {"apiVersion: v1\nkind: List\nitems:\n- spec: {}\n", []string{"f:4: this item needs both"}},
		"two lists in one":    {strings.Repeat("kind: List\nitems:\n- {apiVersion: v1, kind: Pod}\n", 2), []string{"f:4: this document already has a kind"}},
		"item of a long list": {"kind: List\nitems:\n" + strings.Repeat("- {apiVersion: v1, kind: Pod} # "+strings.Repeat("x", 1<<10)+"\n", 1<<10) + "- a: b: c\n", []string{"f:1027: invalid YAML"}},
		"aliases add up":      {strings.Repeat(pod+"a: &a "+strings.Repeat("x", 1<<20)+"\nb: [*a, *a, *a, *a, *a, *a]\n---\n", 4), []string{"f:20: aliases expand"}},
		"alias bomb":          {aliasBomb("[]") + "---\n" + aliasBomb("[]"), []string{"f:12: aliases expand to more than the limit of 16 MiB"}},
		"bomb of long text":   {aliasBomb(strings.Repeat("x", 1<<20)), []string{"f:7: aliases expand"}},
		"alias cycle":         {pod + "a: &a [*a]\n", []string{"f:5: the anchor a contains itself"}},
		"30 MB in flow style": {pod + "a: [" + strings.Repeat("1,", 15_000_000) + "1]", []string{"f:1: this document has more than the limit of 500000 values"}},
		"the same in JSON":    {`{"a": [` + strings.Repeat("1,", maxValues) + "1]}", []string{"f:1: this document has more than the limit"}},
		"deep nesting":        {pod + "a: " + strings.Repeat("[", 20000), []string{"f:5: invalid YAML: exceeded max depth"}},
	} {
		t.Run(name, func(t *testing.T) {
			got := strings.Split(fmt.Sprint(errors.Join(Parse("f", []byte(test.text)).Problems...)), "\n")
			if len(got) != len(test.want) {
				t.Fatalf("got %q, want %q", got, test.want)
			}
			for i, want := range test.want {
				if !strings.Contains(got[i], want) {
					t.Errorf("got %q, want %q", got[i], want)
				}
			}
		})
	}
}

func TestDecodeNamesTheField(t *testing.T) {
	for field, want := range map[string]string{
		"hostPID: on":                                    "<nil>",
		"terminationGracePeriodSeconds: 45.0":            "<nil>",
		`terminationGracePeriodSeconds: "45"`:            "f:6: spec.terminationGracePeriodSeconds must be a whole number, not a string",
		"terminationGracePeriodSeconds: 4.5":             "f:6: spec.terminationGracePeriodSeconds must be a whole number, and 4.5 is not one that fits",
		`terminationGracePeriodSeconds: "{{ .grace }}"`:  "f:6: " + templateMessage,
		"overhead: {cpu: lots}":                          "f:6: spec.overhead.cpu is not valid: quantities must match",
		"containers: [{env: [{name: PORT, value: 80}]}]": "f:6: spec.containers.0.env.0.value is a number",
	} {
		err := Parse("f", []byte(pod+"spec:\n  "+field)).Objects[0].Decode(new(corev1.PodSpec), "spec")
		if !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", field, err, want)
		}
	}
}

func TestOnlyACustomResourceKeepsItsStatus(t *testing.T) {
	const rest = "metadata: {managedFields: [{manager: m}], name: a}\nstatus: {phase: x}\n"
	objects := Parse("f", []byte(head+rest+"---\napiVersion: graceguard.io/v1alpha1\nkind: DrainProfile\n"+rest)).Objects
	for i, want := range []string{"null", `{"phase":"x"}`} {
		status, fields := objects[i].Value("status"), objects[i].Value("metadata", "managedFields")
		if string(status) != want || string(fields) != "null" || objects[i].Metadata.Name != "a" {
			t.Errorf("got %s", objects[i].JSON)
		}
	}
}

type endless struct{}

func (endless) Read(buffer []byte) (int, error) { return len(buffer), nil }

func TestEndlessInputIsRefused(t *testing.T) {
	_, err := Read([]string{StdinArgument}, endless{})
	if want := "<stdin>: larger than the limit of 64 MiB; split it"; fmt.Sprint(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{pod, pod + "a: &a {b: [c, 'd', \"e\"]}\nf: !!str |\n  g\nh:\n  <<: *a\n", `{"kind":"List","items":[{"kind":"a","apiVersion":"b"}]}`, "a: {{ b }}\r\n---\n? x"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		file := Parse("f", raw)
		var visit func(*Node)
		visit = func(node *Node) {
			if node.KeyStart < 0 || node.Start > node.End || int(node.End) > len(file.Text) {
				t.Fatalf("%+v lies outside the text", node)
			}
			for i := range node.Children {
				visit(&node.Children[i])
			}
		}
		for _, object := range file.Objects {
			visit(object.Node.Root())
		}
	})
}
