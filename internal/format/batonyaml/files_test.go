package batonyaml_test

import (
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func utf16(order unicode.Endianness) func(string) string {
	return func(text string) string {
		encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		return encoded
	}
}

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

func TestFilesReadAlikeHoweverTheyAreSaved(t *testing.T) {
	files := map[string]string{
		"baton.env": "# город\nCITY=東京\nTWO=\"a\nb\"\n",
		"part.yaml": "settings: { word: мир }\n",
		"good.yaml": "imports: [part.yaml]\nsteps:\n  - id: шаг\n    set:\n      text: |\n        ${settings.word} 🙂\n        ${CITY} ${TWO}\noutputs: { text: \"{{.шаг.text}}\" }\n# run\n",
		"bad.yaml":  "naem: x\nsteps:\n  - { name: 東京🙂, log: \"é {{.nope}}\", timout: 1s }\n",
	}
	want := map[string]string{
		"good.yaml": "completed\n  text = \"мир 🙂\\n東京 a\\nb\\n\"\n",
		"bad.yaml": `1:1 ‹naem› error: unknown key "naem" in the top level [key]
    did you mean "name"?
3:28 ‹.nope› error: "nope" is not in scope here [reference]
    choose from baton, inputs, run
3:38 ‹timout› error: unknown key "timout" in a log step [key]
    did you mean "timeout"?
`,
	}
	for name, save := range map[string]func(string) string{
		"UTF-8":          strings.Clone,
		"CRLF":           crlf,
		"CR":             func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
		"BOM":            func(text string) string { return "\uFEFF" + text },
		"UTF-16LE, CRLF": func(text string) string { return utf16(unicode.LittleEndian)(crlf(text)) },
		"UTF-16BE":       utf16(unicode.BigEndian),
	} {
		dir := t.TempDir()
		for file, text := range files {
			write(t, filepath.Join(dir, file), save(text))
		}
		for file, want := range want {
			if got := outcome(t, dir, file, files[file]); got != want {
				t.Errorf("%s as %s gives\n%swant\n%s", file, name, got, want)
			}
		}
	}
}

func TestUnreadableFilesAreRefusedByName(t *testing.T) {
	nested := func(open, shut string, n int) string {
		return "steps: [ { set: { a: " + strings.Repeat(open, n) + "1" + strings.Repeat(shut, n) + " } } ]"
	}
	for name, c := range map[string]struct{ text, want string }{
		"Latin-1":              {"steps:\n  - log: caf\xe9\n", "main.yaml:2:13: error: the file is not UTF-8"},
		"Latin-1 after a BOM":  {"\uFEFFsteps:\n  - log: caf\xe9\n", "main.yaml:2:13: error: the file is not UTF-8"},
		"UTF-16 with no BOM":   {utf16(unicode.LittleEndian)("steps: []\n")[2:], "main.yaml:1:2: error: the file is not UTF-8"},
		"no-break spaces":      {"steps:\n\u00a0\u00a0- log: a\n", "main.yaml:2:1: error: this is a no-break space"},
		"no-break after a key": {"name:\u00a0x\nsteps: [ { log: a } ]\n", "main.yaml:1:6: error: this is a no-break space"},
		"Markdown fence":       {"```yaml\nsteps: [ { log: a } ]\n```\n", "main.yaml:1:1: error: a Markdown fence"},
		"control character":    {"steps:\n  - log: a\x1b[0m\n", "main.yaml:2:11: error: YAML does not allow the character U+001B"},
		"size":                 {strings.Repeat("# padding\n", 1<<20), "BATON_MAX_FILE_BYTES"},
		"nested maps":          {nested("{ a: ", " }", 70), "BATON_MAX_NESTING"},
		"nested lists":         {nested("[", "]", 70), "BATON_MAX_NESTING"},
		"very deep":            {nested("[", "]", 100_000), "BATON_MAX_NESTING"},
		"branches":             {"policy: { max_fan_out: 1 }\nsteps: [ { parallel: [ { log: a }, { log: b } ] } ]", "policy.max_fan_out"},
	} {
		dir := t.TempDir()
		write(t, filepath.Join(dir, "main.yaml"), c.text)
		if _, err := compile(dir, "main.yaml"); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v, want only %q", name, err, c.want)
		}
	}
}
