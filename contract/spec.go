package contract

import (
	"context"
	"encoding/json"
	"reflect"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// Spec states a tool's contract. Name, Effect and Handler are required, and the
// Executor's policy may demand more of a write.
//
// The handler and every hook get equal values of In, and none can change what
// another sees. All run under the call's deadline and must be safe for
// concurrent use. One that errs or panics stops the call.
type Spec[In, Out any] struct {
	// -- For everyone: what the tool is and does --
	//
	// Name is 1 to 128 ASCII letters, digits, '_', '-' or '.'.
	Name string
	// Title is for people.
	Title string
	// Description is for the model: what the tool does, and when not to use it.
	Description string
	// Effect says what the tool changes.
	Effect sideeffect.Class
	// Handler does the work. An error of kind validation, authorization,
	// business or conflict promises that nothing changed, as does a dependency
	// error that wraps [ErrNotApplied]. Any other failure of a write leaves its
	// outcome unknown.
	Handler func(context.Context, In) (Out, error)
	// Classify gives a kind to errors of the handler and hooks that have none,
	// or returns nil to pass. It is asked before the Executor's, and never about
	// a timeout or a cancellation. The kind is a promise, as for Handler.
	Classify func(error) *errors.Error

	// -- For whoever writes the types: the arguments and the output --
	//
	// InputSchema and OutputSchema are inferred from In and Out when nil.
	// Below the root, "nullable":true admits null, as in OpenAPI 3.0.
	InputSchema, OutputSchema json.RawMessage
	// Types gives schemas to foreign types that occur in In or Out.
	Types map[reflect.Type]json.RawMessage
	// Examples are arguments that a model might send. [New] refuses one that is not valid.
	Examples []json.RawMessage
	// Secrets are names of input or output properties, at any depth, whose
	// values never reach a log or an observer. The tag secret:"true" adds a
	// field. A SQL store still holds them, so it needs sqlstore.WithKeys or sqlstore.WithPlainSecrets.
	Secrets []string
	// IgnoreValidatorTags leaves the tags validate and binding of In unread, so that
	// nothing here enforces them. Otherwise they are constraints of the input schema,
	// as go-playground/validator and gin read them, and [New] refuses a rule that cannot be one.
	IgnoreValidatorTags bool
	// MaxSchemaBytes is the most that either schema may take: 1 MiB when zero.
	MaxSchemaBytes int

	// -- For whoever guards the tool: who may call it, how much, and where to --
	//
	// Scopes are those that the caller needs, all of them.
	Scopes []string
	// Authorize says whether this caller may touch this resource. It also runs
	// before a replay.
	Authorize func(context.Context, Caller, In) error
	// Check holds the domain's rules and preconditions, and changes nothing. It
	// runs before anyone is asked for consent, and not before a replay.
	Check func(context.Context, In) error
	// Charges says what a call takes from Config.Budgets.
	Charges func(In) []budget.Charge
	// Untrusted says that the result may hold outsiders' text, such as a mail or
	// a web page. It marks the conversation for good.
	//
	// Marks pass both ways between a call and the calls that it delegates, and vouched values pass only
	// down. Outside a conversation, a caller whose role holds an Untrusted tool counts as marked. A
	// handler that saves outsiders' text, to return it from a later attempt or from Reconcile, needs
	// Untrusted too.
	Untrusted bool
	// Targets are names of input properties, at any depth, that say where data or
	// money goes. In a marked conversation the call needs approval, unless each of
	// their values was vouched for: see [Vouch].
	//
	// Values are compared whole and exactly, after defaults and fixed arguments. Each item of a list
	// counts, and each value of an object.
	Targets []string
	// KnownTarget says that a value of Targets needs no vouching, such as an address in the
	// company's own domain. Outsiders may have chosen the value, so parse it, and do not just
	// match its end. It is asked only about values that would otherwise need approval.
	//
	// If it panics or times out, the call is refused.
	KnownTarget func(ctx context.Context, value string) bool

	// -- For approvers: when they are asked, what they read, and what they may change --
	//
	// Consent replaces the level that the policy gives the class: lower for
	// small amounts, say, or higher for risky targets.
	Consent func(In) sideeffect.Consent
	// Require takes the place of Consent, for a rule that looks something up, or
	// that asks for several approvers. It changes nothing.
	Require func(context.Context, In) (approval.Requirement, error)
	// Describe gives the text that an approver is shown and approves. It must
	// be deterministic, because a changed text voids the approval. The default
	// is the name and the arguments.
	//
	// State can still change between Describe and the handler, so carry a
	// version in the arguments and check it where the handler writes.
	//
	// Control, zero-width and bidirectional characters in the text are shown as escapes.
	Describe func(context.Context, In) (string, error)
	// Amendable are the top-level properties that an approver may change.
	// CheckAmend must then say which changes are allowed, such as "only lower".
	//
	// The Identity cannot be amended, nor can a call that may have taken effect. A retry with either
	// form of the arguments finds the same operation.
	Amendable  []string
	CheckAmend func(ctx context.Context, asked, amended In) error
	// GrantIgnores are the top-level properties that may differ between the calls
	// under one grant. Never list an amount. With none, the tool has no grants.
	GrantIgnores []string

	// -- For the author of a write: retries, lost answers and taking a change back --
	//
	// Identity gives a write's business key: within a tenant, equal means the
	// same operation, whoever calls. An empty one is refused. It is compared
	// byte by byte, so fold whatever the system downstream ignores, such as the
	// case of a UUID: two spellings would be two payments.
	//
	// The same Identity from another caller, or with other arguments, is refused as key_reused. When
	// the record of an Irreversible tool is pruned, its Identity leaves a tombstone for good, which
	// gives the same answer. If a deploy changes the result for the same arguments, earlier operations
	// are no longer found.
	Identity func(In) string
	// Idempotent says that running the handler again under the same [OperationFrom]
	// is harmless, even while an earlier run is under way. An unknown outcome
	// is then settled by running again.
	Idempotent bool
	// IdempotentFor is how long the system downstream remembers a key: 23 hours when zero.
	// Later than that after its first attempt, an operation is left to Reconcile or an operator.
	// So is one whose first attempt was made before the tool became Idempotent.
	//
	// A tool that only waits for a call that it has delegated has no such limit.
	IdempotentFor time.Duration
	// Reconcile asks the system of record what became of an operation whose
	// outcome is unknown. It returns the output if the effect happened,
	// [ErrNotApplied] if it did not and never will, [ErrNoTrace] if it found
	// nothing, and any other error if it cannot tell. The promise of at most one
	// effect rests on these answers being true.
	//
	// ErrNotApplied inside a dependency or unknown error counts as "cannot
	// tell": it speaks of the inquiry, not of the operation. So does a nil
	// output with no error, even a nil map or slice.
	Reconcile func(context.Context, In) (Out, error)
	// Settle is how late, after its lease, a lost request can still take effect.
	// When zero, [ErrNoTrace] never releases an operation. Too short a time
	// permits a second effect.
	//
	// ErrNoTrace releases the operation if that time had passed when Reconcile was called, and the
	// handler is not still running in this Executor. A process that is frozen for longer and then sends
	// its request breaks the promise. So leave Settle unset unless the system downstream enforces a
	// deadline.
	Settle time.Duration
	// UnderwayFor is how long [ErrUnderway] is believed, before the operation
	// goes to an operator: an hour when zero. It does not run while a child waits.
	//
	// [ErrNoTrace] never releases work that was underway.
	UnderwayFor time.Duration
	// Atomic says that all the effects of Handler and Undo go through sqlstore.Tx.
	// They are then committed with the operation's record or not at all, so no
	// Reconcile is needed. Any other effect would be repeated after a rollback.
	//
	// On SQLite, atomic handlers run one at a time and hold the file's write lock, so they must not
	// write through the *sql.DB. On PostgreSQL they run under REPEATABLE READ, and are run again after
	// a serialization failure or a deadlock, so leave room in Timeout for more than one run. That level
	// does not protect a rule over rows that the handler only reads. Lock those rows, or add
	// default_transaction_isolation=serializable to the database's URL.
	//
	// Inside the handler, a call that needs the store is refused with inside_atomic, and no other tool
	// sees the transaction. Savepoints are fine, but a handler that sends COMMIT or ROLLBACK has an
	// unknown outcome. So has one that used PrepareContext, if SQLite rolls its transaction back by
	// itself.
	//
	// If the answer to the commit is lost, the outcome is unknown until the database next answers that
	// node. A resend under the same key is always safe. A retry under a new key, on another node and
	// within that moment, would run again unless the tool has an Identity.
	Atomic bool
	// Overwrites says that a Reversible tool without an Identity sets a state, so
	// that to run it again is harmless. A new key then runs, even where it would
	// otherwise collect the result of an earlier operation.
	//
	// Say that a model sets B and the answer is lost, then sets A, and then sets B again. Without
	// Overwrites, the last call would be taken for a retry of the first, and leave A in place. With it,
	// the call still waits for the first and reconciles it, and runs if that one proves done.
	Overwrites bool
	// Repeatable says that to do the same thing twice is normal for this Irreversible tool. Otherwise,
	// within a conversation, a call needs approval while an earlier one's outcome is in doubt, and
	// confirmation if the same call was done in the last 10 minutes.
	//
	// An operation is in doubt once its lease has lapsed, its outcome is unknown, or Conversation.End
	// has found it unfinished. It stays so until it is released, or for 24 hours after it is done. Work
	// that is simply running does not count. Earlier calls of a tool that has since been removed do
	// count.
	//
	// If nothing else needs consent, the result is not Waiting, so that the model hears that it may be
	// repeating itself. The request stays open, and the same call in a later turn can use the approval.
	Repeatable bool
	// Recovery says how a Reversible change is taken back.
	Recovery string
	// Undo takes a Reversible change back, given its arguments and output, and
	// counts as Recovery. Its errors are read as Handler's are. Only
	// Executor.Undo runs it.
	//
	// An undo is an operation of its own. Reconcile and Idempotent are not used for it.
	Undo func(context.Context, In, Out) error

	// -- For whoever runs the service: deploys, time and load --
	//
	// OriginalName is the Name that the tool had before it was first renamed. Its records,
	// requests and history, and scopes such as "approve:<tool name>", go by that name, and
	// calls under it still reach the tool. Without it a renamed write forgets what it has done.
	OriginalName string
	// Timeout bounds the hooks and the handler of one call together: 60 seconds
	// when zero. A call may wait as long again for an earlier operation.
	//
	// Execute returns at the deadline even if a handler or hook ignores its context. The deadline does
	// not stop Classify, Config.Observe or a type's own marshaling methods, so those must not block.
	Timeout time.Duration
	// Retry and Limit are off when zero.
	Retry Retry
	Limit Limit
}

// Retry runs the handler again after a dependency error, within the call's
// timeout. A write is run again only if the error wraps [ErrNotApplied] or the
// tool is Idempotent.
type Retry struct {
	// Attempts is the most runs in one call, the first included.
	Attempts int
	// Backoff is the first pause, 100 ms when zero. It doubles up to MaxBackoff,
	// which is the longer of 5 s and Backoff when zero. Each pause is drawn from
	// the upper half of that, and is never shorter than the error's RetryAfter.
	Backoff, MaxBackoff time.Duration
}

// Limit bounds the runs of a handler in one Executor, over all callers and all
// tools narrowed from it. A call past it is refused as a dependency failure
// with a time to retry. Replays do not count.
type Limit struct {
	// Calls may start in any burst, and are replenished evenly over Per.
	Calls int
	Per   time.Duration
	// Concurrent is the most runs at once. A run that outlives its timeout
	// counts until it returns.
	Concurrent int
}
