package driver

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/baton/baton/internal/testkit"
	"github.com/baton/baton/internal/value"
)

func TestMain(m *testing.M) { testkit.RunSeeded(m) }

func template(t rapid.TB, source string) Template {
	t.Helper()
	parsed, err := ParseTemplate(source)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

// awkward is text made of what means something in a template, a shell or a URL.
func awkward(more ...string) *rapid.Generator[string] {
	more = append(more, "${input.a}", "${", "}", "|", "'", `"`, " ", "\n", "/", `\`, ".", "..", "%", "%2e", "2F", "?", "#", "&", "=", "@", ":", ";", "é", "x")
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(more), 0, 8), func(parts []string) string { return strings.Join(parts, "") })
}

func TestWords(t *testing.T) {
	input, _ := value.Parse(`{"s": "a b", "empty": "", "n": 0, "null": null, "list": ["x", {"k": 1}]}`)
	vars := Vars{Input: input, Secrets: map[string]string{"K": "k"}, Context: map[string]any{"step": "here"}}
	for source, want := range map[string][]string{
		"":                                   {""},
		"${input.empty}":                     {""},
		"${input.null}":                      nil,
		"-${input.absent}":                   {"-"},
		"${ input.list }":                    {"x", `{"k":1}`},
		"${input.list[1].k}${input.list.0}":  {"1x"},
		"${input.list | json}":               {`["x",{"k":1}]`},
		"${input.null | default('}') |json}": {`"}"`},
		"${input.n | default(5)}":            {"0"},
		"${input.n | flag('-n')}":            nil,
		"${input.list | flag('-l')}":         {"-l"},
		"${input.list | optional('-l')}":     {"-l", "x", "-l", `{"k":1}`},
		"${secrets.K}@${context.step}":       {"k@here"},
		"$5 ${HOME} ${input_dir} ${1:-x}":    {"$5 ${HOME} ${input_dir} ${1:-x}"},
	} {
		if got := template(t, source).Words(vars); !slices.Equal(got, want) {
			t.Errorf("%s gives %q, want %q", source, got, want)
		}
	}
}

func TestMalformedTemplates(t *testing.T) {
	for source, want := range map[string]string{
		"${input.a":                      "malformed",
		"${input.}":                      "malformed",
		"${env.A}":                       `cannot start with "env"`,
		"${secrets}":                     "one secret",
		"${context.runid}":               `"run_id"`,
		"${input.a | upper}":             "no filter",
		"${input.a | default}":           "needs an argument",
		"${input.a | default(x)}":        "needs quotes",
		"${input.a | flag('-a') | json}": "must be the last",
	} {
		if _, err := ParseTemplate(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %s", source, err, want)
		}
	}
}

func TestThePiecesOfATemplateAreItsSource(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source := awkward("${secrets", "${input", "json", "default(", ")", "[0]").Draw(t, "source")
		parsed, err := ParseTemplate(source)
		joined := ""
		for _, p := range parsed.Pieces {
			joined += p.Text
		}
		if parsed.Words(Vars{}); err == nil && joined != source {
			t.Errorf("the pieces make %q", joined)
		}
	})
}

func TestAValueStaysData(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := awkward().Draw(t, "text")
		vars := Vars{Input: map[string]any{"a": "again", "v": text}}
		if got := template(t, "<${input.v}>").Words(vars); !slices.Equal(got, []string{"<" + text + ">"}) {
			t.Errorf("the words are %q", got)
		}
		body, _ := (&Body{Shape: map[string]any{"k": template(t, "<${input.v}")}, Encoding: AsJSON}).fill(vars)
		if want := value.JSON(map[string]any{"k": "<" + text}); body != want {
			t.Errorf("the body is %s", body)
		}
		if _, err := fillHeaders(map[string]Template{"H": template(t, "${input.v}")}, vars); (err != nil) != strings.Contains(text, "\n") {
			t.Errorf("as a header it gives %v", err)
		}
	})
}

func TestAValueStaysInItsPlaceInAURL(t *testing.T) {
	base := url.URL{Scheme: "https", Host: "api.test", Path: "/v1"}
	rapid.Check(t, func(t *rapid.T) {
		text := awkward().Draw(t, "text")
		endpoint := template(t, "a b%/${input}/z?q=${input}")
		built, err := extend(base, endpoint, map[string]Template{"r": template(t, "${input}")}, Vars{Input: text})
		if err != nil {
			if text != "" && !strings.Contains(text, ".") {
				t.Fatal(err)
			}
			return
		}
		sent, err := url.Parse(built.String())
		if err != nil {
			t.Fatal(err)
		}
		segments, query := strings.Split(sent.EscapedPath(), "/"), sent.Query()
		own, _ := url.PathUnescape(segments[3])
		if sent.Host != base.Host || len(segments) != 5 || own != text || strings.Contains(sent.Path, "/../") ||
			len(query) != 2 || query.Get("q") != text || query.Get("r") != text {
			t.Errorf("the URL is %s", sent)
		}
	})
}

func TestPaths(t *testing.T) {
	answer, _ := value.Parse(`{"a-b": null, "rows": [{"k": "x", "n": 1}, {"k": "y", "n": 2}, {"k": "x"}], "by": {"q": 2, "p": 1}}`)
	for source, want := range map[string]string{
		"$.a-b":                    "null",
		"$.rows[1].n":              "2",
		"$.rows[*].n":              "[1,2]",
		"$.by[*]":                  "[1,2]",
		"$.rows[?(@.k=='x')].k":    `["x","x"]`,
		"$.rows[?(@.n == 2)].k":    `["y"]`,
		"$.rows[?(@.n=='2')]":      "[]",
		"$.rows[3]":                "upstream_error: the answer has nothing at $.rows[3]",
		"$.absent[*]":              "upstream_error: the answer has nothing at $.absent[*]",
		"$..n":                     `a path cannot go on with "..n"`,
		"$.rows[?(@.k==unquoted)]": "the text unquoted needs quotes",
	} {
		var picked any
		path, err := ParsePath(source)
		if err == nil {
			picked, err = path.from(answer)
		}
		if err != nil && err.Error() != want || err == nil && value.JSON(picked) != want {
			t.Errorf("%s gives %v, %v; want %s", source, picked, err, want)
		}
	}
}

func TestEgress(t *testing.T) {
	egress := Egress{"Any.test", "tls.test:443", "*.wild.test", "[::1]:8", "*.0.0.1"}
	for text, want := range map[string]bool{
		"http://any.TEST:81": true, "http://sub.any.test": false, "http://any.test.other.test": false,
		"https://tls.test": true, "http://tls.test": false,
		"https://a.b.wild.test": true, "https://wild.test": false, "https://notwild.test": false,
		"http://[::1]:8": true, "http://[::1]:9": false, "http://[::1%25.wild.test]": false, "http://127.0.0.1": false,
	} {
		address, err := ParseURL(text)
		if err != nil || egress.Allows(address) != want || (Egress{}).Allows(address) {
			t.Errorf("%s: %v, want %v", text, err, want)
		}
	}
}
