package convert

import (
	"cmp"
	"maps"
	"slices"

	"github.com/baton/baton/internal/action/driver"
	"github.com/baton/baton/internal/value"
)

// A call fills a driver's templates in with the input of one step.
type call struct {
	*tester
	*driver.Tool
	given term
}

// A word is an argument, which is there only if when, if set, holds.
type word struct {
	text template
	when *cond
}

// A filled is text that a filter has made.
type filled struct {
	template
	// of, if set, is the value without which there is none.
	of *path
}

func (filled) child(string) term { return absent{} }

func (c *call) text(t driver.Template) (whole template) {
	for _, p := range t.Pieces {
		part := c.fill(p)
		if made, ok := part.(filled); ok && made.of != nil {
			whole = slices.Concat(whole, action("if ne (json "+made.of.operand()+`) "null"`), made.template, action("end"))
		} else {
			whole = append(whole, c.print(part)...)
		}
	}
	return whole
}

// words writes an argument. A lone placeholder gives no word for no value, and one for each item of a list.
func (c *call) words(t driver.Template) (words []word) {
	if !t.IsLone() {
		return []word{{text: c.text(t)}}
	}
	p := t.Pieces[0]
	var option []template
	if p.MakesWords() {
		last := p.Filters[len(p.Filters)-1]
		if option = []template{{{text: value.Text(last.Argument)}}}; last.Name == driver.Flag {
			return conditional(c.truth(c.testable(c.fill(p))), option...)
		}
	}
	for _, item := range c.spread(c.fill(p)) {
		words = append(words, conditional(c.hasValue(item), append(option, c.print(item))...)...)
	}
	return words
}

func conditional(when cond, texts ...template) (words []word) {
	for _, t := range texts {
		if when.equals(fixed(true)) {
			words = append(words, word{text: t})
		} else if !when.equals(fixed(false)) {
			words = append(words, word{t, &when})
		}
	}
	return words
}

func (c *call) spread(t term) list {
	const cannot = "a command has fixed words, so it cannot take one for each item of %s"
	switch t := t.(type) {
	case list:
		return t
	case literal:
		if values, ok := t.value.([]any); ok {
			return listOf(values)
		}
	case items:
		c.refuse(cannot, t.path)
	case path:
		if t.kind() == value.List && !t.vacant {
			c.refuse(cannot, t)
		} else if t.kind() == value.Any {
			c.unknown(t, "is always one word, where the source makes one for each item of a list")
		}
	}
	return list{t}
}

func (t *tester) hasValue(v term) cond {
	if made, ok := v.(filled); ok && made.of != nil {
		v = *made.of
	} else if l, ok := v.(literal); ok {
		return fixed(l.value != nil)
	}
	if isSure(v) || isAbsent(v) {
		return fixed(!isAbsent(v))
	}
	name, _ := t.side(t.testable(v))
	return exists(name)
}

func (c *call) fill(p driver.Piece) term {
	var t term = literal{p.Text}
	switch p.Root {
	case driver.Input:
		t = c.input(p.Path)
	case driver.Context:
		t = c.context(p.Path)
	case driver.Secrets:
		return c.secret(p)
	}
	for _, filter := range p.Filters {
		if filter.Name == driver.Default {
			t = c.orElse(t, filter.Argument)
		} else if filter.Name == driver.JSON && !isAbsent(t) {
			made := filled{template: c.json(t)}
			if of, ok := t.(path); ok && !of.sure {
				made.of = &of
			}
			t = made
		}
	}
	return t
}

func (c *call) orElse(t term, fallback any) term {
	if l, ok := t.(literal); isAbsent(t) || ok && l.value == nil {
		return literal{fallback}
	}
	p, ok := t.(path)
	switch {
	case ok && p.sure && p.kind() != value.Any, !ok && isSure(t):
		return t
	case !ok || p.kind() == value.List:
		c.refuse("a template cannot give a default for a list, a map or the outcome of a filter")
	case p.kind() == value.String || p.kind() == value.Any:
		c.differs("default also stands in for %s if that is empty text", p)
	}
	if !ok {
		return absent{}
	}
	return filled{template: action(p.pipeline() + " | default " + quote(value.Text(fallback)))}
}

// input follows a path through the driver's mapping into what the step gives. The tool's
// schema adds to what is known, since the source refuses an input that does not fit.
func (c *call) input(keys []string) term {
	mapping := c.Driver.Mapping
	if len(keys) == 0 {
		return c.renamed()
	} else if mapping[keys[0]] == "" && slices.Contains(slices.Collect(maps.Values(mapping)), keys[0]) {
		return absent{}
	}
	t, promised := c.given, path{schema: document(c.Inputs), sure: true}
	for _, key := range slices.Concat([]string{cmp.Or(mapping[keys[0]], keys[0])}, keys[1:]) {
		t, promised = t.child(key), promised.field(key)
	}
	if r, ok := t.(reply); ok && promised.kind() == value.List {
		t = r.list()
	}
	if p, ok := t.(path); ok {
		if p.sure = p.sure || promised.sure; p.kind() == value.Any {
			p.schema = promised.schema
		}
		return p
	}
	return t
}

// renamed returns the whole input, under the driver's keys.
func (c *call) renamed() term {
	given, ok := c.given.(object)
	if len(c.Driver.Mapping) == 0 {
		return c.given
	} else if !ok {
		return unsayable{"a template cannot rename the keys of a whole input"}
	}
	keys := slices.Collect(maps.Keys(c.Driver.Mapping))
	for _, m := range given.members {
		keys = append(keys, m.key)
	}
	given.members = nil
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		given.members = append(given.members, member{key, c.input([]string{key})})
	}
	return given
}

func (c *call) context(keys []string) term {
	switch key := cmp.Or(append(slices.Clip(keys), "")...); key {
	case "run_id":
		return path{keys: []string{"run", "id"}, schema: typed("string"), sure: true}
	case "workspace":
		return literal{c.Host.Workspace}
	case "", "step", "attempt", "idempotency_key":
		return unsayable{"no template can read a step's path, attempt or idempotency key, which a command finds in its environment"}
	}
	return absent{}
}

// secret names a variable, whose value the file then never holds.
func (c *call) secret(p driver.Piece) term {
	name := p.Path[0]
	switch _, set := c.Env[name]; {
	case len(p.Filters) > 0:
		return unsayable{"a filter cannot be applied to the variable " + name}
	case !set:
		return unsayable{"a file that names " + name + " loads only while that is set, so set it and convert again"}
	}
	c.differs("the file loads only while %s is set, and a run keeps the value that it started with", name)
	return filled{template: template{{variable: name}}}
}
