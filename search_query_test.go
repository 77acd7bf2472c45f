package toolcontract_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/toolset"
)

func TestALongQueryIsRefusedThoughTheSchemaHasNoBound(t *testing.T) {
	probe, err := probeOf(contract.Spec[snakeOrder, int]{})
	require.NoError(t, err)
	exec, err := toolcontract.New(toolcontract.Config{Roles: []toolset.Role{{Name: "agent", Searchable: []*contract.Tool{probe}}}})
	require.NoError(t, err)
	caller := contract.Caller{Role: "agent"}
	require.NotContains(t, string(exec.Tools(caller)[0].InputSchema), "maxLength")
	for length, code := range map[int]string{10_000: "", 10_001: errors.CodeInvalidArguments} {
		call := contract.Call{Name: toolset.SearchTool, Arguments: []byte(`{"query":"` + strings.Repeat("é", length) + `"}`)}
		require.Equal(t, code, errors.CodeOf(exec.Execute(t.Context(), caller, call).Err))
	}
}
