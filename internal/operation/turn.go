package operation

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"sync/atomic"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/retry"
	"github.com/toolcontract/toolcontract/internal/run"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Turn is one execution of a conversation's turn. Once a turn has waited,
// several workers may execute it at once, and all must get the same answers.
type Turn struct {
	ledger *Ledger
	key    string
	// above tells the turns of the calls that this one runs under. It may be nil.
	above  func(context.Context, store.Wait) error
	waited atomic.Bool
}

// turnFacts have only a store.Lifetime: that the entry exists says that the turn has waited.
type turnFacts struct {
	Life store.Lifetime `json:"Life"`
}

// maxTurnWaits is how many of a turn's latest waits keep its records.
const maxTurnWaits = 256

// NewTurn returns the turn with that name in a conversation of the caller's.
func (l *Ledger) NewTurn(caller contract.Caller, conversation, name string, above func(context.Context, store.Wait) error) *Turn {
	return &Turn{ledger: l, key: digest("waited", Owner(caller), conversation, name), above: above}
}

// HasWaited is false for a nil Turn.
func (t *Turn) HasWaited() bool { return t != nil && t.waited.Load() }

// Load finds out whether an earlier execution has waited.
func (t *Turn) Load(ctx context.Context) error {
	if run.InsideAtomic(ctx) { // Its writes are refused anyway.
		return nil
	}
	ctx, cancel := lingerLimited(ctx)
	defer cancel()
	e, err := readEntry[turnFacts](ctx, t.ledger, store.TurnEntry, t.key)
	t.waited.Store(e.Version > 0)
	return err
}

func lingerLimited(ctx context.Context) (context.Context, func()) {
	ctx, stop := retry.Linger(ctx, claimGrace)
	ctx, cancel := context.WithTimeout(ctx, StoreLimit)
	return ctx, func() { cancel(); stop() }
}

// NoteWait marks this turn, and those above it, as having waited for w.
func (t *Turn) NoteWait(ctx context.Context, w store.Wait) error {
	for {
		e, err := readEntry[turnFacts](ctx, t.ledger, store.TurnEntry, t.key)
		if waits := e.facts.Life.Waits; err == nil && !slices.Contains(waits, w) {
			e.facts.Life.Retention = t.ledger.Retention
			e.facts.Life.Waits = slices.Concat(waits[max(len(waits)+1-maxTurnWaits, 0):], []store.Wait{w})
			_, err = t.ledger.Backend.Apply(ctx, store.Change{Entries: []store.Entry{e.put(t.ledger.Retention)}})
		}
		switch {
		case errors.Is(err, store.ErrConflict):
			continue
		case err != nil:
			return err
		}
		if t.waited.Store(true); t.above == nil {
			return nil
		}
		return t.above(ctx, w)
	}
}

// Write is one write of a turn.
type Write struct {
	Caller contract.Caller
	Root   store.Waiter
	// Tool is the name of its base tool, and Key its Call.Key.
	Tool, Key string
}

// Postpone makes a failure a waiting one, because it cannot be known to be final.
func (t *Turn) Postpone(ctx context.Context, w Write, r contract.Result) contract.Result {
	failure, failed := errors.AsType[*errors.Error](r.Err)
	if !failed { // Nothing contradicts a success.
		return r
	}
	r.Waiting, r.Err = true, t.ledger.wakeSoon(ctx, w.Root, history.Event{Tool: w.Tool, Subject: w.Caller.Subject}, failure)
	return r
}

// Settle returns a write's first final answer in this turn, which it stores if that is r.
// again, unless it is nil, makes the call once more.
//
// A claim swaps the same entry. So "nothing changed" is stored only while no
// operation of the key is under way or done, and none can start afterwards.
func (t *Turn) Settle(outer context.Context, w Write, r contract.Result, again func() contract.Result) contract.Result {
	for !r.Waiting {
		next, isStale, err := t.settleOnce(outer, w, r, again == nil)
		switch {
		case isStale:
			r, again = again(), nil
		case err == nil:
			return next
		case !errors.Is(err, store.ErrConflict):
			return t.Postpone(outer, w, r)
		}
	}
	return r
}

var errNotFinal = errors.New("the answer is not final")

func (t *Turn) settleOnce(outer context.Context, w Write, r contract.Result, isLastTry bool) (_ contract.Result, isStale bool, _ error) {
	ctx, cancel := lingerLimited(outer)
	defer cancel()
	l := t.ledger
	e, err := readEntry[store.KeyFacts](ctx, l, store.KeyEntry, CallKey(w.Caller, w.Tool, w.Key))
	f, code := &e.facts, errors.CodeOf(r.Err)
	switch {
	case err != nil:
		return r, false, err
	case f.Final && f.Turn == t.key:
		r, err = t.adopt(ctx, e, r)
		return r, false, err
	case r.Err != nil && outer.Err() != nil, isWorkersTrouble(r.Err):
		return r, false, errNotFinal
	}
	if kind := errors.KindOf(r.Err); kind != "" && kind != errors.KindUnknown && code != errors.CodeKeyReused {
		q := Lookup{Key: CallKey(w.Caller, w.Tool, w.Key)}
		if f.Turn == t.key {
			q.ID = f.Operation
		}
		view, err := l.look(ctx, q)
		switch record := cmp.Or(view.Followed, view.ByKey); {
		case err != nil:
			return r, false, err
		case record == nil, record.State == idempotency.Released, record.Tombstone, record.UndoneBy != "":
		case !isLastTry:
			return r, true, nil
		case isWaitedFor(*record), kind == errors.KindDependency:
			return r, false, errNotFinal
		default:
			r.Err, r.Operation = run.OutcomeUnknown(r.Err), record.ID
		}
	}
	answer := store.Answer{Amended: string(r.Amended)}
	f.Turn, f.Final, f.Operation, f.Kind, f.Code, f.Life.Parent, f.Life.Keeps = t.key, true, r.Operation, "", "", t.key, r.Operation
	if failure, failed := errors.AsType[*errors.Error](r.Err); failed {
		f.Kind, f.Code = failure.Kind, failure.Code
		answer = store.Answer{Message: failure.Message, Next: failure.Next, Violations: failure.Violations, Omitted: failure.Omitted, RetryAfter: failure.RetryAfter, Amended: answer.Amended}
	}
	e.SubjectKey, e.Personal = store.Key(w.Caller.Tenant, w.Caller.Subject), store.Encode(answer)
	// It is due at once, so that the next sweep makes the record last.
	_, err = l.Backend.Apply(ctx, store.Change{Entries: []store.Entry{e.put(0)}})
	return r, false, err
}

// adopt returns the stored answer in place of r. A caller who is no longer authorised gets no stored result.
func (t *Turn) adopt(ctx context.Context, e entry[store.KeyFacts], r contract.Result) (contract.Result, error) {
	var answer store.Answer
	err := store.Decode(e.Personal, &answer)
	stored := contract.Result{CallID: r.CallID, Name: r.Name, MaxText: r.MaxText, Repairs: r.Repairs, Operation: e.facts.Operation}
	if answer.Amended != "" {
		stored.Amended = []byte(answer.Amended)
	}
	switch {
	case err != nil, e.facts.Kind == "" && (r.Err == nil || errors.KindOf(r.Err) == errors.KindAuthorization):
		return r, err
	case e.facts.Kind != "":
		stored.Err = storedFailure(e)
		return stored, nil
	}
	record, err := t.ledger.Get(ctx, e.facts.Operation)
	if err != nil || record.State != idempotency.Done || record.Tombstone || record.UndoneBy != "" {
		return r, ignoreGone(err)
	}
	stored.Output, stored.Replayed = record.Output, true
	if len(record.Content) > 0 {
		err = json.Unmarshal(record.Content, &stored.Content)
	}
	return stored, err
}

func storedFailure(e entry[store.KeyFacts]) *errors.Error {
	a := store.Answer{Message: "The call failed, and the text of that failure is no longer kept."}
	_ = store.Decode(e.Personal, &a) // The kind and the code are what count.
	return &errors.Error{Kind: e.facts.Kind, Code: e.facts.Code, Message: a.Message, Next: a.Next, Violations: a.Violations, Omitted: a.Omitted, RetryAfter: a.RetryAfter}
}
