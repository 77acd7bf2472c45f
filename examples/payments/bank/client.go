package bank

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
)

var errNotFound = errors.Business("not_found", "The bank has no such draft.")

// request sends one request to the bank, and says what each answer means. Only
// an answer that proves that nothing changed gets a kind that promises it.
func request[Out any](ctx context.Context, b *Bank, method, path string, body []byte) (out Out, _ error) {
	req, err := http.NewRequestWithContext(ctx, method, b.url+path, bytes.NewReader(body))
	if err != nil {
		return out, err
	}
	req.Header.Set("Reference", contract.OperationFrom(ctx))
	res, err := http.DefaultClient.Do(req)
	if err != nil { // The request may have arrived all the same.
		return out, errors.Dependency("bank_unreachable", "The bank did not answer.").Wrap(err)
	}
	defer func() { _ = res.Body.Close() }()

	switch res.StatusCode {
	case http.StatusOK, http.StatusCreated:
		err := json.NewDecoder(res.Body).Decode(&out)
		return out, err
	case http.StatusNotFound:
		return out, errNotFound
	case http.StatusConflict:
		return out, errors.Conflict("stale_version", "The draft has changed since it was read.")
	case http.StatusPaymentRequired:
		return out, errors.Business("insufficient_funds", "The account does not cover this payment.")
	case http.StatusServiceUnavailable: // This bank sends it before it reads the request.
		closed := errors.Dependency("bank_closed", "The bank is closed for maintenance.").Wrap(contract.ErrNotApplied)
		closed.RetryAfter = 30 * time.Second
		return out, closed
	default:
		return out, fmt.Errorf("the bank answered %s", res.Status)
	}
}
