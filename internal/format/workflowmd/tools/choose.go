package tools

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/baton/baton/internal/action/driver"
	"github.com/baton/baton/internal/format/workflowmd/expr"
	"github.com/baton/baton/internal/format/workflowmd/manifest"
)

// A route is one driver's offer to run one tool.
type route struct {
	driver  *driver.Driver
	cost    float64
	timeout time.Duration
	retry   *manifest.Retry
	// unfit, if set, says why Baton cannot take it.
	unfit string
}

// kinds are in the order that breaks a tie.
var kinds = []driver.Kind{driver.KindBuiltin, driver.KindSDK, driver.KindHTTP, driver.KindMCP, driver.KindCLI}

// A survey is what the drivers of a tool can do for one step.
type survey struct {
	// routes are in order of choice, and reasons say why the others are out.
	routes  []*route
	reasons []string
	// ids are those of all the tool's drivers.
	ids []string
	// broken is set if mistakes in one have been reported.
	broken bool
}

// choose returns the route that a step takes. If none can be taken at this moment, it
// returns all that could. If none ever could, it reports that.
func (c *Catalog) choose(t *tool, s *manifest.Step) []*route {
	pin := s.PinnedProvider
	if t.function != nil {
		if pin.Text != "" && !c.wantsFunction(pin.Text) {
			c.problems.Warnf(pin.Pos, "route", "the tool %q is a Go function, which runs in place of the driver %q", t.ID, pin.Text)
		}
		return []*route{t.function}
	}
	found := c.survey(t, s)
	if found.broken {
		return nil
	}
	for _, r := range found.routes {
		if len(r.driver.Lacks(c.host)) == 0 {
			return []*route{r}
		}
	}
	if len(found.routes) == 0 {
		c.reportNoRoute(t, s, found)
	}
	return found.routes
}

func (c *Catalog) wantsFunction(id string) bool {
	d := c.index(driverFile)[id]
	return d != nil && slices.Contains(kinds[:2], driver.Kind(textOf(d.head.Get("kind"))))
}

func (c *Catalog) reportNoRoute(t *tool, s *manifest.Step, found survey) {
	all := c.index(driverFile)
	for _, id := range all.ids() {
		if all[id].problems.Errors() > 0 {
			c.open(all[id]) // what could not be indexed may be the one that was meant
		}
	}
	switch pin, reasons := s.PinnedProvider, strings.Join(found.reasons, "; "); {
	case pin.Text != "" && reasons != "":
		c.problems.Errorf(pin.Pos, "route", "%s: %s", driver.PinnedUnavailable, reasons)
	case pin.Text != "" && len(found.ids) > 0:
		c.problems.Errorf(pin.Pos, "route", "%s: the tool %q has no driver %q", driver.PinnedUnavailable, t.ID, pin.Text).Suggest(pin.Text, found.ids)
	case reasons != "":
		c.problems.Errorf(named(s).Pos, "route", "%s: no driver can run the tool %q: %s", driver.NoRoute, t.ID, reasons)
	default:
		c.problems.Errorf(named(s).Pos, "route", "%s: no driver implements the tool %q", driver.NoRoute, t.ID).
			WithHint("list it under implements in a DRIVER.md, such as %s", filepath.Join(filepath.Dir(t.file), driverFile))
	}
}

func (c *Catalog) survey(t *tool, s *manifest.Step) (found survey) {
	all, pin := c.index(driverFile), s.PinnedProvider.Text
	for _, id := range all.ids() {
		entries := c.entriesFor(t, all[id], all[id].head)
		if len(entries) == 0 {
			continue
		}
		if found.ids = append(found.ids, id); pin != "" && pin != id {
			continue
		}
		if reason := t.excludes(all[id].head, entries); reason != "" {
			found.reasons = append(found.reasons, fmt.Sprintf("the driver %q %s", id, reason))
			continue
		}
		routes := c.routes(t, all[id])
		found.broken = found.broken || routes == nil
		for _, r := range routes {
			if reason := cmp.Or(r.unfit, narrowed(r.driver, s)); reason != "" {
				found.reasons = append(found.reasons, fmt.Sprintf("the driver %q %s", id, reason))
			} else {
				found.routes = append(found.routes, r)
			}
		}
	}
	slices.SortStableFunc(found.routes, t.prefer)
	return found
}

// prefer orders two routes, but leaves alone those that only their ids tell apart.
func (t *tool) prefer(a, b *route) int {
	rank := func(r *route) int {
		if r.driver.ID == textOf(t.head.Get("default_implementation")) {
			return 0
		}
		return 1
	}
	return cmp.Or(rank(a)-rank(b), cmp.Compare(a.cost, b.cost), slices.Index(kinds, a.driver.Kind)-slices.Index(kinds, b.driver.Kind))
}

// entriesFor returns the items of a driver's implements that name a tool.
func (c *Catalog) entriesFor(t *tool, d *document, head *node) (entries []*node) {
	isFile := func(file string) bool { return c.files.Abs(file) == c.files.Abs(t.file) }
	implements := head.Get("implements")
	for _, entry := range append([]*node{implements}, itemsOf(implements)...) { // the first is a list without its dash
		name := textOf(entry.Get("tool"))
		if name == t.ID || name != "" && slices.ContainsFunc(c.places(name, d.file, toolFile), isFile) {
			entries = append(entries, entry)
		}
	}
	return entries
}

// excludes says why a tool's version or constraints rule a driver out, if they do.
func (t *tool) excludes(head *node, entries []*node) string {
	kind, constraints := textOf(head.Get("kind")), t.head.Get("driver_constraints")
	required := textsOf(constraints.Get("require_kind"))
	switch {
	case !slices.ContainsFunc(entries, t.isIn):
		return fmt.Sprintf("is for the versions %s, not %s", textOf(entries[0].Get("version")), t.version)
	case slices.Contains(textsOf(constraints.Get("forbid")), kind), len(required) > 0 && !slices.Contains(required, kind):
		return fmt.Sprintf("is of the kind %s, which the tool's driver_constraints rule out", kind)
	}
	return ""
}

// isIn reports whether the tool's version is in an entry's range. So is any version in
// a malformed range, which is thus read and reported.
func (t *tool) isIn(entry *node) bool {
	versions, err := semver.NewConstraint(textOf(entry.Get("version")))
	return err != nil || versions.Check(semver.MustParse(t.version))
}

// narrowed says which of the inputs that a step writes a driver does not take, if any.
func narrowed(d *driver.Driver, s *manifest.Step) string {
	written, _ := s.Inputs.(expr.Object)
	for _, member := range written {
		if slices.Contains(d.Drops, member.Key) {
			return fmt.Sprintf("does not take the input %q", member.Key)
		}
	}
	return ""
}
