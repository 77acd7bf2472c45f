package httptool

import (
	"context"
	"net/http"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/invoke"
)

const acceptedNote = "The request was accepted, not finished. The service may still fail to carry it out."

// accepted reads a 202, which says that the work may or may not be done later (RFC 9110, section 15.3.3).
func accepted[Out any](ctx context.Context, header http.Header, body []byte) (out Out, _ error) {
	if invoke.CanBeUnderway(ctx) {
		underway := errors.Unknown(errors.CodeUnderway, acceptedNote).Wrap(contract.ErrUnderway)
		underway.RetryAfter = retryAfter(header)
		return out, underway
	}
	contract.Attach(ctx, contract.Text(acceptedNote))
	return decode[Out](http.StatusNoContent, body) // Like a 204, it need not have a body.
}
