package manual_test

import (
	"context"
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
	"github.com/toolcontract/toolcontract/sideeffect"
)

func Example_idempotentWrite() {
	tickets := map[string]bool{} // A service that files one ticket for each key.
	file := contract.MustNew(contract.Spec[struct{}, string]{
		Name: "file_ticket", Effect: sideeffect.Reversible, Recovery: "Close the ticket.",
		Idempotent: true,
		Handler: func(ctx context.Context, _ struct{}) (string, error) {
			key := contract.OperationFrom(ctx)
			if tickets[key] {
				return "filed", nil
			}
			tickets[key] = true
			return "", io.ErrUnexpectedEOF // The first answer gets lost.
		},
	})
	exec, err := toolcontract.New(toolcontract.Config{Tools: []*contract.Tool{file}})
	if err != nil {
		log.Fatal(err)
	}
	ctx, caller := context.Background(), contract.Caller{ID: "bot"}

	call := contract.Call{Name: "file_ticket"}
	fmt.Println(errors.CodeOf(exec.Execute(ctx, caller, call).Err))
	fmt.Println(string(exec.Execute(ctx, caller, call).Output), "tickets:", len(tickets))
	// Output:
	// outcome_unknown
	// "filed" tickets: 1
}

func Example_atomicWriteAndUndo() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "notes")
	if err != nil {
		log.Fatal(err)
	}
	db, err := sql.Open("sqlite", filepath.Join(dir, "notes.db"))
	if err != nil {
		log.Fatal(err)
	}
	store, err := sqlstore.SQLite(ctx, db)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := db.ExecContext(ctx, "CREATE TABLE notes (id INTEGER PRIMARY KEY, text TEXT)"); err != nil {
		log.Fatal(err)
	}

	type Note struct {
		Text string `json:"text"`
	}
	add := contract.MustNew(contract.Spec[Note, int]{
		Name: "add_note", Effect: sideeffect.Reversible, Atomic: true,
		Handler: func(ctx context.Context, note Note) (id int, err error) {
			const insert = "INSERT INTO notes (text) VALUES ($1) RETURNING id"
			err = sqlstore.Tx(ctx).QueryRowContext(ctx, insert, note.Text).Scan(&id)
			return id, err
		},
		Undo: func(ctx context.Context, _ Note, id int) error {
			_, err := sqlstore.Tx(ctx).ExecContext(ctx, "DELETE FROM notes WHERE id = $1", id)
			return err
		},
	})
	exec, err := toolcontract.New(toolcontract.Config{Tools: []*contract.Tool{add}, Store: store})
	if err != nil {
		log.Fatal(err)
	}

	caller := contract.Caller{ID: "bot"}
	call := contract.Call{Name: "add_note", Arguments: []byte(`{"text":"Call Ann."}`), Key: "step-1"}
	added := exec.Execute(ctx, caller, call)
	fmt.Println("note:", added.Text())
	fmt.Println("replayed:", exec.Execute(ctx, caller, call).Replayed)
	fmt.Println("undo error:", exec.Undo(ctx, caller, added.Operation).Err)
	fmt.Println(errors.CodeOf(exec.Execute(ctx, caller, call).Err))

	if err := errors.Join(exec.Shutdown(ctx), db.Close(), os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
	// Output:
	// note: 1
	// replayed: true
	// undo error: <nil>
	// undone
}
