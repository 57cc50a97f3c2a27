package expr

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/testkit"
	"github.com/baton/baton/internal/value"
)

func TestMain(m *testing.M) { testkit.RunSeeded(m) }

type scope map[string]any

func (s scope) Step(slot string) any     { return value.Get(s["steps"], slot) }
func (s scope) Var(name program.Var) any { return s[string(name)] }

func scopeOf(text string) scope {
	var s scope
	if err := value.Decode([]byte(text), &s); err != nil {
		panic(err)
	}
	return s
}

var sample = scopeOf(`{
	"inputs": {"n": 5, "zero": 0.0, "name": "Zoë", "empty": "", "none": null, "list": [1, {"a": 2}], "no": [],
		"same": [1.0, {"a": 2e0}], "sly": "{{n}} $input.n", "big": 9007199254740993, "_workflowFsRoot": "/w"},
	"steps": {"get-it": {"total": 1.10, "length": "own", "ok": true, "outputs": 7}},
	"item": null, "index": 0}`)

func node(t *testing.T, yaml string) *yamldoc.Node {
	t.Helper()
	var problems diag.List
	root := yamldoc.Parse("f", []byte("v: "+yaml), program.DefaultLimits(), &problems)
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	return root.Get("v")
}

func quoted(text string) *yamldoc.Node {
	return &yamldoc.Node{Kind: yamldoc.Scalar, Text: text, Pos: diag.Pos{File: diag.NewFile("f", text), Line: 1, Column: 1}}
}

func TestMapping(t *testing.T) {
	for yaml, want := range map[string]string{
		`$input.n`:                           `5`,
		`$steps.get-it.total`:                `1.10`,
		`[1.10, "1.10", 007, true, ~, a $b]`: `[1.10,"1.10","007",true,null,"a $b"]`,
		`$input.list.1.a`:                    `2`,
		`[$input.list.length, $input.name.length, $steps.get-it.length]`:     `[2,3,"own"]`,
		`[$input.nope, $input.list.2, $input.list.-1, $input.n.length]`:      `[null,null,null,null]`,
		`{a: $input.nope, b: $input.none, c: $input.none.x, d: $steps.nope}`: `{"b":null}`,
		`{item: $item, index: $index, dir: $run.workspace}`:                  `{"dir":"/w","index":0,"item":null}`,
		`[$$5, $$input.n, $$$]`:                                   `["$5","$input.n","$$"]`,
		`{kind: literal, value: [$input.n, $$, {kind: literal}]}`: `["$input.n","$$",{"kind":"literal"}]`,
		`{kind: other, value: $input.n}`:                          `{"kind":"other","value":5}`,
	} {
		var problems diag.List
		if got, _ := Mapping(node(t, yaml), &problems).Get(sample); value.JSON(got) != want || len(problems) > 0 {
			t.Errorf("%s gives %s, want %s %v", yaml, value.JSON(got), want, problems)
		}
	}
}

func TestConditions(t *testing.T) {
	for want, conditions := range map[bool][]string{
		true: {
			`true`, `$input.n == 5.0`, `$input.n>=5&&$input.n<=5`, `$input.n != "5"`, `$input.n > -1e3`, `"10" < "9"`,
			`$input.big > 9007199254740992`, `$input.list == $input.same`, `$input.nope == null`, `$input.no`,
			`true || false && false`, `!$input.zero`, `!!$input.name == true`, `'it\'s' == "it's"`, `"\d" == '\\d'`,
			"$steps.get-it.ok\n&& $index == 0", `($input.n || false) == true`,
		},
		false: {
			`false`, `null`, `0`, `$input.empty`, `$input.nope`, `$item`, `$input.n == "5"`, `"1.0" == "1"`, `1 == true`,
			`$input.zero == false`, `$input.n < "6"`, `null <= null`, `true >= false`, `$input.list == $input.no`,
			`$input.list <= $input.list`, `(true || false) && false`, `$input.n < 5`, `$input.n > 5`, `$input == $input.list`,
		},
	} {
		for _, text := range conditions {
			var problems diag.List
			if got := Holds(Condition(quoted(text), &problems), sample); got != want || len(problems) > 0 {
				t.Errorf("%s is %v %v", text, got, problems)
			}
		}
	}
	if !Holds(Condition(node(t, "True"), nil), sample) {
		t.Error("a YAML boolean is not a constant")
	}
}

func TestPrompts(t *testing.T) {
	for text, want := range map[string]string{
		`$input.name. Hello`: `Zoë. Hello`,
		`$input.nope!`:       `!`,
		`$5 for $input.n`:    `$5 for $input.n`,
		`$$input.n {{n}}`:    `$input.n 5`,
		`{{ input.n }} {{steps.get-it.total}} {{list}}`: `5 1.10 [1,{"a":2}]`,
		`[{{none}}{{item}}] {{index}} {{ nope.x }}`:     `[] 0 {{ nope.x }}`,
		`$input.sly {{sly}}`:                            `{{n}} $input.n {{n}} $input.n`,
		`a{{#n}}b{{^zero}}{{n}}{{/zero}}c{{/n}}d`:       `ab5cd`,
		`{{#nope}}x{{/nope}}{{^n}}y{{/n}}`:              ``,
		`{"a":{{n}}} {{"b": 1}} {{`:                     `{"a":5} {{"b": 1}} {{`,
	} {
		var problems diag.List
		if got, _ := Prompt(text, quoted(text), &problems).Get(sample); got != want || len(problems) > 0 {
			t.Errorf("%s gives %s, want %s %v", text, got, want, problems)
		}
	}
	if got, _ := Prompt("{{item}}", quoted(""), nil).Get(scope{}); got != "{{item}}" {
		t.Errorf("outside a map, the item is %q", got)
	}
}

func TestWords(t *testing.T) {
	for yaml, want := range map[string]string{
		`$run.workspace/out`: `/w/out`, `$index.txt`: `0.txt`, `1.10`: `1.10`, `$$input`: `$input`, `$HOME`: `$HOME`, `"{{n}}"`: `{{n}}`, `""`: ``,
	} {
		var problems diag.List
		if got, _ := Word(node(t, yaml), &problems).Get(sample); got != want || len(problems) > 0 {
			t.Errorf("%s gives %s, want %s %v", yaml, got, want, problems)
		}
	}
}

func TestMistakes(t *testing.T) {
	word := func(n *yamldoc.Node, problems *diag.List) Value { return Word(n, problems) }
	prompt := func(n *yamldoc.Node, problems *diag.List) Value { return Prompt(n.Text, n, problems) }
	for _, test := range []struct {
		parse             func(*yamldoc.Node, *diag.List) Value
		yaml, where, says string
	}{
		{Mapping, `$5`, "error 4", "write $$"},
		{Mapping, `$inputs.a`, "error 4", "did you mean $input?"},
		{Mapping, `$steps`, "error 4", "name the step"},
		{Mapping, `${{ input.a }}`, "error 4", "no braces"},
		{Mapping, `$input.a/b`, "error 12", "one whole reference"},
		{Mapping, `$input.a[0]`, "error 12", "$input.a.0"},
		{Mapping, `$index.a`, "error 4", "cannot follow"},
		{Mapping, `$steps.x.outputs.y`, "warning 4", "its id: $steps.x.y"},
		{Mapping, `{kind: literal}`, "error 11", "kind and value"},
		{Condition, `[a]`, "error 4", "must be an expression"},
		{Condition, `$input.a = 1`, "error 13", "compare with =="},
		{Condition, `$input.a === 1`, "error 13", "write =="},
		{Condition, `$input.a and $input.b`, "error 13", "write &&"},
		{Condition, `$input.a == done`, "error 16", "needs quotes"},
		{Condition, `$input.a + 1`, "error 13", "arithmetic"},
		{Condition, `1 < 2 <= 3`, "error 10", "chained"},
		{Condition, `$foo`, "error 4", "choose from"},
		{Condition, `1 == "a`, "error 9", "never closed"},
		{Condition, `(1 == 1`, "error 4", "closing bracket"},
		{Condition, `1 &&`, "error 4", "needs a value"},
		{Condition, strings.Repeat("(", 1000), "error 4", "nesting"},
		{prompt, `a {{#x}} b`, "error 6", "end it with {{/x}}"},
		{prompt, `a {{/x}} b`, "warning 6", "closes no section"},
		{prompt, `$inputs.a b`, "warning 4", "did you mean $input?"},
		{prompt, "a" + strings.Repeat("{{#x}}", 1000), "error 4", "levels of sections"},
		{word, `[a]`, "error 4", "must be text"},
	} {
		var problems diag.List
		if test.parse(node(t, test.yaml), &problems); len(problems) != 1 {
			t.Errorf("%.40s: want one problem, got %v", test.yaml, problems)
			continue
		}
		d := problems[0]
		if where := fmt.Sprint(d.Severity, " ", d.Column); where != test.where || !strings.Contains(d.Message+d.Hint, test.says) {
			t.Errorf("%.40s: %s: %s (%s)", test.yaml, where, d.Message, d.Hint)
		}
	}
}

func TestRefsAndNil(t *testing.T) {
	v := List{nil, Object{{"a", nil}}, Text(nil), Condition(quoted("!$item && $index > 1"), nil), Prompt("$input {{#a}}{{b}}{{/a}}", quoted(""), nil)}
	var got []string
	for _, ref := range Refs(v) {
		got = append(got, fmt.Sprint(ref.Source, " ", ref.InTag()))
	}
	if want := "$item false,$index false,$input false,{{#a}} true,{{b}} true"; strings.Join(got, ",") != want {
		t.Errorf("the references are %q", got)
	}
	if got, _ := v[:3].Get(sample); value.JSON(got) != `[null,{},""]` || Holds(nil, sample) || Refs(nil) != nil {
		t.Errorf("nil is not as what is missing: %v", got)
	}
}

func drawCondition(t *rapid.T, depth int) Value {
	switch rapid.IntRange(0, min(depth+3, 7)).Draw(t, "form") {
	case 0:
		return Literal{rapid.SampledFrom([]any{nil, true, false}).Draw(t, "keyword")}
	case 1:
		return Literal{json.Number(rapid.StringMatching(`-?(0|[1-9][0-9]?)(\.[0-9])?(e[+-]?[0-9])?`).Draw(t, "number"))}
	case 2:
		return Literal{rapid.StringMatching(`[aé"'\\\n&|()$ ]{0,5}`).Draw(t, "string")}
	case 3:
		path := rapid.SliceOfN(rapid.StringMatching(`[a-c0-9_-]{1,3}`), 1, 3).Draw(t, "path")
		return &Ref{Root: Steps, Step: path[0], Path: path[1:], Source: "$steps." + strings.Join(path, ".")}
	case 4:
		return Not{drawCondition(t, depth-1)}
	}
	op := rapid.SampledFrom(append([]string{"&&", "||"}, comparisons...)).Draw(t, "op")
	return Binary{op, drawCondition(t, depth-1), drawCondition(t, depth-1)}
}

// printed writes a condition with no brackets but those that it needs in a place
// that binds so tightly.
func printed(v Value, tightness int) string {
	switch v := v.(type) {
	case *Ref:
		return v.Source
	case Not:
		return "!" + printed(v.Value, 3)
	case Binary:
		own, left := 2, 3
		if loose, logical := map[string]int{"||": 0, "&&": 1}[v.Op]; logical {
			own, left = loose, loose
		}
		text := printed(v.Left, left) + v.Op + printed(v.Right, own+1)
		if own < tightness {
			return "(" + text + ")"
		}
		return text
	}
	constant, _ := v.Get(nil)
	if text, ok := constant.(string); ok {
		return strconv.Quote(text)
	}
	return value.JSON(constant)
}

func TestAPrintedConditionParsesBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var problems diag.List
		want := drawCondition(t, 5)
		got := Condition(quoted(printed(want, 0)), &problems)
		for _, ref := range Refs(got) {
			ref.Pos = diag.Pos{}
		}
		if !reflect.DeepEqual(got, want) || len(problems) > 0 {
			t.Fatalf("%s is read as %s %v", printed(want, 0), printed(got, 0), problems)
		}
	})
}

func TestAnyTextIsReadOrRefused(t *testing.T) {
	pieces := strings.Split(`$ $input $steps $run. . n 1 - ( ) ! = < && " \ é € {{ }} {{#n}} {{/n}} {{n}}`, " ")
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 12).Draw(t, "pieces"), "")
		var problems diag.List
		if Holds(Condition(quoted(text), &problems), sample); problems.Errors() > 1 {
			t.Fatalf("one mistake led to more: %v", problems)
		}
		Mapping(quoted(text), &problems).Get(sample)
		if got, _ := Prompt(text, quoted(text), &problems).Get(scope{}); !strings.ContainsAny(text, "$#") && got != text {
			t.Fatalf("with nothing to look up, %q became %q", text, got)
		}
	})
}
