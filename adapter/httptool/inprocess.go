package httptool

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"net/url"

	"github.com/toolcontract/toolcontract/errors"
)

// inProcess is a transport that calls a handler. It runs it on the calling
// goroutine, so that the Executor knows for how long a write is running, and
// sees its panic.
type inProcess struct {
	handler  http.Handler
	maxBytes int64
}

func (t inProcess) RoundTrip(sent *http.Request) (*http.Response, error) {
	// Make it look as it would to a server.
	req := sent.Clone(sent.Context())
	req.RequestURI = sent.URL.RequestURI()
	req.URL = &url.URL{Path: sent.URL.Path, RawPath: sent.URL.RawPath, RawQuery: sent.URL.RawQuery}
	if req.Body == nil {
		req.Body = http.NoBody
	}
	defer req.Body.Close() //nolint:errcheck // It is in memory.

	w := &recorder{header: http.Header{}, maxBytes: t.maxBytes}
	t.handler.ServeHTTP(w, req)
	if err := sent.Context().Err(); w.status == 0 && err != nil {
		return nil, err // A handler that gives up writes nothing, which is no 200.
	}
	return &http.Response{StatusCode: cmp.Or(w.status, http.StatusOK), Header: w.header, Body: io.NopCloser(&w.body), ContentLength: -1}, nil
}

// recorder keeps a response, and one byte more than fits if it is too long.
type recorder struct {
	header   http.Header
	status   int
	body     bytes.Buffer
	maxBytes int64
}

func (w *recorder) Header() http.Header { return w.header }

func (w *recorder) WriteHeader(status int) {
	if w.status == 0 && status >= http.StatusOK {
		w.status = status
	}
}

func (w *recorder) Write(p []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	if room := w.maxBytes - int64(w.body.Len()); int64(len(p)) > room {
		n, _ := w.body.Write(p[:room+1]) // A Buffer always takes it.
		return n, errors.New("httptool: the response is larger than MaxBytes")
	}
	return w.body.Write(p)
}

func (w *recorder) Flush() { w.WriteHeader(http.StatusOK) }
