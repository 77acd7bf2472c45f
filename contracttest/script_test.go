package contracttest_test

import (
	"encoding/json"
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/agent"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest"
)

// askScript sends the messages to a scripted model, and reads its reply.
func askScript(t *testing.T, model agent.Model, messages ...json.RawMessage) (provider.Reply, error) {
	t.Helper()
	chat := model.Format.(provider.Chat)
	body, err := chat.Body("Be brief.", append([]json.RawMessage{chat.User("Refund A-1.")}, messages...), provider.Request{})
	require.NoError(t, err)
	response, err := model.Send(t.Context(), agent.Request{Body: body})
	if err != nil {
		return provider.Reply{}, err
	}
	return chat.Reply(response)
}

func TestAScriptTakesItsStepsInOrderAndKeepsItsPrompts(t *testing.T) {
	model := contracttest.Script(t,
		contracttest.Fails(io.ErrUnexpectedEOF),
		contracttest.SaysNothing(),
		contracttest.Together(contracttest.Says("Looking."), contracttest.Calls("find", `{}`), contracttest.Calls("refund", `{"ord`)),
		contracttest.Decides(func(p contracttest.Prompt) contracttest.Step {
			return contracttest.Says("Got " + p.Last().Results[1].Text)
		}),
	)
	_, err := askScript(t, model)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)

	reply, err := askScript(t, model)
	require.NoError(t, err)
	require.Zero(t, reply)

	reply, err = askScript(t, model)
	require.NoError(t, err)
	require.Equal(t, "Looking.", reply.Text)
	require.Len(t, reply.Calls, 2)
	require.Equal(t, `{"ord`, string(reply.Calls[1].Arguments))

	results, err := model.Format.Results([]contract.Result{
		{CallID: reply.Calls[0].ID, Output: []byte("1")},
		{CallID: reply.Calls[1].ID, Output: []byte("2")},
	})
	require.NoError(t, err)
	reply, err = askScript(t, model, append(reply.Messages, results...)...)
	require.NoError(t, err)
	require.Equal(t, "Got 2", reply.Text)

	prompts := contracttest.Prompts(model)
	require.Len(t, prompts, 4)
	require.Equal(t, contracttest.Prompt{Instructions: "Be brief.", Messages: []contracttest.Message{{Text: "Refund A-1."}}}, prompts[0])
	require.Equal(t, "refund", prompts[3].Last().Results[1].Name)
}

// scriptFailures is a test that keeps its failures.
type scriptFailures struct {
	testing.TB
	failures []string
}

func (s *scriptFailures) Errorf(format string, args ...any) {
	s.failures = append(s.failures, fmt.Sprintf(format, args...))
}

func TestAScriptThatRunsOutFailsTheTest(t *testing.T) {
	test := &scriptFailures{TB: t}
	_, err := askScript(t, contracttest.Script(test))
	require.Error(t, err)
	require.Len(t, test.failures, 1)
	require.Contains(t, test.failures[0], "Refund A-1.")
}

func TestAScriptFailsTheTestForATranscriptThatAnAPIWouldRefuse(t *testing.T) {
	test := &scriptFailures{TB: t}
	body := map[string]json.RawMessage{"input": []byte(`[{"type":"function_call_output","call_id":"a","output":"1"}]`)}
	_, err := contracttest.Script(test, contracttest.Says("Hi.")).Send(t.Context(), agent.Request{Body: body})
	require.Error(t, err)
	require.Len(t, test.failures, 1)
}
