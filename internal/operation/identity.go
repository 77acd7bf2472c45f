package operation

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/internal/store"
)

// replaceOlder adds to the change that a new request replaces its caller's older one for the same Identity.
func (c *Call) replaceOlder(change *store.Change, newer store.Request) error {
	id, l := c.sight.identity, c.Ledger
	if id.Key == "" {
		return nil
	}
	mine := store.OpenRequest{Holder: newer.HolderKey(), Intent: newer.Intent}
	open := []store.OpenRequest{mine}
	for _, other := range id.facts.Open {
		if other.Holder != mine.Holder {
			open = append(open, other)
		} else if other != mine {
			older, err := l.requestFor(c.storeContext(), other.Intent)
			if err != nil {
				return err
			} else if isOpen(older) {
				l.endRequest(change, *older, ending{State: approval.Replaced, By: newer.ID, reason: "A newer request for the same thing took its place."})
			}
		}
	}
	id.facts.Open = open
	change.Entries = append(change.Entries, id.put(l.outlastRequests()))
	return nil
}

// noteDenial adds to the change that the denial of r stands for its Identity.
func (l *Ledger) noteDenial(ctx context.Context, change *store.Change, r store.Request) error {
	id, err := readEntry[store.IdentityFacts](ctx, l, store.IdentityEntry, r.Identity)
	f := &id.facts
	if !r.AsOf.Before(f.DeniedUntil) {
		f.Denied, f.DeniedApprovers = 0, 0
	}
	f.Denied, f.DeniedApprovers, f.DeniedUntil = max(f.Denied, r.Consent), max(f.DeniedApprovers, r.Needed), r.AsOf.Add(r.TTL)
	change.Entries = append(change.Entries, id.put(max(l.outlastRequests(), r.TTL)))
	return err
}

// afterDone ends the requests that wait for an Identity which is now done. It is
// a change of its own, so that no request can keep an outcome from being
// recorded. If it fails they expire, and none of them can run meanwhile.
func (l *Ledger) afterDone(ctx context.Context, r store.Record) {
	if r.Identity == "" {
		return
	}
	id, err := readEntry[store.IdentityFacts](ctx, l, store.IdentityEntry, r.Identity)
	for _, open := range id.facts.Open {
		err = cmp.Or(err, l.withdrawFor(ctx, open.Intent))
	}
	if err != nil {
		l.logRecord(ctx, slog.LevelWarn, "requests for an operation that is done stay open", r, "error", err)
	}
}

func (l *Ledger) withdrawFor(ctx context.Context, intent string) error {
	for {
		r, err := l.requestFor(ctx, intent)
		if !isOpen(r) {
			return err
		}
		if err = l.Withdraw(ctx, *r, "", "The operation was done under another call."); !LostRace(err) {
			return err
		}
	}
}
