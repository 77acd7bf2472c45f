package httptool_test

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/httptool"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// resending is a proxy's transport that tries once more when a connection fails, as a sidecar does.
type resending struct{ next http.RoundTripper }

func (t resending) RoundTrip(r *http.Request) (resp *http.Response, err error) {
	var body []byte
	if r.Body != nil {
		body, _ = io.ReadAll(r.Body)
	}
	for range 2 {
		once := r.Clone(r.Context())
		if len(body) > 0 {
			once.Body = io.NopCloser(bytes.NewReader(body))
		}
		if resp, err = t.next.RoundTrip(once); err == nil {
			break
		}
	}
	return resp, err
}

// behindAProxy serves a service whose first request takes effect and loses its answer. later answers the others.
func behindAProxy(t *testing.T, later http.HandlerFunc) (proxy *httptest.Server, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	service := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) == 1 {
			panic(http.ErrAbortHandler)
		}
		later(w, r)
	})
	target, err := url.Parse(service.URL)
	require.NoError(t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.Transport = resending{service.Client().Transport}
	return serve(t, forward.ServeHTTP), requests
}

func TestTheAnswerToAProxysResendNeverSaysThatNothingChanged(t *testing.T) {
	for _, c := range []struct {
		method string
		status int
		body   string
	}{
		{"POST", 409, ``},
		{"POST", 409, `{"title":"A request is outstanding for this Idempotency-Key"}`},
		{"POST", 422, `{"title":"Idempotency-Key is used"}`},
		{"POST", 400, `{"error":{"type":"idempotency_error"}}`},
		{"POST", 429, `{"errors":[{"code":"idempotency_key_in_use"}]}`},
		{"POST", 400, `{"error":{"code":"charge_already_refunded"}}`},
		{"POST", 403, `Status is a duplicate.`},
		{"PUT", 412, ``},
		{"PATCH", 423, ``},
		{"DELETE", 404, ``},
		{"DELETE", 410, ``},
		{"POST", 303, ``},
		{"POST", 408, ``},
		{"POST", 503, ``},
	} {
		t.Run(c.method+" "+strconv.Itoa(c.status), func(t *testing.T) {
			proxy, requests := behindAProxy(t, func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(c.status)
				_, _ = io.WriteString(w, c.body)
			})
			write := tool(t, sideeffect.Reversible, httptool.Endpoint{Method: c.method, URL: proxy.URL})
			require.Equal(t, errors.KindUnknown, errors.KindOf(write(`{}`).Err))
			require.Equal(t, errors.KindUnknown, errors.KindOf(write(`{}`).Err))
			require.EqualValues(t, 2, requests.Load(), "the retry was not sent")
		})
	}
}

func TestARetryAfterARateLimitedResendKeepsItsKey(t *testing.T) {
	var isLimited atomic.Bool
	proxy, _ := behindAProxy(t, func(w http.ResponseWriter, r *http.Request) {
		if !isLimited.Swap(true) {
			w.WriteHeader(http.StatusTooManyRequests)
		}
		echo(w, r)
	})
	write := tool(t, sideeffect.Reversible, httptool.Endpoint{Method: "POST", URL: proxy.URL})
	first := write(`{}`)
	require.Contains(t, string(write(`{}`).Output), `"Key":"`+first.Operation+`"`)
}

func TestAConflictInThisProcessIsARefusalUnlessItIsAboutTheKey(t *testing.T) {
	for body, kind := range map[string]errors.Kind{
		`{"message":"It exists already.","idempotency_key":"k"}`: errors.KindConflict,
		`{"message":"This idempotency key is in use."}`:          errors.KindUnknown,
	} {
		require.Equal(t, kind, errors.KindOf(charging(t, answering(409, body), false)("k").Err), body)
	}
}

// scripted is a write whose service gives the statuses in order. It keeps the keys that were sent.
type scripted struct {
	statuses []int
	keys     []string
}

func (s *scripted) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.keys = append(s.keys, r.Header.Get("Idempotency-Key"))
	w.Header().Set("Retry-After", "7")
	w.WriteHeader(s.statuses[len(s.keys)-1])
}

func (s *scripted) call(t *testing.T, e httptool.Endpoint, spec contract.Spec[struct{}, struct{}]) func() contract.Result {
	e.Method, e.URL, e.Handler = http.MethodPost, "/", s
	spec.Name, spec.Effect, spec.Recovery = "pay", sideeffect.Reversible, "Refund it."
	spec.Handler = httptool.MustNew[struct{}, struct{}](e)
	exec, err := toolcontract.New(toolcontract.Config{Logger: slog.New(slog.DiscardHandler), Tools: []*contract.Tool{contract.MustNew(spec)}})
	require.NoError(t, err)
	t.Cleanup(func() { _ = exec.Shutdown(context.Background()) })
	return func() contract.Result {
		return exec.Execute(t.Context(), contract.Caller{ID: "ann"}, contract.Call{Name: "pay", Key: "k", Arguments: raw(`{}`)})
	}
}

func TestTheKeyChangesAfterARefusalAndNeverAfterADoubt(t *testing.T) {
	service := &scripted{statuses: []int{402, 429, 402, 500, 402, 204}}
	var asked string
	call := service.call(t, httptool.Endpoint{}, contract.Spec[struct{}, struct{}]{
		Reconcile: func(ctx context.Context, _ struct{}) (struct{}, error) {
			asked = contract.OperationFrom(ctx)
			return struct{}{}, contract.ErrNotApplied
		},
	})
	for range 5 {
		require.Error(t, call().Err)
	}
	result := call()
	require.NoError(t, result.Err)

	first, second, third := result.Operation, service.keys[1], service.keys[3]
	require.Equal(t, []string{first, second, second, third, third, third}, service.keys)
	require.Len(t, map[string]bool{first: true, second: true, third: true}, 3)
	require.Len(t, third, 36)
	require.Equal(t, third, asked, "Reconcile looks for the key that was sent")
}

func TestTheKeyCanBeQuoted(t *testing.T) {
	service := &scripted{statuses: []int{204}}
	result := service.call(t, httptool.Endpoint{QuoteKey: true}, contract.Spec[struct{}, struct{}]{})()
	require.Equal(t, []string{`"` + result.Operation + `"`}, service.keys)
}

func TestAcceptedWorkIsNotFinished(t *testing.T) {
	type spec = contract.Spec[struct{}, struct{}]

	service := &scripted{statuses: []int{202, 204}}
	call := service.call(t, httptool.Endpoint{}, spec{Idempotent: true})
	underway := errors.EnvelopeOf(call().Err)
	require.Equal(t, errors.CodeUnderway, underway.Code)
	require.EqualValues(t, 7, underway.RetryAfter)
	require.NoError(t, call().Err)
	require.Equal(t, service.keys[0], service.keys[1])

	noted := (&scripted{statuses: []int{202}}).call(t, httptool.Endpoint{}, spec{})()
	require.NoError(t, noted.Err)
	require.Contains(t, noted.Text(), "accepted, not finished")

	done := (&scripted{statuses: []int{202}}).call(t, httptool.Endpoint{AcceptedIsDone: true}, spec{Idempotent: true})()
	require.NoError(t, done.Err)
	require.Empty(t, done.Content)
}
