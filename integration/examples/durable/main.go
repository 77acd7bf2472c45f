// Durable shows an approval that outlives its process: one process asks for a
// payment, a second approves it, a third pays, and a fourth sends the call again
// and pays nothing. They share only the database.
//
//	go run ./integration/examples/durable
//	go run ./integration/examples/durable -db postgres://localhost/scratch
//
// To take the steps yourself, name a database and one step:
//
//	go run ./integration/examples/durable -db ops.db pay
//	go run ./integration/examples/durable -db ops.db approve
package main

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/sqlstore"
	"github.com/toolcontract/toolcontract/contract"
)

func main() {
	database := flag.String("db", "", "a SQLite file or a postgres:// URL (default: a temporary file)")
	invoice := flag.String("invoice", "INV-1", "the invoice that a single step is about")
	flag.Parse()
	log.SetFlags(0)

	var err error
	switch step := flag.Arg(0); {
	case step == "":
		err = allSteps(*database)
	case *database == "" || flag.NArg() > 1 || step != "pay" && step != "approve":
		err = errors.New("usage: durable [-db FILE|URL] or durable -db FILE|URL [-invoice ID] pay|approve")
	default:
		err = oneStep(context.Background(), *database, step, *invoice)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// allSteps starts this program once for each step.
func allSteps(database string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if database == "" {
		dir, err := os.MkdirTemp("", "durable")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir) //nolint:errcheck // It is temporary.
		database = filepath.Join(dir, "ops.db")
	}
	invoice := "INV-" + rand.Text()[:6] // An invoice is paid once, for good.
	for i, step := range []string{"pay", "approve", "pay", "pay"} {
		fmt.Printf("process %d: ", i+1)
		cmd := exec.Command(self, "-db", database, "-invoice", invoice, step)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		if err := cmd.Run(); err != nil {
			return err
		}
	}
	return nil
}

func oneStep(ctx context.Context, database, step, invoice string) error {
	db, store, err := open(ctx, database)
	if err != nil {
		return err
	}
	defer db.Close() //nolint:errcheck // Every write is on disk already.
	books, err := openBooks(ctx, db)
	if err != nil {
		return err
	}

	executor, err := toolcontract.New(toolcontract.Config{
		Tools:  []*contract.Tool{books.payTool()},
		Store:  store,
		Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})),
	})
	if err != nil {
		return err
	}

	if step == "approve" {
		err = approve(ctx, executor)
	} else {
		err = pay(ctx, executor, books, invoice)
	}

	grace, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	return errors.Join(err, executor.Shutdown(grace))
}

func open(ctx context.Context, database string) (*sql.DB, *sqlstore.Store, error) {
	driver, openStore := "sqlite", sqlstore.SQLite
	if strings.HasPrefix(database, "postgres://") || strings.HasPrefix(database, "postgresql://") {
		driver, openStore = "pgx", sqlstore.Postgres
	}
	db, err := sql.Open(driver, database)
	if err != nil {
		return nil, nil, err
	}
	store, err := openStore(ctx, db)
	return db, store, err
}

// pay makes the call that a model would. It is the same call every time.
func pay(ctx context.Context, executor *toolcontract.Executor, books books, invoice string) error {
	clerk := contract.Caller{ID: "ann", Tenant: "acme", Scopes: []string{"payments:submit"}}
	res := executor.Execute(ctx, clerk, contract.Call{
		Name:      "pay_invoice",
		Arguments: fmt.Appendf(nil, `{"invoice": %q, "euros": 1200}`, invoice),
	})
	outcome := "paid"
	switch {
	case res.Approval != "":
		outcome = "waits for approval"
	case res.Err != nil:
		return res.Err
	case res.Replayed:
		outcome = "replayed"
	}
	count, err := books.count(ctx, invoice)
	if err == nil {
		fmt.Printf("ann's call: %s (payments in the books: %d)\n", outcome, count)
	}
	return err
}

// approve stands for a person who reads each request and says yes.
func approve(ctx context.Context, executor *toolcontract.Executor) error {
	manager := contract.Caller{ID: "max", Tenant: "acme", Scopes: []string{"approve:pay_invoice"}}
	requests, err := executor.Pending(ctx, manager)
	if err != nil {
		return err
	}
	if len(requests) == 0 {
		fmt.Println("max has nothing to approve")
	}
	for _, r := range requests {
		if err := executor.Approve(ctx, manager, r.ID); err != nil {
			return err
		}
		fmt.Printf("max approves %q\n", r.Description)
	}
	return nil
}
