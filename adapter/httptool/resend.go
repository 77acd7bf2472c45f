package httptool

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/toolcontract/toolcontract/errors"
)

// mayAnswerAResend reports whether a refusal is one that a write's second copy would get. A proxy
// may resend a request whose answer it lost, and then the refusal says nothing of the first copy.
func (e *Endpoint) mayAnswerAResend(resp *http.Response, body []byte) bool {
	status := resp.StatusCode
	if status/100 != 4 {
		return false
	}
	// The IETF draft and Stripe answer so while the first copy is still running.
	if speaksOfIdempotency(resp.Header, body) || status == http.StatusConflict && resp.Header.Get("Retry-After") != "" {
		return true
	}
	if e.Handler != nil {
		return false // No proxy is in between.
	}
	switch status {
	case http.StatusConflict, http.StatusPreconditionFailed, http.StatusLocked:
		return true
	case http.StatusNotFound, http.StatusGone:
		if e.Method == http.MethodDelete {
			return true
		}
	}
	lower := bytes.ToLower(body)
	return bytes.Contains(lower, []byte("already")) || bytes.Contains(lower, []byte("duplicate"))
}

// speaksOfIdempotency reads the values of a JSON body and not its names, since
// an ordinary refusal may echo the request's "idempotency_key".
func speaksOfIdempotency(header http.Header, body []byte) bool {
	var document any
	if json.Unmarshal(body, &document) != nil {
		document = explanation(header, body)
	}
	return mentions(document, "idempoten")
}

// mentions reports whether any string in a JSON value holds the word, in any case.
func mentions(value any, word string) bool {
	switch v := value.(type) {
	case string:
		return strings.Contains(strings.ToLower(v), word)
	case []any:
		for _, item := range v {
			if mentions(item, word) {
				return true
			}
		}
	case map[string]any:
		for _, member := range v {
			if mentions(member, word) {
				return true
			}
		}
	}
	return false
}

// inDoubt returns the refusal as an unknown outcome. It has no cause that could say "not applied".
func inDoubt(refusal *errors.Error) *errors.Error {
	doubt := errors.Unknown(refusal.Code, refusal.Message+
		" That may be the answer to a second copy of the request, so the first may have taken effect. Check before you try it another way.")
	if refusal.Cause != nil {
		doubt.Cause = errors.New(refusal.Cause.Error())
	}
	doubt.RetryAfter = refusal.RetryAfter
	return doubt
}

// spendsKey reports whether a service may replay this status for the same key. One that
// turns a request away at the door has not stored it, and there the old key is the safer:
// if the request was a second copy, the service will know the retry by that key.
func spendsKey(status int) bool {
	return status != http.StatusUnauthorized && status != http.StatusProxyAuthRequired && status != http.StatusTooManyRequests
}
