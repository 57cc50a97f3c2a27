package agent

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/baton/baton/internal/value"
)

const (
	maxErrorBody    = 1 << 20
	maxErrorMessage = 500
)

// HTTPClient returns the client for model APIs. Any status but success is an
// error that the SDKs pass on, so they neither interpret it nor follow a
// redirect, which could carry the key to another host.
func HTTPClient() *http.Client { return &http.Client{Transport: successOnly{}} }

type successOnly struct{}

func (successOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusBadRequest {
		return nil, &statusError{status: response.StatusCode, complaint: complaint{message: "redirects are not followed, so check the base URL"}}
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody)) // the status says enough
	return nil, &statusError{response.StatusCode, response.Header, complaintIn(string(body))}
}

type statusError struct {
	status int
	header http.Header
	complaint
}

func (e *statusError) Error() string {
	status := strings.TrimSpace(fmt.Sprint(e.status, " ", http.StatusText(e.status)))
	return strings.TrimSuffix("the model API answered "+status+": "+e.message, ": ")
}

// BrokeOff is the error for an error event in a stream, given its data.
func BrokeOff(data string) error { return &eventError{complaintIn(data)} }

type eventError struct {
	complaint
}

func (e *eventError) Error() string { return "the model API broke off: " + e.message }

// A complaint is what the body of an error says.
type complaint struct {
	message string
	// codes are its names for the error, in lower case. APIs differ in where they put them.
	codes []string
}

func complaintIn(body string) complaint {
	parsed, _ := value.Parse(body)
	if list, ok := parsed.([]any); ok && len(list) == 1 { // as Gemini sends it
		parsed = list[0]
	}
	c := complaint{message: body}
	for _, path := range [][]string{{"error", "message"}, {"message"}, {"error"}, {"detail"}} {
		if message, ok := value.Get(parsed, path...).(string); ok {
			c.message = message
			break
		}
	}
	c.message = briefly(c.message)
	for _, path := range [][]string{{"error", "code"}, {"error", "type"}, {"error", "status"}, {"code"}, {"type"}} {
		if code := value.Get(parsed, path...); code != nil {
			c.codes = append(c.codes, strings.ToLower(value.Text(code)))
		}
	}
	return c
}

func (c complaint) hasCode(codes ...string) bool {
	return slices.ContainsFunc(codes, func(code string) bool { return slices.Contains(c.codes, code) })
}

// says looks for any of some lower-case phrases in the message.
func (c complaint) says(phrases ...string) bool {
	message := strings.ToLower(c.message)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(message, phrase) })
}

// briefly cuts only between words, since no mask would find half of a key.
func briefly(text string) string {
	line := strings.Join(strings.Fields(strings.ToValidUTF8(text, "\uFFFD")), " ")
	if len(line) > maxErrorMessage {
		line = line[:strings.LastIndexByte(line[:maxErrorMessage], ' ')+1] + "…"
	}
	return line
}
