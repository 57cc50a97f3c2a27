package lang_test

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/baton/baton/internal/format/batonyaml/lang"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/testkit"
	"github.com/baton/baton/internal/value"
)

// What conditions and templates mean is tested in ../testdata.

func TestMain(m *testing.M) { testkit.RunSeeded(m) }

// env is a scope that is known at load.
type env map[string]any

func (e env) Bind(ref *lang.Ref) {
	ref.Read = func(program.Scope) any { return value.Get(map[string]any(e), ref.Path...) }
}
func (env) Names() []string           { return []string{"a", "n"} }
func (env) Expand(text string) string { return text }

var (
	scope = env{"a": map[string]any{"b": []any{"x", nil}}, "n": json.Number("2")}
	limit = program.DefaultLimits().OutputBytes
)

func soup(tokens string) *rapid.Generator[string] {
	token := rapid.SampledFrom(append(strings.Fields(tokens), " ", " ", "\n", "\u00a0", "\xff"))
	return rapid.Map(rapid.SliceOfN(token, 0, 8), func(tokens []string) string { return strings.Join(tokens, "") })
}

func TestAnyConditionIsRefusedOrHasAnOpposite(t *testing.T) {
	sources := soup(`a a.b n 1 null true ! ( ) && || & == != < >= , ' " {{ }} {{.a}} {{- . ${X} exists( default( contains( not é`)
	rapid.Check(t, func(t *rapid.T) {
		for _, source := range rapid.SliceOfN(sources, 50, 50).Draw(t, "sources") {
			cond, err := lang.Cond(source, scope)
			if err != nil || cond.Source == "" {
				continue
			}
			if opposite, err := lang.Cond("!("+source+")", scope); err == nil && opposite.Test(nil) == cond.Test(nil) {
				t.Fatalf("%q and its negation agree", source)
			}
		}
	})
}

func TestAnyTemplateIsRefusedOrRendersWithoutGoShowing(t *testing.T) {
	action := soup(`.a .a.b .n . $ $x $.n := = | ( ) "s" 1 1.5 nil - .a-b if else end range with index len default printf slice and eq "%d" /* */ " }}`)
	rapid.Check(t, func(t *rapid.T) {
		for range 30 {
			source := "{{" + strings.Join(rapid.SliceOfN(action, 1, 3).Draw(t, "actions"), "}}x{{") + "}}"
			template, err := lang.NewTemplate(source, scope, limit)
			if err != nil {
				continue
			}
			text, err := template.Text(nil)
			if err != nil {
				text = err.Error()
			}
			for _, leak := range []string{"<no value>", "<nil>", "runtime error", "rendering", "_ref", "_print"} {
				if strings.Contains(text, leak) {
					t.Fatalf("%q gives %q", source, text)
				}
			}
		}
	})
}

func TestTemplateStopsAtItsLimit(t *testing.T) {
	template, err := lang.NewTemplate("{{range 100}}text{{end}}", scope, program.Limit{Name: "LIMIT", Max: 10})
	if err != nil {
		t.Fatal(err)
	}
	if text, err := template.Text(nil); err == nil || !strings.Contains(err.Error(), "LIMIT") {
		t.Errorf("got %q, %v; want the limit's name", text, err)
	}
}
