package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/spend"
	"github.com/baton/baton/internal/value"
)

const (
	bytesPerToken = 4
	imageTokens   = 2000
	// longReply is reserved for a reply that has no max_tokens, and fullContext for
	// a request before any has been measured.
	longReply   = 16384
	fullContext = 200_000
)

// pay makes a call once the budgets have room for it, and records it.
func (c *Conversation) pay(ctx context.Context, name string, request Request) (any, error) {
	longest := int64(cmp.Or(request.MaxTokens, longReply))
	claim := &spend.Claim{
		Budgets:  c.budgets(),
		Expected: c.priced(journal.Usage{InputTokens: 2 * request.tokens(), OutputTokens: longest}),
		Blind:    c.priced(journal.Usage{InputTokens: fullContext, OutputTokens: longest}),
	}
	settle, err := c.Services.treasury.Admit(ctx, claim)
	if err != nil {
		return nil, err
	}
	var part program.Part
	defer func() { settle(part.Usage) }()
	// The account may have been told to wait while this call stood in line.
	if err := c.Services.treasury.CheckQuota(ctx, c.account()); err != nil {
		return nil, err
	}
	for _, budget := range claim.Budgets[1:] {
		if !slices.Contains(part.Meters, budget.Meter) { // two files may import one budget
			part.Meters = append(part.Meters, budget.Meter)
		}
	}
	return c.task.Once(name, func() (program.Part, error) {
		reply, usage, err := c.stream(ctx, request)
		part.Result, part.Usage = value.From(reply), usage
		return part, c.heed(ctx, err)
	})
}

// heed has the whole account wait if err tells it to. That must be known before
// the call gives up its place to the next in line.
func (c *Conversation) heed(ctx context.Context, err error) error {
	if failed, ok := errors.AsType[apiError](err); ok {
		if wait, reason, isQuota := quotaWait(failed.error, time.Now()); isQuota {
			return c.Services.treasury.Defer(ctx, c.account(), wait, reason)
		}
	}
	return err
}

// account names who is told to wait.
func (c *Conversation) account() string { return c.Runtime.BaseURL + " " + c.Runtime.Key }

// budgets returns all that a call counts against, the run's first.
func (c *Conversation) budgets() []spend.Budget {
	budgets := []spend.Budget{spend.ForRun(c.task.Identity().Run, c.task.Budget())}
	for _, budget := range append(slices.Clone(c.Budgets), c.Runtime.Budget, c.allowance()) {
		if budget != nil {
			budgets = append(budgets, *budget)
		}
	}
	return budgets
}

func (c *Conversation) allowance() *spend.Budget {
	if c.Allowance == nil || c.Allowance.Meter != "" {
		return c.Allowance
	}
	own, id := *c.Allowance, c.task.Identity()
	own.Meter = fmt.Sprint("step ", id.Run, " ", id.Path.FirstAttempt())
	return &own
}

// CheckAllowance has the step wait if the agent has used up its own budget.
func (c *Conversation) CheckAllowance(ctx context.Context) error {
	if c.Allowance == nil {
		return nil
	}
	return c.waiting(c.Services.treasury.Check(ctx, *c.allowance()))
}

func (c *Conversation) priced(u journal.Usage) journal.Usage {
	if price, known := c.Prices.Lookup(c.model); known {
		u.Cost = price.Cost(u)
	} else if c.DefaultPrice != nil {
		u.Cost = c.DefaultPrice.Cost(u)
	} else {
		u.Unpriced = u.Tokens()
	}
	return u
}

// measure returns the usage of a call that began. A stream that is cut short may
// not get to report it, and some servers never do; it is then estimated, or no
// budget would hold.
func measure(request Request, reply Reply, heard int) journal.Usage {
	u := reply.Usage
	u.Calls = 1
	for _, call := range reply.Calls {
		heard += len(call.Name) + len(call.Arguments)
	}
	if cut := reply.End == ""; u.Sent() == 0 && (heard > 0 || cut) {
		u.InputTokens, u.Estimated = request.tokens(), 1
	}
	if said := int64(heard / bytesPerToken); said > u.OutputTokens && (u.OutputTokens == 0 || reply.End == "") {
		u.OutputTokens, u.Estimated = said, 1
	}
	return u
}

// tokens estimates the size of a request.
func (r Request) tokens() int64 {
	size := len(r.System)
	for _, tool := range r.Tools {
		size += len(tool.Description) + len(tool.Schema)
	}
	for _, message := range r.Messages {
		size += max(len(message.Text), len(message.Raw))
		for _, result := range message.Results {
			size += len(result.Text) + len(result.Images)*imageTokens*bytesPerToken
		}
	}
	return int64(1 + size/bytesPerToken)
}
