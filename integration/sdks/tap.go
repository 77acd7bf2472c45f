package sdks

import (
	"bytes"
	"context"
	"io"
	"net/http"
)

type tapKey struct{}

// withTap returns a buffer that gets the last response to a request under the context.
func withTap(ctx context.Context) (context.Context, *bytes.Buffer) {
	body := new(bytes.Buffer)
	return context.WithValue(ctx, tapKey{}, body), body
}

// tap is a transport, and an HTTP client, that fills the buffer of [withTap].
type tap func(*http.Request) (*http.Response, error)

func (next tap) Do(r *http.Request) (*http.Response, error) { return next.RoundTrip(r) }

func (next tap) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := next(r)
	if body, ok := r.Context().Value(tapKey{}).(*bytes.Buffer); ok && err == nil {
		body.Reset()
		response.Body = struct {
			io.Reader
			io.Closer
		}{io.TeeReader(response.Body, body), response.Body}
	}
	return response, err
}
