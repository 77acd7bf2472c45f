// Tutorial is the program that docs/tutorial.md builds: an existing handler
// becomes a refund that needs approval, survives a restart and is paid once.
package main

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"log/slog"
	"os"
	"path/filepath"

	_ "modernc.org/sqlite"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/sqlstore"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func refundTool(shop *Shop) *contract.Tool {
	return contract.MustNew(contract.Spec[Refund, Receipt]{
		Name:        "refund_order",
		Description: "Refunds an order. Do not use it to check on a refund.",
		Effect:      sideeffect.Irreversible,
		Scopes:      []string{"refund"},
		Handler: func(ctx context.Context, in Refund) (Receipt, error) {
			return shop.Refund(ctx, contract.OperationFrom(ctx), in)
		},
		Classify: func(err error) *errors.Error {
			if errors.Is(err, ErrNoOrder) {
				return errors.Business("no_order", "There is no such order.")
			}
			return nil
		},
		Identity: func(in Refund) string { return in.Order },
		Reconcile: func(ctx context.Context, _ Refund) (Receipt, error) {
			if receipt, found := shop.Find(contract.OperationFrom(ctx)); found {
				return receipt, nil
			}
			return Receipt{}, contract.ErrNoTrace
		},
		Describe: func(_ context.Context, in Refund) (string, error) {
			return fmt.Sprintf("Refund %d euros for order %s", in.Euros, in.Order), nil
		},
	})
}

func start(ctx context.Context, db *sql.DB, shop *Shop) (*toolcontract.Executor, error) {
	store, err := sqlstore.SQLite(ctx, db)
	if err != nil {
		return nil, err
	}
	return toolcontract.New(toolcontract.Config{
		Tools:  []*contract.Tool{refundTool(shop)},
		Store:  store,
		Logger: slog.New(slog.DiscardHandler), // Leave this out to see each call in your log.
	})
}

func run(ctx context.Context, path string) error {
	db, err := sql.Open("sqlite", path)
	if err != nil {
		return err
	}
	defer db.Close() //nolint:errcheck // Every write has been synced.
	shop := new(Shop)
	exec, err := start(ctx, db, shop)
	if err != nil {
		return err
	}

	agent := contract.Caller{ID: "agent", Scopes: []string{"refund"}}
	call := contract.Call{Name: "refund_order", Arguments: []byte(`{"order":"A-17","euros":40}`)}
	res := exec.Execute(ctx, agent, call)
	fmt.Println(errors.CodeOf(res.Err))

	manager := contract.Caller{ID: "manager", Scopes: []string{"approve:refund_order"}}
	request, err := exec.Approval(ctx, manager, res.Approval)
	if err != nil {
		return err
	}
	fmt.Println(request.Description)
	if err := exec.Approve(ctx, manager, request.ID); err != nil {
		return err
	}

	shop.DropNextAnswer = true
	fmt.Println(errors.CodeOf(exec.Execute(ctx, agent, call).Err))

	if exec, err = start(ctx, db, shop); err != nil { // A new Executor knows only what the database does.
		return err
	}
	fmt.Println(string(exec.Execute(ctx, agent, call).Output))
	fmt.Println("refunds made:", len(shop.references))
	return exec.Shutdown(ctx)
}

func main() {
	dir, err := os.MkdirTemp("", "tutorial")
	if err == nil {
		err = errors.Join(run(context.Background(), filepath.Join(dir, "agent.db")), os.RemoveAll(dir))
	}
	if err != nil {
		log.Fatal(err)
	}
}
