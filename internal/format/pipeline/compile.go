package pipeline

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
)

// A pipeline compiles to one block with a node for each step. Retries, loop-backs
// and answered questions are all jumps, so each attempt is a visit of its own, and
// all that one step hands to another is worked out from the trail of those visits.

// A Pipeline is a document in the place where it runs.
type Pipeline struct {
	Document Document `json:"document"`
	// Scope is where it keeps state and artifacts.
	Scope string `json:"scope"`
	// WorkflowID and AgentIDs are set for what is stored in the catalog.
	WorkflowID int64   `json:"workflow_id,omitempty"`
	AgentIDs   []int64 `json:"agent_ids,omitempty"`
	// AgentKeys give each agent a lasting name, under which its tokens are counted.
	AgentKeys []string `json:"agent_keys"`
	Defaults  Defaults `json:"defaults"`
	Entry     Entry    `json:"entry"`
}

// Defaults hold for the agents that do not say otherwise.
type Defaults struct {
	Model          string `json:"model,omitempty"`
	ApprovalPolicy string `json:"approval_policy,omitempty"`
	RolePrompt     string `json:"role_prompt,omitempty"`
	// SystemPrompt follows the role's.
	SystemPrompt string        `json:"system_prompt,omitempty"`
	Idle         time.Duration `json:"idle,omitempty"`
}

// InFile returns the pipeline of a document that is run from its file.
func InFile(doc *Document, path string) *Pipeline {
	lasting := func(exportID, otherwise string) string {
		if exportID != "" {
			return "export " + exportID
		}
		return otherwise
	}
	p := &Pipeline{Document: *doc}
	p.Scope = lasting(p.workflow().ExportID, "file "+path)
	namesakes := map[string]int{}
	for _, a := range doc.Agents {
		key := lasting(a.ExportID, p.Scope+" "+a.Title)
		if namesakes[key]++; namesakes[key] > 1 {
			key = fmt.Sprintf("%d of %s", namesakes[key], key)
		}
		p.AgentKeys = append(p.AgentKeys, key)
	}
	return p
}

// workflow makes one step of an agent that stands alone.
func (p *Pipeline) workflow() *Workflow {
	if p.Document.Workflow != nil {
		return p.Document.Workflow
	}
	a := p.Document.Agents[0]
	return &Workflow{
		WorkflowOptions: WorkflowOptions{ExportID: a.ExportID, Name: a.Title, ClearArtifacts: true},
		Steps:           []Step{{StepOptions{Kind: Task, OnError: Fail, ContextMode: None}, new(0)}},
	}
}

// Steps returns the steps, by position.
func (p *Pipeline) Steps() []Step { return p.workflow().Steps }

// Runnable reports whether a run enters the step.
func (s Step) Runnable() bool { return s.Kind == Approval || s.Agent != nil }

// Label returns what people call the step at a position.
func (p *Pipeline) Label(position int) string {
	step := p.Steps()[position]
	if step.Agent == nil {
		return cmp.Or(step.Name, "Human approval")
	}
	return cmp.Or(step.Name, p.Document.Agents[*step.Agent].Title)
}

var notInID = regexp.MustCompile(`[^\pL\pN]+`)

// id starts with the position, which is what a pipeline's author counts by.
func (p *Pipeline) id(position int) string {
	slug := notInID.ReplaceAllString(strings.ToLower(p.Label(position)), "-")
	return strings.TrimRight(fmt.Sprintf("%d-%.32s", position, strings.Trim(slug, "-")), "-")
}

// Position returns the position of the step that a path in a pipeline's run belongs to.
func Position(path journal.Path) (position int, ok bool) {
	rest := strings.TrimLeft(string(path), "0123456789")
	position, err := strconv.Atoi(string(path[:len(path)-len(rest)]))
	return position, err == nil
}

type compiler struct {
	*Pipeline
	*Workflow
	offer *agent.Offer
	live  agent.Live
	// runnable lists the positions that have a node, in the order of the block.
	runnable []int
}

// Compile makes the pipeline the one workflow of a program, and adds its agents'
// budgets to live.
func (p *Pipeline) Compile(into *program.Program, offer *agent.Offer, live agent.Live) {
	c := &compiler{Pipeline: p, Workflow: p.workflow(), offer: offer, live: live}
	for position, step := range p.Steps() {
		if step.Runnable() && (p.Entry.Replay == nil || position == p.Entry.Position) {
			c.runnable = append(c.runnable, position)
		}
	}
	block := &program.Block{Trail: trailSlot, First: c.index(p.Entry.Position)}
	for _, position := range c.runnable {
		block.Steps = append(block.Steps, c.node(position))
	}
	w := &program.Workflow{
		Name: c.Name, Description: c.Description, Steps: block, Hooks: c.withdrawals(),
		Outputs: func(s program.Scope) (any, error) { return map[string]any{"text": c.trail(s).result()}, nil },
	}
	into.Entries, into.Main = map[string]*program.Workflow{w.Name: w}, w
}

func (c *compiler) step(position int) Step { return c.Workflow.Steps[position] }

// index returns the place in the block of the first node at or after a position.
func (c *compiler) index(position int) int {
	i, _ := slices.BinarySearch(c.runnable, position)
	return i
}

func (c *compiler) node(position int) *program.Node {
	n := &program.Node{ID: c.id(position), Slot: c.id(position), Title: c.step(position).Name}
	if c.step(position).Kind == Approval {
		c.approval(n, position)
	} else {
		c.agent(n, position)
	}
	return n
}

// producerBefore returns the nearest earlier position that has an output, or -1.
func (c *compiler) producerBefore(position int) int {
	for earlier := position - 1; earlier >= 0; earlier-- {
		if c.produces(earlier) {
			return earlier
		}
	}
	return -1
}

// judged returns the position whose work a gate or an approval decides on, or -1.
func (c *compiler) judged(position int) int {
	if c.step(position).ContextMode == Selected {
		if upstream := c.upstream(position); len(upstream) > 0 {
			return upstream[len(upstream)-1]
		}
	}
	return c.producerBefore(position)
}

func (c *compiler) produces(position int) bool {
	return c.step(position).Kind.Produces() && c.step(position).Runnable()
}
