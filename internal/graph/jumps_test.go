package graph_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/baton/baton/internal/graph"
	"github.com/baton/baton/internal/program"
)

var (
	shapeLine = regexp.MustCompile(`(?m)^ *(n\d+)[(\[{]+"([^"<]*)`)
	edgeLine  = regexp.MustCompile(`(?m)^  (n\d+) -\.?->(?:\|"(.*)"\|)? (.*)$`)
)

// edges gives each edge as "from>to" or "from>to:label", in the shapes' own words.
func edges(chart string) (list []string) {
	titles := map[string]string{}
	for _, m := range shapeLine.FindAllStringSubmatch(chart, -1) {
		titles[m[1]] = m[2]
	}
	for _, m := range edgeLine.FindAllStringSubmatch(chart, -1) {
		list = append(list, strings.TrimSuffix(titles[m[1]]+">"+titles[m[3]]+":"+m[2], ":"))
	}
	return slices.Sorted(slices.Values(list))
}

func TestJumps(t *testing.T) {
	type jump = program.Jump
	step := func(id string, next ...jump) *program.Node {
		return &program.Node{ID: id, Body: &program.Log{}, Next: next}
	}
	list := func(first int, steps ...*program.Node) *program.Block {
		return &program.Block{First: first, Steps: steps}
	}
	x, fail := &program.Cond{Source: "x"}, func(program.Scope) error { return nil }
	for name, c := range map[string]struct {
		steps *program.Block
		want  string
	}{
		"a jump replaces the way on":  {list(0, step("a", jump{To: 2}), step("b"), step("c")), "a>c b>c c>done w>a"},
		"the first step and the end":  {list(1, step("a", jump{To: 2}), step("b", jump{To: 0})), "a>done b>a w>b"},
		"a condition leaves two ways": {list(0, step("a", jump{When: x, To: 2}), step("b")), "a>b:else a>done:x b>done w>a"},
		"a step that repeats":         {list(0, step("a", jump{When: x, To: 0})), "a>a:x a>done:else w>a"},
		"failing and cancelling": {
			list(0, step("a", jump{When: x, Fail: fail}), step("b", jump{When: x, Cancel: "late"})),
			"a>b:else a>failed:x b>cancelled:x b>done:else w>a",
		},
		"a group jumps from its end": {
			list(0, &program.Node{ID: "g", Body: list(0, step("a")), Next: []jump{{To: 2}}}, step("b")),
			"a>done b>done g>a w>g",
		},
		"a loop may make no pass": {
			list(0, &program.Node{ID: "l", Body: &program.Loop{If: x, Until: &program.Cond{Source: "!x"}, Steps: list(0, step("a"))}}),
			"a>done:!x a>l:again l>a:x l>done:else w>l",
		},
	} {
		got := edges(graph.Mermaid(&program.Workflow{Name: "w", Steps: c.steps}, strings.Clone))
		if diff := cmp.Diff(strings.Fields(c.want), got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
