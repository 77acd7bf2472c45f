package stores_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	_ "modernc.org/sqlite"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/sqlstore"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// A workflow's step is retried by another process, and files one ticket.
func Example() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	filed := 0
	tools := []*contract.Tool{contract.MustNew(contract.Spec[struct{}, int]{
		Name: "file_ticket", Description: "Files a ticket.", Effect: sideeffect.Reversible, Recovery: "Close it.",
		Handler: func(context.Context, struct{}) (int, error) { filed++; return filed, nil },
	})}
	for range 2 {
		if err := runStep(context.Background(), filepath.Join(dir, "ops.db"), tools, "run-7", "3"); err != nil {
			log.Fatal(err)
		}
	}
	if err := os.RemoveAll(dir); err != nil {
		log.Fatal(err)
	}
	// Output:
	// ticket 1, replayed: false
	// ticket 1, replayed: true
}

func runStep(ctx context.Context, path string, tools []*contract.Tool, runID, stepID string) error {
	db, err := sql.Open("sqlite", path)
	if err != nil {
		return err
	}
	defer db.Close() //nolint:errcheck // Every write is on disk already.
	store, err := sqlstore.SQLite(ctx, db)
	if err != nil {
		return err
	}
	exec, err := toolcontract.New(toolcontract.Config{
		Tools:  tools,
		Store:  store,
		Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return err
	}

	caller, call := contract.Caller{ID: "ann"}, contract.Call{Name: "file_ticket"}
	call.Key = runID + "/" + stepID
	res := exec.Execute(ctx, caller, call)
	fmt.Printf("ticket %s, replayed: %t\n", res.Output, res.Replayed)

	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	return exec.Shutdown(grace)
}
