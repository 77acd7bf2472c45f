package choice_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/choice"
)

func TestEveryChoiceRoundTripsAsJSON(t *testing.T) {
	for text, c := range map[string]choice.Choice{
		`{"type":"auto"}`:                          {},
		`{"type":"any","serial":true}`:             choice.Any().Serial(),
		`{"type":"tool","name":"a.b"}`:             choice.Tool("a.b"),
		`{"type":"none"}`:                          choice.None().Only("a"),
		`{"type":"auto","tools":["b","a"]}`:        choice.Auto().Only("b", "a", "b"),
		`{"type":"any","tools":["a"]}`:             choice.Any().Only("a", "b").Only("a", "c"),
		`{"type":"tool","name":"a","serial":true}`: choice.Tool("a").Serial(),
	} {
		written, err := json.Marshal(c)
		require.NoError(t, err)
		require.Equal(t, text, string(written))
		var read choice.Choice
		require.NoError(t, json.Unmarshal(written, &read))
		require.Equal(t, c, read)
	}
}

func TestMalformedChoicesAreRefused(t *testing.T) {
	for _, text := range []string{
		`{}`, `"auto"`, `{"type":"required"}`, `{"type":"tool"}`, `{"type":"auto","name":"a"}`,
		`{"type":"any","tools":[]}`, `{"type":"none","tools":["a"]}`, `{"type":"auto","parallel":false}`,
	} {
		require.Error(t, json.Unmarshal([]byte(text), new(choice.Choice)), text)
	}
	_, err := json.Marshal(choice.Any().Only())
	require.Error(t, err)
}

func TestAChoiceMustBePossibleWithTheToolsOnOffer(t *testing.T) {
	offered := []string{"a", "b"}
	require.NoError(t, choice.Any().Only("b").Validate(offered))
	require.NoError(t, choice.None().Validate(nil))
	require.ErrorContains(t, choice.Tool("c").Validate(offered), `"c"`)
	require.ErrorContains(t, choice.Auto().Only("a", "c").Validate(offered), `"c"`)
	require.ErrorContains(t, choice.Tool("a").Only("b").Validate(offered), "empty subset")
	require.ErrorContains(t, choice.Any().Validate(nil), "no tool is offered")
}

func Example() {
	extract := choice.Any().Only("extract_figures", "extract_claims").Serial()

	fmt.Println(extract, extract.Allows("search"))
	forced, _ := json.Marshal(choice.Tool("extract_metadata"))
	fmt.Println(string(forced))
	// Output:
	// any of [extract_figures extract_claims], serial false
	// {"type":"tool","name":"extract_metadata"}
}
