package fakemodel_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/fakemodel"
)

func TestEveryFormatReadsAsTheSameConversation(t *testing.T) {
	calls := []fakemodel.Call{{ID: "a", Name: "pay", Arguments: `{"n":1}`}, {ID: "b", Name: "pay", Arguments: `{"n":2}`}}
	paid := contract.Result{CallID: "a", Name: "pay", Output: []byte(`{"paid":true}`)}
	refused := contract.Result{CallID: "b", Name: "pay", Err: errors.Validation("too_much", "Pay less.")}
	want := fakemodel.Request{Instructions: "Be brief.", Tools: []string{"pay"}, Messages: []fakemodel.Message{
		{Text: "Hello.\n\nPay."},
		{FromModel: true, Text: "Paying.", Calls: calls},
		{Text: "Thanks.", Results: []fakemodel.Result{
			{CallID: "a", Name: "pay", Text: paid.Text()},
			{CallID: "b", Name: "pay", Text: refused.Text(), Code: "too_much"},
		}},
	}}
	for name, f := range fakemodel.Formats() {
		t.Run(name, func(t *testing.T) {
			request, err := f.Request([]contract.Definition{{Name: "pay", InputSchema: []byte(`{"type":"object"}`)}}, choice.Auto())
			require.NoError(t, err)
			reply, err := f.Reply(fakemodel.Render(f, fakemodel.Reply{Text: "Paying.", Calls: calls}))
			require.NoError(t, err)
			results, err := f.Results([]contract.Result{paid, refused})
			require.NoError(t, err)
			messages := append([]json.RawMessage{f.User("Hello."), f.User("Pay.")}, reply.Messages...)
			messages = append(append(messages, results...), f.User("Thanks."))
			body, err := f.Body("Be brief.", messages, request)
			require.NoError(t, err)

			got, err := fakemodel.Parse(f, body)
			require.NoError(t, err)
			require.Equal(t, want, got)
		})
	}
}

func TestATranscriptThatBreaksARuleIsRefused(t *testing.T) {
	const (
		user   = `{"role":"user","content":"Hi."}`
		call   = `{"role":"assistant","tool_calls":[{"id":"a","type":"function","function":{"name":"pay","arguments":"{}"}}]}`
		result = `{"role":"tool","tool_call_id":"a","content":"1"}`
		blocks = `{"role":"user","content":[{"type":"text","text":"Hi."}]}`
	)
	for _, c := range []struct {
		format      provider.Format
		body, fault string
	}{
		{provider.OpenAIChat{}, `{"messages":[]}`, "no messages"},
		{provider.OpenAIChat{}, `{"messages":[` + user + `,` + call + `]}`, "have no result"},
		{provider.OpenAIChat{}, `{"messages":[` + user + `,` + result + `]}`, "answers no call"},
		{provider.OpenAIChat{}, `{"messages":[` + call + `,` + user + `,` + result + `]}`, "text comes before"},
		{provider.OpenAIChat{}, `{"messages":[` + call + `,` + result + `,` + call + `,` + result + `]}`, "used before"},
		{provider.OpenAIChat{}, `{"messages":[{"role":"assistant","content":""}]}`, "blank"},
		{provider.OpenAIChat{}, `{"messages":[{"role":"assistant","content":"x","annotations":[]}]}`, "annotations"},
		{provider.OpenAIResponses{}, `{"input":[{"type":"reasoning"},` + user + `]}`, "reasoning comes without"},
		{provider.OpenAIResponses{}, `{"input":[{"type":"function_call","call_id":"a","name":"pay","arguments":"{"}]}`, "not a JSON object"},
		{provider.Anthropic{}, `{"messages":[` + blocks + `,` + blocks + `]}`, "in a row"},
		{provider.Anthropic{}, `{"messages":[` + blocks + `,{"role":"assistant","content":[{"type":"thinking"}]}]}`, "signature"},
		{provider.Bedrock{}, `{"messages":[{"role":"assistant","content":[{"text":"x"}]}]}`, "first message"},
		{provider.Bedrock{}, `{"messages":[{"role":"assistant","content":[{"toolUse":{}}]}]}`, "declares no tools"},
		{provider.Gemini{}, `{"contents":[{"role":"user","parts":[]}]}`, "no content"},
		{provider.Gemini{}, `{"contents":[{"role":"model","parts":[{"functionCall":{}}]}]}`, "signature"},
	} {
		var body map[string]json.RawMessage
		require.NoError(t, json.Unmarshal([]byte(c.body), &body))
		_, err := fakemodel.Parse(c.format, body)
		require.ErrorContains(t, err, c.fault, c.body)
	}
}
