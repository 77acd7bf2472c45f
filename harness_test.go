package toolcontract_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

const (
	timeout = 10 * time.Second
	lease   = timeout + 5*time.Second
	day     = 24 * time.Hour
)

type order struct {
	Draft  string `json:"draft"`
	Amount int    `json:"amount,omitempty" minimum:"1"`
}

type receipt struct {
	Number int `json:"number" minimum:"1"`
}

type spec = contract.Spec[order, receipt]

func clerk() contract.Caller {
	return contract.Caller{ID: "clerk", Tenant: "shop", Scopes: []string{"pay"}}
}

func colleague() contract.Caller {
	return contract.Caller{ID: "colleague", Tenant: "shop", Scopes: []string{"pay"}}
}

func manager() contract.Caller {
	return contract.Caller{ID: "manager", Tenant: "shop", Scopes: []string{"approve:pay", "resolve:pay"}}
}

// rig is an Executor with the one tool "pay", over a ledger that deduplicates nothing.
type rig struct {
	*toolcontract.Executor
	t      *testing.T
	config toolcontract.Config
	// backend is the store itself, beneath any injected fault.
	backend store.Backend
	log     logBook

	mu      sync.Mutex
	runs    int
	effects []string // the key of each
	// plans are what the coming runs of the handler do. With none left it pays.
	plans []plan
}

type plan func(ctx context.Context, r *rig) (receipt, error)

// bubble runs test on a fake clock, and lets late handlers end afterwards.
func bubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { onFakeClock(t, test) })
}

// onFakeClock ends with a year's sleep, so an Executor that writes there needs a [manualStore].
func onFakeClock(t *testing.T, test func(*testing.T)) {
	synctest.Test(t, func(t *testing.T) {
		defer time.Sleep(365 * day)
		test(t)
	})
}

// manualStore returns a memory store that is swept only when a test asks.
func manualStore() toolcontract.Store { return store.WithManualSweeps(toolcontract.NewMemoryStore()) }

func newRig(t *testing.T, effect sideeffect.Class, changes ...func(*rig, *spec)) *rig {
	t.Helper()
	r := &rig{t: t}
	r.config = toolcontract.Config{Store: manualStore(), Logger: r.log.logger()}
	r.backend = store.BackendOf(r.config.Store)
	s := spec{Name: "pay", Effect: effect, Scopes: []string{"pay"}, Recovery: "Refund it.", Timeout: timeout, Handler: r.handle}
	for _, change := range changes {
		change(r, &s)
	}
	tool, err := contract.New(s)
	require.NoError(t, err)
	r.config.Tools = append(r.config.Tools, tool)
	r.Executor, err = toolcontract.New(r.config)
	require.NoError(t, err)
	return r
}

func byDraft(_ *rig, s *spec) { s.Identity = func(o order) string { return o.Draft } }

func unapproved(_ *rig, s *spec) {
	s.Consent = func(order) sideeffect.Consent { return sideeffect.NoConsent }
}

func idempotent(_ *rig, s *spec) { s.Idempotent = true }

// reconciled looks the key up in the ledger, and answers absent if it is not there.
func reconciled(absent error, settle time.Duration) func(*rig, *spec) {
	return func(r *rig, s *spec) {
		s.Settle = settle
		s.Reconcile = func(ctx context.Context, _ order) (receipt, error) {
			if i := slices.Index(r.paid(), contract.OperationFrom(ctx)); i >= 0 {
				return receipt{i + 1}, nil
			}
			return receipt{}, absent
		}
	}
}

func (r *rig) handle(ctx context.Context, _ order) (receipt, error) {
	r.mu.Lock()
	r.runs++
	next := plan(pays)
	if len(r.plans) > 0 {
		next, r.plans = r.plans[0], r.plans[1:]
	}
	r.mu.Unlock()
	return next(ctx, r)
}

func (r *rig) will(plans ...plan) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.plans = plans
}

func pays(ctx context.Context, r *rig) (receipt, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.effects = append(r.effects, contract.OperationFrom(ctx))
	return receipt{len(r.effects)}, nil
}

func fails(err error) plan {
	return func(context.Context, *rig) (receipt, error) { return receipt{}, err }
}

func paysUnheard(ctx context.Context, r *rig) (receipt, error) {
	_, _ = pays(ctx, r)
	return receipt{}, errDropped()
}

// after ignores the context for d, and then follows p.
func after(d time.Duration, p plan) plan {
	return func(ctx context.Context, r *rig) (receipt, error) {
		time.Sleep(d)
		return p(ctx, r)
	}
}

func errDropped() error { return errors.Dependency("bank_unreachable", "The connection dropped.") }
func errRefused() error { return errors.Business("insufficient_funds", "There is too little.") }
func errNotSent() error {
	return errors.Dependency("bank_closed", "The bank is closed.").Wrap(contract.ErrNotApplied)
}

func (r *rig) paid() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.effects)
}

func (r *rig) requireCounts(runs, effects int) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	require.Equal(r.t, fmt.Sprintf("%d runs, %d effects", runs, effects), fmt.Sprintf("%d runs, %d effects", r.runs, len(r.effects)))
}

const draftA = `{"draft":"a"}`

// pay is the clerk's usual call, under that key.
func (r *rig) pay(key string) contract.Result { return r.call(clerk(), key, draftA) }

func (r *rig) call(caller contract.Caller, key, arguments string) contract.Result {
	return r.Execute(r.t.Context(), caller, contract.Call{ID: "call_1", Name: "pay", Arguments: []byte(arguments), Key: key})
}

// start makes the usual call in the background, and returns once it is blocked.
func (r *rig) start(key string) <-chan contract.Result {
	result := make(chan contract.Result, 1)
	go func() { result <- r.pay(key) }()
	synctest.Wait()
	return result
}

func (r *rig) approve(asked contract.Result) {
	r.t.Helper()
	requireFailure(r.t, asked, errors.KindAuthorization, "approval_required")
	require.NoError(r.t, r.Approve(r.t.Context(), manager(), asked.Approval))
}

func (r *rig) record(operation string) store.Record {
	r.t.Helper()
	found, err := r.backend.Read(r.t.Context(), store.Query{Operations: []string{operation}})
	require.NoError(r.t, err)
	require.Len(r.t, found.Records, 1)
	return found.Records[0]
}

// putRecord writes a record behind the Executor's back.
func (r *rig) putRecord(record store.Record) {
	r.t.Helper()
	_, err := r.backend.Apply(r.t.Context(), store.Change{Records: []store.Record{record}})
	require.NoError(r.t, err)
}

func (r *rig) requireState(operation string, want idempotency.State) {
	r.t.Helper()
	require.Equal(r.t, want, r.record(operation).State)
}

func (r *rig) sweep() {
	r.t.Helper()
	require.NoError(r.t, r.Sweep(r.t.Context()))
}

// requireFailure checks the result and what the model reads of it, and returns the latter.
func requireFailure(t *testing.T, r contract.Result, kind errors.Kind, code string) errors.Envelope {
	t.Helper()
	require.IsType(t, &errors.Error{}, r.Err, r.Text())
	require.Nil(t, r.Output)
	var body struct{ Error errors.Envelope }
	require.NoError(t, json.Unmarshal([]byte(r.Text()), &body))
	require.Equal(t, string(kind)+" "+code, string(body.Error.Kind)+" "+body.Error.Code, r.Text())
	require.Equal(t, kind, errors.KindOf(r.Err))
	return body.Error
}

func requireUnknown(t *testing.T, r contract.Result) {
	t.Helper()
	envelope := requireFailure(t, r, errors.KindUnknown, "outcome_unknown")
	require.Equal(t, errors.NextDoNotRetry, envelope.Next)
	require.NotEmpty(t, envelope.Operation)
}

func requireReceipt(t *testing.T, r contract.Result, number int, replayed bool) {
	t.Helper()
	require.NoError(t, r.Err)
	require.JSONEq(t, fmt.Sprintf(`{"number":%d}`, number), string(r.Output))
	require.Equal(t, replayed, r.Replayed, "replayed")
}

// logBook keeps what is logged, as JSON lines.
type logBook struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logBook) logger() *slog.Logger {
	return slog.New(slog.NewJSONHandler(l, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

func (l *logBook) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logBook) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

type event struct {
	Level, Msg, Tool, Caller, Tenant, Class, Outcome, Operation, Approval, Approver, Detail string
	Duration                                                                                time.Duration
}

// events returns those whose message starts with prefix.
func (l *logBook) events(t *testing.T, prefix string) (events []event) {
	t.Helper()
	for line := range strings.Lines(l.String()) {
		var e event
		require.NoError(t, json.Unmarshal([]byte(line), &e))
		if strings.HasPrefix(e.Msg, prefix) {
			events = append(events, e)
		}
	}
	return events
}
