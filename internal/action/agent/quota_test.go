package agent

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// errorFrom returns what the client makes of an answer. Status 0 is an error event.
func errorFrom(t *testing.T, status int, headers, body string) error {
	t.Helper()
	if status == 0 {
		return fmt.Errorf("wrapped: %w", BrokeOff(body))
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for header := range strings.SplitSeq(headers, "; ") {
			if name, text, ok := strings.Cut(header, ": "); ok {
				w.Header().Set(name, text)
			}
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	defer server.Close()
	response, err := HTTPClient().Get(server.URL)
	if err == nil {
		response.Body.Close()
		t.Fatal("no error")
	}
	return err
}

func errorBody(code, message string) string {
	return fmt.Sprintf(`{"error":{"type":%q,"message":%q}}`, code, message)
}

func TestQuotaWait(t *testing.T) {
	now := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	for _, c := range []struct {
		status        int
		headers, body string
		want, reason  string
	}{
		{429, "", "", "30s", "rate limit"},
		{429, "Retry-After: 7", errorBody("", "try again in 20s"), "7s", "rate limit"},
		{429, "Retry-After: 2.5", "", "2.5s", "rate limit"},
		{429, "Retry-After-Ms: 1500; Retry-After: 2", "", "1.5s", "rate limit"},
		{429, "Retry-After: Wed, 02 Jan 2030 03:06:05 GMT", "", "2m0s", "rate limit"},
		{429, "Retry-After: Wed, 02 Jan 2030 03:00:00 GMT", "", "1s", "rate limit"},
		{429, "Retry-After: 0", "", "1s", "rate limit"},
		{429, "Retry-After: 1e30", "", "24h0m0s", "rate limit"},
		{429, "Retry-After: Fri, 31 Dec 9999 23:59:59 GMT", "", "24h0m0s", "rate limit"},
		{429, "Retry-After: NaN; Retry-After-Ms: -5", "", "30s", "rate limit"},
		{429, "X-Ratelimit-Reset-Tokens: 1m", errorBody("tokens", "Please try again in 1.2s. Visit the docs."), "1.2s", "rate limit"},
		{429, "", errorBody("", "Please try again in 6m30.5s."), "6m30.5s", "rate limit"},
		{429, "", errorBody("", "Please retry after 6 seconds."), "6s", "rate limit"},
		{429, "", `[{"error":{"code":429,"message":"You exceeded your current quota. Please retry in 34.5s."}}]`, "34.5s", "rate limit"},
		{429, "X-Ratelimit-Remaining-Requests: 0; X-Ratelimit-Reset-Requests: 12s; X-Ratelimit-Remaining-Tokens: 9; X-Ratelimit-Reset-Tokens: 6m0s", "", "12s", "rate limit"},
		{429, "X-Ratelimit-Remaining-Requests: 5; X-Ratelimit-Reset-Requests: 9h; X-Ratelimit-Remaining-Tokens: 9; X-Ratelimit-Reset-Tokens: 8s", "", "8s", "rate limit"},
		{429, "Anthropic-Ratelimit-Input-Tokens-Remaining: 0; Anthropic-Ratelimit-Input-Tokens-Reset: 2030-01-02T03:04:50Z", "", "45s", "rate limit"},
		{529, "", errorBody("overloaded_error", "Overloaded"), "30s", "overloaded"},
		{503, "Retry-After: 9", "", "9s", "overloaded"},
		{0, "", errorBody("overloaded_error", "Overloaded"), "30s", "overloaded"},
		{0, "", errorBody("rate_limit_error", "Slow down"), "30s", "rate limit"},
		{0, "", `{"code":"rate_limit_exceeded","message":"Please try again in 3s."}`, "3s", "rate limit"},
		{0, "", `{"error":{"code":429,"message":"Upstream is busy"}}`, "30s", "rate limit"},
		{0, "", errorBody("insufficient_quota", "Check your plan"), "5m0s", "credit"},
		{429, "X-Ratelimit-Reset-Tokens: 1s", errorBody("insufficient_quota", "Check your plan"), "5m0s", "credit"},
		{402, "", "", "5m0s", "credit"},
		{402, "Retry-After: 60", "", "1m0s", "credit"},
		{400, "", errorBody("invalid_request_error", "Your credit balance is too low to access the API."), "5m0s", "credit"},
		{400, "", errorBody("invalid_request_error", "You have reached your specified API usage limits."), "5m0s", "credit"},

		{429, "Retry-After: 5", errorBody("tokens", "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 45000."), "0s", ""},
		{0, "", `{"code":"rate_limit_exceeded","message":"Request too large for gpt-5"}`, "0s", ""},
		{0, "", errorBody("api_error", "Internal error"), "0s", ""},
		{503, "", "", "0s", ""},
		{500, "Retry-After: 5", "", "0s", ""},
		{400, "", errorBody("invalid_request_error", "prompt is too long"), "0s", ""},
		{401, "", errorBody("authentication_error", "try again in 5s"), "0s", ""},
	} {
		wait, reason, ok := quotaWait(errorFrom(t, c.status, c.headers, c.body), now)
		if wait.String() != c.want || ok != (c.reason != "") || !strings.Contains(reason, c.reason) {
			t.Errorf("%+v: got %v, %q, %v", c, wait, reason, ok)
		}
	}
	for _, err := range []error{nil, errors.New("429")} {
		if _, _, ok := quotaWait(err, now); ok || isUnknownModel(err) {
			t.Errorf("%v was taken for an answer of the API", err)
		}
	}
}

func TestIsUnknownModel(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		want   bool
	}{
		{404, errorBody("not_found_error", "model: claude-nine"), true},
		{404, `{"error":{"code":"model_not_found","message":"No."}}`, true},
		{0, `{"type":"error","code":"model_not_found","message":"No."}`, true},
		{404, errorBody("NotFoundError", "The model `big` does not exist."), true},
		{404, `{"error":"model \"big\" not found, try pulling it first"}`, true},
		{404, `[{"error":{"code":404,"message":"models/big is not found for API version v1beta"}}]`, true},
		{400, errorBody("", "big is not a valid model ID"), true},
		{400, errorBody("", "Invalid model: big"), true},
		{400, errorBody("", "invalid model ID"), true},
		{400, errorBody("", "Invalid model name passed in model=big."), true},
		{400, errorBody("", "Model Not Exist"), true},

		{404, "404 page not found", false},
		{404, errorBody("not_found_error", "Not Found"), false},
		{404, errorBody("invalid_request_error", "Invalid URL (POST /v1/models/chat/completions)"), false},
		{400, errorBody("", "Invalid parameter: response_format is not supported with this model."), false},
		{400, errorBody("", "Invalid model output format"), false},
		{400, errorBody("", "This model's maximum context length is 8192 tokens."), false},
		{500, errorBody("", "model not found"), false},
	} {
		if got := isUnknownModel(errorFrom(t, c.status, "", c.body)); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
