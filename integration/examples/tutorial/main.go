// Tutorial is a refund that needs approval, survives a restart and is paid once.
package main

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	_ "modernc.org/sqlite"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/sqlstore"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// Refund is what the model asks for.
type Refund struct {
	Order string `json:"order" description:"The order's number." pattern:"^[A-Z]-[0-9]+$"`
	Euros int    `json:"euros" minimum:"1"`
}

// paid stands for the bank's books. It holds the reference of each refund.
var paid []string

var refund = contract.MustNew(contract.Spec[Refund, string]{
	Name:        "refund_order",
	Description: "Refunds an order. Do not use it to check on a refund.",
	Effect:      sideeffect.Irreversible,
	Scopes:      []string{"refund"},
	Describe: func(_ context.Context, in Refund) (string, error) {
		return fmt.Sprintf("Refund %d euros for order %s", in.Euros, in.Order), nil
	},
	Identity: func(in Refund) string { return in.Order },
	Handler: func(ctx context.Context, _ Refund) (string, error) {
		paid = append(paid, contract.OperationFrom(ctx))
		return "", io.ErrUnexpectedEOF // The bank has paid, but its answer is lost.
	},
	Reconcile: func(ctx context.Context, _ Refund) (string, error) {
		if slices.Contains(paid, contract.OperationFrom(ctx)) {
			return "refunded", nil
		}
		return "", contract.ErrNoTrace
	},
})

// start makes an Executor that knows only what the database holds.
func start(ctx context.Context, db *sql.DB) *toolcontract.Executor {
	store, err := sqlstore.SQLite(ctx, db)
	check(err)
	exec, err := toolcontract.New(toolcontract.Config{
		Tools:  []*contract.Tool{refund},
		Store:  store,
		Logger: slog.New(slog.DiscardHandler),
	})
	check(err)
	return exec
}

func main() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "tutorial")
	check(err)
	db, err := sql.Open("sqlite", filepath.Join(dir, "agent.db"))
	check(err)
	exec := start(ctx, db)

	// The model asks for a refund.
	bot := contract.Caller{ID: "bot", Scopes: []string{"refund"}}
	call := contract.Call{Name: "refund_order", Arguments: []byte(`{"order":"A-17","euros":40}`)}
	asked := exec.Execute(ctx, bot, call)
	fmt.Println(errors.CodeOf(asked.Err))

	// A manager reads the request, and approves it.
	manager := contract.Caller{ID: "sam", Scopes: []string{"approve:refund_order"}}
	request, err := exec.Approval(ctx, manager, asked.Approval)
	check(err)
	fmt.Println(request.Description)
	check(exec.Approve(ctx, manager, request.ID))

	// The same call now runs, and its answer is lost.
	fmt.Println(errors.CodeOf(exec.Execute(ctx, bot, call).Err))

	// The service restarts, and the model tries again.
	check(exec.Shutdown(ctx))
	exec = start(ctx, db)
	fmt.Println(string(exec.Execute(ctx, bot, call).Output))
	fmt.Println("refunds made:", len(paid))

	check(errors.Join(exec.Shutdown(ctx), db.Close(), os.RemoveAll(dir)))
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
