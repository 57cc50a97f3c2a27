package rest

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/catalog"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/state"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/value"
)

// statusClientGone is what logs and metrics show for a request that was given up.
const statusClientGone = 499

// A Problem is the body of every failure, in the shape that Precursor's clients know.
type Problem struct {
	Detail Detail `json:"detail"`
	status int
}

// A Detail is a sentence or, with status 422, a list of what is wrong.
type Detail struct {
	text   string
	faults []Fault
}

// A Fault is one thing that is wrong with a request.
type Fault struct {
	Type    string `json:"type" enum:"missing,value_error"`
	Place   []any  `json:"loc" doc:"Keys and indexes, such as body, steps, 2, kind."`
	Message string `json:"msg"`
	Input   any    `json:"input" doc:"What was sent, if it is short."`
}

// MarshalJSON implements [json.Marshaler].
func (d Detail) MarshalJSON() ([]byte, error) {
	if d.faults != nil {
		return value.Encode(d.faults)
	}
	return value.Encode(d.text)
}

// Schema implements [huma.SchemaProvider].
func (Detail) Schema(r huma.Registry) *huma.Schema {
	return &huma.Schema{OneOf: []*huma.Schema{{Type: huma.TypeString}, {Type: huma.TypeArray, Items: SchemaOf[Fault](r)}}}
}

func (p *Problem) Error() string { return p.Detail.text }

// GetStatus implements [huma.StatusError].
func (p *Problem) GetStatus() int { return p.status }

// Refuse returns a failure with one sentence.
func Refuse(status int, format string, args ...any) *Problem {
	return &Problem{Detail{text: fmt.Sprintf(format, args...)}, status}
}

// Send answers a request that has not reached an operation.
func (p *Problem) Send(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(p.status)
	_ = marshal(w, p) // the client may be gone
}

func unfit(faults ...Fault) *Problem {
	return &Problem{Detail{"the request does not fit", faults}, http.StatusUnprocessableEntity}
}

var (
	placeParts      = regexp.MustCompile(`[^.\[\]]+`)
	missingProperty = regexp.MustCompile(`^expected required property (\S+) to be present`)
)

func fault(place, message string, input any) Fault {
	const longestInput = 1000
	f := Fault{Type: "value_error", Place: []any{}, Message: message}
	if match := missingProperty.FindStringSubmatch(message); match != nil {
		f.Type, f.Message, place = "missing", "Field required", place+"."+match[1]
	}
	if text, err := value.Encode(input); err == nil && len(text) <= longestInput {
		f.Input = input
	}
	for _, part := range placeParts.FindAllString(place, -1) {
		if index, err := strconv.Atoi(part); err == nil {
			f.Place = append(f.Place, index)
		} else {
			f.Place = append(f.Place, part)
		}
	}
	return f
}

// limitKey is that of the limit on the body, in an operation's metadata.
const limitKey = "limit"

// huma has only this way to give its own failures another shape.
func init() {
	huma.NewErrorWithContext = func(ctx huma.Context, status int, message string, errs ...error) huma.StatusError {
		if limit, ok := ctx.Operation().Metadata[limitKey].(program.Limit); ok && status == http.StatusRequestEntityTooLarge {
			return TooLarge(limit)
		}
		return huma.NewError(status, message, errs...)
	}
	huma.NewError = func(status int, message string, errs ...error) huma.StatusError {
		var faults []Fault
		for _, err := range errs {
			if detail, ok := errors.AsType[*huma.ErrorDetail](err); ok {
				faults = append(faults, fault(detail.Location, detail.Message, detail.Value))
			}
		}
		switch {
		case faults != nil:
			return unfit(faults...)
		case status == http.StatusBadRequest:
			return unfit(Fault{Type: "missing", Place: []any{"body"}, Message: message})
		case strings.Contains(message, "request body") && status == http.StatusInternalServerError:
			status = http.StatusBadRequest // the client broke off
		}
		return Refuse(status, "%s", message)
	}
}

// problemOf tells a client only of what is its own doing.
func problemOf(err error) *Problem {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return new(*problem)
	}
	if refusal, ok := errors.AsType[*app.Refusal](err); ok {
		statuses := map[app.RefusalKind]int{app.Invalid: http.StatusBadRequest, app.Missing: http.StatusNotFound, app.Conflict: http.StatusConflict}
		return Refuse(statuses[refusal.Kind], "%v", refusal)
	}
	if refusal, ok := errors.AsType[*catalog.Error](err); ok {
		statuses := map[catalog.Kind]int{catalog.Invalid: http.StatusBadRequest, catalog.Missing: http.StatusNotFound, catalog.Conflict: http.StatusConflict}
		if refusal.Kind == catalog.OutOfRange {
			return unfit(fault("body."+refusal.Field, refusal.Message, nil))
		}
		return Refuse(statuses[refusal.Kind], "%s", refusal.Message)
	}
	if invalid, ok := errors.AsType[*state.InvalidError](err); ok {
		return unfit(fault("body."+invalid.Field, invalid.Error(), nil))
	}
	_, owned := errors.AsType[*store.OwnedError](err)
	switch {
	case owned, errors.Is(err, state.ErrFull):
		return Refuse(http.StatusConflict, "%v", err)
	case errors.Is(err, store.ErrNotFound):
		return Refuse(http.StatusNotFound, "%v", store.ErrNotFound)
	}
	return Refuse(http.StatusInternalServerError, "internal error; the server's log has the cause")
}

// TooLarge refuses a body that is over the limit.
func TooLarge(limit program.Limit) *Problem {
	return Refuse(http.StatusRequestEntityTooLarge, "the request's size in bytes is over %s", limit)
}
