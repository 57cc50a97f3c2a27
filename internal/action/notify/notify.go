// Package notify tells a URL of something, as a courtesy: nothing depends on the answer.
package notify

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

const patience = 10 * time.Second

var client = &http.Client{Timeout: patience, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Post sends a value as JSON, once.
func Post(ctx context.Context, address string, body any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(value.JSON(body)))
	if err != nil {
		return errors.New("the address is not a URL")
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err // the URL may hold a token
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("the receiver answered %s", response.Status)
	}
	return nil
}

// An Action is [Post] as a step, for a hook.
type Action struct {
	URL  string
	Body program.Expr[any]
}

// Label implements [program.Action].
func (*Action) Label() string { return "notify" }

// Resolve implements [program.Action].
func (a *Action) Resolve(s program.Scope) (program.Effect, error) {
	body, err := a.Body(s)
	return &effect{a.URL, body}, err
}

type effect struct {
	URL  string `json:"url"`
	Body any    `json:"body"`
}

func (e *effect) Rehearse() (string, map[string]any) {
	return "post " + value.JSON(e.Body), map[string]any{}
}

func (e *effect) Perform(ctx context.Context, _ program.Task) (any, error) {
	return map[string]any{}, Post(ctx, e.URL, e.Body)
}
