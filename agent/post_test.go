package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func postServer(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// adviceOf returns what an error tells the agent about trying again.
func adviceOf(t *testing.T, err error) (isPermanent bool, wait time.Duration) {
	t.Helper()
	require.Error(t, err)
	if advice, ok := errors.AsType[*sendError](err); ok {
		return advice.isPermanent, advice.wait
	}
	return false, 0
}

func TestPostSendsTheBodyWithItsFieldsAndHeader(t *testing.T) {
	url := postServer(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = fmt.Fprintf(w, `{"error":null,"got":[%q,%q,%q,%s]}`, r.Method, r.Header.Get("X-Api-Key"), r.Header.Get("Content-Type"), body)
	})
	header, fields := http.Header{"X-Api-Key": {"key-1"}}, map[string]any{"model": "m"}
	send := Post(url, header, fields)
	header["X-Api-Key"][0], fields["model"] = "changed", "changed"

	response, err := send(t.Context(), Request{Body: map[string]json.RawMessage{"messages": []byte(`[9007199254740993,"<"]`)}})
	require.NoError(t, err)
	require.Contains(t, string(response), `["POST","key-1","application/json",{"messages":[9007199254740993,"<"],"model":"m"}`)
}

func TestPostSaysWhetherAndWhenToTryAgain(t *testing.T) {
	const noon, later = "Mon, 01 Jan 2024 12:00:00 GMT", "Mon, 01 Jan 2024 12:01:30 GMT"
	for name, c := range map[string]struct {
		status      int
		header      map[string]string
		body        string
		isPermanent bool
		wait        time.Duration
	}{
		"a wrong key":            {status: 401, isPermanent: true},
		"a bad request":          {status: 400, header: map[string]string{"Retry-After": "1"}, isPermanent: true},
		"not implemented":        {status: 501, isPermanent: true},
		"a redirect":             {status: 307, header: map[string]string{"Location": "/elsewhere"}, isPermanent: true},
		"overloaded":             {status: 529},
		"seconds":                {status: 429, header: map[string]string{"Retry-After": "7"}, wait: 7 * time.Second},
		"milliseconds":           {status: 429, header: map[string]string{"Retry-After": "1", "Retry-After-Ms": "250"}, wait: 250 * time.Millisecond},
		"a date":                 {status: 503, header: map[string]string{"Retry-After": later, "Date": noon}, wait: 90 * time.Second},
		"a past date":            {status: 503, header: map[string]string{"Retry-After": noon}},
		"no number":              {status: 503, header: map[string]string{"Retry-After": "NaN"}},
		"an endless wait":        {status: 503, header: map[string]string{"Retry-After": "1e30"}, wait: 24 * time.Hour},
		"Gemini's delay":         {status: 429, body: `{"error":{"code":429,"details":[{},{"retryDelay":"34s"}]}}`, wait: 34 * time.Second},
		"OpenAI's quota":         {status: 429, body: `{"error":{"code":"insufficient_quota"}}`, isPermanent: true},
		"Anthropic's spend cap":  {status: 429, body: `{"error":{"details":{"error_code":"enforced_spend_limit_reached"}}}`, isPermanent: true},
		"a refusal under 200":    {status: 200, body: `{"error":{"code":402}}`, isPermanent: true},
		"an outage under 200":    {status: 200, body: `{"error":{"code":502}}`},
		"a page under 200":       {status: 200, body: `<html>`},
		"a response that is big": {status: 200, body: `{"a":"` + strings.Repeat("x", maxPostResponse) + `"}`, isPermanent: true},
	} {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int32
			url := postServer(t, func(w http.ResponseWriter, _ *http.Request) {
				requests.Add(1)
				for name, value := range c.header {
					w.Header().Set(name, value)
				}
				w.WriteHeader(c.status)
				_, _ = io.WriteString(w, c.body)
			})
			_, err := Post(url, nil, nil)(t.Context(), Request{})
			isPermanent, wait := adviceOf(t, err)
			require.Equal(t, c.isPermanent, isPermanent)
			require.Equal(t, c.wait, wait)
			require.EqualValues(t, 1, requests.Load())
		})
	}
}

func TestPostRefusesItsOwnMistakesWithoutARequest(t *testing.T) {
	url := postServer(t, func(http.ResponseWriter, *http.Request) { t.Error("a request was made") })
	for fault, send := range map[string]func(context.Context, Request) ([]byte, error){
		"valid URL":  Post("://?key=hunter2", nil, nil),
		"line break": Post(url, http.Header{"X-Api-Key": {"hunter2\n"}}, nil),
		`"model"`:    Post(url, nil, map[string]any{"model": make(chan int)}),
		`"stream"`:   Post(url, nil, map[string]any{"stream": true}),
		`"messages"`: Post(url, nil, map[string]any{"messages": 1}),
	} {
		_, err := send(t.Context(), Request{Body: map[string]json.RawMessage{"messages": []byte("[]")}})
		isPermanent, _ := adviceOf(t, err)
		require.True(t, isPermanent, fault)
		require.ErrorContains(t, err, fault)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestPostKeepsKeysOutOfErrors(t *testing.T) {
	const key = "sk-Zq7/Xv9+Lm3/Tt5w"
	echo := func(status int, format string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			user, password, _ := r.BasicAuth()
			said := fmt.Sprintln("wrong key", r.Header.Get("X-Key"), r.Header.Get("Authorization"), r.URL, r.URL.Query(), user, password, key[:12])
			w.WriteHeader(status)
			_, _ = fmt.Fprintf(w, format, strings.ReplaceAll(strings.TrimSpace(said), "/", `\/`))
		}
	}
	for name, handler := range map[string]http.HandlerFunc{
		"a refusal":           echo(401, `{"error":{"message":"%s"}}`),
		"an error under 200":  echo(200, `{"error":"%s"}`),
		"a message under 200": echo(200, `{"message":"%s"}`),
		"a broken connection": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"a malformed redirect": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "%zz"+key)
			w.WriteHeader(http.StatusFound)
		},
	} {
		t.Run(name, func(t *testing.T) {
			url := strings.Replace(postServer(t, handler), "//", "//alice:hunter2@", 1) + "/v1?key=AIza%2BQuery99"
			_, err := Post(url, http.Header{"X-Key": {"Bearer " + key}}, nil)(t.Context(), Request{})
			require.Error(t, err)
			for _, piece := range []string{"Zq7", "Xv9", "Tt5w", "alice", "hunter2", "YWxpY2U", "AIza", "Query99"} {
				require.NotContains(t, err.Error(), piece)
			}
		})
	}
}

func TestPostQuotesTheServerBrieflyAndAsText(t *testing.T) {
	url := postServer(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "no such model\x1b[2J"+strings.Repeat("x", 1<<20), http.StatusNotFound)
	})
	_, err := Post(url, nil, nil)(t.Context(), Request{})
	require.ErrorContains(t, err, "status 404: no such model")
	require.NotContains(t, err.Error(), "\x1b")
	require.Less(t, len(err.Error()), 2000)
}

func TestPostDoesNotRetryAnUntrustedCertificate(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	_, err := Post(server.URL, nil, nil)(t.Context(), Request{})
	isPermanent, _ := adviceOf(t, err)
	require.True(t, isPermanent)
	require.ErrorContains(t, err, "certificate")
}

func TestPostGivesUpOnASilentServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, err := newPoster("http://model.test", nil, nil)
		require.NoError(t, err)
		p.client.Transport = &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
			client, server := net.Pipe()
			go func() { _, _ = io.Copy(io.Discard, server) }()
			return client, nil
		}}

		start := time.Now()
		_, err = p.send(t.Context(), Request{})
		isPermanent, _ := adviceOf(t, err)
		require.False(t, isPermanent)
		require.Equal(t, postTimeout, time.Since(start))

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = p.send(ctx, Request{})
		require.ErrorIs(t, err, context.DeadlineExceeded)
	})
}
