package contract_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
)

type lookup struct {
	ID string `json:"id" minLength:"1"`
}

func lookupSpec(name string) contract.Spec[lookup, bool] {
	return contract.Spec[lookup, bool]{
		Name: name, Effect: sideeffect.ReadOnly,
		Handler: func(context.Context, lookup) (bool, error) { return true, nil },
	}
}

func TestNewReportsEveryFaultAtOnce(t *testing.T) {
	_, err := contract.New(contract.Spec[lookup, bool]{
		Name: "look up", Scopes: []string{" "}, Timeout: -1, Limit: contract.Limit{Calls: 1},
		Examples: []json.RawMessage{[]byte(`{"id":"a"}`), []byte(`{"id":""}`)}, Secrets: []string{"pasword"},
	})
	for _, fault := range []string{`"look up"`, "Effect", "Handler", "blank scope", "Timeout", "Calls and Per", "Examples[1]", `"pasword"`} {
		require.ErrorContains(t, err, fault)
	}
	require.NotContains(t, err.Error(), "Examples[0]")
	require.Panics(t, func() { contract.MustNew(lookupSpec("")) })
}

func TestASecretMustBeTheNameOfAProperty(t *testing.T) {
	for name, declared := range map[string]bool{"passwd": true, "a<b": true, "password": false, "format": false} {
		s := lookupSpec("look")
		s.InputSchema, s.Secrets = []byte(`{"properties":{"login":{"properties":{"passwd":{"format":"password"},"a\u003cb":{}}}}}`), []string{name}
		_, err := contract.New(s)
		require.Equal(t, declared, err == nil, "%s: %v", name, err)
	}
}

func TestNamesFollowMCPsRule(t *testing.T) {
	for name, valid := range map[string]bool{
		"a": true, "Admin.tools-list_2": true, strings.Repeat("a", 128): true,
		"": false, "a b": false, "a/b": false, "a\n": false, "é": false, strings.Repeat("a", 129): false,
	} {
		_, err := contract.New(lookupSpec(name))
		require.Equal(t, valid, err == nil, "%q", name)
	}
}

func TestASchemaThatCannotCheckArgumentsIsAnError(t *testing.T) {
	for _, schema := range []string{``, `{`, `true`, `{"type":"string"}`, `{"type":"objekt"}`, `{"$ref":"tool_test.go"}`} {
		s := lookupSpec("look")
		s.InputSchema = []byte(schema)
		_, err := contract.New(s)
		require.ErrorContains(t, err, "InputSchema", schema)
	}
}

func TestAToolSharesNothingWithItsSpecOrDefinition(t *testing.T) {
	const schema = "{ \"type\": \"object\", \"x-vendor\": 1.0 }"
	s := lookupSpec("look")
	s.InputSchema, s.Scopes = []byte(schema), []string{"read"}
	tool := contract.MustNew(s)
	d := tool.Definition()
	clear(s.InputSchema)
	clear(s.Scopes)
	clear(d.InputSchema)
	clear(d.Scopes)
	require.Equal(t, schema, string(tool.Definition().InputSchema))
	require.Equal(t, []string{"read"}, tool.Definition().Scopes)
}

func TestTextIsNeverEmptyAndTellsAWriteOfDroppedNulls(t *testing.T) {
	require.Equal(t, "null", contract.Result{}.Text())
	r := contract.Result{Output: []byte(`[]`), Repairs: []contract.Repair{{Pointer: "/count"}, {Pointer: "/note", Dropped: true}}}
	require.Equal(t, "[]", r.Text())
	r.Operation = "op"
	require.Equal(t, "[]\n\nNote: null was taken as absent, and cleared nothing, at /note", r.Text())
}

func TestContextAccessorsAreHarmlessOutsideACall(t *testing.T) {
	contract.Attach(t.Context(), contract.Text("unheard"))
	contract.ReportProgress(t.Context(), contract.Progress{})
	_, approved := contract.ApprovalFrom(t.Context())
	require.False(t, approved)
	require.Zero(t, contract.CallerFrom(t.Context()))
	require.Empty(t, contract.OperationFrom(t.Context()))
}
