package pipeline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/action/objective"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/state"
	"github.com/baton/baton/internal/value"
)

const autonomyDirective = `This is an automated step of a workflow that runs unattended: nobody is there to answer questions. Work fully autonomously on YOUR objective, and take the material above as your input. Do NOT ask for clarification or confirmation, do not offer options, and never emit NEED_INPUT. Where something is left open, choose the most reasonable reading and go ahead.

Deliver the thing itself, not an account of what you could do. Publish it with an ARTIFACT directive: a line "ARTIFACT: <title>", the content on the lines below it, and a line "END_ARTIFACT". Then close with the line "OBJECTIVE_COMPLETE: <a summary in 2-3 sentences>".`

const gateContract = `You are a QUALITY GATE of an automated workflow. Decide whether the material from the previous step, shown above, meets your objective. Only judge it: do NOT rewrite it, and write no content of your own.

Close with EXACTLY ONE of these two lines, and put nothing after it. If the material meets the objective:
OBJECTIVE_COMPLETE: PASS: <one short reason>
If it does not:
OBJECTIVE_COMPLETE: FAIL: <what must change>`

// A kickoff is the preamble of one attempt, less what comes from outside the run.
// Its fields are in the order of the sections.
type kickoff struct {
	Brief     string
	Notes     []string
	Exchanges []exchange
	Feedback  string
	Failure   string
	HandOff   string
	Board     []boardEntry
	// Index is set if the step can reach the state.
	Index        bool
	Contract     string
	Instructions string
	Facts        facts

	// inherits names the steps whose artifacts from earlier runs it is shown.
	inherits map[inheritance]string
}

type inheritance struct {
	position int
	agent    string
}

type boardEntry struct {
	Author, Text string
}

// A recording is the briefing of a replay.
type recording string

func (r recording) Text(objective.Outside) string { return string(r) }

func (c *compiler) briefing(position int, index bool) program.Expr[objective.Briefing] {
	if c.Entry.Replay != nil {
		return program.Constant[objective.Briefing](recording(*c.Entry.Replay))
	}
	step := c.step(position)
	return func(s program.Scope) (objective.Briefing, error) {
		t := c.trail(s)
		e := t.errand(position)
		k := &kickoff{
			Brief: brief(s), Exchanges: e.exchanges, Failure: e.failure,
			Index: index, Instructions: step.Instructions, Facts: c.facts(s, position),
		}
		for _, note := range t.notes {
			k.Notes = append(k.Notes, "- "+note)
		}
		if v := e.feedback; v != nil {
			k.Feedback = fmt.Sprintf("%q rejected the work and sent it back. Address this:\n%s", c.Label(v.position), cmp.Or(v.comment(), "(no reason was given)"))
		}
		if step.Kind == Gate {
			k.Contract = gateContract
		} else if c.Document.Workflow != nil {
			k.Contract = autonomyDirective
		}
		c.inherit(k, t, position)
		return k, nil
	}
}

func brief(s program.Scope) string {
	return strings.TrimSpace(value.Text(value.Get(s.Var(program.VarRun), "input")))
}

// upstream returns the producing steps that a step inherits from, in rising order.
func (c *compiler) upstream(position int) []int {
	var positions []int
	switch step := c.step(position); step.ContextMode {
	case Auto:
		positions = slices.Clone(c.runnable[:c.index(position)])
	case Selected:
		positions = sources(step.ContextSources, position, len(c.Workflow.Steps))
	}
	return slices.DeleteFunc(positions, func(source int) bool { return !c.produces(source) })
}

func (c *compiler) inherit(k *kickoff, t *trail, position int) {
	upstream := c.upstream(position)
	k.inherits = map[inheritance]string{}
	for i, source := range upstream {
		k.inherits[inheritance{source, c.AgentKeys[*c.step(source).Agent]}] = c.author(source)
		v := t.seenFrom(position, source)
		if i == len(upstream)-1 {
			k.HandOff = c.handOff(v, source)
			continue
		}
		texts := v.artifacts()
		// A step that was picked by hand counts even if it published nothing.
		if len(texts) == 0 && c.step(position).ContextMode == Selected && v.text("text") != "" {
			texts = []string{artifact("Output", v.text("text"))}
		}
		for _, text := range texts {
			k.Board = append(k.Board, boardEntry{c.author(source), text})
		}
	}
}

func (c *compiler) author(position int) string {
	return c.Document.Agents[*c.step(position).Agent].Title
}

func (c *compiler) handOff(v visit, source int) string {
	body := agent.Join("\n\n", append([]string{v.text("prose")}, v.artifacts()...)...)
	if body == "" {
		return fmt.Sprintf("The previous step (%s) produced no output in this run.", c.author(source))
	}
	return fmt.Sprintf("Output of the previous step (%s):\n%s", c.author(source), body)
}

func (v visit) artifacts() []string {
	list, _ := value.Get(v.outputs, "artifacts").([]any)
	texts := make([]string, len(list))
	for i, a := range list {
		texts[i] = artifact(value.Text(value.Get(a, "title")), value.Text(value.Get(a, "body")))
	}
	return texts
}

func artifact(title, body string) string { return "[" + title + "]\n" + body }

// Text implements [objective.Briefing].
func (k *kickoff) Text(outside objective.Outside) string {
	var guidance []string
	for _, e := range k.Exchanges {
		guidance = append(guidance, e.String())
	}
	index := ""
	if k.Index {
		index = stateIndex(outside.State)
	}
	return agent.Join(objective.Divider,
		headed("The brief for this run:", k.Brief),
		headed("Reviewer directives, which hold for the rest of this run:", strings.Join(k.Notes, "\n")),
		headed("Guidance from a person, to unblock this step:", agent.Join("\n\n", append(guidance, outside.Guidance)...)),
		k.Feedback,
		headed("Your previous attempt failed. Do not run into this again:", k.Failure),
		k.HandOff,
		headed("Artifacts of earlier steps, oldest first, for reference:", k.board(outside.Board)),
		headed("The keys of this workflow's saved state, which workflow_state_get reads:", index),
		k.Contract,
		headed("Instructions for this step:", expand(k.Instructions, k.Facts.with(outside.State))),
	)
}

func (e exchange) String() string {
	if e.Question == "" {
		return e.Answer
	}
	return fmt.Sprintf("The question was: %s\nThe answer: %s", e.Question, cmp.Or(strings.TrimSpace(e.Answer), "use your own judgement, and go on."))
}

func headed(heading, body string) string {
	if body = strings.TrimSpace(body); body == "" {
		return ""
	}
	return heading + "\n" + body
}

func (k *kickoff) board(earlier []*state.Posting) string {
	var entries []boardEntry
	for _, posting := range earlier {
		author, inherited := k.inherits[inheritance{posting.Position, posting.Agent}]
		for _, a := range posting.Artifacts {
			if inherited {
				entries = append(entries, boardEntry{author + ", in an earlier run", artifact(a.Title.Real, a.Body.Real)})
			}
		}
	}
	var text strings.Builder
	author := ""
	for _, entry := range append(entries, k.Board...) {
		if entry.Author != author {
			fmt.Fprintf(&text, "From %s:\n", entry.Author)
		}
		author = entry.Author
		text.WriteString(entry.Text + "\n\n")
	}
	return text.String()
}

func stateIndex(entries []*state.Entry) string {
	var text strings.Builder
	for _, entry := range entries {
		fmt.Fprintf(&text, "- %s (%d characters, updated %s)\n", entry.Key, entry.Size(), entry.Updated.Format(time.RFC3339))
	}
	return text.String()
}
