package httptool

import (
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/safetext"
)

const maxExplanation = 1000

// statusError returns the failure that a status other than 2xx means.
// The model reads the explanation only where it can act on it.
func statusError(resp *http.Response, explanation string, violations []errors.Violation) *errors.Error {
	status := resp.StatusCode
	err := &errors.Error{
		Kind:       kindOfStatus(status),
		Code:       "http_" + strconv.Itoa(status),
		Message:    strings.TrimSpace(fmt.Sprintf("The service answered %d %s", status, http.StatusText(status))) + ".",
		RetryAfter: retryAfter(resp.Header),
	}
	forModel := err.Kind == errors.KindValidation || err.Kind == errors.KindBusiness || err.Kind == errors.KindConflict
	if forModel {
		err.Violations = violations
	}
	switch {
	case explanation == "":
	case forModel:
		err.Message += " It says: " + explanation
	default:
		err.Cause = errors.New(explanation)
	}
	if status == http.StatusTooManyRequests {
		err.Cause = errors.Join(contract.ErrNotApplied, err.Cause)
	}
	return err
}

func kindOfStatus(status int) errors.Kind {
	switch status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusRequestURITooLong,
		http.StatusUnsupportedMediaType, http.StatusUnprocessableEntity, http.StatusRequestHeaderFieldsTooLarge:
		return errors.KindValidation
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusProxyAuthRequired:
		return errors.KindAuthorization
	case http.StatusPaymentRequired, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotAcceptable,
		http.StatusGone, http.StatusUnavailableForLegalReasons:
		return errors.KindBusiness
	case http.StatusConflict, http.StatusPreconditionFailed, http.StatusLocked, http.StatusPreconditionRequired:
		return errors.KindConflict
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
		return errors.KindDependency
	}
	// Not even 503 proves anything: http.TimeoutHandler sends it while its handler runs on.
	if status/100 == 5 {
		return errors.KindDependency
	}
	return errors.KindUnknown
}

// retryAfter reads seconds, or a date against the server's own clock if it gave that.
func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	then, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return max(then.Sub(now), 0)
}

// explanation finds what a failed response says: the message of a JSON body,
// as in RFC 9457 and its cousins, or plain text, as from [http.Error].
func explanation(header http.Header, body []byte) string {
	text := jsonMessage(body)
	if mediaType, _, _ := mime.ParseMediaType(header.Get("Content-Type")); text == "" && mediaType == "text/plain" {
		text = string(body)
	}
	return strings.ToValidUTF8(safetext.Cut(strings.TrimSpace(text), maxExplanation), "\uFFFD")
}

func jsonMessage(body []byte) string {
	for range 2 { // The message may be inside "error".
		var fields map[string]json.RawMessage
		if json.Unmarshal(body, &fields) != nil {
			break
		}
		for _, name := range []string{"detail", "message", "error", "title"} {
			if value := jsontext.Value(fields[name]); value.Kind() == '"' {
				return plain(value)
			}
		}
		body = fields["error"]
	}
	return ""
}
