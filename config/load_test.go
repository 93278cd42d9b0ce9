package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func load(t *testing.T, text string) (Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "defaults:\n  mode: audit\n  margin: 10\n  sidecars: []\ngraceCeiling: 15m\n"
	want := Config{Defaults: Defaults{Mode: "audit", Margin: "10", Sidecars: []string{}}, GraceCeiling: "15m"}
	for name, text := range map[string]string{
		"clean":           clean,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"byte order mark": "\ufeff" + clean,
		"empty documents": "---\n# ours\n---\n" + clean + "---\n",
		"JSON":            `{"defaults": {"mode": "audit", "margin": 10, "sidecars": []}, "graceCeiling": "15m"}`,
	} {
		if got, err := load(t, text); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
	if got, err := load(t, "# nothing yet\n"); err != nil || !cmp.Equal(got, Config{}) {
		t.Errorf("an empty file: got %+v, %v", got, err)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, wants := range map[string][]string{
		"defaults:\n  margn: 3\n  buffer: 1,5\n":   {"line 2", "margn", "the keys are", `defaults.buffer is "1,5"`},
		"mode: audit\n":                            {"line 1", "the keys are defaults, graceCeiling and helpURL"},
		"defaults: {mode: strict}\n":               {"only by the namespace label"},
		"defaults: {sidecars: proxy}\n":            {"a list"},
		"graceCeiling: 1\ngraceCeiling: 2\n":       {"already defined"},
		"graceCeiling: 1\n---\ngraceCeiling: 2\n":  {"more than one document"},
		"defaults: [\n":                            {"line"},
		strings.Repeat("# padding padding\n", 1e5): {"1 MiB"},
	} {
		_, err := load(t, text)
		for _, want := range append(wants, "config.yaml") {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%.40q: got %v, want %q in it", text, err, want)
			}
		}
	}
}
