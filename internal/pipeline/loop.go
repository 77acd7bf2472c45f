package pipeline

import (
	"cmp"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/store"
)

// loop takes a call that needs the store through rounds, until it has its answer.
type loop struct {
	call
	// asked are the arguments that the model sent, or those of the operation that the call's position follows.
	asked arguments
	names names
	mode  mode

	// The rest is what the rounds so far have done.
	progress operation.Progress
	// key leads to the call's operation. A call that brings none may take that of its approval.
	key string
	// amended are the latest arguments, other than asked, for which the caller was authorised, or nil.
	amended *arguments
	// record is the one that the latest step was about, or nil.
	record *store.Record
	// whyUnknown is why Reconcile did not settle it.
	whyUnknown error
	// hasRead is false until the store has been read or written.
	hasRead bool
	clock   clock
	// leaveQueue is set while it is this call's turn in its intent's queue.
	leaveQueue func()
}

// mode sets a loop apart from that of an ordinary call, whose mode is zero.
type mode struct {
	// follows is the operation that the call's position is claimed by, and intent is that operation's.
	follows, intent string
	// These take away what the call may do about that operation.
	noRerun, noReconcile, noWaiting bool
	// undoes is the operation that the call takes back, and actor who asked for that.
	undoes, actor string
}

func newLoop(c call, asked arguments, n names) *loop {
	return &loop{call: c, asked: asked, names: n, key: n.key(), clock: clock{parent: c.ctx, deadline: c.deadline()}}
}

// errRecorded ends a loop whose call has its answer in the journal.
var errRecorded = errors.New("the position is recorded")

// run goes round until the call has its answer.
func (l *loop) run() Answer {
	defer l.cleanUp()
	l.beginAsChild()
	a, err := store.Retry(l.round)
	// A subject is erased only once its operations are settled, so the one that the position follows now has its answer.
	isSettled := l.mode.follows != "" && errors.Is(err, store.ErrErased)
	if isSettled || errors.Is(err, errRecorded) {
		l.hadNoEffectAsChild() // The recall tells the parent anew.
		return l.recallAgain()
	}
	if err != nil {
		a = l.storeFailure(err)
	}
	a.Result.Operation = cmp.Or(a.Result.Operation, l.mode.follows)
	l.endAsChild(&a)
	a.FollowUp.UsedStore = l.names.intent != "" || l.tool.Charges != nil
	return a
}

func (l *loop) cleanUp() {
	l.clock.stop()
	if l.leaveQueue != nil {
		l.leaveQueue()
	}
}

// round reads one snapshot, resolves the arguments, decides, and takes one step.
// A step that has only changed or waited for something returns store.ErrStale, for another round.
func (l *loop) round() (Answer, error) {
	s, err := l.read()
	if err != nil {
		return Answer{}, err
	}
	args, refusal := l.resolve(s)
	if refusal != nil {
		return refuse(refusal), nil
	}
	step := operation.Decide(l.describeForDecision(s), s.records, l.progress)
	a, err := l.take(step, s, args)
	if step.Action == operation.Start && l.isRerun() {
		// Whatever has stopped the rerun, the caller must go on following the earlier attempt.
		a.Result.Operation = cmp.Or(a.Result.Operation, l.record.ID)
	}
	return l.withAmendment(a, args), err
}

func (l *loop) describeForDecision(s snapshot) operation.Request {
	t := l.tool
	return operation.Request{
		Intent:        s.intent,
		Key:           s.key,
		Keyless:       l.isKeyless(),
		Idempotent:    t.Idempotent && !l.mode.noRerun,
		CanReconcile:  t.Reconcile != nil && !l.mode.noReconcile,
		Overwrites:    t.Overwrites,
		IdempotentFor: t.IdempotentFor,
	}
}

func (l *loop) isKeyless() bool { return l.names.key() == "" && l.mode.follows == "" }

// take takes one step. A read has no record, so its step is always Start.
func (l *loop) take(step operation.Step, s snapshot, args *arguments) (Answer, error) {
	if l.meetsAncestor(step) {
		return refuse(repeatsAncestor()), nil
	}
	l.record = step.Record
	if step.Action == operation.Join {
		// The call has joined only once its key is stored.
		if err := l.Ledger.Join(l.clock.ctx(), step, s.key); err != nil {
			return Answer{}, err
		}
	}
	l.progress = l.progress.After(step)

	var err error
	switch step.Action {
	case operation.Start:
		return l.start(step, s, args)
	case operation.Replay:
		return l.replay(*step.Record, s, args)
	case operation.RefuseReused:
		return l.keyReused(*step.Record), nil
	case operation.RefuseUnknown:
		return l.hold(asItStands(*step.Record, l.whyUnknown), s, args)
	case operation.Queue, operation.Wait:
		return l.wait(step, s, args)
	case operation.Close:
		err = l.Ledger.Close(l.clock.ctx(), *step.Record)
	case operation.Expire:
		_, err = l.Ledger.Expire(l.clock.ctx(), *step.Record)
	case operation.Reconcile:
		_, l.whyUnknown = l.reconcile(l.clock.ctx(), l.invocation(args, l.clock.deadline), args, *step.Record, nil)
	case operation.Join:
	}
	return Answer{}, cmp.Or(operation.IgnoreGone(err), store.ErrStale)
}

// withAmendment tells the model of an approver's changes, once the call has run with them or is bound to.
func (l *loop) withAmendment(a Answer, args *arguments) Answer {
	a.Arguments, a.secrets = args.json, args.secrets
	isAsking := a.failure != nil && a.failure.Code == errors.CodeApprovalRequired
	if a.Result.Operation != "" && !isAsking {
		a.Result.Amended = args.amendment(l.tool)
	}
	return a
}

// storeFailure answers a call whose store did not. It never says "nothing changed" of an operation that it has seen unsettled.
func (l *loop) storeFailure(err error) Answer {
	if errors.Is(err, store.ErrErased) {
		return refuse(l.turn.Position.Erased())
	}
	a := troubled(invoke.StoreFailure(l.clock.ctx(), err))
	r := l.record
	if r != nil && !r.Settled() {
		a.Result.Operation = r.ID
	}
	hasWaited := l.progress.Queued || l.progress.LostClaim || r != nil && r.State == idempotency.Running
	switch {
	case r != nil && operation.IsUnderway(*r):
		a.failure = invoke.Underway()
		return l.waitBriefly(a)
	case r != nil && r.State == idempotency.Unknown:
		a.failure = invoke.OutcomeUnknown(a.failure)
	case hasWaited && l.clock.isOver():
		a.failure = operation.InProgress()
		return l.waitBriefly(a)
	}
	return a
}
