// Package lifecycle tests an Executor together with its store, as a program would use them.
// The root package runs it in memory, and integration/stores on each database.
package lifecycle

import (
	"context"
	"fmt"
	"iter"
	"log/slog"
	"reflect"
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
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// Run runs each test of [Shop] on a new store, which is swept only when a test asks.
// With fakeClock it also runs those that let time pass.
func Run(t *testing.T, fakeClock bool, newStore func(*testing.T) toolcontract.Store) {
	for method := range reflect.TypeFor[*Shop]().Methods() {
		name, isTest := strings.CutPrefix(method.Name, "Test")
		if !isTest || strings.HasSuffix(name, "InTime") && !fakeClock {
			continue
		}
		test := func(t *testing.T) {
			s := &Shop{Assertions: require.New(t), t: t, ctx: t.Context()}
			manual := store.WithManualSweeps(newStore(t))
			s.config = toolcontract.Config{Store: store.Intercept(manual, s.intercept), Logger: slog.New(slog.DiscardHandler)}
			method.Func.Call([]reflect.Value{reflect.ValueOf(s)})
		}
		t.Run(name, func(t *testing.T) {
			if !fakeClock {
				test(t)
				return
			}
			synctest.Test(t, func(t *testing.T) {
				defer time.Sleep(day) // For what runs in the background.
				test(t)
			})
		})
	}
}

const day = 24 * time.Hour

// Shop is an Executor with the tool "refund", over a gateway that deduplicates nothing.
// Its methods whose names start with Test are the tests.
type Shop struct {
	*require.Assertions
	t      *testing.T
	ctx    context.Context
	config toolcontract.Config
	exec   *toolcontract.Executor

	mu   sync.Mutex
	paid []payout
	// endings are what the coming runs of the handler return, after paying.
	endings []error
	// fault, if set, is called in place of each store call.
	fault store.Interceptor
}

type refund struct {
	Order string `json:"order"`
	Cents int    `json:"cents" minimum:"1"`
	Note  string `json:"note,omitempty"`
	PIN   string `json:"pin,omitempty" secret:"true"`
}

type payout struct {
	Number    int `json:"number"`
	Cents     int `json:"cents"`
	operation string
	subject   string
}

type spec = contract.Spec[refund, payout]

// open starts a new Executor on the shop's store.
func (s *Shop) open(changes ...func(*spec)) {
	s.t.Helper()
	tool := spec{Name: "refund", Effect: sideeffect.Reversible, Recovery: "Charge it again.", Handler: s.pay}
	for _, change := range changes {
		change(&tool)
	}
	config := s.config
	config.Tools = append(slices.Clone(config.Tools), contract.MustNew(tool))
	var err error
	s.exec, err = toolcontract.New(config)
	s.NoError(err)
}

func byOrder(t *spec) { t.Identity = func(in refund) string { return in.Order } }

func irreversible(t *spec) { t.Effect, t.Scopes = sideeffect.Irreversible, []string{"refund"} }

func (s *Shop) reconciled(t *spec) {
	t.Reconcile = func(ctx context.Context, _ refund) (payout, error) {
		for _, p := range s.payouts() {
			if p.operation == contract.OperationFrom(ctx) && p.subject == contract.CallerFrom(ctx).Subject {
				return p, nil
			}
		}
		return payout{}, contract.ErrNoTrace
	}
}

func (s *Shop) pay(ctx context.Context, in refund) (payout, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var ending error
	if len(s.endings) > 0 {
		ending, s.endings = s.endings[0], s.endings[1:]
	}
	p := payout{len(s.paid) + 1, in.Cents, contract.OperationFrom(ctx), contract.CallerFrom(ctx).Subject}
	if errors.KindOf(ending) != errors.KindBusiness {
		s.paid = append(s.paid, p)
	}
	return p, ending
}

func (s *Shop) will(endings ...error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endings = endings
}

func lost() error     { return errors.Dependency("lost", "The answer was lost.") }
func declined() error { return errors.Business("declined", "The gateway declined.") }

func (s *Shop) payouts() []payout {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.paid)
}

// requirePaid wants exactly these amounts to have left the gateway.
func (s *Shop) requirePaid(cents ...int) {
	s.t.Helper()
	var got []int
	for _, p := range s.payouts() {
		got = append(got, p.Cents)
	}
	s.Equal(cents, got)
}

func (s *Shop) intercept(ctx context.Context, method string, argument any, call func(context.Context) (any, error)) (any, error) {
	s.mu.Lock()
	fault := s.fault
	s.mu.Unlock()
	if fault == nil {
		return call(ctx)
	}
	return fault(ctx, method, argument, call)
}

func (s *Shop) setFault(fault store.Interceptor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = fault
}

func bot(subject string) contract.Caller {
	return contract.Caller{ID: "bot", Tenant: "shop", Subject: subject, Scopes: []string{"refund"}}
}

func staff(id string) contract.Caller {
	return contract.Caller{ID: id, Tenant: "shop", Scopes: []string{"approve:refund", "resolve:refund", "undo:refund", "audit:*", "erase"}}
}

func refundCall(key, order string, cents int) contract.Call {
	return contract.Call{Name: "refund", Key: key, Arguments: fmt.Appendf(nil, `{"order":%q,"cents":%d}`, order, cents)}
}

// refund calls for the customer Ada, and wants the code, which is "" for a success.
func (s *Shop) refund(key, order string, cents int, code string) contract.Result {
	s.t.Helper()
	return s.want(code, s.exec.Execute(s.ctx, bot("ada"), refundCall(key, order, cents)))
}

func (s *Shop) want(code string, r contract.Result) contract.Result {
	s.t.Helper()
	s.Equal(code, errors.CodeOf(r.Err), "%s\n%v", r.Text(), errors.Unwrap(r.Err))
	return r
}

func (s *Shop) fails(code string, err error) {
	s.t.Helper()
	s.Equal(code, errors.CodeOf(err), "%v", err)
}

func (s *Shop) approve(by string, asked contract.Result) {
	s.t.Helper()
	s.NoError(s.exec.Approve(s.ctx, staff(by), asked.Approval))
}

func (s *Shop) sweep() {
	s.t.Helper()
	s.NoError(s.exec.Sweep(s.ctx))
}

func all[T any](s *Shop, listing iter.Seq2[T, error]) (rows []T) {
	s.t.Helper()
	for row, err := range listing {
		s.NoError(err)
		rows = append(rows, row)
	}
	return rows
}

// events returns those that match, oldest first.
func (s *Shop) events(q history.Query) []history.Event {
	s.t.Helper()
	events := all(s, s.exec.History(s.ctx, staff("auditor"), q))
	slices.Reverse(events)
	return events
}

// story gives each event's kind, and its actor if it has one.
func (s *Shop) story(q history.Query) string {
	s.t.Helper()
	var told []string
	for _, e := range s.events(q) {
		told = append(told, strings.TrimSpace(string(e.Kind)+" "+e.Actor))
	}
	return strings.Join(told, ", ")
}
