package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
)

// judge runs a call, answers it in the chat, and says whether its arguments were taken.
type judge func(*chat, contract.Call) (valid bool, _ error)

// recovering gives one first call to this library and to the official SDK, and lets the model act on each one's answer.
func (s *study) recovering(ctx context.Context, talk *chat, i int) (counts, error) {
	tools := []contract.Definition{s.tools[s.cases[i].Tools[0]]}
	talk.ask(s.cases[i].Query)
	first, err := talk.next(ctx, tools, choice.Auto())
	counted := counts{}
	if counted.note("made one call", len(first) == 1); len(first) != 1 {
		return counted, err
	}
	session, err := serveWithSDK(ctx, tools[0])
	if counted.note("the SDK could serve the tool", err == nil); err != nil {
		return counted, nil // It is counted, and leaves the case out of both sides.
	}
	defer session.Close() //nolint:errcheck // It is in memory.
	asked := slices.Clip(talk.messages)
	for _, side := range []struct {
		name string
		judge
	}{{"SDK", judgeBySDK(ctx, session)}, {"toolcontract", s.judgeByExecutor(ctx)}} {
		talk.messages = asked
		valid, err := side.judge(talk, first[0])
		if counted.note(side.name+": valid at first", valid); err == nil && !valid {
			var second []contract.Call
			if second, err = talk.next(ctx, tools, choice.Auto()); len(second) > 0 {
				valid, err = side.judge(talk, second[0])
			}
		}
		if counted.note(side.name+": valid after one answer", valid); err != nil {
			return nil, err
		}
	}
	return counted, nil
}

// recoveringWithoutGrammar is recovering with nothing to hold the model's call to its schema.
func (s *study) recoveringWithoutGrammar(ctx context.Context, talk *chat, i int) (counts, error) {
	talk.callsInText = true
	return s.recovering(ctx, talk, i)
}

func (s *study) judgeByExecutor(ctx context.Context) judge {
	return func(talk *chat, call contract.Call) (bool, error) {
		result := s.exec.Execute(ctx, s.caller, call)
		return result.Err == nil, talk.answer([]contract.Result{result})
	}
}

func judgeBySDK(ctx context.Context, session *mcp.ClientSession) judge {
	return func(talk *chat, call contract.Call) (bool, error) {
		result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: call.Name, Arguments: call.Arguments})
		if err == nil && result.IsError {
			err = errors.New(result.Content[0].(*mcp.TextContent).Text)
		}
		if err != nil {
			talk.answerPlainly(call, err.Error())
		}
		return err == nil, ctx.Err()
	}
}

func serveWithSDK(ctx context.Context, d contract.Definition) (_ *mcp.ClientSession, err error) {
	defer func() {
		if v := recover(); v != nil { // So it refuses a default that breaks its schema.
			err = fmt.Errorf("%v", v)
		}
	}()
	server := mcp.NewServer(&mcp.Implementation{Name: "modelcheck"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: d.Name, InputSchema: d.InputSchema},
		func(context.Context, *mcp.CallToolRequest, map[string]any) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{}, nil, nil
		})
	near, far := mcp.NewInMemoryTransports()
	if _, err := server.Connect(ctx, far, nil); err != nil {
		return nil, err
	}
	return mcp.NewClient(&mcp.Implementation{Name: "modelcheck"}, nil).Connect(ctx, near, nil)
}
