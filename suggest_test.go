package toolcontract_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/toolset"
)

// finder is the caller of the role that startFinding is given.
func finder() contract.Caller { return contract.Caller{Tenant: "acme", Role: "finder"} }

func startFinding(t testing.TB, role toolset.Role) (*toolcontract.Executor, *toolcontract.Conversation) {
	role.Name = finder().Role
	exec, err := toolcontract.New(toolcontract.Config{Roles: []toolset.Role{role}, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	talk, err := exec.Conversation("c", finder())
	require.NoError(t, err)
	return exec, talk
}

func requestOf(t *testing.T, format provider.Format, talk *toolcontract.Conversation) provider.Request {
	request, err := format.Request(talk.Tools(), talk.Choice())
	require.NoError(t, err)
	return request
}

func TestSuggestedToolsAreShownInEveryFormatAfterResume(t *testing.T) {
	exec, talk := startFinding(t, toolset.Role{Searchable: manyTools(100)})
	require.NoError(t, talk.Suggest(t.Context(), "Compare thing7 with thing12, please."))
	talk, err := exec.Resume(talk.State(), finder())
	require.NoError(t, err)

	want := []string{toolset.SearchTool}
	for i := range 10 {
		want = append(want, fmt.Sprintf("get_thing%d_part%d", 7+i/5*5, i%5))
	}
	for _, format := range []provider.Format{
		provider.Anthropic{}, provider.Anthropic{Deferred: true}, provider.OpenAIChat{},
		provider.OpenAIResponses{}, provider.OpenAIResponses{Deferred: true}, provider.Gemini{}, provider.Bedrock{},
	} {
		var loaded []string
		for _, tool := range requestOf(t, format, talk).Tools {
			if !tool.Deferred {
				loaded = append(loaded, tool.Name)
			}
		}
		require.Equal(t, want, loaded, "%#v", format)
	}
}

func TestSuggestionsStayBoundedAndTheLatestAreShown(t *testing.T) {
	_, talk := startFinding(t, toolset.Role{Searchable: manyTools(500)})
	for i := 0; i < 100; i += 2 {
		require.NoError(t, talk.Suggest(t.Context(), fmt.Sprintf("thing%d thing%d", i, i+1)))
		require.Subset(t, shownTools(t, talk), []string{fmt.Sprintf("get_thing%d_part0", i), fmt.Sprintf("get_thing%d_part4", i+1)})
	}
	require.Len(t, shownTools(t, talk), 16)
	require.Less(t, len(talk.State()), 1000)
}

func TestOnlyANewSuggestionCostsTheCacheOfADeferringFormat(t *testing.T) {
	_, talk := startFinding(t, toolset.Role{Searchable: manyTools(100)})
	format := provider.Anthropic{Deferred: true}
	require.NoError(t, talk.Suggest(t.Context(), "thing1 thing2"))
	first := requestOf(t, format, talk)

	for i := range 6 {
		require.NoError(t, talk.Execute(t.Context(), fmt.Sprint(i), []contract.Call{searching(fmt.Sprint("thing", i))})[0].Err)
	}
	for _, known := range []string{"thing2", "thing0 thing1", "Yes.", ""} {
		require.NoError(t, talk.Suggest(t.Context(), known))
		require.Equal(t, provider.CacheKept, requestOf(t, format, talk).CacheCost(first), known)
	}
	require.Contains(t, shownTools(t, talk), "get_thing0_part0", "a search gave it long ago, and it was suggested since")
}

func TestSuggestReadsBothEndsOfALongMessage(t *testing.T) {
	_, talk := startFinding(t, toolset.Role{Searchable: manyTools(100)})
	pasted := strings.Repeat(" é\xff", 100_000)
	require.NoError(t, talk.Suggest(t.Context(), "thing1"+pasted+" thing2"+pasted+" thing3"))
	require.Subset(t, shownTools(t, talk), []string{"get_thing1_part0", "get_thing3_part0"})
	require.NotContains(t, shownTools(t, talk), "get_thing2_part0")
}

func TestSuggestLeavesARoleWithoutSearchableToolsAlone(t *testing.T) {
	_, talk := startFinding(t, toolset.Role{Tools: manyTools(3)})
	before := talk.State()
	require.NoError(t, talk.Suggest(t.Context(), "thing0"))
	require.Equal(t, before, talk.State())
}

func TestSuggestUsesTheRolesOwnRanker(t *testing.T) {
	down := errors.New("the index is down")
	rank := func(ctx context.Context, query string, _ []contract.Definition) ([]string, error) {
		if query == "fail" || contract.CallerFrom(ctx).Tenant != "acme" {
			return []string{"get_thing0_part0"}, down
		}
		return []string{"elsewhere", "get_thing1_part1"}, nil
	}
	_, talk := startFinding(t, toolset.Role{Searchable: manyTools(10), Rank: rank})
	require.ErrorIs(t, talk.Suggest(t.Context(), "fail"), down)
	require.NoError(t, talk.Suggest(t.Context(), "anything"))
	require.Equal(t, []string{toolset.SearchTool, "get_thing1_part1"}, shownTools(t, talk))
}
