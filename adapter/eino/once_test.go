package eino_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudwego/eino/schema"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/eino"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/store"
)

func TestAWaitingTurnIsKeptFromTheModelAndPaysOnce(t *testing.T) {
	modelCalls := 0
	response := opensWith(calls("tip", `{"cents":1}`, "pay", `{"cents":2}`, "tip", `{"cents":3}`))
	b := newBank(t, scripted(func(messages []*schema.Message) *schema.Message {
		modelCalls++
		return response(messages, nil)
	}))
	waiting := b.ask("1", "Pay.")
	require.True(t, waiting.Waiting)
	require.Equal(t, waiting, b.resume())
	require.Equal(t, waiting, b.ask("1", "Pay."))
	require.Equal(t, []int64{1}, b.paid)

	b.approve(waiting)
	answered := b.resume()
	require.Regexp(t, "(?s)paid 1.*paid 2.*paid 3", answered.Answer)
	require.Equal(t, answered, b.resume())
	require.Equal(t, answered, b.ask("1", "Pay."))
	require.Equal(t, []int64{1, 2, 3}, b.paid)
	require.Equal(t, 2, modelCalls)
}

func TestNodesThatGetDifferentResponsesExecuteOne(t *testing.T) {
	const nodes = 3
	var asked atomic.Int64
	var allAsked, done sync.WaitGroup
	allAsked.Add(nodes)
	b := newBank(t, scripted(func(messages []*schema.Message) *schema.Message {
		if len(messages) > 2 {
			return obey(messages)
		}
		cents := asked.Add(1)
		allAsked.Done()
		allAsked.Wait()
		return calls("tip", fmt.Sprintf(`{"cents":%d}`, cents))
	}))
	failures := make([]error, nodes)
	for i := range nodes {
		node := b.node()
		done.Go(func() { _, failures[i] = node.Ask(t.Context(), caller, "chat", eino.Message{ID: "1", Text: "Tip."}) })
	}
	done.Wait()
	require.Equal(t, make([]error, nodes), failures)
	require.Len(t, b.paid, 1)
	require.Contains(t, b.resume().Answer, fmt.Sprint("paid ", b.paid[0]))
}

func TestAMessageDeliveredLongAfterAFailurePaysOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		isDown := true
		b := newBank(t, scripted(func(messages []*schema.Message) *schema.Message {
			if isDown && len(messages) > 2 {
				return nil
			}
			return obey(messages)
		}))
		b.config.Retention, b.config.HistoryRetention = 48*time.Hour, 30*24*time.Hour
		_, err := b.try("1", `tip {"cents":5}`)
		require.ErrorIs(t, err, errDown)

		time.Sleep(5 * 24 * time.Hour) // The sweeps would have pruned a journal that nothing keeps.
		isDown = false
		require.Contains(t, b.ask("1", `tip {"cents":5}`).Answer, "paid 5")
		require.Equal(t, []int64{5}, b.paid)
	})
}

func TestAMessageDuringAWaitIsAnsweredAndNothingRunsUnasked(t *testing.T) {
	b := newBank(t, scripted(obey))
	b.approve(b.ask("1", `pay {"cents":5}`))
	require.Regexp(t, "(?s)not_run.*Wait!", b.ask("2", "Wait!").Answer)
	b.resume()
	require.Empty(t, b.paid)

	require.Contains(t, b.ask("3", `pay {"cents":5}`).Answer, "paid 5", "the approval still serves")
}

func TestARewordedRetryIsShownToTheApproverAsAPossibleRepeat(t *testing.T) {
	b := newBank(t, scripted(obey))
	b.approve(b.ask("1", `pay {"cents":13}`))
	answer := b.resume().Answer
	require.Contains(t, answer, "outcome_unknown")
	require.NotContains(t, answer, "hunter2")

	waiting := b.ask("2", `pay {"cents":14}`)
	request, err := b.executor().Approval(t.Context(), supervisor, waiting.Approvals[0])
	require.NoError(t, err)
	require.Len(t, request.Earlier, 1)
	require.Equal(t, []int64{13}, b.paid)
}

func TestAnErasedConversationIsGoneAndItsMessagesDoNotRunAgain(t *testing.T) {
	b := newBank(t, scripted(obey))
	b.ask("1", `tip {"cents":5}`)
	require.NoError(t, b.executor().Erase(t.Context(), supervisor, caller.Subject))
	require.Zero(t, b.ask("1", `tip {"cents":5}`))
	require.Equal(t, []int64{5}, b.paid)
	require.Equal(t, "Hello.\n", b.ask("2", "Hello.").Answer)
}

func TestAStepDoesNotBringBackAnErasedConversation(t *testing.T) {
	var b *bank
	b = newBank(t, scripted(func(messages []*schema.Message) *schema.Message {
		if err := b.executor().Erase(t.Context(), supervisor, caller.Subject); err != nil {
			return nil
		}
		return obey(messages)
	}))
	status, err := b.try("1", `tip {"cents":5}`)
	require.NotErrorIs(t, err, errDown)
	require.Zero(t, status)
	require.Zero(t, b.resume())
	require.Empty(t, b.paid)
}

func TestAnErasureJustBeforeATurnIsExecutedStopsIt(t *testing.T) {
	b := newBank(t, scripted(obey))
	eraser, isErased := b.executor(), false
	b.config.Store = store.Intercept(b.config.Store, func(ctx context.Context, _ string, in any, call func(context.Context) (any, error)) (any, error) {
		query, _ := in.(store.Query)
		if !isErased && slices.ContainsFunc(query.Entries, func(key string) bool { return strings.HasPrefix(key, store.TurnEntry) }) {
			isErased = true
			require.NoError(t, eraser.Erase(t.Context(), supervisor, caller.Subject))
		}
		return call(ctx)
	})
	_, _ = b.try("1", `tip {"cents":5}`)
	require.True(t, isErased)
	require.Empty(t, b.paid)
}

func TestATurnDoesNotRunIfAMessageCameDuringBegin(t *testing.T) {
	b := newBank(t, scripted(obey))
	b.approve(b.ask("1", `pay {"cents":5}`))

	// This node stores a message, and fails before it has ended the turn.
	b.agent.Begin = func(context.Context, *toolcontract.Conversation, contract.Caller) error { return errDown }
	failing := b.node()
	b.agent.Begin = func(ctx context.Context, _ *toolcontract.Conversation, _ contract.Caller) error {
		_, err := failing.Ask(ctx, caller, "chat", eino.Message{ID: "2", Text: "Wait!"})
		require.ErrorIs(t, err, errDown)
		return nil
	}
	require.Contains(t, b.resume().Answer, "not_run")
	require.Empty(t, b.paid)
}

func TestACheckpointIsResumedAfterADeployHasRemovedEveryTool(t *testing.T) {
	b := newBank(t, scripted(obey))
	b.ask("1", `pay {"cents":5}`)
	b.config.Tools = nil
	require.Contains(t, b.resume().Answer, "unknown_tool")
}

func TestTheModelIsNotAskedUntilTheStoreHasEndedTheTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBank(t, scripted(obey))
		b.approve(b.ask("1", `pay {"cents":5}`))

		// Only the conversation's own entry can be written, so the turn could still be executed.
		whole := b.config.Store
		b.config.Store = store.Intercept(whole, func(ctx context.Context, _ string, argument any, call func(context.Context) (any, error)) (any, error) {
			c, isChange := argument.(store.Change)
			if isChange && (len(c.Entries) == 0 || !strings.HasPrefix(c.Entries[0].Key, store.AgentEntry)) {
				return nil, errors.New("the store is down")
			}
			return call(ctx)
		})
		status := b.ask("2", "Wait!")
		require.True(t, status.Waiting)
		require.Positive(t, status.RetryAfter)

		b.config.Store = whole
		require.Regexp(t, "(?s)not_run.*Wait!", b.resume().Answer)
		require.Empty(t, b.paid)
	})
}
