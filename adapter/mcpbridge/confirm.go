package mcpbridge

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/consent"
	"github.com/toolcontract/toolcontract/sideeffect"
)

const (
	// firstStateless is the revision from which there are no sessions, and a
	// server cannot send requests. Revisions are dates, so they sort as text.
	firstStateless = "2026-07-28"

	confirmField = "confirm"
	confirmForm  = `{"type":"object","properties":{"confirm":{"type":"boolean","title":"Yes, do this"}},"required":["confirm"]}`
)

// statelessRevision goes by the session, as the SDK does when it sends the result.
func statelessRevision(req *mcp.CallToolRequest) bool {
	p := req.Session.InitializeParams()
	return p == nil || p.ProtocolVersion >= firstStateless
}

// runEliciting asks for a confirmation in the middle of the call. The SDK could
// do this from runInRounds, but it makes a protocol error of a failed question,
// and an empty success of a second one.
func (x exchange) runEliciting(ctx context.Context) *mcp.CallToolResult {
	result := x.execute(ctx)
	question := x.question(ctx, result)
	if question == nil {
		return x.reply(result)
	}
	asking, cancel := context.WithTimeout(ctx, x.ConfirmTimeout)
	defer cancel()
	x.hasStreamed.Store(true)
	answer, err := x.req.Session.Elicit(asking, question)
	if err != nil || !decisive(answer) {
		return x.reply(result) // The request is still pending.
	}
	if err := x.record(ctx, result.Approval, answer); err != nil {
		return failure(contract.Result{Err: err})
	}
	return x.reply(x.execute(ctx))
}

// runInRounds asks by returning input_required, and takes the answer from the
// call that follows.
func (x exchange) runInRounds(ctx context.Context) (*mcp.CallToolResult, error) {
	var answer *mcp.ElicitResult
	if sealed := x.req.Params.RequestState; sealed != "" {
		s, ok := x.open(sealed)
		if !ok {
			return nil, invalidParams("requestState was not issued for this caller, tool and arguments: send the call again without it")
		}
		if time.Now().Before(s.Expires) {
			answer, _ = x.req.Params.InputResponses[confirmField].(*mcp.ElicitResult)
		}
		if decisive(answer) {
			if err := x.record(ctx, s.Approval, answer); err != nil {
				return failure(contract.Result{Err: err}), nil //nolint:nilerr // It is a result, for the model to read.
			}
		}
	}
	result := x.execute(ctx)
	dismissed := answer != nil && !decisive(answer)
	if question := x.question(ctx, result); question != nil && !dismissed {
		return &mcp.CallToolResult{
			InputRequests: mcp.InputRequestMap{confirmField: question},
			RequestState:  x.seal(state{Approval: result.Approval, Expires: time.Now().Add(x.ConfirmTimeout)}),
		}, nil
	}
	return x.reply(result), nil
}

// question returns what to ask the client's user, or nil if the result waits
// for nothing that this client can give. Another person's approval is never asked for.
func (x exchange) question(ctx context.Context, result contract.Result) *mcp.ElicitParams {
	can := x.req.ClientCapabilities()
	if result.Approval == "" || can == nil || can.Elicitation == nil || can.Elicitation.Form == nil && can.Elicitation.URL != nil {
		return nil
	}
	request, err := x.exec.Approval(ctx, x.caller, result.Approval)
	if err != nil || request.Consent != sideeffect.Confirmation || slices.Contains(request.Votes, x.caller.ID) {
		return nil
	}
	// The plain rule is no news to the user. Any other cause is.
	causes := slices.DeleteFunc(request.Causes, func(cause string) bool { return cause == consent.PlainRule })
	return &mcp.ElicitParams{Mode: "form", Message: strings.Join(append([]string{request.Description}, causes...), "\n\n"), RequestedSchema: json.RawMessage(confirmForm)}
}

// decisive reports whether the user said yes or no, rather than close the dialog.
func decisive(answer *mcp.ElicitResult) bool {
	if answer == nil {
		return false
	}
	_, filled := answer.Content[confirmField].(bool)
	return answer.Action == "decline" || answer.Action == "accept" && filled
}

// record decides the request as the caller, whom the Executor lets decide
// nothing but their own confirmations.
func (x exchange) record(ctx context.Context, id string, answer *mcp.ElicitResult) error {
	var err error
	if answer.Action == "accept" && answer.Content[confirmField] == true {
		err = x.exec.Approve(ctx, x.caller, id)
	} else {
		err = x.exec.Deny(ctx, x.caller, id, "The user declined.")
	}
	// The request is spent, as for a resent call, or it has been decided or
	// replaced. The Executor's answer to the call tells which.
	if kind := errors.KindOf(err); kind == errors.KindConflict || kind == errors.KindValidation {
		return nil
	}
	return err
}
