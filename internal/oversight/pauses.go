package oversight

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/access"
	"github.com/toolcontract/toolcontract/internal/digest"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/internal/tool"
)

// maxPauseReason is the most bytes of a reason that are kept.
const maxPauseReason = 1000

// Pause stops a write's attempts in the operator's tenant. To pause it again changes only the reason, and who gave it.
func (d *Desk) Pause(ctx context.Context, operator contract.Caller, name, reason string) error {
	name, refusal := d.pausedName(operator, name)
	if refusal != nil {
		return refusal
	}
	t := d.Tools.Load().Tool(name)
	if t == nil {
		return noSuchTool(name)
	}
	if !t.IsWrite() {
		return errors.Validation(errors.CodeNotPausable, fmt.Sprintf("The tool %q is a read, and only writes can be paused. Refuse its calls in Config.Check.", name))
	}
	reason = safetext.Cut(safetext.Escape(reason), maxPauseReason)
	ctx, cancel := store.Limit(ctx)
	defer cancel()
	_, err := store.Update(ctx, d.Backend, func(r *store.Reading) store.Change {
		entry := r.Entry(store.PauseKey(operator.Tenant, name))
		pause := store.Pause{Tool: name, Operator: operator.ID, Reason: reason, Since: r.AsOf()}
		if old, damage := store.PauseOf(entry); entry.Version != 0 && damage == nil {
			if old.Reason == reason {
				return store.Change{}
			}
			pause.Since = old.Since
		}
		return store.Change{Entries: []store.Entry{pause.Put(entry)}, Events: d.pauseEvents(history.Paused, operator, name, reason)}
	})
	return classified(err)
}

// Unpause ends a pause, even that of a tool which has since been removed.
func (d *Desk) Unpause(ctx context.Context, operator contract.Caller, name string) error {
	return d.unpause(ctx, operator, name, func(store.Pause) bool { return true })
}

// UnpauseSeen is like [Desk.Unpause], and refuses if the pause is no longer the one with that [PauseRevision].
func (d *Desk) UnpauseSeen(ctx context.Context, operator contract.Caller, name, revision string) error {
	return d.unpause(ctx, operator, name, func(p store.Pause) bool { return PauseRevision(p) == revision })
}

// PauseRevision changes when a tool is paused anew, or for another reason.
func PauseRevision(p store.Pause) string {
	return digest.Of(p.Operator, p.Reason, p.Since.UTC().Format(time.RFC3339Nano))
}

func (d *Desk) unpause(ctx context.Context, operator contract.Caller, name string, wasSeen func(store.Pause) bool) error {
	name, refusal := d.pausedName(operator, name)
	if refusal != nil {
		return refusal
	}
	ctx, cancel := store.Limit(ctx)
	defer cancel()
	change, err := store.Update(ctx, d.Backend, func(r *store.Reading) store.Change {
		entry := r.Entry(store.PauseKey(operator.Tenant, name))
		if entry.Version == 0 {
			return store.Change{}
		}
		pause, _ := store.PauseOf(entry) // A damaged pause can be ended too.
		if !wasSeen(pause) {
			r.Fail(changed("The pause"))
		}
		entry.Delete = true
		return store.Change{Entries: []store.Entry{entry}, Events: d.pauseEvents(history.Unpaused, operator, name, pause.Reason)}
	})
	if err == nil && change.IsEmpty() && !d.Tools.Load().Has(name) {
		return noSuchTool(name)
	}
	return classified(err)
}

// pausedName returns the name under which a tool is paused, if the operator has the power over it.
func (d *Desk) pausedName(operator contract.Caller, name string) (string, *errors.Error) {
	if tool.CheckName(name) != nil {
		return "", noSuchTool(name)
	}
	if t := d.Tools.Load().Known(name); t != nil {
		name = t.StoredName()
	}
	return name, access.RequireFor(operator, access.Pause, name, "") // A pause is for every subject.
}

func noSuchTool(name string) *errors.Error {
	return errors.Validation(errors.CodeUnknownTool, fmt.Sprintf("This Executor has no tool %q.", safetext.Name(name)))
}

func (d *Desk) pauseEvents(kind history.Kind, operator contract.Caller, name, reason string) []store.Event {
	return []store.Event{d.Consent.Events.New(history.Event{Kind: kind, Tool: name, Tenant: operator.Tenant, Actor: operator.ID, Reason: reason})}
}

// Pauses yields the tenant's pauses, in order of name, of the tools over which the reader has any power.
func (d *Desk) Pauses(ctx context.Context, reader contract.Caller) iter.Seq2[store.Pause, error] {
	list := func(ctx context.Context, after string) ([]store.Entry, error) {
		return d.Backend.Entries(ctx, store.EntryPage{Prefix: store.PauseKey(reader.Tenant, ""), After: after, Limit: store.PageSize})
	}
	rows := store.Pages(ctx, d.Log, "", list, func(e store.Entry) string { return e.Key })
	return listing(checkListing(reader, ""), rows, func(e store.Entry) (store.Pause, bool, error) {
		pause, err := store.PauseOf(e)
		return pause, access.HoldsAny(reader, pause.Tool), err
	})
}
