package engine_test

import (
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"
)

// A generator writes random workflows whose outcome does not depend on timing:
// whatever has a timeout either ends long before it or hangs for ever.
type generator struct {
	t         *rapid.T
	ids       int
	workflows []string
}

// A place is what a step may do where it stands.
type place struct {
	depth   int
	visible []string // references that are in scope
	timed   bool     // a timeout will end a hang
	racing  bool     // other branches run beside it
	repeats int      // how many things around it can run it more than once
}

// timeouts shrink with depth, so that an inner one never races an outer one.
var timeouts = []string{"40000h", "200h", "1h"}

func randomWorkflow(t *rapid.T) string {
	g := &generator{t: t}
	main := g.workflow(place{visible: []string{"run.id"}})
	return fmt.Sprintf("{workflows: {%s},\n%s}", strings.Join(g.workflows, ",\n"), main)
}

func (g *generator) chance(inTen int, label string) bool {
	return rapid.IntRange(0, 9).Draw(g.t, label) >= 10-inTen
}

func (g *generator) ref(p place) string {
	return fmt.Sprintf(`"{{.%s}}"`, rapid.SampledFrom(p.visible).Draw(g.t, "reference"))
}

func (g *generator) workflow(p place) string {
	hooks := g.hooks(p)
	steps := g.steps(&p)
	return fmt.Sprintf("steps: %s, hooks: %s, outputs: {result: %s}", steps, hooks, g.ref(p))
}

func (g *generator) hooks(p place) string {
	var hooks []string
	for _, at := range []string{"start", "done", "fail", "stop"} {
		if g.chance(4, at) {
			hooks = append(hooks, fmt.Sprintf(`{at: %s, uses: t.do, options: {say: ["{{.hook}}", %s], fails: %d}}`,
				at, g.ref(p), rapid.IntRange(0, 1).Draw(g.t, "hook fails")))
		}
	}
	return "[" + strings.Join(hooks, ", ") + "]"
}

func (g *generator) steps(p *place) string {
	var steps []string
	for i := range rapid.IntRange(1, 4-min(p.depth, 2)).Draw(g.t, "steps") {
		g.ids++
		id := fmt.Sprintf("s%d", g.ids)
		steps = append(steps, "{id: "+id+", "+g.step(p, id, i > 0)+"}")
		p.visible = append(slices.Clip(p.visible), id)
	}
	return "[\n" + strings.Join(steps, ",\n") + "]"
}

func (g *generator) step(outer *place, id string, hasEarlier bool) string {
	var keys []string
	add := func(inTen int, label string, key func() string) bool {
		ok := g.chance(inTen, label)
		if ok {
			keys = append(keys, key())
		}
		return ok
	}
	p := *outer
	add(1, "if", func() string { return "if: " + g.ref(p) })
	add(2, "hooks", func() string { return "hooks: " + g.hooks(p) })
	add(4, "continue", func() string { return "continue_on_error: true" })
	mayRepeat := max(0, 3-p.repeats*2) // or a run could have thousands of steps
	retries := add(mayRepeat, "retry", func() string {
		return "retry: {max: 2, backoff: " + rapid.SampledFrom([]string{"0s", "10ms", "2s"}).Draw(g.t, "backoff") + "}"
	})
	if p.depth < len(timeouts) && add(2, "timeout", func() string { return "timeout: " + timeouts[p.depth] }) {
		p.timed = true
	}
	each := add(mayRepeat, "for_each", func() string {
		if g.chance(6, "parallel") {
			p.racing = true
			return "for_each: [a, b, c], parallel: true, concurrency: " + rapid.SampledFrom([]string{"2", "3"}).Draw(g.t, "width")
		}
		return "for_each: [a, b]"
	})
	if retries {
		p.repeats++
	}
	if each {
		p.repeats++
		p.visible = append(slices.Clip(p.visible), "item")
	}
	add(4, "compensate", func() string {
		return fmt.Sprintf(`compensate: {uses: t.do, options: {say: ["{{.%s}}", %s]}}`, id, g.ref(p))
	})
	if p.depth < len(timeouts) && g.ids < 10 && g.chance(5, "contains steps") {
		keys = append(keys, g.container(&p))
		if !each {
			outer.visible = p.visible
		}
	} else {
		keys = append(keys, g.leaf(p, hasEarlier && !each && !retries))
	}
	return strings.Join(keys, ", ")
}

func (g *generator) container(p *place) string {
	p.depth++
	switch rapid.IntRange(0, 4).Draw(g.t, "container") {
	case 0:
		return "steps: " + g.steps(p)
	case 1:
		left, right := *p, *p
		left.racing, right.racing = true, true
		text := "steps: [{parallel: [" + g.steps(&left) + ", " + g.steps(&right) + "]}]"
		p.visible = slices.Concat(left.visible, right.visible)
		return text
	case 2:
		p.repeats++
		return "loop: {max: 2, steps: " + g.steps(p) + "}"
	case 3:
		condition, then, otherwise := g.ref(*p), *p, *p
		text := fmt.Sprintf("switch: [{if: %s, steps: %s}, {steps: %s}]", condition, g.steps(&then), g.steps(&otherwise))
		p.visible = slices.Concat(then.visible, otherwise.visible)
		return text
	}
	callee := *p
	callee.visible = []string{"inputs.x"}
	body := g.workflow(callee)
	name := fmt.Sprintf("w%d", len(g.workflows))
	g.workflows = append(g.workflows, name+": {inputs: {x: {}}, "+body+"}")
	return fmt.Sprintf("call: %s, with: {x: %s}", name, g.ref(*p))
}

func (g *generator) leaf(p place, mayRework bool) string {
	leaves := []string{
		"uses: t.do, options: {say: REF}",
		"uses: t.do, options: {say: REF, takes: 40ms}",
		"uses: t.do, options: {say: REF, fails: 1}",
		"uses: t.do, options: {say: REF, fails: 9, takes: 1ms}",
		"set: {copy: REF}", "log: REF", "assert: REF", "sleep: 100ms", "sleep: 2s",
		"approval: {prompt: accept, show: [REF]}",
		"approval: {prompt: reject, on_reject: skip}",
		"await: {event: go}",
	}
	if mayRework {
		leaves = append(leaves, "approval: {prompt: reject, on_reject: rework}")
	}
	if p.timed {
		leaves = append(leaves, "uses: t.do, options: {say: hang, takes: 400000h}")
	}
	if !p.racing {
		leaves = append(leaves, "approval: {prompt: reject, on_reject: stop}")
	}
	return strings.ReplaceAll(rapid.SampledFrom(leaves).Draw(g.t, "leaf"), "REF", g.ref(p))
}
