package batonyaml

import (
	"cmp"
	"maps"
	"slices"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/action/toolbox"
	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/spend"
	"github.com/baton/baton/internal/spend/price"
)

// offerKeys are the sections that are for agents. A config may have only these.
var offerKeys = words("runtimes mcp_servers skills roles pricing policy")

// offers is what one unit declares for agents.
type offers struct {
	runtimes  map[string]*runtime
	preferred string                     // the runtime marked as the default
	servers   map[string]*toolbox.Server // nil for one that is disabled
	skills    map[string]agent.Skill
	roles     map[string]string

	prices       price.Table
	defaultPrice *price.Price
	budget       *spend.Budget
}

func (u *unit) readOffers(doc *yamldoc.Node) {
	u.readRuntimes(doc.Get("runtimes"))
	u.readServers(doc.Get("mcp_servers"))
	u.readSkills(doc.Get("skills"))
	u.readPricing(doc.Get("pricing"))
	u.roles = map[string]string{}
	for _, field := range u.fields(doc.Get("roles"), "roles") {
		u.roles[field.Key.Text] = u.text(field.Value, "a role's system prompt")
	}
}

// visible returns the entries of a section that u can name: its own, then the main
// file's, then the config's.
func visible[V any](u *unit, section func(*unit) map[string]V) map[string]V {
	entries := map[string]V{}
	for _, from := range []*unit{u.config, u.main, u} {
		maps.Copy(entries, section(from))
	}
	return entries
}

func (u *unit) allRuntimes() map[string]*runtime {
	return visible(u, func(from *unit) map[string]*runtime { return from.runtimes })
}

func (u *unit) allServers() map[string]*toolbox.Server {
	return visible(u, func(from *unit) map[string]*toolbox.Server { return from.servers })
}

func (u *unit) allSkills() map[string]agent.Skill {
	return visible(u, func(from *unit) map[string]agent.Skill { return from.skills })
}

func (u *unit) allRoles() map[string]string {
	return visible(u, func(from *unit) map[string]string { return from.roles })
}

// defaultRuntime returns the runtime of steps that name none, or nil.
func (u *unit) defaultRuntime() *runtime {
	return cmp.Or(u.Model, u.main.allRuntimes()[u.Runtime],
		u.runtimes[u.preferred], u.main.runtimes[u.main.preferred], u.config.runtimes[u.config.preferred], u.FallbackModel)
}

// baseAgent returns an agent that has been given nothing.
func (u *unit) baseAgent() agent.Agent {
	return agent.Agent{
		Services: u.Agents, Runtime: u.defaultRuntime(), Environ: u.Env,
		Prices: slices.Concat(u.main.prices, u.config.prices), DefaultPrice: cmp.Or(u.main.defaultPrice, u.config.defaultPrice),
		Budgets:  slices.Compact([]*spend.Budget{u.main.budget, u.config.budget}),
		MaxCalls: agent.DefaultMaxCalls, Idle: agent.DefaultIdle, Limit: u.limits.OutputBytes,
	}
}

func (u *unit) offer() *agent.Offer {
	o := &agent.Offer{Base: u.baseAgent(), Runtimes: u.allRuntimes(), Providers: u.Accounts.Usable(u.Env), Roles: u.allRoles()}
	o.Known = map[string]*runtime{}
	for _, name := range agent.Providers() {
		o.Known[name] = &runtime{Endpoint: u.Accounts.Endpoint(name, u.Env)}
	}
	servers, skills := u.allServers(), u.allSkills()
	for _, name := range keys(servers) {
		if servers[name] != nil {
			o.Base.Servers = append(o.Base.Servers, servers[name])
		}
	}
	for _, name := range keys(skills) {
		o.Base.Skills = append(o.Base.Skills, skills[name])
	}
	return o
}

// liveName names something that n declares, in a way that outlasts edits to its file.
func (u *unit) liveName(n *yamldoc.Node, what string) string {
	return what + " in " + u.files.Abs(n.Pos.File.Name)
}

// keepLive adds a part that is not pinned. Several can have one name: step ids are
// unique only in their own list, and each unit that imports a file reads it anew.
func keepLive[V any](parts map[string]*V, name string, part *V) {
	for parts[name] != nil {
		name += "'"
	}
	parts[name] = part
}
