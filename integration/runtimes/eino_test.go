package runtimes_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/cloudwego/eino/adk"
	"github.com/cloudwego/eino/components/model"
	"github.com/cloudwego/eino/schema"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/eino"
	"github.com/toolcontract/toolcontract/adapter/sqlstore"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// These tell a child process where the database is, and that it is to die once it has paid.
const (
	databaseVariable = "EINO_TEST_DATABASE"
	crashVariable    = "EINO_TEST_CRASH"
)

// payingModel calls pay, and then answers with the result.
type payingModel struct{ model.BaseChatModel }

func (payingModel) Generate(_ context.Context, messages []*schema.Message, _ ...model.Option) (*schema.Message, error) {
	if latest := messages[len(messages)-1]; latest.Role == schema.Tool {
		if os.Getenv(crashVariable) != "" {
			os.Exit(3)
		}
		return schema.AssistantMessage(latest.Content, nil), nil
	}
	response := schema.AssistantMessage("", []schema.ToolCall{{ID: "1", Function: schema.FunctionCall{Name: "pay", Arguments: "{}"}}})
	response.ResponseMeta = &schema.ResponseMeta{FinishReason: "tool_calls"}
	return response, nil
}

// deliver opens the database, and gives the agent its one message.
func deliver(t *testing.T, path string) (*toolcontract.Executor, eino.Status) {
	db, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	store, err := sqlstore.SQLite(t.Context(), db, sqlstore.WithKeys([32]byte{1}))
	require.NoError(t, err)
	pay := contract.MustNew(contract.Spec[struct{}, string]{
		Name: "pay", Description: "Pays.", Effect: sideeffect.Irreversible, Recovery: "Ask for it back.", Scopes: []string{"pay"},
		Handler: func(context.Context, struct{}) (string, error) {
			ledger, err := os.CreateTemp(filepath.Dir(path), "payment")
			return "paid", errors.Join(err, ledger.Close())
		},
	})
	executor, err := toolcontract.New(toolcontract.Config{Tools: []*contract.Tool{pay}, Store: store})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, errors.Join(executor.Shutdown(context.Background()), db.Close())) })

	agent, err := eino.New(eino.Config{Executor: executor, Agent: adk.ChatModelAgentConfig{Model: payingModel{}}})
	require.NoError(t, err)
	status, err := agent.Ask(t.Context(), contract.Caller{ID: "bot", Scopes: []string{"pay"}}, "chat", eino.Message{ID: "1", Text: "Pay."})
	require.NoError(t, err)
	return executor, status
}

func TestEinoGoesOnInOtherProcessesAndPaysOnce(t *testing.T) {
	if path := os.Getenv(databaseVariable); path != "" {
		_, status := deliver(t, path)
		fmt.Println("answer:", status.Answer)
		return
	}
	path := filepath.Join(t.TempDir(), "store.db")
	child := func(crash string) (string, error) {
		command := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		command.Env = append(os.Environ(), databaseVariable+"="+path, crashVariable+"="+crash)
		output, err := command.CombinedOutput()
		return string(output), err
	}

	executor, waiting := deliver(t, path)
	require.Len(t, waiting.Approvals, 1)
	require.NoError(t, executor.Approve(t.Context(), contract.Caller{ID: "sam", Scopes: []string{"approve:pay"}}, waiting.Approvals[0]))

	output, err := child("yes")
	require.EqualError(t, err, "exit status 3", output)
	for range 2 {
		output, err = child("")
		require.NoError(t, err, output)
		require.Regexp(t, `answer: "?paid`, output)
	}
	payments, err := filepath.Glob(filepath.Join(filepath.Dir(path), "payment*"))
	require.NoError(t, err)
	require.Len(t, payments, 1)
}
