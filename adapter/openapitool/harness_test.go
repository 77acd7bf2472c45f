package openapitool_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/openapitool"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

type (
	spec       = contract.Spec[json.RawMessage, json.RawMessage]
	operations = map[string]openapitool.Operation
)

// describing returns a document with the operation "op" at POST /things/{id}. Both arguments are the inside of a YAML flow mapping.
func describing(operation, schemas string) []byte {
	return []byte(`{openapi: 3.0.3, paths: {"/things/{id}": {post: {operationId: op, ` + operation + `}}},
components: {securitySchemes: {key: {type: apiKey, in: query, name: sig}}, schemas: {` + schemas + `}}}`)
}

func taking(schema string) string {
	return `requestBody: {content: {application/json: {schema: ` + schema + `}}}`
}

func giving(schema string) string {
	return `responses: {"200": {content: {application/json: {schema: ` + schema + `}}}}`
}

// rig is an imported tool, and the service that it calls.
type rig struct {
	t          *testing.T
	exec       *toolcontract.Executor
	definition contract.Definition

	status int
	answer string

	// uri, which is unescaped, header and body are those of the latest request.
	uri, body string
	header    http.Header
}

// newRig imports "op", which needs no approval here, and checks that every provider's format can declare it.
func newRig(t *testing.T, document []byte, operation openapitool.Operation, fixed map[string]any) *rig {
	t.Helper()
	r := &rig{t: t}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		r.uri, _ = url.QueryUnescape(req.RequestURI)
		r.body, r.header = string(body), req.Header
		w.WriteHeader(cmp.Or(r.status, http.StatusOK))
		_, _ = io.WriteString(w, r.answer)
	}))
	t.Cleanup(server.Close)
	operation.Effect = cmp.Or(operation.Effect, sideeffect.Reversible)
	tools, err := openapitool.Import(document, openapitool.Options{
		BaseURL: server.URL, Fixed: fixed, Operations: operations{"op": operation},
		Configure: func(_ string, s *spec) { s.Recovery = "Take it back." },
	})
	require.NoError(t, err)
	r.definition = tools[0].Definition()
	requireDeclarable(t, r.definition)
	r.exec, err = toolcontract.New(toolcontract.Config{Tools: tools, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	return r
}

func requireDeclarable(t *testing.T, d contract.Definition) {
	t.Helper()
	for _, format := range []provider.Format{provider.Anthropic{}, provider.Bedrock{}, provider.Gemini{}, provider.OpenAIChat{}, provider.OpenAIResponses{}} {
		_, err := format.Request([]contract.Definition{d}, choice.Choice{})
		require.NoError(t, err)
	}
}

// call sends these members beside the id.
func (r *rig) call(members string) contract.Result {
	arguments := `{"id":"1",` + members
	arguments = strings.TrimSuffix(arguments, ",") + "}"
	caller := contract.Caller{ID: fmt.Sprint("agent ", len(r.answer)), Scopes: []string{"call:op"}} // An unknown outcome holds up only its own caller.
	return r.exec.Execute(r.t.Context(), caller, contract.Call{Name: "op", Arguments: []byte(arguments)})
}

func (r *rig) accepts(members ...string) {
	r.t.Helper()
	for _, m := range members {
		result := r.call(m)
		require.NoError(r.t, result.Err, "%s\n%s\n%s", m, result.Text(), r.definition.InputSchema)
	}
}

func (r *rig) refuses(members ...string) {
	r.t.Helper()
	for _, m := range members {
		r.uri = ""
		require.Equal(r.t, errors.KindValidation, errors.KindOf(r.call(m).Err), "%s\n%s", m, r.definition.InputSchema)
		require.Empty(r.t, r.uri, "nothing is sent")
	}
}

// refusal returns the error of importing "op".
func refusal(document []byte, operation openapitool.Operation, fixed map[string]any) error {
	_, err := openapitool.Import(document, openapitool.Options{BaseURL: "https://api.invalid", Fixed: fixed, Operations: operations{"op": operation}})
	return err
}
