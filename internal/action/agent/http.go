package agent

import (
	"fmt"
	"io"
	"net/http"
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
		return nil, &statusError{response.StatusCode, "redirects are not followed, so check the base URL"}
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody)) // the status says enough
	return nil, &statusError{response.StatusCode, messageIn(string(body))}
}

type statusError struct {
	status  int
	message string
}

func (e *statusError) Error() string {
	status := strings.TrimSpace(fmt.Sprint(e.status, " ", http.StatusText(e.status)))
	return strings.TrimSuffix("the model API answered "+status+": "+e.message, ": ")
}

// BrokeOff is the error for an error event in a stream, given its data.
func BrokeOff(data string) error { return &eventError{messageIn(data)} }

type eventError struct {
	message string
}

func (e *eventError) Error() string { return "the model API broke off: " + e.message }

// messageIn finds the sentence in an error's JSON, or else makes a line of the
// body. It cuts only between words, since no mask would find half of a key.
func messageIn(body string) string {
	parsed, _ := value.Parse(body)
	for _, path := range [][]string{{"error", "message"}, {"message"}, {"error"}, {"detail"}} {
		if message, ok := value.Get(parsed, path...).(string); ok {
			body = message
			break
		}
	}
	line := strings.Join(strings.Fields(strings.ToValidUTF8(body, "\uFFFD")), " ")
	if len(line) > maxErrorMessage {
		line = line[:strings.LastIndexByte(line[:maxErrorMessage], ' ')+1] + "…"
	}
	return line
}
