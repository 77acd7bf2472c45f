package console_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/console"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func TestRequestPathLeadsToTheRequestsPage(t *testing.T) {
	wipe := contract.MustNew(contract.Spec[struct{}, bool]{
		Name: "wipe", Effect: sideeffect.Irreversible, Scopes: []string{"wipe"},
		Describe: func(context.Context, struct{}) (string, error) { return "Wipe the disk", nil },
		Handler:  func(context.Context, struct{}) (bool, error) { return true, nil },
	})
	exec, err := toolcontract.New(toolcontract.Config{Store: toolcontract.NewMemoryStore(), Logger: slog.New(slog.DiscardHandler), Tools: []*contract.Tool{wipe}})
	require.NoError(t, err)
	asked := exec.Execute(t.Context(), contract.Caller{ID: "bot", Scopes: []string{"wipe"}}, contract.Call{Name: "wipe", Arguments: []byte("{}")})
	handler, err := console.New(exec, console.Options{Prefix: "/console", Caller: func(*http.Request) (contract.Caller, error) {
		return contract.Caller{ID: "max", Scopes: []string{"approve:wipe"}}, nil
	}})
	require.NoError(t, err)

	page := httptest.NewRecorder()
	handler.ServeHTTP(page, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/console"+console.RequestPath(asked.Approval), nil))
	require.Equal(t, http.StatusOK, page.Code)
	require.Contains(t, page.Body.String(), "Wipe the disk")
	require.Equal(t, "/requests/a%2Fb%3F", console.RequestPath("a/b?"))
}
