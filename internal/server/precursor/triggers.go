package precursor

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/baton/baton/internal/app/pipelines"
	"github.com/baton/baton/internal/catalog"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/server/rest"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/value"
)

// HooksPath is followed by a webhook's token, which is all that such a call needs.
const HooksPath = "/api/workflows/hooks/"

// longestBrief is the format's limit, in characters.
const longestBrief = 8000

type scheduleInput struct {
	ByID
	Body catalog.SchedulePatch
}

// hookInput leaves the body unread until the token is known to be good.
type hookInput struct {
	Token   string `path:"token"`
	request huma.Context
}

func (in *hookInput) Resolve(request huma.Context) []error {
	in.request = request
	return nil
}

// A Delivery acknowledges a call to a webhook, which is on disk.
type Delivery struct {
	Status    string `json:"status" enum:"started,queued"`
	Workflow  string `json:"workflow" doc:"The workflow's id."`
	Truncated bool   `json:"truncated,omitempty" doc:"Whether the brief was cut to 8000 characters."`
}

func (h *handlers) registerTriggers(api rest.API) {
	rest.Answer(api, op("PUT /api/workflows/{id}/schedule", "set-schedule", "Change a workflow's schedule"),
		func(ctx context.Context, in *scheduleInput) (*Workflow, error) {
			warnings, err := store.Edit(h.store, func(d *store.Docs) ([]catalog.Warning, error) {
				return catalog.SetSchedule(d, in.ID, in.Body, time.Now())
			})
			return h.edited(ctx, in.ID, warnings, err)
		})
	h.edit(api, op("POST /api/workflows/{id}/webhook", "mint-webhook", "Give a workflow a new webhook token"), catalog.MintWebhook)
	h.edit(api, op("DELETE /api/workflows/{id}/webhook", "revoke-webhook", "Take a workflow's webhook token away"), catalog.RevokeWebhook)

	hook := withStatus(http.StatusAccepted, op("POST "+HooksPath+"{token}", "call-webhook", "Start a run with the body as its brief, or queue it"))
	hook.Adjust = func(declared *huma.Operation) { declared.Security = []map[string][]string{} }
	rest.Answer(api, hook, func(ctx context.Context, in *hookInput) (Delivery, error) { return h.deliver(ctx, in, api.MaxBody) })
	// The body is described only now, or huma would read it first, and as JSON.
	api.OpenAPI().Paths[HooksPath+"{token}"].Post.RequestBody = &huma.RequestBody{Content: map[string]*huma.MediaType{
		"application/json": {Schema: &huma.Schema{}}, "text/plain": {Schema: &huma.Schema{Type: huma.TypeString}},
	}}
}

func (h *handlers) deliver(ctx context.Context, in *hookInput, limit program.Limit) (Delivery, error) {
	w, err := catalog.ByWebhook(h.store.Docs(ctx), in.Token)
	if err != nil {
		return Delivery{}, err
	}
	_ = in.request.SetReadDeadline(time.Now().Add(rest.BodyTimeout))
	body, err := io.ReadAll(io.LimitReader(in.request.BodyReader(), int64(limit.Max)+1))
	if err != nil {
		return Delivery{}, rest.Refuse(http.StatusBadRequest, "The body did not arrive whole")
	} else if len(body) > limit.Max {
		return Delivery{}, rest.TooLarge(limit)
	}
	answer := Delivery{Status: "queued", Workflow: fmt.Sprint(w.ID)}
	brief := []rune(strings.TrimSpace(briefIn(body)))
	if answer.Truncated = len(brief) > longestBrief; answer.Truncated {
		mark := []rune(fmt.Sprintf("… [cut here, from %d characters]", len(brief)))
		brief = append(brief[:longestBrief-len(mark)], mark...)
	}
	started, err := h.desk.Deliver(ctx, w, string(brief))
	if errors.Is(err, pipelines.ErrQueueFull) {
		in.request.SetHeader("Retry-After", "60")
		return answer, rest.Refuse(http.StatusTooManyRequests, "%d deliveries are waiting for this workflow already", pipelines.MostQueued)
	} else if started {
		answer.Status = "started"
	}
	return answer, err
}

// briefIn takes the text that a body stands for.
func briefIn(body []byte) string {
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	parsed, err := value.Parse(string(body))
	if err != nil {
		return string(body)
	}
	if input, _ := value.Get(parsed, "input").(string); strings.TrimSpace(input) != "" {
		return input
	} else if text, isText := parsed.(string); isText || parsed == nil {
		return text
	}
	// Only a short body is indented, since deep nesting makes that many times longer.
	var indented bytes.Buffer
	if len(body) > longestBrief || json.Indent(&indented, body, "", "  ") != nil || indented.Len() > longestBrief {
		return string(body)
	}
	return indented.String()
}
