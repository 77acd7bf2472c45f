package contracttest

import (
	"slices"
	"testing"
	"time"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest/internal/conform"
	"github.com/toolcontract/toolcontract/errors"
)

// Conform holds a tool to its contract, in one subtest for each rule that
// applies to it. It makes arguments from the input schema and sends them
// through a real Executor, granting scopes and approvals itself.
//
// The handler really runs, up to thousands of times and without its Limit and Retry.
// Give it a fake or a sandbox, never a system that matters.
//
// A failure gives the rule, why it matters, the smallest failing arguments that
// were found, and the seed. A rule that applies, and that no case could put to
// the test, fails too. It says which option is missing: the rules about effects
// need [WithState], and most tools need [WithFixtures]. Only [WithUntested] excuses it.
//
// # Cases
//
// The arguments cover each optional property absent and present, each enum value and bound, empty
// and long texts and collections, non-ASCII text, U+0000, formats, patterns, each branch of a
// union, recursion, up to 100 pairs of top-level enum values and booleans, and random mixtures.
// Near misses lie just outside each of these. What a case does not vary keeps the value of the
// tool's first example. Hosts and addresses that are made for a format are reserved ones, such as
// example.invalid, but those from a pattern or an example can be anything that the schema allows.
//
// # Rules
//
// A rule that is only for some tools names them in brackets. Run the test with -v to see how many
// cases each rule held in.
//
//   - no_panic: valid arguments panic neither the handler nor a hook.
//   - errors_classified: errors have a kind. Those of Authorize, and those after a cancellation,
//     need none.
//   - output_fits_schema: output encodes and is valid.
//   - invalid_arguments_refused: near misses reach no handler or hook. Repair is off for these.
//   - examples_work (Examples): none ends in a validation or unknown failure. Other refusals depend
//     on the state, and count as untested.
//   - ends_with_context: the handler and hooks return soon after their context ends. A hang is
//     tried again before it is blamed.
//   - approval_holds (Describe, Consent, Require): an approved call then runs.
//   - charges_valid (Charges): each charge names a budget and is not negative. Nothing is charged.
//
// These rules need [WithState]:
//
//   - read_only_changes_nothing (reads): the state stays as it was.
//   - hooks_change_nothing (writes with hooks): nothing changes before the handler starts.
//   - failure_has_no_effect (writes): any failure but unknown left the state alone, also under a
//     cancelled context.
//   - repeated_key_has_one_effect (writes): a resend changes nothing.
//   - concurrent_key_has_one_effect (writes): of four equal calls at once, one runs.
//   - idempotent_reruns_harmless (Idempotent): a second run under the key changes nothing and gives
//     the same ids. No number or list in the state grows when it is run four times at once, or
//     again after another operation.
//   - reconcile_finds_effect (Reconcile): after a lost answer and another operation it finds the
//     effect, gives the same ids and receipts, changes nothing, and does not hang.
//   - reconcile_invents_nothing (Reconcile): it neither reports nor does the work of a call that
//     never ran.
//   - undo_restores_state (Undo): the state is as it was before the call. Leave audit trails out of
//     the state.
//   - atomic_rolls_back (Atomic): a failure after the handler leaves no trace.
//
// "Another operation" is a second call with the same arguments, or with the nearest ones that have
// a new Identity. Conform cannot make one if [WithFixtures] sets the Identity.
//
// Conform cannot tell whether an ErrNotApplied is final or a Settle long enough, and finds a race
// only if the race happens. Its calls are outside any conversation, so none is held as a possible
// repeat.
func Conform(t *testing.T, tool *contract.Tool, opts ...Option) {
	t.Helper()
	suite := newSuite(t, tool, opts)
	for _, rule := range suite.Rules() {
		t.Run(rule.Name, func(t *testing.T) {
			t.Helper()
			switch outcome := suite.Check(rule); outcome.Status {
			case conform.Failed:
				t.Error(outcome.Report)
			case conform.Untested:
				if slices.Contains(suite.Untested, rule.Name) {
					t.Skip(outcome.Report)
				}
				t.Errorf("%s\nOr, to leave this rule untested:\n  contracttest.WithUntested(%q)", outcome.Report, rule.Name)
			case conform.Passed, conform.Unneeded:
				t.Log(outcome.Report)
			}
		})
	}
}

// Fuzz is the body of a fuzz test. It adds the tool's [Seeds] to the corpus, and
// holds each input that the Executor accepts to those rules of [Conform] that
// one call can break. Fixtures replace the fuzzer's values.
func Fuzz(f *testing.F, tool *contract.Tool, opts ...Option) {
	f.Helper()
	suite := newSuite(f, tool, opts)
	for _, seed := range seeds(f, suite) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, arguments []byte) {
		for _, report := range suite.Try(arguments) {
			t.Error(report)
		}
	})
}

// Seeds returns the arguments that [Conform] starts from: the tool's examples,
// generated valid ones, and near misses. It runs nothing, and ends the test if
// it can make no valid ones. Of the options, [WithSeed] and [WithCases] count.
func Seeds(t testing.TB, tool *contract.Tool, opts ...Option) [][]byte {
	t.Helper()
	return seeds(t, newSuite(t, tool, opts))
}

func seeds(t testing.TB, suite *conform.Suite) [][]byte {
	t.Helper()
	if err := suite.Barren(); err != nil {
		t.Fatalf("contracttest: %v", err)
	}
	return suite.Seeds()
}

func newSuite(t testing.TB, tool *contract.Tool, opts []Option) *conform.Suite {
	t.Helper()
	o := settings{Seed: 1}
	for _, apply := range opts {
		apply(&o)
	}
	suite, err := conform.New(tool, conform.Options(o))
	if err != nil {
		t.Fatalf("contracttest: %v", err)
	}
	return suite
}

// Option configures [Conform], [Fuzz] or [Seeds].
type Option func(*settings)

type settings conform.Options

// WithState lets Conform see effects. snapshot returns whatever the tool may
// change, such as a fake's rows. It is called only while no handler runs, and
// the value is copied deeply at once, so it may be a live map or pointer.
//
// Leave out what may change without an effect: request counters, caches, clocks.
// If effects land in the background, snapshot must wait for them.
func WithState(snapshot func() any) Option { return func(s *settings) { s.State = snapshot } }

// WithFixtures supplies values that cannot be made up, such as ids that exist.
// fixtures is called before each case, so it can create what the case uses up.
//
// A key is a property's name, at any depth, or a JSON pointer. Its value takes
// the place of the generated one, also in examples, except in the cases that
// are about that very property. Keys that a tool lacks are ignored, so one
// function can serve several tools.
func WithFixtures(fixtures func() map[string]any) Option {
	return func(s *settings) { s.Fixtures = fixtures }
}

// WithFreshTool starts each case from a clean slate. fresh is called before the
// case's fixtures, and returns the tool over new state, or the same tool after
// a reset. Without it, no case reuses the Identity of an earlier effect.
func WithFreshTool(fresh func() *contract.Tool) Option { return func(s *settings) { s.Fresh = fresh } }

// WithCallers runs each case as each of these callers, who are also given the
// tool's scopes. The default is one with the ID "contracttest" and no tenant.
func WithCallers(callers ...contract.Caller) Option {
	return func(s *settings) { s.Callers = append(s.Callers, callers...) }
}

// WithUntested lets the named rules go untested: they are then skipped, and do not
// fail. One that a case does break still fails. A name that is no rule's ends the
// test, and a rule that does not apply to the tool is ignored.
func WithUntested(rules ...string) Option {
	return func(s *settings) { s.Untested = append(s.Untested, rules...) }
}

// WithClassify supplies the Classify of the Executor that the tool is meant for.
func WithClassify(classify func(error) *errors.Error) Option {
	return func(s *settings) { s.Classify = classify }
}

// WithStore runs the cases on this store, and not in memory. An Atomic tool needs
// the *sqlstore.Store of its database. The cases leave their records in it.
func WithStore(store toolcontract.Store) Option { return func(s *settings) { s.Store = store } }

// WithSeed changes the random part of the arguments. The default is 1.
func WithSeed(seed uint64) Option { return func(s *settings) { s.Seed = seed } }

// WithCases bounds the valid cases, and the invalid ones: 500 each by default.
// Those that vary a deeply nested value are left out first.
func WithCases(n int) Option { return func(s *settings) { s.Cases = n } }

// WithPatience sets how long a handler or hook may run before its context is
// cancelled, how long it then has to return, and how long Reconcile has to find
// an effect. The default is one second. A slow tool's cases stop, with a note,
// once they have taken five times as long. A shorter Timeout shortens the time
// to return, to a quarter at least.
func WithPatience(d time.Duration) Option { return func(s *settings) { s.Patience = d } }
