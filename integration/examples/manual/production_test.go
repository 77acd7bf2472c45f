package manual_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	_ "modernc.org/sqlite"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/sqlstore"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func Example_durableStore() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	var key [32]byte // A service reads its key from wherever it keeps secrets.
	_, _ = rand.Read(key[:])

	db, err := sql.Open("sqlite", filepath.Join(dir, "tools.db")) // import _ "modernc.org/sqlite"
	if err != nil {
		log.Panic(err)
	}
	store, err := sqlstore.SQLite(ctx, db, sqlstore.WithKeys(key))
	if err != nil {
		log.Panic(err)
	}
	exec, err := toolcontract.New(toolcontract.Config{Store: store})
	if err != nil {
		log.Panic(err)
	}

	// When the process ends, let the running writes finish before you close the database.
	fmt.Println(exec.Shutdown(ctx), db.Close())
	// Output: <nil> <nil>
}

func Example_resolvingAnUnknownOutcome() {
	hold := contract.MustNew(contract.Spec[struct{}, string]{
		Name: "hold_funds", Effect: sideeffect.Reversible, Recovery: "Lift the hold.",
		Handler: func(context.Context, struct{}) (string, error) { return "", io.ErrUnexpectedEOF }, // The answer is lost.
	})
	exec, err := toolcontract.New(toolcontract.Config{Tools: []*contract.Tool{hold}})
	if err != nil {
		log.Fatal(err)
	}
	ctx, bot, call := context.Background(), contract.Caller{ID: "bot"}, contract.Call{Name: "hold_funds"}
	fmt.Println(errors.CodeOf(exec.Execute(ctx, bot, call).Err))

	operator := contract.Caller{ID: "on-call", Scopes: []string{"resolve:hold_funds"}}
	records, err := exec.Unsettled(ctx, operator)
	if err != nil {
		log.Fatal(err)
	}
	finding := toolcontract.Resolution{Outcome: idempotency.Done, Output: []byte(`"held"`), Note: "The statement shows it."}
	if err := exec.Resolve(ctx, operator, records[0].ID, finding); err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(exec.Execute(ctx, bot, call).Output)) // The retry gets that output, and nothing runs.
	// Output:
	// outcome_unknown
	// "held"
}
