package toolset_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

func tools(names ...string) (list []*contract.Tool) {
	for _, name := range names {
		list = append(list, contract.MustNew(contract.Spec[struct{}, bool]{
			Name: name, Effect: sideeffect.ReadOnly,
			Handler: func(context.Context, struct{}) (bool, error) { return true, nil },
		}))
	}
	return list
}

func TestRolesAreHeldToTheirRules(t *testing.T) {
	type roles = []toolset.Role
	six, search := tools("a", "b", "c", "d", "e", "f"), tools("search")
	shared := []string{"search"}
	narrowed := []*contract.Tool{toolset.MustNarrow(search[0], toolset.Narrowing[struct{}]{Name: "search_news", Description: "News only."})}
	for fault, given := range map[string]roles{
		"needs a Name":                  {{}},
		`two roles are named "r"`:       {{Name: "r"}, {Name: "r"}},
		"6 tools and MaxTools is 5":     {{Name: "r", Tools: six}},
		"Tools[0]":                      {{Name: "r", Tools: []*contract.Tool{{}}}},
		`two tools named "a"`:           {{Name: "r", Tools: tools("a", "a")}},
		`First names "a", which`:        {{Name: "r", First: []string{"a"}}},
		`First names "a" twice`:         {{Name: "r", Tools: six[:1], First: []string{"a", "a"}}},
		`the choice names tool "b"`:     {{Name: "r", Tools: six[:1], Choice: choice.Tool("b")}},
		`role "s": role "r" also holds`: {{Name: "r", Tools: search, Shared: shared}, {Name: "s", Tools: search}},
		`may not hold "search"`:         {{Name: "r", Tools: search, Shared: shared}, {Name: "c", Tools: search, Shared: shared, Coordinator: true}},
		`may not hold "search_news"`:    {{Name: "r", Tools: search}, {Name: "c", Tools: narrowed, Coordinator: true}},
	} {
		require.ErrorContains(t, toolset.Validate(given...), fault)
	}
	require.NoError(t, toolset.Validate(
		toolset.Role{Name: "large", Tools: six, MaxTools: 6},
		toolset.Role{Name: "r", Tools: search, Shared: shared},
		toolset.Role{Name: "s", Tools: search, Shared: shared},
		toolset.Role{Name: "news", Tools: narrowed},
		toolset.Role{Name: "c", Tools: tools("delegate"), Coordinator: true},
	))
}

func ExampleValidate() {
	search := tools("search_web")
	fmt.Println(toolset.Validate(
		toolset.Role{Name: "researcher", Purpose: "Finds sources.", Tools: search},
		toolset.Role{Name: "lead", Purpose: "Delegates.", Tools: search, Coordinator: true},
	))
	// Output:
	// role "lead": a coordinator may not hold "search_web", which is the work of role "researcher": delegate to that role
}
