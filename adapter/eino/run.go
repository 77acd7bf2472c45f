package eino

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cloudwego/eino/adk"
	"github.com/cloudwego/eino/components/model"
	"github.com/cloudwego/eino/compose"
	"github.com/cloudwego/eino/schema"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
)

// checkpointID is always the same, since each run has a CheckPointStore of its own.
const checkpointID = "turn"

var (
	errOwnTools    = errors.New("eino: the agent has tools of its own, which would run unchecked: give them to the Executor, and leave ToolsConfig and Exit empty")
	errChangedCall = errors.New("eino: a handler changed, answered or interrupted a tool call, which only the Executor may do")
)

// run is eino's agent from its start or a checkpoint, through one model call, to an answer or the next checkpoint.
// It is that agent's last handler, and its CheckPointStore. Its tools run nothing: see [run.call].
type run struct {
	adk.BaseChatModelAgentMiddleware
	config       Config
	conversation *toolcontract.Conversation
	request      provider.Request

	// results are those of the checkpoint's calls that eino has not asked for yet.
	results []contract.Result
	// messages is the transcript, once the model has responded.
	messages []*schema.Message
	// interrupted are the calls of that response that have reached their tools.
	interrupted []schema.FunctionCall
	checkpoint  []byte
}

// start runs the agent on the messages.
func (r *run) start(ctx context.Context, messages []*schema.Message) error {
	runner, options, err := r.newRunner(ctx)
	if err != nil {
		return err
	}
	return r.finish(runner.Run(ctx, messages, options...))
}

// resume runs the agent from a checkpoint, whose calls have those results.
func (r *run) resume(ctx context.Context, checkpoint []byte, results []contract.Result) error {
	r.checkpoint, r.results = checkpoint, results
	runner, options, err := r.newRunner(ctx)
	if err != nil {
		return err
	}
	events, err := runner.Resume(ctx, checkpointID, options...)
	if err != nil {
		return fmt.Errorf("eino: %w", err)
	}
	return r.finish(events)
}

func (r *run) newRunner(ctx context.Context) (_ *adk.Runner, _ []adk.AgentRunOption, err error) {
	r.request, err = r.config.Format.Request(r.conversation.Tools(), r.conversation.Choice())
	if err != nil {
		return nil, nil, err
	}
	config := r.config.Agent
	config.Handlers = append(slices.Clip(config.Handlers), r)
	config.ToolsConfig.ToolsNodeConfig = compose.ToolsNodeConfig{Tools: r.tools(), UnknownToolsHandler: r.call, ExecuteSequentially: true}
	agent, err := adk.NewChatModelAgent(ctx, &config)
	if err != nil {
		return nil, nil, fmt.Errorf("eino: %w", err)
	}

	options := []adk.AgentRunOption{adk.WithCheckPointID(checkpointID)}
	if option, isNeeded := r.toolChoice(); isNeeded {
		options = append(options, adk.WithChatModelOptions([]model.Option{option}))
	}
	return adk.NewRunner(ctx, adk.RunnerConfig{Agent: agent, CheckPointStore: r}), options, nil
}

// finish waits for the run's end, and checks that it has brought an answer or a whole turn.
func (r *run) finish(events *adk.AsyncIterator[*adk.AgentEvent]) error {
	var failure error
	isInterrupted := false
	for event, more := events.Next(); more; event, more = events.Next() {
		failure = errors.Join(failure, event.Err)
		isInterrupted = isInterrupted || event.Action != nil && event.Action.Interrupted != nil
	}
	if failure != nil {
		return fmt.Errorf("eino: %w", failure)
	}

	response := last(r.messages)
	hasCalls := len(response.ToolCalls) > 0
	isAsSent := func(sent schema.ToolCall, reached schema.FunctionCall) bool { return sent.Function == reached }
	switch {
	case isInterrupted != hasCalls || !slices.EqualFunc(response.ToolCalls, r.interrupted, isAsSent):
		return errChangedCall
	case !hasCalls && strings.TrimSpace(response.Content) == "":
		return errors.New("eino: the model replied with neither text nor calls")
	}
	return nil
}

// call stands in for every tool. A new call interrupts the run, and a resumed one gets its result.
// Eino's tools node makes all the calls of a response, in order, even after one has interrupted.
func (r *run) call(ctx context.Context, name, arguments string) (string, error) {
	if r.messages != nil {
		r.interrupted = append(r.interrupted, schema.FunctionCall{Name: name, Arguments: arguments})
		return "", compose.Interrupt(ctx, "The call is saved before it runs.")
	}
	// Results go by position, because models repeat call ids and leave them out.
	if len(r.results) == 0 || r.results[0].CallID != compose.GetToolCallID(ctx) {
		return "", errChangedCall
	}
	result := r.results[0]
	r.results = r.results[1:]
	return result.Text(), nil
}

// BeforeAgent refuses tools that another handler has added.
func (r *run) BeforeAgent(ctx context.Context, agent *adk.ChatModelAgentContext) (context.Context, *adk.ChatModelAgentContext, error) {
	for _, t := range agent.Tools {
		if _, isOurs := t.(standIn); !isOurs {
			return ctx, nil, errOwnTools
		}
	}
	return ctx, agent, nil
}

// BeforeModelRewriteState shows the model the tools as they are now, and not as they were at the checkpoint.
func (r *run) BeforeModelRewriteState(ctx context.Context, state *adk.ChatModelAgentState, _ *adk.ModelContext) (context.Context, *adk.ChatModelAgentState, error) {
	if len(r.results) > 0 {
		// A handler has answered a call that has run. The model would take that for its result, and might make it again.
		return ctx, nil, errChangedCall
	}
	tools, err := toolInfos(r.request.Tools)
	next := &adk.ChatModelAgentState{ToolInfos: tools}
	for _, message := range state.Messages {
		next.Messages = append(next.Messages, withValidArguments(message))
	}
	if r.request.Instruction != "" {
		next.Messages = append(next.Messages, schema.UserMessage(r.request.Instruction))
	}
	return ctx, next, err
}

// AfterModelRewriteState notes the transcript, and keeps the tools out of the checkpoint.
func (r *run) AfterModelRewriteState(ctx context.Context, state *adk.ChatModelAgentState, _ *adk.ModelContext) (context.Context, *adk.ChatModelAgentState, error) {
	r.messages = state.Messages
	if len(r.messages) > 1 && r.messages[0].Role == schema.System {
		r.messages = r.messages[1:] // Eino adds the instruction again at each start.
	}
	return ctx, &adk.ChatModelAgentState{Messages: state.Messages}, nil
}

// Get implements eino's CheckPointStore.
func (r *run) Get(context.Context, string) ([]byte, bool, error) {
	return r.checkpoint, r.checkpoint != nil, nil
}

// Set implements eino's CheckPointStore. The step saves the checkpoint, together with the rest.
func (r *run) Set(_ context.Context, _ string, checkpoint []byte) error {
	r.checkpoint = checkpoint
	return nil
}
