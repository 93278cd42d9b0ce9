package fix

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/text/encoding/unicode"

	"graceguard.io/graceguard/config"
	"graceguard.io/graceguard/internal/command/check"
	"graceguard.io/graceguard/internal/gather/manifest"
)

// options give every workload a sleep of 35 s and a grace of 53 s.
var options = check.Options{All: true, Config: config.Config{Defaults: config.Defaults{DeregDelay: "30s", DrainP99: "12s", Traffic: "served"}}}

type fataler interface{ Fatal(...any) }

func run(t fataler, text string, options check.Options) (string, Result) {
	file := manifest.Parse("f", []byte(text))
	input := manifest.InputOf(file)
	joined, err := check.JoinInput(input, options)
	if err != nil || file.Problems != nil {
		t.Fatal(err, file.Problems)
	}
	result, err := Fix(input, joined, options, func(string) bool { return true })
	if err != nil {
		t.Fatal(err)
	}
	if len(result.Files) > 0 {
		text = string(result.Files[0].Bytes())
	}
	return text, result
}

// sides reads a case, in which each line begins with a space, or with - or + as in a diff. Lines with ! are left unfixed.
func sides(text string) (before, after string, unfixed []string) {
	for line := range strings.Lines(text) {
		mark, rest := line[0], line[min(1, len(line)-1):]
		if mark == '!' {
			unfixed = append(unfixed, strings.TrimSpace(rest))
			continue
		}
		if mark != '+' {
			before += rest
		}
		if mark != '-' {
			after += rest
		}
	}
	return before, after, unfixed
}

func TestEveryOtherByteStays(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/edits.txtar")
	if err != nil {
		t.Fatal(err)
	}
	saves := map[string]func(string) string{
		"as typed":         func(s string) string { return s },
		"CRLF":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"CR":               func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
		"byte order mark":  func(s string) string { return "\uFEFF" + s },
		"no final newline": func(s string) string { return strings.TrimSuffix(s, "\n") },
		"UTF-16": func(s string) string {
			s, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return s
		},
	}
	for _, file := range archive.Files {
		before, after, unfixed := sides(string(file.Data))
		for name, save := range saves {
			t.Run(file.Name+"/"+name, func(t *testing.T) {
				got, result := run(t, save(before), options)
				want := save(after)
				if name == "UTF-16" && after != before {
					want = after
				}
				if diff := cmp.Diff(want, got); diff != "" {
					t.Error(diff)
				}
				if len(result.Unfixed) != len(unfixed) {
					t.Fatalf("left %+v, want %q", result.Unfixed, unfixed)
				}
				for i, left := range result.Unfixed {
					if got := fmt.Sprintf("%s %s: %s", left.Kind, left.Name, left.Message); !strings.HasPrefix(got, unfixed[i]) {
						t.Errorf("left %q, want %q", got, unfixed[i])
					}
				}
				if again, _ := run(t, got, options); again != got {
					t.Errorf("a second run gives\n%s", again)
				}
			})
		}
	}
}

func FuzzSecondRunChangesNothing(f *testing.F) {
	archive, err := txtar.ParseFile("testdata/edits.txtar")
	if err != nil {
		f.Fatal(err)
	}
	for _, file := range archive.Files {
		before, _, _ := sides(string(file.Data))
		f.Add(before)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file := manifest.Parse("f", []byte(text))
		if _, err := check.JoinInput(manifest.InputOf(file), options); err != nil || file.Problems != nil {
			return
		}
		fixed, result := run(t, text, options)
		result.UseInputLines()
		if again, _ := run(t, fixed, options); again != fixed {
			t.Errorf("a second run turns %q into %q", fixed, again)
		}
	})
}

func TestDiffOfALongFileHasOnlyTheChanges(t *testing.T) {
	const pods, addedPerPod = 300, 5
	_, result := run(t, "\uFEFF"+strings.Repeat("apiVersion: v1\nkind: Pod\nspec:\n  containers:\n  - name: a\n---\n", pods), options)
	var diff strings.Builder
	if _, err := WriteDiffs(&diff, result.Files); err != nil {
		t.Fatal(err)
	}
	added, removed := strings.Count(diff.String(), "\n+ "), strings.Count(diff.String(), "\n-")
	if added != pods*addedPerPod || removed != 0 {
		t.Errorf("the diff adds %d lines and removes %d", added, removed)
	}
}

func TestAMeshsOwnHookIsNotLeftToMend(t *testing.T) {
	_, result := run(t, `{apiVersion: v1, kind: Pod, spec: {containers: [{name: a}], initContainers: [
  {name: istio-proxy, restartPolicy: Always, lifecycle: {preStop: {exec: {command: [pilot-agent, request, POST, drain]}}}}]}}`, options)
	if len(result.Files) != 1 || len(result.Unfixed) > 0 {
		t.Errorf("got %d files and %+v", len(result.Files), result.Unfixed)
	}
}

func TestBytesThatAreNotUTF8AreNotLost(t *testing.T) {
	const text = "# caf\xe9\n{apiVersion: v1, kind: Pod, spec: {containers: [{name: a}]}}"
	got, result := run(t, text, options)
	if got != text || !result.Fails() || !strings.Contains(result.Unfixed[0].Message, "save it as UTF-8") {
		t.Errorf("got %q and %+v", got, result.Unfixed)
	}
}

func TestWriteChangesAllFilesOrNone(t *testing.T) {
	dir := t.TempDir()
	var files []File
	for i, now := range []string{"old", "edited meanwhile"} {
		name := []string{"a", "b"}[i]
		files = append(files, File{Name: filepath.Join(dir, name), before: &manifest.File{Raw: []byte("old")}, after: &manifest.File{Raw: []byte("new")}})
		if err := os.WriteFile(filepath.Join(dir, name), []byte(now), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	err := Write(files)
	kept, _ := os.ReadFile(filepath.Join(dir, "a"))
	entries, _ := os.ReadDir(dir)
	if !strings.Contains(fmt.Sprint(err), "has changed since it was read") || string(kept) != "old" || len(entries) != 2 {
		t.Errorf("got %v, with %q in a and the files %v", err, kept, entries)
	}
}

func TestAFileInUTF16GetsNoDiff(t *testing.T) {
	text, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("{apiVersion: v1, kind: Pod, spec: {containers: [{name: a}]}}")
	_, result := run(t, text, options)
	var diff strings.Builder
	if _, err := WriteDiffs(&diff, result.Files); err != nil || !result.Files[0].WasUTF16() || diff.Len() > 0 {
		t.Errorf("got the diff %q, and %v", &diff, err)
	}
}
