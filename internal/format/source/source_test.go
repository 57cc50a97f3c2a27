package source_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/baton/baton/internal/format/source"
	"github.com/baton/baton/internal/program"
)

func open(t *testing.T, files, env map[string]string) *source.Set {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "odd [name]")
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return source.Open(dir, "main.yaml", program.DefaultLimits(), env, nil)
}

func TestEnvFile(t *testing.T) {
	for text, want := range map[string]string{
		"A=1":                            "1",
		"# note\n\nexport A = b # why\n": "b",
		"B=x\nA=pa$B${B}#1\n":            "pa$B${B}#1",
		"A='a # b'\n":                    "a # b",
		"A=\"one\\ntwo\nthree\"\nB=1\n":  "one\ntwo\nthree",
		"A=1\nsecret\n":                  "baton.env: line 2 is not NAME=value",
		"A=1\n\nB=\"secret\nC=1\n":       "baton.env: line 3 is not NAME=value",
		"A=caf\xe9\n":                    "baton.env: it is not UTF-8",
	} {
		got, _, err := open(t, map[string]string{"baton.env": text}, nil).Var("A")
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestStoredSetAnswersOnlyWhatWasAsked(t *testing.T) {
	live := open(t, map[string]string{"main.yaml": "text", "other.yaml": ""}, map[string]string{"USED": "1", "UNUSED": "2"})
	_, _ = live.ReadFile("main.yaml")
	_, _ = live.Glob(".", "*.yaml")
	_, _, _ = live.Var("USED")
	var stored source.Set
	if data, err := json.Marshal(live); err != nil || json.Unmarshal(data, &stored) != nil {
		t.Fatal("the set does not survive JSON", err)
	}
	if err := os.Rename(live.Abs("main.yaml"), live.Abs("moved.yaml")); err != nil {
		t.Fatal(err)
	}

	if text, err := stored.ReadFile("main.yaml"); string(text) != "text" {
		t.Errorf("main.yaml: got %q, %v", text, err)
	}
	if _, err := stored.ReadFile("other.yaml"); err == nil {
		t.Error("a stored set read the disk")
	}
	if names, _ := stored.Glob(".", "*.yaml"); !slices.Equal(names, []string{"main.yaml", "other.yaml"}) {
		t.Errorf("the glob gives %v", names)
	}
	for name, want := range map[string]string{"USED": "1", "UNUSED": ""} {
		if got, _, _ := stored.Var(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}
