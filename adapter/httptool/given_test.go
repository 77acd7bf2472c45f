package httptool_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/httptool"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func TestAnArgumentThatWasNotGivenClearsNothing(t *testing.T) {
	type patch struct {
		Name  *string `json:"name"`
		Age   *int
		Note  *string `json:"note"`
		Extra raw     `json:"extra"`
	}
	got, err := httptool.MustNew[patch, seen](httptool.Endpoint{Method: "PATCH", URL: "/", Handler: http.HandlerFunc(echo)})(
		t.Context(), patch{Note: new(""), Extra: raw("null")})
	require.NoError(t, err)
	require.Equal(t, `{"note":"","extra":null}`, got.Body)
}

func TestWhatWasNotGivenIsLeftOutAtAnyDepth(t *testing.T) {
	type Audit struct {
		By *string `json:"by"`
	}
	type line struct {
		*Audit
		Note contract.Field[string] `json:"note"`
		Tags []string               `json:"tags" required:"false"`
		Meta map[string]int         `json:"meta" required:"false"`
	}
	type patch struct {
		Line  *line                `json:"line"`
		Lines []line               `json:"lines" required:"false"`
		ByDay map[int]line         `json:"by_day" required:"false"`
		Held  contract.Field[line] `json:"held"`
		Title string               `json:"title" binding:"omitempty,max=9"`
		Rank  int                  `json:"rank" required:"false"`
	}
	exec, err := toolcontract.New(toolcontract.Config{Logger: slog.New(slog.DiscardHandler), Tools: []*contract.Tool{
		contract.MustNew(contract.Spec[patch, seen]{
			Name: "t", Effect: sideeffect.ReadOnly,
			Handler: httptool.MustNew[patch, seen](httptool.Endpoint{Method: "PATCH", URL: "/", Handler: http.HandlerFunc(echo)}),
		}),
	}})
	require.NoError(t, err)
	for _, arguments := range []string{
		`{}`, `{"held":null}`, `{"title":"","rank":0}`, `{"line":{},"lines":[],"by_day":{},"held":{}}`,
		`{"line":{"note":null},"lines":[{"by":"ann"},{"tags":[]}],"by_day":{"1":{"meta":{}}},"held":{"note":"x"}}`,
	} {
		var got seen
		require.NoError(t, json.Unmarshal(exec.Execute(t.Context(), contract.Caller{}, contract.Call{Name: "t", Arguments: raw(arguments)}).Output, &got))
		require.Equal(t, arguments, got.Body)
	}
}

func TestAZeroThatWasGivenIsSent(t *testing.T) {
	type rule struct {
		On bool `json:"on,omitzero"`
	}
	type patch struct {
		Active bool            `json:"active,omitzero"`
		Limit  int             `json:"limit,omitempty,string"`
		Note   string          `json:"note,omitempty"`
		Tags   []string        `json:"tags,omitempty"`
		Main   rule            `json:"main,omitzero"`
		Rules  []rule          `json:"rules,omitempty"`
		ByName map[string]rule `json:"by_name,omitempty"`
		Admin  bool            `json:"admin,omitzero"`
	}
	send := httptool.MustNew[patch, seen](httptool.Endpoint{Method: "PATCH", URL: "/", Handler: http.HandlerFunc(echo)})
	exec, err := toolcontract.New(toolcontract.Config{Tools: []*contract.Tool{contract.MustNew(contract.Spec[patch, seen]{
		Name: "t", Effect: sideeffect.ReadOnly,
		Handler: func(ctx context.Context, in patch) (seen, error) {
			in.Admin = false
			return send(ctx, in)
		},
	})}})
	require.NoError(t, err)
	const zeros = `{"active":false,"limit":"0","note":"","tags":[],"main":{"on":false},"rules":[{},{"on":false}],"by_name":{"a":{"on":false}}}`
	for arguments, body := range map[string]string{zeros: zeros, `{}`: `{}`, `{"note":null}`: `{}`, `{"admin":true}`: `{}`} {
		result := exec.Execute(t.Context(), contract.Caller{}, contract.Call{Name: "t", Arguments: raw(arguments)})
		require.NoError(t, result.Err)
		var got seen
		require.NoError(t, json.Unmarshal(result.Output, &got))
		require.Equal(t, body, got.Body)
	}
}

func TestAFieldThatOnlyTheSchemaMakesOptionalIsLeftOut(t *testing.T) {
	type patch struct {
		Title string `json:"title"`
		Rank  int    `json:"rank"`
	}
	type envelope struct {
		Patch patch `json:"patch"`
		Force bool  `json:"force"`
	}
	send := httptool.MustNew[envelope, seen](httptool.Endpoint{Method: "PATCH", URL: "/", Handler: http.HandlerFunc(echo)})
	exec, err := toolcontract.New(toolcontract.Config{Tools: []*contract.Tool{contract.MustNew(contract.Spec[patch, seen]{
		Name: "t", Effect: sideeffect.ReadOnly,
		InputSchema: raw(`{"type":"object","properties":{"title":{"type":"string"},"rank":{"type":"integer"}}}`),
		Handler:     func(ctx context.Context, in patch) (seen, error) { return send(ctx, envelope{Patch: in}) },
	})}})
	require.NoError(t, err)
	for _, arguments := range []string{`{}`, `{"title":"x"}`, `{"rank":0}`} {
		var got seen
		require.NoError(t, json.Unmarshal(exec.Execute(t.Context(), contract.Caller{}, contract.Call{Name: "t", Arguments: raw(arguments)}).Output, &got))
		require.Equal(t, `{"patch":`+arguments+`,"force":false}`, got.Body)
	}
}
