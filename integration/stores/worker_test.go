package stores

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/rpc"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/sqlstore"
	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/sideeffect"
)

const (
	workerTimeout = 400 * time.Millisecond
	workerMargin  = 100 * time.Millisecond
	workerLease   = workerTimeout + workerMargin
)

// workerSetup is what a worker process is started with.
type workerSetup struct {
	Source source
	Number int
	// Bank is the address of the test's Bank and Desk.
	Bank string
	// Atomic makes the tools write to the table ledger in place of the Bank.
	Atomic bool
	// Subscribe makes it a subscriber, which tells the Desk of each event.
	Subscribe bool
	// Budget, unless it is zero, limits the number of payments. Each worker then makes 250 calls at once.
	Budget int64
}

// work makes the calls that the Desk hands out, and shuts down on SIGTERM.
func work(setupJSON string) {
	var setup workerSetup
	must(json.Unmarshal([]byte(setupJSON), &setup))
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	bank, err := rpc.Dial("tcp", setup.Bank)
	must(err)
	db, err := sql.Open(setup.Source.Driver, setup.Source.DSN)
	must(err)
	db.SetMaxIdleConns(8)
	start := func() (*toolcontract.Executor, error) {
		store, err := setup.Source.open(context.Background(), db)
		if err != nil {
			return nil, err
		}
		return payingExecutor(store, bank, setup)
	}
	exec, err := start()
	for try := 0; err != nil && setup.Source.Driver == "pgx" && try < 600; try++ { // The server may be restarting, or out of reach.
		time.Sleep(100 * time.Millisecond)
		exec, err = start()
	}
	must(err)
	if setup.Subscribe {
		must(exec.Subscribe(ctx, "desk", func(_ context.Context, e history.Event) error { return bank.Call("Desk.Hear", e.ID, nil) }))
		return
	}

	var loops sync.WaitGroup
	loops.Go(func() { must(exec.SweepEvery(ctx, 2*time.Second)) })
	callers := 4
	if setup.Budget > 0 {
		callers = 250
		db.SetMaxOpenConns(8)
	}
	for range callers {
		loops.Go(func() {
			for ctx.Err() == nil {
				var job Job
				must(bank.Call("Desk.Next", setup.Number, &job))
				res := job.execute(context.Background(), exec)
				if res.Approval != "" {
					_ = exec.Approve(ctx, manager(), res.Approval) // If it fails, the order comes round again.
				}
				must(bank.Call("Desk.Report", Answer{job, string(res.Output), errors.KindOf(res.Err)}, nil))
			}
		})
	}
	loops.Wait()
	must(exec.Shutdown(context.Background()))
}

func clerk() contract.Caller {
	return contract.Caller{ID: "ann", Tenant: "acme", Scopes: []string{"pay"}}
}

func manager() contract.Caller {
	return contract.Caller{ID: "max", Tenant: "acme", Scopes: []string{"approve:pay_draft", "resolve:pay", "resolve:pay_draft", "resolve:pay_blind", "audit:*"}}
}

func (j Job) execute(ctx context.Context, exec *toolcontract.Executor) contract.Result {
	return exec.Execute(ctx, clerk(), contract.Call{
		Name: []string{"pay", "pay_draft", "pay", "pay_draft", "pay_blind"}[j.Order%5], Key: j.Key, Arguments: fmt.Appendf(nil, `{"order":%d}`, j.Order),
	})
}

type orderInput struct {
	Order int `json:"order"`
}

type receipt struct {
	Receipt int `json:"receipt"`
}

// payingExecutor has three tools: one keyed by the host, one by its Identity and
// behind an approval, and one that cannot be reconciled. None has a Settle,
// since a frozen worker may send its request at any later time.
func payingExecutor(opened toolcontract.Store, bank *rpc.Client, setup workerSetup) (*toolcontract.Executor, error) {
	pay := contract.Spec[orderInput, receipt]{
		Name: "pay", Description: "Pays an order.", Effect: sideeffect.Irreversible, Scopes: []string{"pay"}, Timeout: workerTimeout,
		Consent: func(orderInput) sideeffect.Consent { return sideeffect.NoConsent },
		Handler: func(ctx context.Context, in orderInput) (out receipt, err error) {
			consent, _ := contract.ApprovalFrom(ctx)
			var ticket int
			if err := bank.Call("Bank.Begin", Transfer{Order: in.Order, Operation: contract.OperationFrom(ctx), Approval: consent.ID}, &ticket); err != nil {
				return out, err
			}
			if err = bank.Call("Bank.Commit", ticket, &out.Receipt); err == nil && out.Receipt == 0 {
				err = errors.Dependency("withdrawn", "The transfer was withdrawn.").Wrap(contract.ErrNotApplied)
			}
			return out, err
		},
		Reconcile: func(ctx context.Context, _ orderInput) (out receipt, err error) {
			var found Finding
			switch err = bank.Call("Bank.Inquire", contract.OperationFrom(ctx), &found); {
			case err != nil || found.Receipt > 0:
				return receipt{found.Receipt}, err
			case found.Withdrawn:
				return out, contract.ErrNotApplied
			}
			return out, contract.ErrNoTrace
		},
	}
	if setup.Budget > 0 {
		pay.Timeout = 10 * time.Second // A call queues behind many others.
		pay.Charges = func(orderInput) []budget.Charge { return []budget.Charge{{Budget: "payments", Amount: 1}} }
	}
	if setup.Atomic {
		pay.Atomic, pay.Handler, pay.Reconcile = true, book, nil
	}
	draft, blind := pay, pay
	draft.Name, draft.Consent, draft.Identity = "pay_draft", nil, func(in orderInput) string { return fmt.Sprint(in.Order) }
	blind.Name, blind.Reconcile = "pay_blind", nil
	config := toolcontract.Config{
		Tools:       []*contract.Tool{contract.MustNew(pay), contract.MustNew(draft), contract.MustNew(blind)},
		Store:       opened,
		LeaseMargin: workerMargin, Logger: slog.New(slog.DiscardHandler),
	}
	if setup.Budget > 0 {
		config.Budgets = []budget.Budget{{Name: "payments", Per: budget.PerTenant, Limit: setup.Budget, Window: time.Hour}}
	}
	return toolcontract.New(config)
}

// book is the atomic handler. Its table has no unique key, so a second effect would be a second row.
func book(ctx context.Context, in orderInput) (receipt, error) {
	out := receipt{rand.N(1 << 30)}
	_, err := sqlstore.Tx(ctx).ExecContext(ctx, "INSERT INTO ledger VALUES ($1, $2, $3)", in.Order, out.Receipt, contract.OperationFrom(ctx))
	time.Sleep(rand.N(10 * time.Millisecond))
	if err == nil && rand.N(10) == 0 {
		err = errors.New("a failure after the insert")
	}
	return out, err
}
