package toolbox

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestReadResult(t *testing.T) {
	const gif = "R0lGODlh"
	content := func(parts string) string { return `{"content":[` + parts + `]}` }
	for i, test := range []struct {
		raw  string
		want Result
	}{
		{`{"content":[{"type":"text","text":"a"},{"type":"text","text":"b"}],"structuredContent":{}}`, Result{Text: "a\nb"}},
		{`{"content":[{"type":"text","text":"no"}],"isError":true}`, Result{Text: "no", Failed: true}},
		{`{"content":[{"type":"text"}],"structuredContent":{"a": "<` + "\xff" + `>"}}`, Result{Text: "{\"a\":\"<\uFFFD>\"}"}},
		{content(`{"type":"resource","resource":{"uri":"x:a","text":"body"}}`), Result{Text: "[resource: x:a]\nbody"}},
		{content(`{"type":"resource","resource":{"uri":"x:a","blob":"AA=="}}`), Result{Text: "[binary resource not shown: x:a]"}},
		{content(`{"type":"resource_link","uri":"x:a","name":"two\nlines"}`), Result{Text: "[link: two lines x:a]"}},
		{content(`{"type":"audio","mimeType":"audio/wav"},{"type":"smell"}`), Result{Text: "[audio not shown: audio/wav]\n[smell not shown]"}},
		{content(`{"type":"image","mimeType":"image/png","data":"` + gif + `"}`), Result{Images: []Image{{"image/gif", gif}}}},
		{content(`{"type":"image","mimeType":"image/svg+xml","data":"PHN2Zz4="}`), Result{Text: "[image not shown: image/svg+xml]"}},
		{content(`{"type":"image","data":"` + gif + strings.Repeat("A", maxImage) + `"}`), Result{Text: "[image not shown: over 5 MB]"}},
		{`{"content":7}`, failure("The tool may have run, but its result is malformed.")},
	} {
		if diff := cmp.Diff(test.want, readResult(json.RawMessage(test.raw))); diff != "" {
			t.Errorf("row %d: %s", i, diff)
		}
	}
}

func TestObjectSchema(t *testing.T) {
	for _, raw := range []string{``, `null`, `true`, `{}`, `{"type":["object","null"],"properties":null}`} {
		if got := objectSchema(json.RawMessage(raw)); got != `{"properties":{},"type":"object"}` {
			t.Errorf("%s became %s", raw, got)
		}
	}
}

func TestAliases(t *testing.T) {
	tools := []Tool{
		{Server: "a", Name: "get"}, {Server: "a", Name: "x.y"}, {Server: "b", Name: "get"},
		{Server: "c", Name: "a__get"}, {Server: "d", Name: "get", BuiltIn: true},
	}
	assignAliases(tools)
	if got, want := aliases(tools), strings.Fields("a__get_2 x_y b__get a__get get"); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAliasesAreValidAndUnique(t *testing.T) {
	valid := regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	name := rapid.StringMatching(`(x{63})?[a_.é2]{1,3}`)
	tool := rapid.Custom(func(t *rapid.T) Tool {
		return Tool{Server: name.Draw(t, "server"), Name: name.Draw(t, "name"), BuiltIn: rapid.Bool().Draw(t, "built in")}
	})
	rapid.Check(t, func(t *rapid.T) {
		tools := rapid.SliceOfN(tool, 0, 40).Draw(t, "tools")
		assignAliases(tools)
		seen := map[string]bool{}
		for _, alias := range aliases(tools) {
			if !valid.MatchString(alias) || seen[alias] {
				t.Fatalf("%q is invalid or taken", alias)
			}
			seen[alias] = true
		}
	})
}
