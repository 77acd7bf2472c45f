package operation

import (
	"cmp"
	"context"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

// sight is what a call sees besides the records, if it may need consent or its
// turn has waited.
type sight struct {
	key      entry[store.KeyFacts]
	identity entry[store.IdentityFacts]
	// current is the request that speaks for the call, and own the one stored under the call's intent.
	current, own *store.Request
	// kept is the approval that a read spent under this key.
	kept *store.Request
}

func (c *Call) mayBeAsked() bool { return c.Tool.MayNeedConsent() && c.Scope.Caller.ID != "" }

func (c *Call) hasSight() bool {
	return c.mayBeAsked() || c.Tool.IsWrite() && c.Turn.HasWaited()
}

// lookWhole reads the request, then the entries, and then the records. A claim
// changes all three at once, so whatever it has not reached is caught by a later read or by a swap.
// It also decides whether the call goes on with its own arguments or with amended ones.
func (c *Call) lookWhole() progress {
	ctx, l, s := c.storeContext(), c.Ledger, new(sight)
	if refusal := c.use(nil); refusal != nil {
		return answered(refusal)
	}
	var err error
	keys := [4]string{entryKey(store.KeyEntry, c.CallKey)}
	if c.mayBeAsked() {
		keys[1], keys[2], keys[3] = entryKey(store.IdentityEntry, c.Identity), store.RunsAsEntry+c.asked, store.AmendsEntry+c.asked
		if s.own, err = l.requestFor(ctx, c.asked); err != nil {
			return progress{err: err}
		}
	}
	snapshot, err := l.Backend.Read(ctx, store.Query{Entries: keys[:]})
	found := snapshot.Entries
	runsAs, err1 := pick[store.LinkFacts](found, store.RunsAsEntry, c.asked)
	amends, err2 := pick[store.LinkFacts](found, store.AmendsEntry, c.asked)
	var err3, err4 error
	s.key, err3 = pick[store.KeyFacts](found, store.KeyEntry, c.CallKey)
	s.identity, err4 = pick[store.IdentityFacts](found, store.IdentityEntry, c.Identity)
	if err = cmp.Or(err, err1, err2, err3, err4); err != nil {
		return progress{err: err}
	}
	if k := s.key.facts; k.Final && k.Kind != "" && c.Turn != nil && k.Turn == c.Turn.key {
		return answered(storedFailure(s.key))
	} else if k.Kept != "" && k.Intent == c.asked {
		if s.kept, err = l.Request(ctx, k.Kept); err != nil {
			return progress{err: err}
		}
	}
	c.sight, s.current = s, s.own
	view, err := c.lookAtRecords()
	if err != nil {
		return progress{err: err}
	}
	return c.followAmendment(view, runsAs.facts.Life.Owner, amends.facts.Intent)
}

func (c *Call) lookAtRecords() (View, error) {
	if !c.Tool.IsWrite() {
		return View{}, nil
	}
	c.keyByApproval(c.sight.current)
	return c.Ledger.look(c.storeContext(), c.query())
}

// followAmendment switches to amended arguments where the call belongs to them.
// ranAs is the latest operation that was claimed with an amendment of the call,
// and amends the intent whose amendment the call's own arguments are.
func (c *Call) followAmendment(view View, ranAs, amends string) progress {
	ctx, l, s := c.storeContext(), c.Ledger, c.sight
	record, err := c.amendedRecord(view, ranAs)
	if err != nil {
		return progress{err: err}
	}
	amendment := s.own
	if amends != "" && !isOpen(s.own) && record == nil {
		if amendment, err = l.requestFor(ctx, amends); amendment != nil && amendment.AmendedIntent != c.asked {
			amendment = nil
		}
	}
	stands := false
	if err == nil && amendment != nil && amendment.AmendedIntent != "" {
		stands, err = l.stands(ctx, *amendment, record)
	}
	inDoubt := func(r *store.Record) bool {
		return r != nil && r.State != idempotency.Released && awaitsRetry(*r)
	}
	var refusal *errors.Error
	switch {
	case err != nil:
		return progress{err: err}
	case record != nil && record.Tombstone:
		c.Intent, c.request.Intent = record.Intent, record.Intent
	case record != nil:
		refusal = c.use(record.Arguments)
	case s.kept != nil && s.kept.AmendedIntent != "":
		refusal = c.use(s.kept.Arguments)
	case !stands, view.ByKey != nil && view.ByKey.State != idempotency.Released, inDoubt(view.ByIntent):
		return progress{view: view}
	default:
		refusal = c.use(amendment.Arguments)
	}
	if refusal != nil {
		return answered(refusal)
	}
	if c.Intent != c.asked {
		if s.own, err = l.requestFor(ctx, c.Intent); err != nil {
			return progress{err: err}
		}
	}
	if s.current = s.own; stands && amendment.AmendedIntent == c.Intent && !isDenied(s.own) {
		s.current = amendment
	}
	view, err = c.lookAtRecords()
	return progress{view: view, err: err}
}

// amendedRecord returns the operation that runs an amendment of the call, if the call belongs to it.
func (c *Call) amendedRecord(view View, ranAs string) (*store.Record, error) {
	if r := cmp.Or(view.ByKey, sharedResult(c.request, view.Followed, c.trail)); r != nil && r.State != idempotency.Released {
		if r.AskedIntent != c.asked || r.Tombstone {
			return nil, nil
		}
		return r, nil
	}
	if ranAs == "" {
		return nil, nil
	}
	r, err := c.Ledger.Get(c.storeContext(), ranAs)
	if err != nil || r.State == idempotency.Released || !awaitsRetry(r) {
		return nil, ignoreGone(err)
	}
	return &r, nil
}

// stands reports whether an amendment still decides its call. record is the operation that the call belongs to, if any.
func (l *Ledger) stands(ctx context.Context, r store.Request, record *store.Record) (bool, error) {
	switch {
	case r.State != approval.Spent:
		return !r.Expired(), nil
	case !r.Spendable() || r.Operation == "":
		return false, nil
	case record != nil:
		return record.ID == r.Operation, nil
	}
	return l.Released(ctx, r.Operation)
}

// use gives the call amended arguments, or with nil its own again.
func (c *Call) use(amended []byte) *errors.Error {
	refusal := c.Stages.Use(amended)
	if amended == nil {
		c.Intent = c.asked
	}
	c.request.Intent = c.Intent
	return refusal
}

func isOpen(r *store.Request) bool {
	return r != nil && !r.Expired() && (r.State == approval.Pending || r.State == approval.Approved)
}

func isDenied(r *store.Request) bool {
	return r != nil && !r.Expired() && r.State == approval.Denied
}
