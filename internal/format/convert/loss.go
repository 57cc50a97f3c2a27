package convert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/workflowmd/manifest"
)

type loss struct {
	pos           diag.Pos
	rule, message string
}

// A site is the part of the source that is being written, and what it has lost so far.
type site struct {
	pos    diag.Pos
	losses []loss
	// refusal, if set, is why it cannot be carried at all.
	refusal *loss
}

func (f *flow) differs(format string, args ...any) {
	f.losses = append(f.losses, loss{f.pos, Differs, fmt.Sprintf(format, args...)})
}

func (f *flow) refuse(format string, args ...any) {
	f.refusal = cmp.Or(f.refusal, &loss{f.pos, NotCarried, fmt.Sprintf(format, args...)})
}

// at runs write at a site of its own, and returns that.
func (f *flow) at(pos diag.Pos, write func()) site {
	outer := f.site
	defer func() { f.site = outer }()
	f.site = site{pos: pos}
	write()
	return f.site
}

// pointAt moves the site's position until the result is called.
func (f *flow) pointAt(pos diag.Pos) (restore func()) {
	before := f.pos
	f.pos = cmp.Or(pos, before)
	return func() { f.pos = before }
}

func (d *draft) note(n *node, losses ...loss) { d.notes[n] = append(d.notes[n], losses...) }

// failure is the step that stands for work which is not carried.
func (d *draft) failure(why loss) *node {
	n := entry("fail", template{{text: "Not converted: " + d.Secrets.Text(why.message)}}.node())
	d.note(n, why)
	return n
}

// lacksWork reports whether something in n, or in a workflow that it calls, is not carried.
func (d *draft) lacksWork(n *node) bool {
	for inner := range descendants(n) {
		called := lookup(inner, "call")
		if slices.ContainsFunc(d.notes[inner], func(l loss) bool { return l.rule == NotCarried }) ||
			called != nil && slices.ContainsFunc(d.called, func(f *flow) bool { return f.name == called.Value && d.lacksWork(f.body) }) {
			return true
		}
	}
	return false
}

// render puts each loss into a comment, at the first place to which it applies.
func (d *draft) render(root *node) (*Result, error) {
	result, told := &Result{Losses: diag.List{}}, map[loss]bool{}
	for n := range descendants(root) {
		for _, l := range d.notes[n] {
			key := l
			if l.rule == Differs {
				key.pos = diag.Pos{}
			}
			if told[key] {
				continue
			}
			told[key] = true
			message := oneLine(d.Secrets.Text(l.message))
			found := result.Losses.Warnf(l.pos, l.rule, "%s", message)
			found.Excerpt = d.Secrets.Text(found.Excerpt)
			label := map[string]string{NotCarried: "Not carried", Differs: "Differs"}[l.rule]
			n.HeadComment = strings.TrimSpace(n.HeadComment + "\n" + wrap(fmt.Sprintf("%s (%s): %s.", label, d.place(l.pos), message)))
		}
	}
	out, err := yaml.Dump(root, yaml.WithV4Defaults(), yaml.WithIndent(2), yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1))
	result.YAML, result.Losses = string(out), append(diag.List{}, result.Losses.Sorted()...)
	return result, err
}

func (d *draft) place(pos diag.Pos) string {
	if pos.File.Name == d.Files.Main {
		return fmt.Sprint("line ", pos.Line)
	}
	return fmt.Sprintf("%s, line %d", oneLine(pos.File.Name), pos.Line)
}

func oneLine(s string) string {
	return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return !unicode.IsGraphic(r) || r == ' ' }), " ")
}

func wrap(comment string) string {
	const widest = 100
	lines := []string{""}
	for word := range strings.FieldsSeq(comment) {
		if last := lines[len(lines)-1]; last != "" && len(last)+len(word) >= widest {
			lines = append(lines, "")
		}
		lines[len(lines)-1] += " " + word
	}
	return "#" + strings.Join(lines, "\n#")
}

// blame calls do for each node, with the innermost step that it was written for, or nil.
func (d *draft) blame(n *node, s *manifest.Step, do func(*node, *manifest.Step)) {
	s = cmp.Or(d.origins[n], s)
	do(n, s)
	for _, inner := range n.Content {
		d.blame(inner, s, do)
	}
}

func (d *draft) isRefused(s *manifest.Step) bool { return d.refused[s].message != "" }

// giveUp keeps a step out of the next draft.
func (d *draft) giveUp(s *manifest.Step, why loss) {
	if s != nil && !d.isRefused(s) {
		d.refused[s], d.stale = why, true
	}
}

// refuseSecrets masks secrets, and gives up the steps that would then do something else.
func (d *draft) refuseSecrets(root *node) {
	d.blame(root, nil, func(n *node, s *manifest.Step) {
		if masked := d.Secrets.Text(n.Value); masked != n.Value {
			n.Value, n.Tag = masked, "!!str"
			d.giveUp(s, loss{message: "the value of a secret is written in it"})
			d.note(root, loss{d.Manifest.ID.Pos, Differs, "the source holds the value of a secret, which is masked here"})
		}
	})
}

// refuseAt gives up the steps in which the compiler found errors.
func (d *draft) refuseAt(root *node, written string, problems diag.List) {
	var parsed node
	if yaml.Unmarshal([]byte(written), &parsed) != nil {
		return
	}
	// Only the parsed tree has line numbers. It has the same nodes, in the same order.
	twins := slices.Collect(descendants(parsed.Content[0]))
	for _, problem := range problems {
		if problem.Severity != diag.Error || problem.File != draftName {
			continue
		}
		var culprit *manifest.Step
		i := 0
		d.blame(root, nil, func(_ *node, s *manifest.Step) {
			if i < len(twins) && twins[i].Line <= problem.Line {
				culprit = s
			}
			i++
		})
		d.giveUp(culprit, loss{message: "Baton YAML refuses it: " + problem.Message})
	}
}
