package catalog

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/baton/baton/internal/format/pipeline"
	"github.com/baton/baton/internal/store"
)

// Local answers what an import asks about this install. A preview needs no Running.
// They may be called inside an edit, where only that edit's documents may be used.
type Local struct {
	HasModel, HasServer func(name string) bool
	Running             func(workflowID int64) (bool, error)
}

// The things that travel.
const (
	anAgent   = "agent"
	aWorkflow = "workflow"
)

// An Action settles a [Collision].
type Action string

// The actions.
const (
	Replace Action = "replace" // overwrite what is here
	Create  Action = "create"  // add a copy beside it
	Link    Action = "link"    // use what is here, as it is
)

// A TransferPreview says what importing a document would meet.
type TransferPreview struct {
	Kind       string      `json:"kind" enum:"workflow,agent"`
	Name       string      `json:"name"`
	AgentCount int         `json:"agent_count"`
	StepCount  int         `json:"step_count"`
	Conflicts  []Collision `json:"conflicts" nullable:"false"`
	Warnings   []Warning   `json:"warnings" nullable:"false"`
}

// A Collision is something in a document that seems to be here already.
type Collision struct {
	Kind          string   `json:"kind" enum:"workflow,agent"`
	Index         *int     `json:"index" doc:"The agent's place in the file. Null for the workflow."`
	Name          string   `json:"name"`
	ExistingID    int64    `json:"existing_id"`
	ExistingTitle string   `json:"existing_title"`
	SameObject    bool     `json:"same_object" doc:"Whether the export ids match, and not only the names."`
	WorkflowCount int      `json:"workflow_count" doc:"How many workflows use the existing agent."`
	Allowed       []Action `json:"allowed" nullable:"false" enum:"replace,create,link"`
	Default       Action   `json:"default" enum:"replace,create,link"`
}

// Preview looks at a document from [pipeline.Parse]. It writes nothing.
func Preview(d *store.Docs, doc *pipeline.Document, local Local) (*TransferPreview, error) {
	p, err := newPlan(d, doc)
	if err != nil {
		return nil, err
	}
	preview := &TransferPreview{AgentCount: len(doc.Agents), Conflicts: p.collisions, Warnings: warnings(doc, local)}
	if w := doc.Workflow; w != nil {
		preview.Kind, preview.Name, preview.StepCount = aWorkflow, w.Name, len(w.Steps)
	} else {
		preview.Kind, preview.Name = anAgent, doc.Agents[0].Title
	}
	return preview, nil
}

// A plan sets a document against what is stored, before anything is written.
type plan struct {
	agents     []pipeline.Agent // the document's, as they would be stored
	collisions []Collision
	// titles and names, folded, are what a copy of an agent or a workflow may not be called.
	titles, names map[string]bool
}

func newPlan(d *store.Docs, doc *pipeline.Document) (*plan, error) {
	if w := doc.Workflow; w != nil && len(w.Steps) > mostSteps {
		return nil, refuse(Invalid, "workflow.steps", "A workflow may have %d steps, and this one has %d", mostSteps, len(w.Steps))
	}
	p := &plan{agents: slices.Clone(doc.Agents), collisions: []Collision{}, titles: map[string]bool{}, names: map[string]bool{}}
	seen := map[string]bool{}
	for i := range p.agents {
		a := &p.agents[i]
		a.Inline = a.Inline && doc.Workflow != nil // alone, it has no step to belong to
		if a.Inline || seen[a.ExportID] {
			a.ExportID = ""
		}
		seen[a.ExportID], p.titles[fold(a.Title)] = true, true
	}
	if err := p.matchAgents(d); err != nil || doc.Workflow == nil {
		return p, err
	}
	return p, p.matchWorkflow(d, doc.Workflow)
}

// matchAgents lets only one of a file's agents replace a stored one: that with its
// export id, or else the first with its title. Any other is a copy by default.
func (p *plan) matchAgents(d *store.Docs) error {
	stored, err := agents.Under(d, reusable)
	if err != nil {
		return err
	}
	byID, byTitle := map[string]*Agent{}, map[string]*Agent{}
	for _, a := range slices.Backward(stored) { // so that the lowest id stays
		byID[a.ExportID], byTitle[fold(a.Title)], p.titles[fold(a.Title)] = a, a, true
	}
	delete(byID, "")
	taken := map[*Agent]bool{}
	for _, a := range p.agents {
		taken[byID[a.ExportID]] = true
	}
	for i, a := range p.agents {
		c := Collision{Kind: anAgent, Index: &i, Name: a.Title, Allowed: []Action{Replace, Create, Link}, Default: Link}
		match := byTitle[fold(a.Title)]
		switch {
		case byID[a.ExportID] != nil:
			match, c.SameObject, c.Default = byID[a.ExportID], true, Replace
		case a.Inline || match == nil:
			continue
		case taken[match]:
			c.Allowed, c.Default = []Action{Create, Link}, Create
		}
		users, err := UsersOf(d, match.ID)
		if err != nil {
			return err
		}
		taken[match] = true
		c.ExistingID, c.ExistingTitle, c.WorkflowCount = match.ID, match.Title, len(users)
		p.collisions = append(p.collisions, c)
	}
	return nil
}

func (p *plan) matchWorkflow(d *store.Docs, file *pipeline.Workflow) error {
	stored, err := workflows.All(d)
	if err != nil {
		return err
	}
	for _, w := range stored {
		p.names[fold(w.Name)] = true
	}
	c := Collision{Kind: aWorkflow, Name: file.Name, Allowed: []Action{Replace, Create}, SameObject: true, Default: Replace}
	i := slices.IndexFunc(stored, func(w *Workflow) bool { return w.ExportID != "" && w.ExportID == file.ExportID })
	if i < 0 {
		c.SameObject, c.Default = false, Create
		i = slices.IndexFunc(stored, func(w *Workflow) bool { return w.Archived.IsZero() && fold(w.Name) == fold(file.Name) })
	}
	if i >= 0 {
		c.ExistingID, c.ExistingTitle = stored[i].ID, stored[i].Name
		p.collisions = append(p.collisions, c)
	}
	return nil
}

// warnings lists, once each, what a document counts on and will not find here.
func warnings(doc *pipeline.Document, local Local) []Warning {
	list := []Warning{}
	warn := func(code, format, name string) {
		if w := (Warning{code, fmt.Sprintf(format, name)}); !slices.Contains(list, w) {
			list = append(list, w)
		}
	}
	for _, a := range doc.Agents {
		if a.Model != "" && !local.HasModel(a.Model) {
			warn("model", "The model %q is not available here", a.Model)
		}
		if a.Schedule != nil {
			warn("schedule", "The schedule of the agent %q is kept for export, but only workflows run on one", a.Title)
		}
	}
	if doc.Workflow == nil {
		return list
	}
	for _, step := range doc.Workflow.Steps {
		for _, name := range pipeline.Servers(*cmp.Or(step.MCPServers, new(""))) {
			if !local.HasServer(name) {
				warn("mcp", "The MCP server %q is missing or switched off here", name)
			}
		}
	}
	if doc.Workflow.Schedule != nil {
		warn("schedule", "The schedule of %q arrives disabled", doc.Workflow.Name)
	}
	return list
}
