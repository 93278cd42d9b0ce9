package manifest

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

// scalars are those that YAML 1.1 and 1.2 read differently, and their neighbours.
var scalars = strings.Split(`a|yes|No|y|n|ON|oFF|true|False|~|null|Null||"yes"|'1'|0|-0|+7|010|08|0o17|0x1F|0b11|-0b11|1_000|_1|1__|30.0|1.5|.5|1e3|1e400|1.|`+
	`.inf|.NaN|12345678901234567890|123456789012345678901234|1:30|2024-01-02|2024-01-02T03:04:05Z|30s|10.0.0.1|-c|--|=|<<|"<<"|é|"\u2028<\t"|"\xe9"|`+
	`!!str 1|!!int "2"|! 3|!!binary aGk=|!own x|*shared|[]|{}|[on, 1]|{1: a}|{b: 1, b: 2}|`+
	`!!bool yes|!!float 1|!!str no|{k: 1, <<: *shared}|{<<: *shared, k: 1}|{<<: [{k: 2}, *shared]}|{<<: {<<: *shared, l: 3}}`, "|")

func TestValuesAreThoseThatKubectlSends(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	// kubectl has spellings of its own for keys that are huge or infinite numbers, which no field can have.
	keys := slices.DeleteFunc(slices.Clone(scalars), func(key string) bool { return len(key) > 19 || key == ".inf" || key == ".NaN" })
	var bodies []string
	for _, scalar := range scalars {
		bodies = append(bodies, "v: "+scalar, "<<: "+scalar, "v: >-\n  "+scalar)
	}
	for _, key := range keys {
		bodies = append(bodies, key+" : v")
	}
	for range 1000 {
		bodies = append(bodies, fmt.Sprintf("v:\n- %s\n- %s : %s\n  k: %s", pick(scalars), pick(keys), pick(scalars), pick(scalars)))
	}
	compared := 0
	for _, body := range bodies {
		text := []byte(pod + "shared: &shared {k: off}\n" + body + "\n")
		file := Parse("f", text)
		sent, err := yaml.YAMLToJSON(text)
		if (err != nil) != (file.Problems != nil) {
			t.Errorf("%q: kubectl's library says %v, and Parse %v", body, err, file.Problems)
		} else if err == nil {
			compared++
			if diff := cmp.Diff(decoded(t, sent), decoded(t, file.Objects[0].JSON)); diff != "" {
				t.Errorf("%q: %s", body, diff)
			}
		}
	}
	if compared < len(bodies)/2 {
		t.Errorf("only %d of %d documents were valid", compared, len(bodies))
	}
}

func TestJSONIsWhatKubectlSends(t *testing.T) {
	const written = `{"kind": "Pod", "apiVersion": "v1", "b": 1, "a\/b": [30.0, 1e2, 9007199254740993, "\u0026\ud800", null], "b": {}}`
	const want = `{"a/b":[30,100,9007199254740993,"&` + "\uFFFD" + `",null],"apiVersion":"v1","b":{},"kind":"Pod"}`
	if got := Parse("f", []byte(written)).Objects[0].JSON; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func decoded(t *testing.T, encoded []byte) (value any) {
	decoder := json.NewDecoder(strings.NewReader(string(encoded)))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%s: %v", encoded, err)
	}
	return value
}
