package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/internal/action/toolbox"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

// longestResult bounds the text of a tool's result, in bytes. More would not fit
// in a model's context, and would be paid for with every later call.
const longestResult = 256 << 10

// A ToolCall is a use of a tool as it is recorded.
type ToolCall struct {
	ID        string `json:"id"`
	Server    string `json:"server,omitempty"`
	Tool      string `json:"tool"`
	Arguments string `json:"arguments"`
	toolbox.Result
	// Unsure is set if the call was cut off, and may have had its effect.
	Unsure bool `json:"unsure,omitempty"`
}

func failed(format string, args ...any) toolbox.Result {
	return toolbox.Result{Text: fmt.Sprintf(format, args...), Failed: true}
}

// use answers one of the model's calls.
func (c *Conversation) use(ctx context.Context, call Call) (toolbox.Result, error) {
	c.Uses++
	use := ToolCall{ID: call.ID, Tool: call.Name, Arguments: call.Arguments}
	known := slices.IndexFunc(c.setup.Tools, func(tool toolbox.Tool) bool { return tool.Alias == call.Name })
	if known < 0 {
		return c.settle(use, failed("There is no tool named %q.", call.Name))
	}
	tool := c.setup.Tools[known]
	use.Server, use.Tool = tool.Server, tool.Name
	parsed, _ := value.Parse(call.Arguments)
	arguments, ok := parsed.(map[string]any)
	if !ok {
		return c.settle(use, failed("The arguments must be one JSON object."))
	}
	refusal, err := c.permit(ctx, tool, arguments)
	if err != nil {
		return toolbox.Result{}, err
	} else if refusal != "" {
		return c.settle(use, failed("%s", refusal))
	}
	if use, err = c.invoke(ctx, use, tool, arguments); err == nil {
		c.note(signature(tool, arguments), c.Calls, use.Unsure)
	}
	return use.Result, err
}

// settle records a result that no tool gave.
func (c *Conversation) settle(use ToolCall, result toolbox.Result) (toolbox.Result, error) {
	use.Result = result
	use, err := program.Record(c.task, toolPart(c.Uses), func() (ToolCall, error) { return use, nil })
	return use.Result, err
}

// invoke calls a tool, at most once unless its server says that twice does no harm.
func (c *Conversation) invoke(ctx context.Context, use ToolCall, tool toolbox.Tool, arguments map[string]any) (_ ToolCall, err error) {
	if recorded, done := c.task.Recall(toolPart(c.Uses)); done {
		return value.As[ToolCall](recorded)
	}
	if c.task.Launched(c.Uses) {
		use.Unsure = true
		use.Result, err = c.settle(use, failed("The call was cut off, so it may or may not have had its effect. Find out which before you repeat it."))
		return use, err
	}
	if err := c.attach(ctx); err != nil {
		return use, err
	}
	writes := !tool.ReadOnly && !tool.Idempotent
	if writes {
		if err := c.task.Launch(ctx, c.Uses, tool.Server+": "+tool.Name); err != nil {
			return use, err
		}
	}
	var refused error
	done, err := program.Record(c.task, toolPart(c.Uses), func() (ToolCall, error) {
		ctx, silence := watchSilence(ctx, c.Idle, fmt.Sprintf("the tool %q", tool.Name))
		defer silence.stop()
		result, err := c.box.Call(ctx, tool, arguments, silence.heard)
		// A write that was turned away must not be left in doubt.
		if down, ok := errors.AsType[*toolbox.DownError](err); ok && down.Refused && writes {
			result, refused, err = failed("The server was down, so the call was not made. It is back now."), err, nil
		}
		use.Result, use.Text = result, shortened(result.Text)
		return use, err
	})
	return done, blockedBy(cmp.Or(err, refused))
}

// blockedBy has a step wait for a server that is down. The model must not be left
// to answer without it.
func blockedBy(err error) error {
	if down, ok := errors.AsType[*toolbox.DownError](err); ok {
		return &program.Blocked{Reason: down.Error()}
	}
	return err
}

// shortened cuts between words where it can, since no mask would find half of a key.
func shortened(text string) string {
	if len(text) <= longestResult {
		return text
	}
	const longestWord = 4096
	end := longestResult - longestWord
	if gap := strings.IndexAny(text[end:longestResult], " \n\","); gap >= 0 {
		end += gap
	}
	return fmt.Sprintf("%s\n[cut here: the result has %d bytes]", strings.ToValidUTF8(text[:end], ""), len(text))
}
