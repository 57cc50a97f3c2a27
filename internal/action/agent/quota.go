package agent

import (
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	statusOverloaded = 529 // Anthropic's own

	shortestQuotaWait = time.Second
	longestQuotaWait  = 24 * time.Hour
	usualQuotaWait    = 30 * time.Second
	// Credit comes back when somebody pays, and no API knows when that will be.
	creditWait = 5 * time.Minute
)

// quotaWait says whether an error of [Model.Complete] means "come back later",
// and if so when, and why in a few words.
func quotaWait(err error, now time.Time) (wait time.Duration, reason string, ok bool) {
	e := asStatus(err)
	if e == nil {
		return 0, "", false
	}
	wait, told := retryAfter(e.header, now)
	switch {
	case e.outOfCredit():
		reason = "the model API's quota or credit is spent"
	case e.says("request too large"): // for a whole minute's tokens, so it never fits
		return 0, "", false
	case e.status == http.StatusTooManyRequests:
		reason = "the model API's rate limit is reached"
	case e.status == statusOverloaded, e.status == http.StatusServiceUnavailable && told:
		reason = "the model API is overloaded"
	default:
		return 0, "", false
	}
	if !told {
		wait = e.likelyWait(now)
	}
	return min(max(wait, shortestQuotaWait), longestQuotaWait), reason, true
}

// asStatus gives an error event the status that it would have had before the stream began.
func asStatus(err error) *statusError {
	if e, ok := errors.AsType[*statusError](err); ok {
		return e
	}
	event, ok := errors.AsType[*eventError](err)
	if !ok {
		return nil
	}
	e := &statusError{complaint: event.complaint}
	switch {
	case e.hasCode("rate_limit_error", "rate_limit_exceeded", "resource_exhausted", "slow_down", "429"):
		e.status = http.StatusTooManyRequests
	case e.hasCode("overloaded_error", "server_is_overloaded", "529"):
		e.status = statusOverloaded
	case e.hasCode("402"):
		e.status = http.StatusPaymentRequired
	}
	return e
}

func (e *statusError) outOfCredit() bool {
	return e.status == http.StatusPaymentRequired ||
		e.hasCode("insufficient_quota", "billing_hard_limit_reached", "billing_error") ||
		(e.status == http.StatusBadRequest || e.status == http.StatusTooManyRequests) && e.says("credit balance", "usage limits")
}

func retryAfter(header http.Header, now time.Time) (time.Duration, bool) {
	if wait, ok := amountOf(header.Get("Retry-After-Ms"), time.Millisecond); ok {
		return wait, true
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return date.Sub(now), true
	}
	return amountOf(header.Get("Retry-After"), time.Second)
}

func amountOf(text string, unit time.Duration) (time.Duration, bool) {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || !(n >= 0) { // NaN too
		return 0, false
	}
	return time.Duration(min(n*float64(unit), float64(longestQuotaWait))), true
}

var tryAgainIn = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:try again|retry) (?:in|after) (?:((?:[\d.]+(?:ms|h|m|s))+)\b|([\d.]+) ?sec)`)
})

// likelyWait prefers the message, which says when this request would fit, to
// the reset headers, which say when a whole allowance is back.
func (e *statusError) likelyWait(now time.Time) time.Duration {
	if e.outOfCredit() {
		return creditWait
	}
	if match := tryAgainIn().FindStringSubmatch(strings.ToLower(e.message)); match != nil {
		if wait, err := time.ParseDuration(match[1]); err == nil {
			return wait
		}
		if wait, ok := amountOf(match[2], time.Second); ok {
			return wait
		}
	}
	if wait := untilReset(e.header, now); wait > 0 && e.status == http.StatusTooManyRequests {
		return wait
	}
	return usualQuotaWait
}

// untilReset waits for every allowance that is used up. If none is, the request
// needed more tokens than were left.
func untilReset(header http.Header, now time.Time) time.Duration {
	var usedUp, tokens time.Duration
	for _, kind := range []string{"requests", "tokens", "input-tokens", "output-tokens"} {
		left := header.Get("X-Ratelimit-Remaining-" + kind)
		wait, _ := time.ParseDuration(header.Get("X-Ratelimit-Reset-" + kind)) // zero if absent
		if reset, err := time.Parse(time.RFC3339, header.Get("Anthropic-Ratelimit-"+kind+"-Reset")); err == nil {
			left, wait = header.Get("Anthropic-Ratelimit-"+kind+"-Remaining"), reset.Sub(now)
		}
		if left == "0" || left == "" {
			usedUp = max(usedUp, wait)
		} else if kind != "requests" {
			tokens = max(tokens, wait)
		}
	}
	if usedUp > 0 {
		return usedUp
	}
	return tokens
}

var noSuchModel = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^model: \S+$|\b(invalid|unknown|unsupported|no such) model( name| id| identifier)?($|[:.,]| passed| ["'\x60])|` +
		`not a valid model|model identifier is invalid|\bmodel(s/\S+| \S+)? (does not exist|not exist|(is |was )?not found|is invalid)`)
})

// isUnknownModel says whether the API has no model of the name that it was
// asked for. The 404 of a wrong base URL speaks of no model.
func isUnknownModel(err error) bool {
	e := asStatus(err)
	if e == nil {
		return false
	}
	return e.hasCode("model_not_found", "deploymentnotfound") ||
		(e.status == http.StatusNotFound || e.status == http.StatusBadRequest) && noSuchModel().MatchString(strings.ToLower(e.message))
}
