package toolcontract

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/internal/tool"
)

// Amend changes some arguments of a request that is not yet used. changes is a
// JSON object of the tool's Amendable properties, with their new values.
//
// The new arguments pass the schema, CheckAmend and the tool's other hooks, as
// the original caller. The result is a new request in place of the old, with no
// votes. Once that is approved, the original call runs with the new arguments,
// and its result says so.
func (e *Executor) Amend(ctx context.Context, approver contract.Caller, id string, changes json.RawMessage) (approval.Request, error) {
	var next store.Request
	err := e.changeRequest(ctx, approver, id, mayDecide, func(r store.Request) (err error) {
		if !isOpen(r) {
			return ended(r)
		}
		caller := contract.Caller{ID: r.CallerID, Tenant: r.Tenant, Role: r.Role, Subject: r.Subject, Scopes: r.Scopes}
		c := e.newCall(ctx, caller, contract.Call{Name: r.Called})
		refusal := c.guarded(func() (refusal *errors.Error) {
			if refusal = c.amend(r, changes); refusal == nil {
				next, refusal, err = c.Amend(r, c.sent, approver.ID)
			}
			return refusal
		})
		if refusal != nil {
			return e.cutToSize(refusal)
		}
		return err
	})
	if err != nil {
		return approval.Request{}, err
	}
	return next.View(), nil
}

func notAmendable(format string, args ...any) *errors.Error {
	return errors.Validation(errors.CodeNotAmendable, fmt.Sprintf(format, args...))
}

// amend makes the call the one that r is for, with the changes laid over its arguments.
func (c *call) amend(r store.Request, changes []byte) *errors.Error {
	t := c.catalog.tools[r.Called]
	if t == nil || len(t.Amendable) == 0 {
		return notAmendable("This request cannot be amended. Deny it, with a reason that says what would do.")
	}
	c.use(t)
	c.Root.Conversation, c.ConversationKey, c.Identity = r.Conversation, r.ConversationKey, r.Identity
	if refusal := c.Decode([]byte(cmp.Or(r.Asked, string(r.Arguments)))); refusal != nil {
		return refusal
	}
	if refusal := anything().Validate(changes, &c.executor.writeMode.Limits); refusal != nil {
		return refusal
	}
	arguments, _ := tree.Parse(r.Arguments) // They were valid.
	members, err := tree.Parse(changes)
	if err != nil {
		return notAmendable("The changes must be a JSON object.")
	}
	for _, m := range members {
		if !slices.Contains(t.Amendable, m.Name) || t.Fixes(m.Name) {
			return notAmendable("%q cannot be changed. These can: %s.", safetext.Cut(m.Name, maxNameText), strings.Join(t.Amendable, ", "))
		}
		arguments = arguments.Set(m.Name, m.Value)
	}
	amended, _, refusal := t.Prepare(t.WithoutFixed(arguments), &c.executor.writeMode)
	if refusal != nil {
		return refusal
	}
	if differences(r.Arguments, amended) == nil {
		return notAmendable("The changes leave the arguments as they are.")
	}
	if refusal := c.Use(amended); refusal != nil {
		return refusal
	}
	return c.Check()
}

// Use gives the call amended arguments and their intent, or with nil its own again.
func (c *call) Use(amended []byte) (refusal *errors.Error) {
	if c.sent == nil && amended == nil {
		return nil
	} else if c.sent == nil {
		c.sent = c.Scope.Arguments
	}
	if amended == nil {
		amended = c.sent
	}
	if refusal = c.Decode(amended); refusal == nil {
		_, c.Intent, refusal = c.digest(amended)
	}
	if c.changes = differences(c.sent, amended); refusal != nil || c.changes == nil {
		return refusal
	}
	return c.authorize()
}

// differences returns the members of after that differ from those of before, with null for those that are gone.
func differences(before, after []byte) (changed tree.Object) {
	canonical := func(arguments []byte) tree.Object {
		text, _ := scan.AppendCanonical(nil, arguments) // They are valid arguments.
		object, _ := tree.Parse(text)
		return object
	}
	old := map[string][]byte{}
	for _, m := range canonical(before) {
		old[m.Name] = m.Value
	}
	written, _ := tree.Parse(after)
	for _, m := range canonical(after) {
		if !bytes.Equal(old[m.Name], m.Value) {
			changed = append(changed, tree.Member{Name: m.Name, Value: written.Get(m.Name)})
		}
		delete(old, m.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(old)) {
		changed = append(changed, tree.Member{Name: name, Value: []byte("null")})
	}
	return changed
}

// checkAmendment holds amended arguments to today's tool, which may have changed since they were approved.
func (c *call) checkAmendment() *errors.Error {
	t := c.Tool
	arguments, _ := tree.Parse(c.Scope.Arguments)
	prepared, _, refusal := t.Prepare(t.WithoutFixed(arguments), &c.executor.writeMode)
	if refusal != nil {
		return refusal
	}
	if differences(prepared, c.Scope.Arguments) != nil || slices.ContainsFunc(c.changes, func(m tree.Member) bool { return !slices.Contains(t.Amendable, m.Name) }) {
		return notAmendable("The tool does not allow these changes to the arguments. Nothing ran.")
	}
	asked, refusal := t.Decode(c.sent)
	if refusal == nil {
		_, refusal = c.Hook(t.CheckAmend, tool.Amendment{Asked: asked, Amended: c.Input()}, notAmendable("The tool does not allow these changes to the arguments. Nothing ran."))
	}
	if refusal != nil || t.Identity == nil {
		return refusal
	}
	identity, refusal := c.identity()
	if refusal == nil && identity != c.Identity {
		return notAmendable("The changes would make it another operation, since they alter its Identity. Nothing ran.")
	}
	return refusal
}
