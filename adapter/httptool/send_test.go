package httptool_test

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/httptool"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

type charge struct {
	Cents int    `json:"cents,omitzero"`
	Note  string `json:"note,omitzero"`
}

type looseReceipt struct {
	PaymentID string `json:"paymentId,omitzero"`
}

// charging returns a function that calls the endpoint as a write.
func charging(t *testing.T, e httptool.Endpoint, idempotent bool) func(key string) contract.Result {
	e.Method = cmp.Or(e.Method, http.MethodPost)
	exec, err := toolcontract.New(toolcontract.Config{Logger: slog.New(slog.DiscardHandler), Tools: []*contract.Tool{contract.MustNew(contract.Spec[charge, looseReceipt]{
		Name: "charge", Effect: sideeffect.Reversible, Recovery: "Refund it.", Idempotent: idempotent, Handler: httptool.MustNew[charge, looseReceipt](e),
	})}})
	require.NoError(t, err)
	return func(key string) contract.Result {
		return exec.Execute(t.Context(), contract.Caller{ID: key}, contract.Call{Name: "charge", Key: key, Arguments: []byte(`{"cents":5}`)})
	}
}

func answering(status int, body string) httptool.Endpoint {
	return httptool.Endpoint{URL: "/", Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})}
}

func TestAFailureUnderStatus200IsNoSuccess(t *testing.T) {
	for body, kind := range map[string]errors.Kind{
		`{"error":"card declined"}`: errors.KindUnknown, `{"errors":[{}]}`: errors.KindUnknown, `{"ok":false}`: errors.KindUnknown,
		`{"Success":false}`: errors.KindUnknown, `{"payment_id":"1"}`: errors.KindUnknown,
		`{}`: "", `{"ok":true,"error":null,"errors":[]}`: "", `{"paymentId":"1","error":"a warning"}`: "",
	} {
		require.Equal(t, kind, errors.KindOf(charging(t, answering(200, body), false)("k").Err), body)
	}
}

func TestFieldErrorsBecomeViolations(t *testing.T) {
	for _, body := range []string{
		`{"title":"Invalid","errors":[{"detail":"too few","pointer":"#/cents"}]}`,
		`{"detail":[{"loc":["body","cents"],"msg":"too few","type":"x"}]}`,
		`{"errors":[{"source":{"pointer":"/cents"},"title":"Invalid","detail":"too few"}]}`,
		`{"errors":{"cents":["too few"]}}`,
	} {
		envelope := errors.EnvelopeOf(charging(t, answering(422, body), false)("k").Err)
		require.Equal(t, []errors.Violation{{Pointer: "/cents", Message: "too few"}}, envelope.Violations, body)
		require.Empty(t, errors.EnvelopeOf(charging(t, answering(403, body), false)("k").Err).Violations)
	}
}

func TestAFreshKeyFollowsARefusalAndNeverADoubt(t *testing.T) {
	var keys []string
	call := charging(t, httptool.Endpoint{URL: "/", FreshKey: true, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		keys = append(keys, r.Header.Get("Idempotency-Key"))
		w.WriteHeader([]int{402, 402, 500, 204}[len(keys)-1])
	})}, true)
	for range 3 {
		require.Error(t, call("k").Err)
	}
	id := call("k").Operation
	require.Equal(t, []string{id, id + "-1", id + "-2", id + "-2"}, keys)
}

func quietServer(t *testing.T, handle http.HandlerFunc) *httptest.Server {
	server := httptest.NewUnstartedServer(handle)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(server.Close)
	return server
}

func TestAFailedHandshakeReleasesTheWrite(t *testing.T) {
	plain := quietServer(t, nil)
	plain.Start()
	demanding := quietServer(t, nil)
	demanding.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert, MaxVersion: tls.VersionTLS12}
	demanding.StartTLS()
	for _, url := range []string{"https://" + plain.Listener.Addr().String(), demanding.URL} {
		require.Equal(t, "not_sent", errors.CodeOf(charging(t, httptool.Endpoint{URL: url, Client: demanding.Client()}, false)("k").Err))
	}
}

func TestAWriteWithNoBodyHasLengthZeroAndIsNotResent(t *testing.T) {
	var requests atomic.Int32
	server := quietServer(t, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1)%2 == 0 {
			panic(http.ErrAbortHandler) // It drops a connection that is being reused.
		}
		if r.Header.Get("Content-Length") != "0" {
			w.WriteHeader(http.StatusLengthRequired)
		}
		_, _ = io.WriteString(w, "{}")
	})
	server.Start()
	call := charging(t, httptool.Endpoint{URL: server.URL, Body: "note", Client: server.Client()}, false)
	for i := range 20 {
		require.NoError(t, call(fmt.Sprint("a", i)).Err)
		require.Equal(t, errors.KindUnknown, errors.KindOf(call(fmt.Sprint("b", i)).Err))
	}
	require.EqualValues(t, 40, requests.Load())
}

// refusingFirst is an HTTP/2 server that answers its first request with the
// frame, and the others with 204. It returns a count of the requests.
func refusingFirst(t *testing.T, kind byte, payload ...byte) (*httptest.Server, *atomic.Int32) {
	const headers, settings, endHeadersAndStream, status204 = 1, 4, 5, 0x89
	requests := new(atomic.Int32)
	server := quietServer(t, nil)
	server.EnableHTTP2 = true
	server.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){"h2": func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
		write := func(kind, flags byte, stream []byte, payload ...byte) {
			_, _ = conn.Write(slices.Concat([]byte{0, 0, byte(len(payload)), kind, flags}, stream, payload))
		}
		_, err := io.CopyN(io.Discard, conn, 24) // The preface.
		write(settings, 0, make([]byte, 4))
		for head := make([]byte, 9); err == nil; {
			if _, err = io.ReadFull(conn, head); err == nil {
				_, err = io.CopyN(io.Discard, conn, int64(head[1])<<8|int64(head[2]))
			}
			switch {
			case err != nil || head[3] != headers:
			case requests.Add(1) > 1:
				write(headers, endHeadersAndStream, head[5:], status204)
			case len(payload) == 4: // A reset names its stream.
				write(kind, 0, head[5:], payload...)
			default:
				write(kind, 0, make([]byte, 4), payload...)
			}
		}
	}}
	server.StartTLS()
	t.Cleanup(server.CloseClientConnections)
	return server, requests
}

func TestHTTP2ResendsOnlyWhatWasProvablyNotProcessed(t *testing.T) {
	const reset, goAway, protocolError, refusedStream = 3, 7, 1, 7
	for name, c := range map[string]struct {
		kind     byte
		payload  []byte
		query    []string
		requests int32
	}{
		"GOAWAY":                  {goAway, make([]byte, 8), nil, 2},
		"REFUSED_STREAM":          {reset, []byte{0, 0, 0, refusedStream}, nil, 2},
		"PROTOCOL_ERROR":          {reset, []byte{0, 0, 0, protocolError}, nil, 1},
		"PROTOCOL_ERROR, no body": {reset, []byte{0, 0, 0, protocolError}, []string{"cents"}, 1},
	} {
		server, requests := refusingFirst(t, c.kind, c.payload...)
		result := charging(t, httptool.Endpoint{URL: server.URL, Query: c.query, Client: server.Client()}, false)("k")
		require.Equal(t, c.requests, requests.Load(), name)
		require.Equal(t, c.requests == 1, errors.KindOf(result.Err) == errors.KindUnknown, "%s: %v", name, result.Err)
	}
}
