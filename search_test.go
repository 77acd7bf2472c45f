package toolcontract_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

func manyTools(n int) (tools []*contract.Tool) {
	for i := range n {
		tools = append(tools, plainTool(fmt.Sprintf("get_thing%d_part%d", i/5, i%5)))
	}
	return tools
}

func searching(query string) contract.Call {
	return contract.Call{Name: toolset.SearchTool, Arguments: fmt.Appendf(nil, `{"query":%q}`, query)}
}

// shownTools returns those that a format without deferred loading sends.
func shownTools(t *testing.T, talk *toolcontract.Conversation) (names []string) {
	request, err := provider.OpenAIChat{}.Request(talk.Tools(), talk.Choice())
	require.NoError(t, err)
	for _, tool := range request.Tools {
		names = append(names, tool.Name)
	}
	return names
}

func TestAModelIsShownTheLatestFifteenToolsThatItFound(t *testing.T) {
	tools, librarian := manyTools(200), contract.Caller{Role: "librarian"}
	roles := []toolset.Role{{Name: "librarian", Searchable: tools}, {Name: "other", Searchable: []*contract.Tool{plainTool("get_thing1_secret")}}}
	exec, err := toolcontract.New(toolcontract.Config{Roles: roles, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	talk, err := exec.Conversation("c", librarian)
	require.NoError(t, err)
	require.Equal(t, []string{"search_tools"}, shownTools(t, talk))
	require.NoError(t, talk.Execute(t.Context(), "0", []contract.Call{{Name: "get_thing9_part0", Arguments: []byte("{}")}})[0].Err, "a search is no permission")

	for i := range 4 {
		found := talk.Execute(t.Context(), fmt.Sprint(i+1), []contract.Call{searching(fmt.Sprint("thing", i))})[0]
		require.True(t, strings.HasPrefix(found.Text(), fmt.Sprintf(`{"tools":[{"name":"get_thing%d_part0"},`, i)), found.Text())
		require.NotContains(t, found.Text(), "secret")
	}
	talk, err = exec.Resume(talk.State(), librarian)
	require.NoError(t, err)
	require.Len(t, shownTools(t, talk), 16)
	require.NotContains(t, shownTools(t, talk), "get_thing0_part0")
	require.NoError(t, talk.SetChoice(choice.Tool("get_thing30_part0")))
	require.Contains(t, shownTools(t, talk), "get_thing30_part0")

	require.Contains(t, exec.Execute(t.Context(), librarian, searching("thing7")).Text(), `"effect":"read_only","input_schema":{`)
	slip := exec.Execute(t.Context(), librarian, contract.Call{Name: "getThing7Part3"}).Text()
	require.Regexp(t, `nearest names are: get_thing7_part3(, \w+){4}\. Find tools with search_tools`, slip)

	// The tools that the choice and the messages name are removed.
	require.NoError(t, exec.Replace(nil, []toolset.Role{{Name: "librarian", Searchable: tools[:15]}}))
	require.Equal(t, choice.Auto(), talk.Choice())
	require.NotContains(t, shownTools(t, talk), "get_thing3_part0")
	require.Equal(t, "unknown_tool", errors.CodeOf(talk.Execute(t.Context(), "9", []contract.Call{{Name: "get_thing3_part0"}})[0].Err))
	request, err := provider.Anthropic{Deferred: true}.Request(talk.Tools(), talk.Choice())
	require.NoError(t, err)
	require.Contains(t, string(request.Fields["tools"]), "get_thing3_part0")
}

func TestARolesOwnRankerCannotReachOutsideIt(t *testing.T) {
	exec, err := toolcontract.New(toolcontract.Config{Tools: []*contract.Tool{plainTool("hidden")}, Roles: []toolset.Role{{
		Name: "r", Searchable: manyTools(10),
		Rank: func(_ context.Context, _ string, tools []contract.Definition) (names []string, _ error) {
			for _, d := range slices.Backward(tools) {
				names = append(names, "hidden", d.Name, d.Name)
			}
			return names, nil
		},
	}}})
	require.NoError(t, err)
	found := exec.Execute(t.Context(), contract.Caller{Role: "r"}, searching("anything")).Found
	require.Len(t, found, 5)
	require.Equal(t, []string{"get_thing1_part4", "get_thing1_part3"}, []string{found[0].Name, found[1].Name})
}

func TestReplaceKeepsRunningCallsCountsAndRecords(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible, reconciled(contract.ErrNoTrace, 0), func(_ *rig, s *spec) { s.Limit.Concurrent = 1 })
		pay := r.config.Tools
		r.will(after(time.Second, paysUnheard))
		running := r.start("k")

		require.ErrorContains(t, r.Replace([]*contract.Tool{plainTool("a"), plainTool("a")}, nil), `named "a"`)
		require.Len(t, r.Tools(clerk()), 1)
		require.NoError(t, r.Replace(nil, nil))
		requireFailure(t, r.pay("k"), errors.KindValidation, "unknown_tool")
		require.NoError(t, r.Replace(pay, nil))
		requireFailure(t, r.call(clerk(), "", `{"draft":"b"}`), errors.KindDependency, "too_many_concurrent_calls")
		require.NoError(t, r.Replace(nil, nil))

		lost := <-running
		requireUnknown(t, lost)
		r.sweep()
		r.requireState(lost.Operation, idempotency.Done)
	})
}

func TestReplaceIsSafeUnderLoad(t *testing.T) {
	tools, caller := manyTools(20), contract.Caller{Role: "r"}
	roles := func(i int) []toolset.Role {
		return []toolset.Role{{Name: "r", Tools: tools[:1], Searchable: tools[1+i%10:]}}
	}
	exec, err := toolcontract.New(toolcontract.Config{Roles: roles(0), Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	var crowd sync.WaitGroup
	for range 4 {
		talk, err := exec.Conversation("c", caller)
		require.NoError(t, err)
		crowd.Go(func() {
			for i := range 100 {
				assert.NoError(t, exec.Replace(nil, roles(i)))
				for _, r := range talk.Execute(t.Context(), "", []contract.Call{searching("thing1"), {Name: "get_thing0_part0", Arguments: []byte("{}")}}) {
					assert.NoError(t, r.Err)
				}
				assert.GreaterOrEqual(t, len(talk.Tools()), 12)
			}
		})
	}
	crowd.Wait()
}
