package assistant

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/workflowmd/stages"
	"github.com/baton/baton/internal/format/yamldoc"
)

// A receipt says where a run stands.
type receipt struct {
	OK     bool   `json:"ok,omitempty"`
	RunID  string `json:"runId"`
	Status string `json:"status"`
}

func (h *handlers) source(file, dir string) app.Source {
	from := h.Offer
	from.File, from.Dir, from.OverMCP = file, dir, true
	return from
}

func (h *handlers) start(ctx context.Context, args map[string]any) (any, error) {
	text, err := json.MarshalIndent(args, "", "  ") // so that a diagnostic quotes one line
	if err != nil {
		return nil, err
	}
	from := h.source("stages.json", "")
	from.Texts = map[string][]byte{from.File: yamldoc.FromJSON(text)}
	loaded, err := h.App.Load(from)
	if err != nil {
		return nil, err
	}
	started, err := h.App.Start(ctx, loaded, app.Request{Unasked: true}, app.Watcher{})
	return receipt{RunID: stages.PublicID(started.ID), Status: running}, err
}

type runFileArgs struct {
	Path     string         `json:"path"`
	Input    map[string]any `json:"input"`
	Dir      string         `json:"cwd"`
	CacheKey string         `json:"cacheKey"`
	Name     string         `json:"name"`
	Brief    string         `json:"brief"`
}

func (h *handlers) runFile(ctx context.Context, args runFileArgs) (any, error) {
	from := h.source(args.Path, args.Dir)
	from.CacheKey = args.CacheKey
	loaded, err := h.App.Load(from)
	if err != nil {
		return nil, err
	}
	request := app.Request{Name: args.Name, Inputs: args.Input, Brief: args.Brief}
	doomed := isRefusal(loaded.Check(ctx, request), app.Invalid)
	request.Unasked = true
	started, err := h.App.Start(ctx, loaded, request, app.Watcher{})
	if err != nil || !doomed {
		return receipt{RunID: stages.PublicID(started.ID), Status: running}, err
	}
	return h.receiptWhen(ctx, started.ID, func(r *app.Report) bool { return r.Status.Ended() })
}

func isRefusal(err error, kind app.RefusalKind) bool {
	refused, ok := errors.AsType[*app.Refusal](err)
	return ok && refused.Kind == kind
}

type validateArgs struct {
	Path     string  `json:"path"`
	Text     *string `json:"text"`
	FileName string  `json:"fileName"`
	Dir      string  `json:"cwd"`
	Strict   bool    `json:"strict"`
}

type validation struct {
	Valid       bool      `json:"valid"`
	Diagnostics diag.List `json:"diagnostics"`
}

func (h *handlers) validate(_ context.Context, args validateArgs) (any, error) {
	if hasText := args.Text != nil; hasText == (args.Path != "") || hasText != (args.FileName != "") {
		return nil, errors.New("give either path, or both text and fileName")
	}
	from := h.source(cmp.Or(args.Path, args.FileName), args.Dir)
	if from.Strict = args.Strict; args.Text != nil {
		from.Texts = map[string][]byte{from.File: []byte(*args.Text)}
	}
	problems := h.App.Validate(from)
	return validation{Valid: problems.Errors() == 0, Diagnostics: problems.Masked(h.Secrets.Text)}, nil
}
