package agent

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	maxRefusalBody = 64 << 10
	maxRetryAfter  = 24 * time.Hour
)

// refusalBody is what the model APIs say in place of an answer.
type refusalBody struct {
	Error struct {
		Type string
		// Code is a word with OpenAI, and an HTTP status with Gemini and with gateways.
		Code    any
		Details json.RawMessage
	}
}

// isModelAnswer reports whether the body of a 200 is for the format to read. Some
// gateways send their errors with that status, and those may repeat a key.
func isModelAnswer(body []byte) bool {
	var top struct{ Error, Message any }
	if json.Unmarshal(body, &top) != nil {
		return false
	}
	_, hasComplaint := top.Message.(string)
	return top.Error == nil && !hasComplaint
}

// refusal returns the error for a response that is no answer, with advice on trying again.
func (p *poster) refusal(response *http.Response, body []byte) error {
	err := p.errorf("status %d: %s", response.StatusCode, p.secrets.hide(string(body)))
	var said refusalBody
	_ = json.Unmarshal(body, &said) // Without a body that can be read, the status decides.

	status := response.StatusCode
	if code, isNumber := said.Error.Code.(float64); isNumber && status == http.StatusOK && code >= 400 && code < 600 {
		status = int(code)
	}
	if !isWorthRetrying(status) || said.lacksQuota() {
		return Permanent(err)
	}
	if wait := askedWait(response.Header, said); wait > 0 {
		return RetryAfter(err, wait)
	}
	return err
}

func isWorthRetrying(status int) bool {
	return slices.Contains([]int{
		http.StatusOK, // An error under this status names no cause, and may pass.
		http.StatusRequestTimeout, http.StatusConflict, http.StatusTooEarly, http.StatusTooManyRequests,
		http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
		520, 521, 522, 523, 524, // Cloudflare could not reach the API behind it.
		529, // Anthropic is overloaded.
	}, status)
}

// lacksQuota reports a refusal that only a payment or a new limit ends.
func (b refusalBody) lacksQuota() bool {
	var anthropic struct {
		Code string `json:"error_code"`
	}
	_ = json.Unmarshal(b.Error.Details, &anthropic) // Other APIs have other details.
	return b.Error.Type == "insufficient_quota" || b.Error.Code == "insufficient_quota" ||
		anthropic.Code == "enforced_spend_limit_reached"
}

// askedWait returns how long the server asks to be left alone, or 0.
func askedWait(header http.Header, body refusalBody) time.Duration {
	if wait := parseWait(header.Get("Retry-After-Ms"), time.Millisecond); wait > 0 {
		return wait
	}
	if wait := parseWait(header.Get("Retry-After"), time.Second); wait > 0 {
		return wait
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		now, err := http.ParseTime(header.Get("Date")) // The server's clock may differ from ours.
		if err != nil {
			now = time.Now()
		}
		return min(max(date.Sub(now), 0), maxRetryAfter)
	}
	var gemini []struct{ RetryDelay string }
	_ = json.Unmarshal(body.Error.Details, &gemini) // Other APIs have other details.
	for _, detail := range gemini {
		if wait := parseWait(strings.TrimSuffix(detail.RetryDelay, "s"), time.Second); wait > 0 {
			return wait
		}
	}
	return 0
}

// parseWait returns 0 for anything but a positive number.
func parseWait(number string, unit time.Duration) time.Duration {
	count, err := strconv.ParseFloat(number, 64)
	if err == nil && count > 0 {
		return time.Duration(min(count*float64(unit), float64(maxRetryAfter)))
	}
	return 0
}
