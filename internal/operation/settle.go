package operation

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"time"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/run"
	"github.com/toolcontract/toolcontract/internal/store"
)

// report is an attempt's own word on its outcome.
type report struct {
	run.Outcome
	// unheard says that the caller was told "unknown", and may well retry.
	unheard bool
	// isRetry says that the caller is the retry which the operation was open for.
	isRetry bool
	tool    *run.Tool
	// at is when the handler ended, by the store's clock.
	at time.Time
}

// apply returns r after the report of the attempt, or why the report does not count.
func (p report) apply(r store.Record, attempt string, retention time.Duration) (store.Record, error) {
	r.Underway = nextUnderway(r, p.tool, p.Outcome, p.at)
	r.Underway.Only = r.Underway.Only && !p.unheard
	r.WasUnknown = r.WasUnknown || p.unheard
	r, err := r.Finish(attempt, p.State, retention)
	if r.State == idempotency.Done && (p.isRetry || r.Underway.Only) && !p.unheard {
		r = collected(r)
	}
	note := ""
	if p.Err != nil { // Its text may hold secrets.
		note = string(p.Err.Kind) + ": " + p.Err.Code
	}
	return withOutcome(r, p.Outcome, note), err
}

// MaxVouched is how many of the latest vouched values a record or a conversation keeps.
const MaxVouched = 1000

func withOutcome(r store.Record, out run.Outcome, note string) store.Record {
	r.Marked, r.ChildEffects = r.Marked || out.Marked, r.ChildEffects || out.HadEffects
	if r.Note = note; r.State != idempotency.Done {
		return r
	}
	r.Vouched = out.Vouched[max(len(out.Vouched)-MaxVouched, 0):]
	r.Output, r.Content = out.Output, nil
	if len(out.Content) > 0 {
		r.Content, _ = json.Marshal(out.Content) // Strings and bytes always marshal.
	}
	return r
}

// finish makes one try to record the report of the attempt that claimed the record.
func (l *Ledger) finish(ctx context.Context, claimed store.Record, p report) error {
	var found store.Record
	var refusal error
	_, _, err := l.update(ctx, claimed, "", func(r store.Record) (store.Record, bool) {
		found = r
		r, refusal = p.apply(r, claimed.Attempt, l.Retention)
		return r, refusal == nil
	})
	if errors.Is(err, ErrGone) {
		found, refusal = store.Record{}, ErrGone
	} else if err != nil {
		return err
	}

	log := func(level slog.Level, message string) {
		l.logRecord(ctx, level, message, claimed, "outcome", p.State, "recorded", found.State, "error", refusal)
	}
	switch sameAttempt := found.Attempt == claimed.Attempt; {
	case p.State == idempotency.Done && (found.State == idempotency.Released || !sameAttempt && (p.tool == nil || !p.tool.Idempotent)):
		log(slog.LevelError, "late handler contradicts the record: a released operation took effect, and may have done so twice")
	case p.State == idempotency.Released && sameAttempt && found.State == idempotency.Done && !claimed.InDoubt:
		log(slog.LevelError, "late handler contradicts the record: an operation recorded as done had no effect")
	case !sameAttempt:
		log(slog.LevelWarn, "outcome of an older attempt ignored")
	}
	return nil
}

// Expire makes a record unknown if its lease has run out, or released if it is atomic,
// and returns it as it stands.
func (l *Ledger) Expire(ctx context.Context, r store.Record) (store.Record, error) {
	if IsUnderway(r) {
		return l.expireUnderway(ctx, r)
	}
	r, expired, err := l.update(ctx, r, "", func(r store.Record) (store.Record, bool) {
		if r.State != idempotency.Running || !r.Expired() {
			return r, false
		}
		outcome := idempotency.Unknown
		if r.Atomic { // It has not committed, and after this swap it cannot.
			outcome = idempotency.Released
		}
		r, err := r.Finish(r.Attempt, outcome, l.Retention)
		r.Note, r.Underway = "the lease expired", nextUnderway(r, nil, run.Outcome{}, r.AsOf)
		return r, err == nil
	})
	if expired && r.State == idempotency.Unknown {
		l.logRecord(ctx, slog.LevelError, "lease expired: the outcome is unknown", r, "caller", r.CallerID)
	}
	return r, err
}

// Settle records what Reconcile or an operator found about the unknown record r.
// It returns the record as it stands, and false if that had moved on, so that
// the finding did not count.
func (l *Ledger) Settle(ctx context.Context, r store.Record, found run.Outcome, note, actor string) (store.Record, bool, error) {
	stored, counted, err := l.update(ctx, r, actor, func(now store.Record) (store.Record, bool) {
		now, refusal := now.Settle(r.Attempt, found.State, l.Retention)
		return withOutcome(now, found, note), refusal == nil
	})
	if err != nil {
		return r, false, err
	}
	level, message := slog.LevelInfo, "operation settled"
	if !counted {
		level, message = slog.LevelDebug, "verdict ignored: the operation has moved on"
		if stored.State != found.State || stored.Attempt != r.Attempt {
			level = slog.LevelWarn
		}
	}
	l.logRecord(ctx, level, message, r, "outcome", found.State, "recorded", stored.State, "note", note)
	return stored, counted, nil
}

// CallerOf returns the caller who first claimed an operation.
func CallerOf(r store.Record) contract.Caller {
	return contract.Caller{ID: r.CallerID, Tenant: r.Tenant, Role: r.Role, Scopes: r.Scopes, Subject: r.Subject}
}

// ErrCannotTell says that the tool's Reconcile did not settle an operation.
var ErrCannotTell = errors.New("the tool's Reconcile cannot tell")

var errStillAsking = errors.New("it has not returned")

// Reconcile asks the tool about an unknown record, whose arguments the call
// has. It returns the record as it then stands and, if it is still unknown, why:
// [ErrCannotTell], or the store's error. If the tool's Reconcile outlives the
// call, the error is also errStillAsking, and late is called when it
// returns, unless late is nil.
func (c *Call) Reconcile(ctx context.Context, r store.Record, late func(run.Return)) (store.Record, error) {
	t := c.Tool
	if t.Reconcile == nil || r.Undoes != "" {
		return r, nil
	}
	// This is decided before asking, because a request that lands after the
	// question was put would not be in the answer.
	tooLate := t.Settle > 0 && !r.AsOf.Before(r.LeaseEnd.Add(t.Settle)) && !c.Ledger.Busy(r.ID) && r.Underway.Until.IsZero()

	ret, finished := run.Call(c.Ctx, run.Scope{
		Caller:    CallerOf(r),
		Key:       r.ID,
		Releases:  r.Releases,
		Deadline:  c.Scope.Deadline,
		Arguments: c.Scope.Arguments,
		Family:    c.family(CallerOf(r)),
	}, t.Reconcile, c.Input(), late)

	ctx, cancel := context.WithTimeout(ctx, StoreLimit)
	defer cancel()
	var found run.Outcome
	switch finding := run.ReadFinding(ret.Err); {
	case !finished:
		return r, fmt.Errorf("%w: %w: %s", ErrCannotTell, errStillAsking, ret.Err.Error())
	case ret.Err == nil:
		if found = t.Outcome(ret); found.Err != nil {
			c.Stages.LogProblem("reconciled output is invalid", r, found.Err)
		}
	case finding == run.IsUnderway:
		return c.Ledger.reconciledUnderway(ctx, t, r, t.Outcome(ret))
	case r.ChildEffects:
		return r, fmt.Errorf("%w: calls that the handler made had effects, so only a result or an operator settles it", ErrCannotTell)
	case finding == run.NotApplied, finding == run.NoTrace && tooLate:
		found.State = idempotency.Released
	case finding == run.NoTrace && t.Settle == 0:
		return r, fmt.Errorf("%w: it found no trace, which releases nothing unless Spec.Settle is set", ErrCannotTell)
	default:
		return r, fmt.Errorf("%w: %s", ErrCannotTell, run.ErrorText(ret.Err))
	}
	r, _, err := c.Ledger.Settle(ctx, r, found, "reconciled", "")
	return r, err
}
