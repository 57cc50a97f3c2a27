package batonyaml

import (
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
	// wrap is the part of that spelling which the reference stopped short of.
	wrap []string
}

func (s *site) Names() []string { return s.scope.all() }

func (s *site) Expand(text string) string { return s.flow.expandVars(text, s.node) }

func (s *site) Bind(ref *lang.Ref) {
	u := &use{Ref: ref, site: s, path: ref.Path}
	if p := ref.Path; p[0] == "steps" && len(p) > 1 { // steps.ID.outputs.FIELD
		switch {
		case len(p) == 2:
			u.path, u.wrap = p[1:], []string{"outputs"}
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
		if v != nil && u.wrap != nil {
			return map[string]any{u.wrap[0]: v}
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
	if u.wrap == nil {
		u.site.last = known
	}
}

// isSlip recognises a field that could exist, but is likelier a misspelling.
func isSlip(s *shape, key string) bool {
	if s == nil || !s.open || len(key) < 5 {
		return false
	}
	near, ok := diag.Nearest(key, keys(s.fields))
	return ok && near != key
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
	case len(parent.fields) == 0:
		problems.Errorf(u.pos(), "reference", "%s has no field %q", name, key).WithHint("it has no fields at all; declare the ones that you need")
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
		if !f.chooses {
			continue
		}
		for name := range c.main.workflows {
			callee := c.main.compiled[name]
			callee.callers = append(callee.callers, f)
		}
	}
	for _, f := range c.flows {
		if len(f.loose) == 0 {
			continue
		}
		origins := f.origins(map[*flow]bool{})
		for _, u := range f.loose {
			if u.site != nil {
				f.bindContext(u, origins)
			}
		}
	}
}

// origins returns f and every workflow through which a run can come to it.
func (f *flow) origins(seen map[*flow]bool) []*flow {
	if seen[f] {
		return nil
	}
	seen[f] = true
	all := []*flow{f}
	for _, caller := range f.callers {
		all = append(all, caller.origins(seen)...)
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
	near, isNear := diag.Nearest(root, u.site.scope.all())
	dotted := len(u.path) > 1
	// With open inputs any root could be one, so only likely mistakes are refused.
	suspect := dotted && (isNear && !declared || reason != "") || reason != "" && !declared && !slices.Contains(f.InputNames(), root)
	if (declared || open) && !suspect {
		u.bind(variable(program.VarContext, nil, root))
		return
	}
	report := f.problems.Errorf
	if u.Need != lang.Required {
		if u.Need == lang.OrWord || u.Spelling == "" || reason == "" && !isNear {
			return
		}
		report = f.problems.Warnf
	}
	d := report(u.pos(), "reference", "%q is not in scope here", root)
	switch {
	case reason != "":
		d.WithHint("%s", reason)
	case isNear:
		d.WithHint("did you mean %q?", near)
	default:
		d.Suggest(root, u.site.scope.all())
	}
}

var placedNames = map[string]string{
	"item":        "it is set only inside for_each, and an if beside for_each is tested before that",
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
