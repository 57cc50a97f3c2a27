package batonyaml

import (
	"maps"
	"slices"
	"strings"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/batonyaml/lang"
	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

// A site is a scalar and the scope in which it stands. It implements [lang.Env].
type site struct {
	flow  *flow
	node  *yamldoc.Node
	scope *scope
	// last is the shape of the reference that was bound last.
	last *shape
}

// A use is a reference at a site.
type use struct {
	*lang.Ref
	site *site
	// path is the reference without the older spelling around it.
	path []string
	// wrapped is set for steps.ID, which stops short of its "outputs".
	wrapped bool
	// serial is the compiler's when it came to the reference.
	serial int
}

func (s *site) Names() []string { return s.scope.all() }

func (s *site) Expand(text string) string { return s.flow.expandVars(text, s.node) }

func (s *site) Bind(ref *lang.Ref) {
	u := &use{Ref: ref, site: s, path: ref.Path, serial: s.flow.serial}
	if ref.Need == lang.JustWord {
		if s.scope.lookup(ref.Spelling) != nil {
			s.flow.problems.Warnf(u.pos(), "reference", "on the right, a bare %s is only a word", ref.Spelling).
				WithHint(`write {{.%s}} for its value, or "%[1]s" for the word`, ref.Spelling)
		}
		return
	}
	if ref.Need == lang.Shadowed {
		u.warnIfMeant()
		return
	}
	if p := ref.Path; p[0] == "steps" && len(p) > 1 { // steps.ID.outputs.FIELD
		switch {
		case len(p) == 2:
			u.path, u.wrapped = p[1:], true
		case p[2] == "outputs":
			u.path = slices.Concat(p[1:2], p[3:])
		default:
			s.flow.problems.Errorf(u.pos(), "reference", "%s has only outputs", strings.Join(p[:2], ".")).
				WithHint("write .%s", strings.Join(p[1:], "."))
			return
		}
	}
	s.last = nil
	if !u.resolve(s.scope) {
		s.flow.loose = append(s.flow.loose, u)
	}
}

func (u *use) pos() diag.Pos { return u.site.node.Find(u.Spelling) }

// warnIfMeant reports a path that reads the item of a range, but fits the scope.
func (u *use) warnIfMeant() {
	if root := u.site.scope.lookup(u.path[0]); root != nil && root.shape != nil {
		if _, fits := root.shape.fields[u.path[1]]; fits {
			u.site.flow.problems.Warnf(u.pos(), "reference", "inside range or with, %s is read from the item", u.Spelling).
				WithHint("to read the workflow's own, write $%s", u.Spelling)
		}
	}
}

// resolve binds the reference if its root is in s.
func (u *use) resolve(s *scope) bool {
	root := s.lookup(u.path[0])
	if root != nil {
		u.bind(root)
	}
	return root != nil
}

func (u *use) bind(root *symbol) {
	rest := u.path[1:]
	u.Read = func(s program.Scope) any {
		v := value.Get(root.read(s), rest...)
		if v != nil && u.wrapped {
			return map[string]any{"outputs": v}
		}
		return v
	}
	known := root.shape
	for i, key := range rest {
		inner, ok := known.get(key)
		if !ok || isSlip(known, key) {
			u.reportField(known, strings.Join(u.path[:i+1], "."), key, !ok)
			return
		}
		known = inner
	}
	if !u.wrapped {
		u.site.last = known
	}
}

// isSlip recognises a field that could exist, but is likelier a misspelling.
func isSlip(s *shape, key string) bool {
	if s == nil || !s.open || len(key) < 5 {
		return false
	}
	near, ok := diag.Nearest(key, keys(s.fields))
	return ok && near != key && s.fields[near] != nil // one of no known type is itself a guess
}

func (u *use) reportField(parent *shape, name, key string, certain bool) {
	problems := &u.site.flow.problems
	_, near := diag.Nearest(key, keys(parent.fields))
	switch {
	case u.Need != lang.Required && !near:
	case !certain || u.Need != lang.Required:
		problems.Warnf(u.pos(), "reference", "%s may have no field %q", name, key).Suggest(key, keys(parent.fields))
	case parent.typ != value.Map:
		problems.Errorf(u.pos(), "reference", "%s is %s, and has no field %q", name, parent.typ.Article(), key)
	case len(parent.fields) == 0 && name == "inputs":
		problems.Errorf(u.pos(), "reference", "%s has no field %q", name, key).WithHint("declare it under this workflow's inputs")
	case len(parent.fields) == 0:
		problems.Errorf(u.pos(), "reference", "%s has no field %q", name, key).WithHint("it is empty; a called workflow gives only what is under its outputs")
	case name == "hook" && key == "failure":
		problems.Errorf(u.pos(), "reference", "%s has no field %q", name, key).WithHint("%s", placedNames["error"])
	default:
		problems.Errorf(u.pos(), "reference", "%s has no field %q", name, key).Suggest(key, keys(parent.fields))
	}
}

// comeRound lets the loose references from the given one on see the steps in s.
// In a loop or a rework, a later step has outputs from the round before.
func (f *flow) comeRound(from int, s *scope) {
	for _, u := range f.loose[from:] {
		if u.site != nil && u.resolve(s) {
			u.site = nil
		}
	}
}

// facts are in the context of every trigger, though a manual one leaves them empty.
var facts = words("repo owner name pr issue number head base url kind title group")

// bindContexts settles the references that name no step or variable in scope.
// They can only mean the trigger's context, so it waits until every call is known.
func (c *compiler) bindContexts() {
	for _, f := range c.flows {
		if len(f.loose) == 0 {
			continue
		}
		origins := f.origins()
		for _, u := range f.loose {
			if u.site != nil {
				f.bindContext(u, origins)
			}
		}
	}
}

// origins returns f and every workflow through which a run can come to it.
func (f *flow) origins() []*flow {
	all, seen := []*flow{f}, map[*flow]bool{f: true}
	choosers := f.choosers
	for i := 0; i < len(all); i++ {
		callers := all[i].callers
		if f.main.compiled[all[i].Name] == all[i] {
			callers, choosers = slices.Concat(callers, choosers), nil
		}
		for _, caller := range callers {
			if !seen[caller] {
				all, seen[caller] = append(all, caller), true
			}
		}
	}
	return all
}

func (f *flow) bindContext(u *use, origins []*flow) {
	root := u.path[0]
	declared := f.kind != singleFlow && slices.Contains(facts, root)
	open := false
	for _, origin := range origins {
		if origin.kind == triggerFlow {
			declared = declared || slices.Contains(origin.InputNames(), root)
			open = open || origin.OpenInputs
		}
	}
	reason := f.whyHidden(root, origins)
	dotted := len(u.path) > 1
	// With open inputs any root could be one, so only likely mistakes are refused.
	suspect := dotted && (!declared && f.nearestName(root) != "" || reason != "") || reason != "" && !declared && !slices.Contains(f.InputNames(), root)
	if (declared || open) && !suspect {
		u.bind(variable(program.VarContext, nil, root))
		return
	}
	if f.lacksSteps && reason == "" && f.problems.Errors() > 0 {
		return
	}
	report, near := f.problems.Errorf, f.nearestName(root)
	if u.Need != lang.Required {
		if u.Need == lang.OrWord || u.Spelling == "" || reason == "" && near == "" {
			return
		}
		report = f.problems.Warnf
	}
	d := report(u.pos(), "reference", "%q is not in scope here", root)
	switch {
	case reason != "":
		d.WithHint("%s", reason)
	case near != "":
		d.WithHint("did you mean %q?", near)
	case u.MayBeText:
		d.WithHint("if it is text, put quotes around it")
	case f.advises():
		d.Suggest(root, u.site.scope.written(u.serial))
	}
}

// nearestName returns the step or variable that root is likely a misspelling of.
func (f *flow) nearestName(root string) string {
	near, done := f.nearest[root]
	if !done && f.advises() {
		near, _ = diag.Nearest(root, slices.AppendSeq(words("inputs run baton item index loop hook"), maps.Keys(f.ids)))
		f.nearest[root] = near
	}
	return near
}

var placedNames = map[string]string{
	"item":        "it is set only inside for_each; an if beside for_each is tested once, before any item",
	"index":       "it is set only inside for_each",
	"loop":        "it is set only inside a loop",
	"hook":        "it is set only in hooks",
	"error":       "it is set only in fail hooks",
	"failed_step": "it is set only in fail hooks",
	"secrets":     "read a secret from the environment with ${NAME}",
	"vaults":      "vaults are not supported; read a secret from the environment with ${NAME}",
}

// whyHidden explains a root that exists, but not where it was used.
func (f *flow) whyHidden(root string, origins []*flow) string {
	if reason, ok := f.ids[root]; ok {
		return reason
	}
	for _, caller := range origins[1:] {
		if _, ok := caller.ids[root]; ok {
			return "it is a step of " + caller.Name + ", and a called workflow sees only what is passed in with"
		}
	}
	if slices.Contains(f.InputNames(), root) && f.kind != triggerFlow {
		return "write .inputs." + root
	}
	return placedNames[root]
}
