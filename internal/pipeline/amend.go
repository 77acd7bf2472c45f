package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/consent"
	"github.com/toolcontract/toolcontract/internal/digest"
	"github.com/toolcontract/toolcontract/internal/guard"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
	"github.com/toolcontract/toolcontract/internal/spend"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/internal/tool"
)

// Amend returns the change that puts an amended request in the place of the open
// request old. The new arguments pass the tool's hooks as the original caller.
// The error is an *errors.Error if they are refused, and otherwise the store's.
func (p *Pipeline) Amend(ctx context.Context, old store.Request, changes []byte, actor string) (change store.Change, err error) {
	defer func() {
		if v := recover(); v != nil { // The input type's own decoder.
			err = invoke.Crashed(guard.Recovered(v))
		}
		if refusal, ok := errors.AsType[*errors.Error](err); ok {
			err = p.cutToSize(refusal)
		}
	}()
	caller := contract.Caller{ID: old.CallerID, Tenant: old.Tenant, Role: old.Role, Subject: old.Subject, Scopes: old.Scopes}
	c := p.newCall(ctx, caller, contract.Call{Name: old.Called}, Turn{})
	c.tool = c.catalog.Tool(old.Called)
	if c.tool == nil || len(c.tool.Amendable) == 0 {
		return change, notAmendable("This request cannot be amended. Deny it, with a reason that says what would do.")
	}
	args, refusal := c.amendedArguments(old, changes)
	if refusal != nil {
		return change, refusal
	}
	ctx, cancel := context.WithDeadline(ctx, c.deadline())
	defer cancel()
	return c.amend(ctx, old, &args, actor, changes)
}

func (c *call) amend(ctx context.Context, old store.Request, args *arguments, actor string, changes []byte) (store.Change, error) {
	var isAttempted bool
	view, err := store.Read(ctx, c.Backend, func(r *store.Reading) consent.View {
		byIdentity, open := r.RecordByKey(old.Identity), r.OpenRecord(cmp.Or(old.AmendedIntent, old.Intent))
		isAttempted = mayHaveEffect(byIdentity) || open != nil && !open.Settled()
		return consent.Look(r, consent.Call{Intent: old.Intent, Identity: old.Identity, Holder: old.HolderKey()})
	})
	switch {
	case err != nil:
		return store.Change{}, err
	case view.Current == nil || view.Current.ID != old.ID || view.Current.Version != old.Version:
		return store.Change{}, store.ErrStale
	case isAttempted:
		return store.Change{}, errors.Conflict(errors.CodeNotAmendable, "The call has been attempted already and may have taken effect, so its arguments cannot change.")
	}

	hooks := c.invocation(args, c.deadline())
	assessed, err := c.assess(ctx, hooks, args, situation{identity: old.Identity, payer: spend.Payer{Caller: c.caller, Conversation: old.ConversationKey}, more: view.DenialNeed()})
	if err != nil {
		return store.Change{}, err
	}
	if assessed.refusal != nil {
		return store.Change{}, assessed.refusal
	}
	canonical, refusal := args.normal(c.tool)
	if refusal != nil {
		return store.Change{}, refusal
	}
	described, refusal := c.describe(hooks, args, digest.Intent(c.caller, c.tool.StoredName(), canonical), old.Identity)
	if refusal != nil {
		return store.Change{}, refusal
	}
	described.ConversationKey = old.ConversationKey
	draft := c.Consent.Draft(described, assessed.need.And(consent.AmendmentNeed(old, actor, changes)))
	return c.Consent.Amend(draft, operation.NewID(), args.original, view, actor), nil
}

func notAmendable(format string, args ...any) *errors.Error {
	return errors.Validation(errors.CodeNotAmendable, fmt.Sprintf(format, args...))
}

// amendedArguments lays the changes over the request's arguments, and authorises its caller for the result.
func (c *call) amendedArguments(old store.Request, changes []byte) (arguments, *errors.Error) {
	t := c.tool
	asked, refusal := decode(t, []byte(cmp.Or(old.Asked, string(old.Arguments))))
	if refusal != nil {
		return arguments{}, refusal
	}
	if refusal := anything().Validate(changes, &c.WriteMode.Limits); refusal != nil {
		return arguments{}, refusal
	}
	members, err := tree.Parse(changes)
	if err != nil {
		return arguments{}, notAmendable("The changes must be a JSON object.")
	}
	object, _ := tree.Parse(old.Arguments) // They were valid.
	for _, m := range members {
		if !slices.Contains(t.Amendable, m.Name) || t.Fixes(m.Name) {
			return arguments{}, notAmendable("%q cannot be changed. These can: %s.", safetext.Name(m.Name), strings.Join(t.Amendable, ", "))
		}
		object = object.Set(m.Name, m.Value)
	}
	prepared, _, refusal := t.Prepare(t.WithoutFixed(object), &c.WriteMode)
	if refusal != nil {
		return arguments{}, refusal
	}
	if differences(old.Arguments, prepared) == nil {
		return arguments{}, notAmendable("The changes leave the arguments as they are.")
	}
	amended, refusal := asked.amendedTo(t, prepared)
	if refusal == nil && amended.changes != nil {
		refusal = c.authorize(&amended)
	}
	return amended, refusal
}

// checkAmendment holds amended arguments to today's tool, which may have changed
// since they were approved. identity is the digest of the original arguments' Identity.
func (c *call) checkAmendment(hooks invoke.Invocation, args *arguments, identity string) *errors.Error {
	if args.changes == nil {
		return nil
	}
	t := c.tool
	notAllowed := notAmendable("The tool does not allow these changes to the arguments. Nothing ran.")
	object, _ := tree.Parse(args.json) // They were valid.
	prepared, _, refusal := t.Prepare(t.WithoutFixed(object), &c.WriteMode)
	if refusal != nil {
		return refusal
	}
	isFixed := func(m tree.Member) bool { return !slices.Contains(t.Amendable, m.Name) }
	if differences(prepared, args.json) != nil || slices.ContainsFunc(args.changes, isFixed) {
		return notAllowed
	}

	original, refusal := t.Decode(args.original)
	if refusal != nil {
		return refusal
	}
	both := tool.Amendment{Asked: original.Value(), Amended: args.input.Value()}
	if _, refusal := hooks.Hook(t.CheckAmend, both, notAllowed); refusal != nil {
		return refusal
	}
	amendedIdentity, refusal := c.identity(hooks, args)
	if refusal == nil && t.Identity != nil && amendedIdentity != identity {
		return notAmendable("The changes would make it another operation, since they alter its Identity. Nothing ran.")
	}
	return refusal
}
