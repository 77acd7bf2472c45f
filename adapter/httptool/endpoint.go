package httptool

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/json/bind"
)

const (
	defaultMaxBytes = 4 << 20
	keyHeader       = "Idempotency-Key"
)

// Endpoint says which request a call becomes. Arguments are named as in JSON.
// A field that is a nil pointer, slice or map, or an absent contract.Field, is
// left out, at any depth. A false, 0 or "" that the call gave is sent, even with omitzero.
type Endpoint struct {
	// Method is required, in upper case.
	Method string
	// URL is absolute, or only a path if Handler is set. Each {name} in its path
	// takes that argument. A query in it is fixed: no argument can replace it.
	URL string
	// Query names the arguments that go in the query. The rest make up a JSON
	// body, except with GET, HEAD and DELETE, where they go in the query too.
	// Null is left out.
	Query []string
	// Headers names the arguments that go in headers. An array is joined with commas.
	// No argument can go in a header that [IsReservedHeader], or come before a value that Prepare adds.
	Headers []string
	// Names gives an argument another name in the query, the headers or the body.
	Names map[string]string
	// Styles says, by argument, how an array or an object is written in the query:
	// [Repeated] when there is none. [Commas] also allows one in the path.
	Styles map[string]Style
	// Form sends the body as application/x-www-form-urlencoded.
	Form bool
	// FormStyles says, by the name of a form's field, how it is written: [DeepObject] when there is none.
	FormStyles map[string]Style
	// Body names the one argument that is the whole body. The rest then go in the query.
	Body string
	// AllowSlash lets an argument in the path hold a slash, sent as %2F. Leave
	// it off for a router or proxy that decodes the path before it routes, where
	// the argument could choose another route. "." and ".." are always refused.
	AllowSlash bool

	// Handler serves the request in this process. It finds the caller with
	// contract.CallerFrom(r.Context()).
	Handler http.Handler
	// Client sends the request otherwise: http.DefaultClient when nil. It
	// follows no redirect here. Its transport must not retry writes.
	Client *http.Client
	// FreshKey changes the Idempotency-Key after every attempt that had no effect, even
	// one whose unknown outcome was settled by Reconcile or an operator. It adds "-1", "-2"
	// and so on to contract.OperationFrom. It is for services that replay even a 500, as
	// Stripe does. Without it the key changes only after the service's own refusal.
	FreshKey bool
	// QuoteKey sends the Idempotency-Key in double quotes, as the IETF draft spells it.
	// Most services take it bare.
	QuoteKey bool
	// AcceptedIsDone takes a 202 as a plain success. It is for a service whose
	// 202 is its last word, such as one that queues mail.
	AcceptedIsDone bool
	// Prepare sees the request last, to add credentials, say. If it fails,
	// nothing is sent.
	Prepare func(*http.Request) error
	// Classify reads every response before the usual rules do, and returns its
	// error, or nil to pass. The kind is a promise, as for any handler.
	Classify func(status int, header http.Header, body []byte) error
	// MaxBytes is the most that a response's body may take: 4 MiB when zero.
	MaxBytes int64
}

// New returns a handler that calls the endpoint, or every fault of e.
//
// A 2xx response is decoded into Out as JSON, and must have each field that
// Out's schema requires. If Out is a string it takes the body as it is, and if
// it is struct{} the body is ignored, unless it reports a failure.
func New[In, Out any](e Endpoint) (func(context.Context, In) (Out, error), error) {
	e.Query, e.Headers = slices.Clone(e.Query), slices.Clone(e.Headers)
	e.Names, e.Styles, e.FormStyles = maps.Clone(e.Names), maps.Clone(e.Styles), maps.Clone(e.FormStyles)
	r, err := newRoute(&e, reflect.TypeFor[In]())
	faults := []error{err}
	if e.Handler != nil && e.Client != nil {
		faults = append(faults, errors.New("set Handler or Client, not both"))
	}
	if e.MaxBytes < 0 {
		faults = append(faults, errors.New("MaxBytes must not be negative"))
	}
	if err := errors.Join(faults...); err != nil {
		return nil, fmt.Errorf("httptool: %w", err)
	}
	e.MaxBytes = cmp.Or(e.MaxBytes, defaultMaxBytes)
	client := *cmp.Or(e.Client, http.DefaultClient)
	// After a write's 303, a refusal by the next URL would pass for the write's own.
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	if e.Handler != nil {
		client.Transport, client.Jar = inProcess{e.Handler, e.MaxBytes}, nil
	}
	e.Client = &client

	return func(ctx context.Context, in In) (out Out, _ error) {
		arguments, err := bind.Encode(&in)
		if err != nil {
			return out, notSent(err)
		}
		req, err := r.request(ctx, onlyGiven(ctx, reflect.ValueOf(&in), arguments))
		if err != nil {
			return out, err
		}
		resp, body, err := e.exchange(req) //nolint:bodyclose // exchange has closed it.
		if err != nil {
			return out, err
		}
		if resp.StatusCode == http.StatusAccepted && !e.AcceptedIsDone {
			return accepted[Out](ctx, resp.Header, body)
		}
		return decode[Out](resp.StatusCode, body)
	}, nil
}

// MustNew is like [New], and panics on a fault.
func MustNew[In, Out any](e Endpoint) func(context.Context, In) (Out, error) {
	handler, err := New[In, Out](e)
	if err != nil {
		panic(err)
	}
	return handler
}

// key returns the value of the Idempotency-Key header, or "" for a read.
func (e *Endpoint) key(ctx context.Context) string {
	key := contract.OperationFrom(ctx)
	if key == "" {
		return ""
	}
	if releases := invoke.Releases(ctx); e.FreshKey && releases > 0 {
		key += "-" + strconv.Itoa(releases)
	}
	if e.QuoteKey {
		return `"` + key + `"`
	}
	return key
}

// exchange sends the request. It returns the response of a success, and its body, which has been read.
func (e *Endpoint) exchange(req *http.Request) (*http.Response, []byte, error) {
	ctx := req.Context()
	key := e.key(ctx)
	isWrite := key != ""
	if isWrite {
		req.Header.Set(keyHeader, key)
	}
	if err := e.prepare(req); err != nil {
		return nil, nil, err
	}
	resp, err := e.send(req, isWrite)
	if err != nil {
		return nil, nil, err
	}
	defer resp.Body.Close() //nolint:errcheck // It was only read.
	body, whole, readErr := readCapped(resp.Body, e.MaxBytes)
	switch {
	case readErr != nil: // Classify might have needed the rest to see an effect.
		return nil, nil, noAnswer(readErr)
	case !whole:
		return nil, nil, invoke.WithNext(errors.Unknown("response_too_large", fmt.Sprintf("The service answered %d, with more than %d bytes.", resp.StatusCode, e.MaxBytes)), errors.NextDoNotRetry)
	}
	if isWrite && !e.FreshKey && spendsKey(resp.StatusCode) {
		invoke.SpendKey(ctx)
	}
	if e.Classify != nil {
		if err := e.Classify(resp.StatusCode, resp.Header, body); err != nil {
			return nil, nil, err
		}
	}
	if resp.StatusCode/100 != 2 {
		failure := statusError(resp, explanation(resp.Header, body), e.violations(body))
		if isWrite && e.mayAnswerAResend(resp, body) {
			failure = inDoubt(failure)
		}
		return nil, nil, failure
	}
	return resp, body, nil
}

// readCapped reads at most limit bytes, and reports whether that was all.
func readCapped(r io.Reader, limit int64) (body []byte, whole bool, _ error) {
	body, err := io.ReadAll(http.MaxBytesReader(nil, io.NopCloser(r), limit))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return body, false, nil
	}
	return body, true, err
}

// notSent keeps its cause as text, because a timeout joined to ErrNotApplied would leave the effect open.
func notSent(cause error) *errors.Error {
	proof := fmt.Errorf("%w: %s", contract.ErrNotApplied, cause.Error())
	return errors.Dependency("not_sent", "The request could not be sent. Nothing changed.").Wrap(proof)
}

func noAnswer(cause error) *errors.Error {
	return errors.Dependency("no_answer", "The service did not answer.").Wrap(withoutURL(cause))
}

// withoutURL keeps a URL, which may hold a credential, out of the log.
func withoutURL(err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err
	}
	return err
}
