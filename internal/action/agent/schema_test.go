package agent

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/baton/baton/internal/testkit"
	"github.com/baton/baton/internal/value"
)

func TestMain(m *testing.M) { testkit.RunSeeded(m) }

func compile(text string) (*Schema, error) {
	var document map[string]any
	if err := value.Decode([]byte(text), &document); err != nil {
		return nil, err
	}
	return NewSchema(document)
}

func mustCompile(t *testing.T, text string) *Schema {
	t.Helper()
	schema, err := compile(text)
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

const scoreSchema = `{
	"required": ["score"],
	"properties": {
		"score": {"type": "integer", "minimum": 1},
		"tag": {"type": "string", "pattern": "^v[0-9]+$"},
		"share": {"type": "number", "maximum": 1},
		"day": {"type": "string", "format": "date"},
		"files": {"type": "array", "items": {"$ref": "#/$defs/file"}}
	},
	"$defs": {"file": {"type": "object", "required": ["line"], "properties": {"line": {"type": "integer", "maximum": 99}}}}
}`

func TestAnswer(t *testing.T) {
	schema := mustCompile(t, scoreSchema)
	for _, c := range []struct{ name, reply, want, miss string }{
		{name: "fenced", reply: "Sure:\n```json\n{\"score\": 2}\n```", want: `{"score":2}`},
		{name: "the last that fits", reply: `{"score":1} or {"score":2}, not {"score":0}`, want: `{"score":2}`},
		{name: "after an open brace", reply: `if x { then {"score":2}`, want: `{"score":2}`},
		{name: "every digit", reply: `{"score":9007199254740993}`, want: `{"score":9007199254740993}`},
		{name: "minimum", reply: `{"score":0}`, miss: "at '/score': minimum"},
		{name: "pattern", reply: `{"score":1,"tag":"one"}`, miss: "at '/tag'"},
		{name: "format", reply: `{"score":1,"day":"today"}`, miss: "at '/day'"},
		{name: "nested in $defs", reply: `{"score":1,"files":[{"line":1},{"line":100}]}`, miss: "at '/files/1/line': maximum"},
		{name: "all findings", reply: `{"tag":1}`, miss: "want string; missing property 'score'"},
		{name: "prose", reply: "ten out of ten", miss: "no JSON object"},
		{name: "inside another", reply: `{"before":{"score":1}}`, miss: "missing property 'score'"},
		{name: "inside an unfinished one", reply: `{"before":{"score":1},"score":`, miss: "no JSON object"},
		{name: "inside one that breaks later", reply: `{"before":{"score":1},"score":None}`, miss: "no JSON object"},
		{name: "inside one that broke earlier", reply: `{"score":None,"before":{"score":1}}`, miss: "no JSON object"},
		{name: "vast exponent", reply: `{"score":1,"share":1e999999999}`, miss: "1e999999999"},
	} {
		t.Run(c.name, func(t *testing.T) {
			answer, err := schema.Answer(c.reply)
			if c.miss == "" && (err != nil || value.JSON(answer) != c.want) || c.miss != "" && (err == nil || !strings.Contains(err.Error(), c.miss)) {
				t.Errorf("got %s, %v; want %s%s", value.JSON(answer), err, c.want, c.miss)
			}
		})
	}
}

// Among prose, misfits and broken objects, the answer is the last that fits.
func TestAnswerIsTheLastFit(t *testing.T) {
	schema := mustCompile(t, scoreSchema)
	noise := rapid.SampledFrom([]string{
		"Here it is:", "```json", `a "quote`, "}", "{placeholder}", "готово", "[1, 2]",
		`{"old": {"score": 5}}`, `{"score": oops, "old": {"score": 5}}`, `{'old': {"score": 5}}`,
	})
	rapid.Check(t, func(t *rapid.T) {
		var reply strings.Builder
		var want map[string]any
		for range rapid.IntRange(0, 8).Draw(t, "pieces") {
			if rapid.Bool().Draw(t, "noisy") {
				reply.WriteString(noise.Draw(t, "noise") + "\n")
				continue
			}
			score := rapid.IntRange(-3, 3).Draw(t, "score")
			object := map[string]any{"score": value.Int(score), "note": rapid.StringOf(rapid.RuneFrom([]rune("{}\"\\\n é"))).Draw(t, "note")}
			if reply.WriteString(value.JSON(object)); score >= 1 {
				want = object
			}
		}
		got, err := schema.Answer(reply.String())
		if diff := cmp.Diff(want, got); diff != "" || (err == nil) != (want != nil) {
			t.Fatalf("%s\nerror %v; -want +got:\n%s", &reply, err, diff)
		}
	})
}

func TestNewSchemaRefuses(t *testing.T) {
	other := "file://" + t.TempDir() + "/other.json"
	for text, want := range map[string]string{
		`{"properties": {"a": {"type": "text"}}}`: "/properties/a/type",
		`{"multipleOf": 1e999999999}`:             "out of range",
		`{"$ref": "#/$defs/absent"}`:              "not found",
		`{"$ref": "` + other + `"}`:               "no URLLoader",
	} {
		if _, err := compile(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestNative(t *testing.T) {
	for _, c := range []struct {
		name, schema, want string
		strict, basic      bool
	}{
		{
			"closed, in the order of required", `{"required":["why","ok"],"properties":{"ok":{"enum":["y"]},"why":{"type":"string"}}}`,
			`{"additionalProperties":false,"properties":{"why":{"type":"string"},"ok":{"enum":["y"],"type":"string"}},"required":["why","ok"],"type":"object"}`, true, true,
		},
		{
			"optional, with a rule that the API lacks", `{"properties":{"minimum":{"type":"number","description":"Size.","minimum":1,"maximum":2}}}`,
			`{"additionalProperties":false,"properties":{"minimum":{"description":"Size. (minimum: 1)","maximum":2,"type":"number"}},"type":"object"}`, false, false,
		},
		{
			"$defs", `{"required":["a"],"properties":{"a":{"$ref":"#/$defs/a"}},"$defs":{"a":{"required":["b"],"properties":{"b":true}}}}`,
			`{"$defs":{"a":{"additionalProperties":false,"properties":{"b":true},"required":["b"]}},"additionalProperties":false,"properties":{"a":{"$ref":"#/$defs/a"}},"required":["a"],"type":"object"}`, true, false,
		},
		{"undescribed keys stay possible", `{"required":["a"]}`, `{"required":["a"],"type":"object"}`, false, false},
		{
			"oneOf", `{"required":["a"],"properties":{"a":{"oneOf":[{"type":"object"}]}}}`,
			`{"additionalProperties":false,"properties":{"a":{"oneOf":[{"type":"object"}]}},"required":["a"],"type":"object"}`, false, false,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			schema := mustCompile(t, c.schema)
			before := value.JSON(schema.Document)
			n := schema.Native("minimum")
			if got, _ := json.Marshal(n.Document); string(got) != c.want || n.Strict != c.strict || n.basic != c.basic {
				t.Errorf("got  %s, strict %t, basic %t\nwant %s, %t, %t", got, n.Strict, n.basic, c.want, c.strict, c.basic)
			}
			if after := value.JSON(schema.Document); after != before {
				t.Errorf("the original became %s", after)
			}
		})
	}
}

func TestExample(t *testing.T) {
	schema := mustCompile(t, `{"$defs": {"n": {"type": "integer"}}, "properties": {
		"a": {"$ref": "#/$defs/n"}, "b": {"type": ["string", "null"]}, "c": {"enum": ["x", "y"]}, "d": {"const": 7},
		"e": {"anyOf": [{"type": "boolean"}]}, "f": {"properties": {"g": {"type": "array"}}}, "self": {"$ref": "#"}}}`)
	const want = `{"a":0,"b":"","c":"x","d":7,"e":false,"f":{"g":[]},"self":null}`
	if got := value.JSON(schema.Example()); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
