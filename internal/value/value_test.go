package value_test

import (
	"encoding/json"
	"math/big"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/baton/baton/internal/testkit"
	"github.com/baton/baton/internal/value"
)

func TestMain(m *testing.M) { testkit.RunSeeded(m) }

var numbers = rapid.StringMatching(`-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,25})?([eE][+-]?[0-9]{1,2})?`)

func values(depth int) *rapid.Generator[any] {
	kinds := []*rapid.Generator[any]{
		rapid.Just[any](nil), rapid.Bool().AsAny(), rapid.String().AsAny(), numbers.AsAny(),
		rapid.Map(numbers, func(text string) any { return json.Number(text) }),
	}
	if depth > 0 {
		inner := values(depth - 1)
		kinds = append(kinds, rapid.SliceOfN(inner, 0, 4).AsAny(), rapid.MapOfN(rapid.String(), inner, 0, 4).AsAny())
	}
	return rapid.OneOf(kinds...)
}

func TestValuesSurviveJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := values(3).Draw(t, "value")
		got, err := value.Parse(value.JSON(want))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Fatal(err, diff)
		}
	})
}

func TestCompareIsExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := numbers.Draw(t, "a")
		x, _ := new(big.Rat).SetString(a)
		padded := x.FloatString(130)
		for _, b := range []string{numbers.Draw(t, "b"), padded, padded + "1"} {
			y, _ := new(big.Rat).SetString(b)
			if order, ok := value.Compare(json.Number(a), b); !ok || order != x.Cmp(y) {
				t.Fatalf("Compare(%s, %s) = %d, %t; want %d", a, b, order, ok, x.Cmp(y))
			}
		}
	})
}

func TestOnlyDecimalsCompare(t *testing.T) {
	for _, v := range []any{nil, true, "", "Inf", "NaN", "0x10", "1_000", "1.2.3", "e", "-", "2024-01-02", []any{}} {
		if _, ok := value.Compare(v, "1"); ok {
			t.Errorf("%#v is taken for a number", v)
		}
	}
}

func TestConvert(t *testing.T) {
	for _, c := range []struct {
		to         value.Type
		from, want string // as JSON, or the error
	}{
		{value.String, `1.10`, `"1.10"`},
		{value.String, `[1]`, `want a string, got a list`},
		{value.Integer, `" 007 "`, `7`},
		{value.Integer, `3.0`, `3`},
		{value.Integer, `"12345678901234567890123"`, `12345678901234567890123`},
		{value.Integer, `3.5`, `want an integer, got 3.5`},
		{value.Integer, `true`, `want an integer, got true`},
		{value.Number, `"1.10"`, `1.10`},
		{value.Number, `"1,5"`, `want a number, got "1,5"`},
		{value.Boolean, `"True"`, `true`},
		{value.Boolean, `"no"`, `want a boolean, got "no"`},
		{value.List, `"a, b\nc"`, `["a","b","c"]`},
		{value.List, `"[1, \"a\"]"`, `[1,"a"]`},
		{value.List, `"[1,"`, `want a list, got "[1,"`},
		{value.Map, `"{\"a\": 1.0}"`, `{"a":1.0}`},
		{value.Map, `"{} x"`, `want a map, got "{} x"`},
		{value.Any, `"007"`, `"007"`},
	} {
		from, _ := value.Parse(c.from)
		converted, err := c.to.Convert(from)
		got := value.JSON(converted)
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s as %s: got %s, want %s", c.from, c.to, got, c.want)
		}
	}
}

func TestFromReply(t *testing.T) {
	for reply, want := range map[string]string{
		" done\n":                               `{"text":"done"}`,
		"42":                                    `{"text":"42"}`,
		"[1]":                                   `{"text":"[1]","value":[1]}`,
		`{"a":1} and more`:                      `{"text":"{\"a\":1} and more"}`,
		`{"a":1,"result":{"a":2,"b":1.50}}`:     `{"a":1,"b":1.50,"result":{"a":2,"b":1.50},"text":"{\"a\":1,\"result\":{\"a\":2,\"b\":1.50}}"}`,
		`{"id":12345678901234567890123}` + "\n": `{"id":12345678901234567890123,"text":"{\"id\":12345678901234567890123}"}`,
	} {
		if got := value.JSON(value.FromReply(reply)); got != want {
			t.Errorf("%q gives %s, want %s", reply, got, want)
		}
	}
}

func TestJSONThatIsTooDeepToStoreStaysText(t *testing.T) {
	nested := func(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }
	if value.FromReply(nested(value.MaxDepth))["value"] == nil {
		t.Error("a list at the limit was not read")
	}
	if outputs := value.FromReply(nested(value.MaxDepth + 1)); outputs["value"] != nil || outputs["text"] != nested(value.MaxDepth+1) {
		t.Error("a list beyond the limit was read, or lost")
	}
}
