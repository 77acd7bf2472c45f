package httptool_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/httptool"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

type raw = json.RawMessage

// tool returns a function that calls the endpoint through an Executor, always under one key.
func tool(t *testing.T, effect sideeffect.Class, e httptool.Endpoint) func(arguments string) contract.Result {
	t.Helper()
	exec, err := toolcontract.New(toolcontract.Config{
		Logger: slog.New(slog.DiscardHandler),
		Tools: []*contract.Tool{contract.MustNew(contract.Spec[raw, raw]{
			Name: "t", InputSchema: raw(`{"type":"object"}`), Effect: effect, Recovery: "Undo it.", Handler: httptool.MustNew[raw, raw](e),
		})},
	})
	require.NoError(t, err)
	return func(arguments string) contract.Result {
		return exec.Execute(t.Context(), contract.Caller{ID: "ann"}, contract.Call{Name: "t", Arguments: raw(arguments), Key: "k"})
	}
}

func serve(t *testing.T, h http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server
}

// bothWays runs a test with the handler in this process, and behind a real server.
func bothWays(t *testing.T, e httptool.Endpoint, h http.HandlerFunc, test func(*testing.T, httptool.Endpoint)) {
	local, remote := e, e
	local.Handler, remote.URL = h, serve(t, h).URL+e.URL
	t.Run("in process", func(t *testing.T) { test(t, local) })
	t.Run("remote", func(t *testing.T) { test(t, remote) })
}

type seen struct{ URI, Body, Key string }

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	_ = json.NewEncoder(w).Encode(seen{r.RequestURI, string(body), r.Header.Get("Idempotency-Key")})
}

func TestArgumentsGoToTheirPlaces(t *testing.T) {
	for _, c := range []struct {
		name                 string
		e                    httptool.Endpoint
		arguments, uri, body string
	}{
		{"path, query and body", httptool.Endpoint{Method: "POST", URL: "/a/{id}/b?v=1", Query: []string{"dry"}},
			`{"id":"x y?#%:é","dry":true,"n":9007199254740993}`, "/a/x%20y%3F%23%25%3A%C3%A9/b?dry=true&v=1", `{"n":9007199254740993}`},
		{"no body with DELETE", httptool.Endpoint{Method: "DELETE", URL: "/{n}"},
			`{"n":9007199254740993,"tag":["a&b=c",2],"none":null,"o":{"k":1}}`, "/9007199254740993?o=%7B%22k%22%3A1%7D&tag=a%26b%3Dc&tag=2", ""},
		{"one argument as the body", httptool.Endpoint{Method: "PUT", URL: "/", Body: "rows"}, `{"rows":[1],"q":"x"}`, "/?q=x", "[1]"},
		{"a slash beside a literal that needs escaping", httptool.Endpoint{Method: "POST", URL: "/é x/%2F/{id}", AllowSlash: true},
			`{"id":"a/b"}`, "/%C3%A9%20x/%2F/a%2Fb", "{}"},
		{"braces in a value", httptool.Endpoint{Method: "POST", URL: "/{a}/{b}"}, `{"a":"{b}","b":"c"}`, "/%7Bb%7D/c", "{}"},
	} {
		t.Run(c.name, func(t *testing.T) {
			bothWays(t, c.e, echo, func(t *testing.T, e httptool.Endpoint) {
				result := tool(t, sideeffect.Reversible, e)(c.arguments)
				require.NoError(t, result.Err)
				var got seen
				require.NoError(t, json.Unmarshal(result.Output, &got))
				require.Equal(t, seen{c.uri, c.body, result.Operation}, got)
			})
		})
	}
}

func TestAMisspeltNameIsFoundInAnyStruct(t *testing.T) {
	type in struct {
		ID   string    `json:"id"`
		Done chan bool // No schema can be inferred.
	}
	e := httptool.Endpoint{Method: "GET", URL: "/x/{idd}", Handler: http.HandlerFunc(echo)}
	_, err := httptool.New[in, seen](e)
	require.ErrorContains(t, err, `"idd"`)
	_, err = httptool.New[*in, seen](e)
	require.ErrorContains(t, err, `"idd"`)
}

func TestAnyTextArrivesAsItselfOrIsRefused(t *testing.T) {
	type pair struct{ ID, Q string }
	mux := http.NewServeMux()
	mux.HandleFunc("GET /items/{id}/x", func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(w).Encode(pair{r.PathValue("id"), r.URL.Query().Get("Q")})
	})
	get := httptool.MustNew[pair, pair](httptool.Endpoint{Method: "GET", URL: serve(t, mux.ServeHTTP).URL + "/items/{ID}/x", AllowSlash: true})
	text := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("./\\%2eF?#&=+; \n"))))
	sent := 0
	for seed := range 500 {
		in := pair{text.Example(seed), text.Example(seed + 1)}
		if out, err := get(t.Context(), in); errors.CodeOf(err) != "invalid_arguments" {
			require.NoError(t, err, "%q", in)
			require.Equal(t, in, out)
			sent++
		}
	}
	require.Greater(t, sent, 100)
}

func TestArgumentsThatWouldChangeTheRouteAreRefused(t *testing.T) {
	call := tool(t, sideeffect.ReadOnly, httptool.Endpoint{Method: "GET", URL: "/items/{id}?tenant=1", Handler: http.HandlerFunc(echo)})
	for _, id := range []string{`""`, `"."`, `".."`, `"../admin"`, `"a/b"`, `"a\\b"`, `"a\nb"`, `null`, `["a"]`} {
		require.Contains(t, call(`{"id":`+id+`}`).Text(), `"pointer":"/id"`, id)
	}
	require.Contains(t, call(`{}`).Text(), `"pointer":"/id"`)
	require.Contains(t, call(`{"id":"a","tenant":2}`).Text(), `"pointer":"/tenant"`)
}

func TestAStatusHasAKindAndOnlyARefusalReleasesAWrite(t *testing.T) {
	for _, c := range []struct {
		statuses    []int
		read, write errors.Kind
	}{
		{[]int{400, 413, 414, 415, 422, 431}, errors.KindValidation, errors.KindValidation},
		{[]int{401, 403, 407}, errors.KindAuthorization, errors.KindAuthorization},
		{[]int{402, 404, 405, 406, 410, 451}, errors.KindBusiness, errors.KindBusiness},
		{[]int{428}, errors.KindConflict, errors.KindConflict},
		{[]int{409, 412, 423}, errors.KindConflict, errors.KindUnknown},
		{[]int{429}, errors.KindDependency, errors.KindDependency},
		{[]int{408, 500, 502, 503, 504}, errors.KindDependency, errors.KindUnknown},
		{[]int{302, 303, 307, 424, 499}, errors.KindUnknown, errors.KindUnknown},
	} {
		for _, status := range c.statuses {
			t.Run(strconv.Itoa(status), func(t *testing.T) {
				var requests atomic.Int32
				e := httptool.Endpoint{Method: "POST", URL: serve(t, func(w http.ResponseWriter, _ *http.Request) {
					requests.Add(1)
					w.Header().Set("Location", "/elsewhere")
					w.WriteHeader(status)
				}).URL}
				write := tool(t, sideeffect.Reversible, e)
				require.Equal(t, c.write, errors.KindOf(write(`{}`).Err))
				write(`{}`)
				require.Equal(t, c.write != errors.KindUnknown, requests.Swap(0) == 2, "whether it ran again")
				require.Equal(t, c.read, errors.KindOf(tool(t, sideeffect.ReadOnly, e)(`{}`).Err))
				require.EqualValues(t, 1, requests.Load())
			})
		}
	}
}

// answer calls a handler that answers with a status, a body and pairs of headers.
func answer[Out any](t *testing.T, status int, body string, header ...string) (Out, error) {
	return httptool.MustNew[struct{}, Out](httptool.Endpoint{Method: "GET", URL: "/", Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})})(t.Context(), struct{}{})
}

func TestRetryAfterIsSecondsOrADate(t *testing.T) {
	for value, want := range map[string]int64{"7": 7, "Wed, 21 Oct 2015 07:30:00 GMT": 120, "Wed, 21 Oct 2015 07:00:00 GMT": 0, "-1": 0, "soon": 0} {
		_, err := answer[raw](t, 429, "", "Retry-After", value, "Date", "Wed, 21 Oct 2015 07:28:00 GMT")
		require.Equal(t, want, errors.EnvelopeOf(err).RetryAfter, value)
	}
}

func TestTheModelReadsAnExplanationOnlyWhereItCanAct(t *testing.T) {
	for _, body := range []string{`{"title":"x","detail":"too low"}`, `{"error":{"message":"too low"}}`, `{"error":"too low"}`, "too low\n"} {
		_, err := answer[raw](t, 422, body, "Content-Type", "text/plain")
		require.Equal(t, "The service answered 422 Unprocessable Entity. It says: too low", errors.EnvelopeOf(err).Message)
	}
	for status, contentType := range map[int]string{500: "text/plain", 401: "text/plain", 400: "text/html"} {
		_, err := answer[raw](t, status, "password=hunter2", "Content-Type", contentType)
		require.NotContains(t, errors.EnvelopeOf(err).Message, "hunter2")
	}
}

// net/http resends such a request by itself, unless it is kept from doing so.
func TestAWriteIsNotResentWhenAReusedConnectionDrops(t *testing.T) {
	for _, method := range []string{"POST", "DELETE", "GET"} {
		var effects atomic.Int32
		server := serve(t, func(_ http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/pay" {
				effects.Add(1)
				panic(http.ErrAbortHandler)
			}
		})
		warm := httptool.Endpoint{Method: "GET", URL: server.URL, Client: server.Client()}
		require.NoError(t, tool(t, sideeffect.ReadOnly, warm)(`{}`).Err)
		result := tool(t, sideeffect.Reversible, httptool.Endpoint{Method: method, URL: server.URL + "/pay", Client: server.Client()})(`{}`)
		require.Equal(t, "outcome_unknown", errors.CodeOf(result.Err))
		require.EqualValues(t, 1, effects.Load(), method)
	}
}

func TestAWriteThatNeverLeftIsReleased(t *testing.T) {
	refusing := &http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		return nil, &net.OpError{Op: "dial", Err: errors.New("connection refused")}
	}}}
	untrusted := httptest.NewUnstartedServer(http.HandlerFunc(echo))
	untrusted.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	untrusted.StartTLS()
	defer untrusted.Close()
	for _, e := range []httptool.Endpoint{
		{Method: "POST", URL: "http://bank.invalid/?token=hunter2", Client: refusing},
		{Method: "POST", URL: untrusted.URL},
		{Method: "POST", URL: "/", Handler: http.HandlerFunc(echo), Prepare: func(*http.Request) error { return errors.New("no token") }},
		{Method: "POST", URL: "/", Handler: http.HandlerFunc(echo), Prepare: func(*http.Request) error { return context.DeadlineExceeded }},
	} {
		err := tool(t, sideeffect.Reversible, e)(`{}`).Err
		require.ErrorIs(t, err, errors.Dependency("not_sent", ""))
		require.NotContains(t, fmt.Sprint(errors.Unwrap(err)), "hunter2")
	}
}

func TestAWriteWithNoWholeAnswerIsUnknown(t *testing.T) {
	for name, h := range map[string]http.HandlerFunc{
		"panic": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"too large": func(w http.ResponseWriter, _ *http.Request) {
			for range 3 {
				_, _ = io.WriteString(w, strings.Repeat("1", 10))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, httptool.Endpoint{Method: "POST", URL: "/", MaxBytes: 10}, h, func(t *testing.T, e httptool.Endpoint) {
				require.Equal(t, errors.KindUnknown, errors.KindOf(tool(t, sideeffect.Reversible, e)(`{}`).Err))
			})
		})
	}
}

func TestAHandlerThatGivesUpHasNotSucceeded(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	_, err := httptool.MustNew[struct{}, struct{}](httptool.Endpoint{
		Method: "POST", URL: "/", Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }),
	})(ctx, struct{}{})
	require.ErrorIs(t, err, errors.Dependency("no_answer", ""))
}

func TestPrepareAndClassifyHaveTheLastWord(t *testing.T) {
	result := tool(t, sideeffect.Reversible, httptool.Endpoint{
		Method: "POST", URL: "/",
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Header.Get("X-User")) }),
		Prepare: func(r *http.Request) error {
			r.Header.Set("X-User", contract.CallerFrom(r.Context()).ID)
			return nil
		},
		Classify: func(_ int, _ http.Header, body []byte) error { return errors.Business("declined", string(body)) },
	})(`{}`)
	require.EqualError(t, result.Err, "business (declined): ann")
}

func TestAFaultyEndpointIsRefusedByName(t *testing.T) {
	h := http.HandlerFunc(echo)
	for want, e := range map[string]httptool.Endpoint{
		"upper case":          {URL: "https://a.invalid"},
		"http or https":       {Method: "GET", URL: "/relative"},
		"only in its path":    {Method: "GET", URL: "https://{URI}.invalid/"},
		"list the query's":    {Method: "GET", URL: "/?q={URI}", Handler: h},
		"fragment":            {Method: "GET", URL: "/#x", Handler: h},
		`argument named "id"`: {Method: "GET", URL: "/{id}", Handler: h},
		`argument named "q"`:  {Method: "POST", URL: "/", Query: []string{"q"}, Handler: h},
		"not both":            {Method: "GET", URL: "/", Handler: h, Client: &http.Client{}},
		"MaxBytes":            {Method: "GET", URL: "/", Handler: h, MaxBytes: -1},
	} {
		_, err := httptool.New[seen, raw](e)
		require.ErrorContains(t, err, want)
	}
}
