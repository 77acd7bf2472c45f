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
	// Name is 1 to 128 ASCII letters, digits, '_', '-' or '.'.
	Name string
	// OriginalName is the Name that the tool had before it was first renamed. Its records,
	// requests and history, and scopes such as "approve:<tool name>", go by that name, and
	// calls under it still reach the tool. Without it a renamed write forgets what it has done.
	OriginalName string
	// Title is for people.
	Title string
	// Description is for the model: what the tool does, and when not to use it.
	Description string
	// InputSchema and OutputSchema are inferred from In and Out when nil.
	// Below the root, "nullable":true admits null, as in OpenAPI 3.0.
	InputSchema, OutputSchema json.RawMessage
	// Effect says what the tool changes.
	Effect sideeffect.Class
	// Handler does the work. An error of kind validation, authorization,
	// business or conflict promises that nothing changed, as does a dependency
	// error that wraps [ErrNotApplied]. Any other failure of a write leaves its
	// outcome unknown.
	Handler func(context.Context, In) (Out, error)

	// Scopes are those that the caller needs, all of them.
	Scopes []string
	// Authorize says whether this caller may touch this resource. It also runs
	// before a replay.
	Authorize func(context.Context, Caller, In) error
	// Check holds the domain's rules and preconditions, and changes nothing. It
	// runs before anyone is asked for consent, and not before a replay.
	Check func(context.Context, In) error
	// Consent replaces the level that the policy gives the class: lower for
	// small amounts, say, or higher for risky targets.
	Consent func(In) sideeffect.Consent
	// Require takes the place of Consent, for a rule that looks something up, or
	// that asks for several approvers. It changes nothing.
	Require func(context.Context, In) (approval.Requirement, error)
	// Amendable are the top-level properties that an approver may change.
	// CheckAmend must then say which changes are allowed, such as "only lower".
	Amendable  []string
	CheckAmend func(ctx context.Context, asked, amended In) error
	// GrantIgnores are the top-level properties that may differ between the calls
	// under one grant. Never list an amount. With none, the tool has no grants.
	GrantIgnores []string
	// Describe gives the text that an approver is shown and approves. It must
	// be deterministic, because a changed text voids the approval. The default
	// is the name and the arguments.
	//
	// State can still change between Describe and the handler, so carry a
	// version in the arguments and check it where the handler writes.
	Describe func(context.Context, In) (string, error)

	// Charges says what a call takes from Config.Budgets.
	Charges func(In) []budget.Charge
	// Untrusted says that the result may hold outsiders' text, such as a mail or
	// a web page. It marks the conversation for good.
	Untrusted bool
	// Targets are names of input properties, at any depth, that say where data or
	// money goes. In a marked conversation the call needs approval, unless each of
	// their values was vouched for: see [Vouch].
	Targets []string
	// KnownTarget says that a value of Targets needs no vouching, such as an address in the
	// company's own domain. Outsiders may have chosen the value, so parse it, and do not just
	// match its end. It is asked only about values that would otherwise need approval.
	KnownTarget func(ctx context.Context, value string) bool

	// Identity gives a write's business key: within a tenant, equal means the
	// same operation, whoever calls. An empty one is refused. It is compared
	// byte by byte, so fold whatever the system downstream ignores, such as the
	// case of a UUID: two spellings would be two payments.
	Identity func(In) string
	// Idempotent says that running the handler again under the same [OperationFrom]
	// is harmless, even while an earlier run is under way. An unknown outcome
	// is then settled by running again.
	Idempotent bool
	// IdempotentFor is how long the system downstream remembers a key: 23 hours when zero.
	// Later than that after its first attempt, an operation is left to Reconcile or an operator.
	// So is one whose first attempt was made before the tool became Idempotent.
	IdempotentFor time.Duration
	// Repeatable says that to do the same thing twice is normal for this Irreversible tool. Otherwise,
	// within a conversation, a call needs approval while an earlier one's outcome is in doubt, and
	// confirmation if the same call was done in the last 10 minutes.
	Repeatable bool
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
	Settle time.Duration
	// UnderwayFor is how long [ErrUnderway] is believed, before the operation
	// goes to an operator: an hour when zero. It does not run while a child waits.
	UnderwayFor time.Duration
	// Recovery says how a Reversible change is taken back.
	Recovery string
	// Undo takes a Reversible change back, given its arguments and output, and
	// counts as Recovery. Its errors are read as Handler's are. Only
	// Executor.Undo runs it.
	Undo func(context.Context, In, Out) error
	// Atomic says that all the effects of Handler and Undo go through sqlstore.Tx.
	// They are then committed with the operation's record or not at all, so no
	// Reconcile is needed. Any other effect would be repeated after a rollback.
	Atomic bool
	// Overwrites says that a Reversible tool without an Identity sets a state, so
	// that to run it again is harmless. A new key then runs, even where it would
	// otherwise collect the result of an earlier operation.
	Overwrites bool
	// Timeout bounds the hooks and the handler of one call together: 60 seconds
	// when zero. A call may wait as long again for an earlier operation.
	Timeout time.Duration

	// Classify gives a kind to errors of the handler and hooks that have none,
	// or returns nil to pass. It is asked before the Executor's, and never about
	// a timeout or a cancellation. The kind is a promise, as for Handler.
	Classify func(error) *errors.Error
	// Retry and Limit are off when zero.
	Retry Retry
	Limit Limit

	// Examples are arguments that a model might send. [New] refuses one that is not valid.
	Examples []json.RawMessage
	// Secrets are names of input or output properties, at any depth, whose
	// values never reach a log or an observer. The tag secret:"true" adds a
	// field. Stores still hold them.
	Secrets []string
	// Types gives schemas to foreign types that occur in In or Out.
	Types map[reflect.Type]json.RawMessage
	// IgnoreValidatorTags leaves the tags validate and binding of In unread, so that
	// nothing here enforces them. Otherwise they are constraints of the input schema,
	// as go-playground/validator and gin read them, and [New] refuses a rule that cannot be one.
	IgnoreValidatorTags bool
	// MaxSchemaBytes is the most that either schema may take: 1 MiB when zero.
	MaxSchemaBytes int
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
