package convert

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/baton/baton/internal/format/batonyaml"
	"github.com/baton/baton/internal/format/source"
	"github.com/baton/baton/internal/format/workflowmd/expr"
	"github.com/baton/baton/internal/format/workflowmd/manifest"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

func TestLiteralTextArrivesAsItIs(t *testing.T) {
	scraps := strings.Split(`{,},{{,}},$,${,${V},${env.V},${settings.s},-, ,",',\,#,: ,a,007,1e3,true,null,~,<<,é,`+"\n,\t,\r", ",")
	texts := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(scraps), 0, 5), func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		a, b, c := texts.Draw(t, "a"), texts.Draw(t, "b"), texts.Draw(t, "c")
		values := put(entry("alone", template{{text: a}}.node()), "mixed", template{{text: a}, {action: quote(b)}, {text: b}, {text: c}, {variable: "V"}}.node())
		written, err := newDraft(Source{}, nil).render(entry("steps", sequence(entry("set", inline(values)))))
		if err != nil {
			t.Fatal(err)
		}
		files := source.Open("/nowhere", draftName, program.DefaultLimits(), map[string]string{"V": "!"}, nil)
		files.Add(draftName, []byte(written.YAML))
		loaded, err := batonyaml.Compile(files, batonyaml.Options{})
		if err != nil {
			t.Fatalf("%v\n%s", err, written.YAML)
		}
		got, err := loaded.Program.Main.Steps.Steps[0].Body.(*program.Compute).Value(nil)
		if value.Get(got, "alone") != a || value.Get(got, "mixed") != a+b+b+c+"!" {
			t.Fatalf("got %q, %v from\n%s", got, err, written.YAML)
		}
	})
}

// Whichever way each branch goes, a plan visits the steps that the routes do, and
// ends with the same last step, unless it says that a route is lost.
func TestAPlanGoesWhereTheRoutesDo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, taken := randomList(t)
		var want []string
		var last *manifest.Step
		for s := l.First; s != nil; s = taken[s] {
			if want = append(want, s.ID.Text); s.Kind != manifest.Branch {
				last = s
			}
		}
		got := walk(plan(l, true), taken)
		if lost := slices.Index(got, "lost"); lost >= 0 {
			got, want = got[:lost], want[:lost]
		} else {
			want = append(want, fmt.Sprintf("end %p", last))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

// randomList returns steps whose routes all lead forward, and where each goes in one run.
func randomList(t *rapid.T) (*manifest.List, map[*manifest.Step]*manifest.Step) {
	later, taken := []*manifest.Step{nil}, map[*manifest.Step]*manifest.Step{}
	for i := range rapid.IntRange(1, 8).Draw(t, "steps") {
		targets := rapid.SliceOfN(rapid.SampledFrom(later[max(0, len(later)-4):]), 1, 3).Draw(t, "targets")
		s := &manifest.Step{ID: manifest.Name{Text: fmt.Sprint(i)}, Kind: manifest.Tool, Next: manifest.Route{To: targets[0]}}
		for _, to := range targets[1:] {
			s.Kind, s.Arms = manifest.Branch, append(s.Arms, manifest.Arm{When: manifest.Condition{Value: &expr.Ref{}}, Next: manifest.Route{To: to}})
		}
		later, taken[s] = append(later, s), rapid.SampledFrom(targets).Draw(t, "taken")
	}
	return &manifest.List{First: later[len(later)-1]}, taken
}

func walk(items []*item, taken map[*manifest.Step]*manifest.Step) (visited []string) {
	for _, it := range items {
		switch it.kind {
		case lostItem:
			visited = append(visited, "lost")
		case endingItem:
			visited = append(visited, fmt.Sprintf("end %p", it.step))
		default:
			visited = append(visited, it.step.ID.Text)
		}
		if i := slices.IndexFunc(it.arms, func(a arm) bool { return a.To == taken[it.step] }); i >= 0 {
			visited = append(visited, walk(it.arms[i].items, taken)...)
		}
	}
	return visited
}
