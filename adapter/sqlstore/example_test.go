package sqlstore_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"strings"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/sqlstore"
)

// The program must import a driver, such as modernc.org/sqlite.
func ExampleSQLite() {
	db, err := sql.Open("sqlite", "ops.db")
	if err != nil {
		log.Fatal(err)
	}
	store, err := sqlstore.SQLite(context.Background(), db)
	if err != nil {
		log.Fatal(err)
	}
	_ = toolcontract.Config{Store: store}
}

// The program must import a driver, such as github.com/jackc/pgx/v5/stdlib.
func ExamplePostgres() {
	db, err := sql.Open("pgx", "postgres://localhost/agent")
	if err != nil {
		log.Fatal(err)
	}
	db.SetMaxOpenConns(16)
	db.SetMaxIdleConns(16)
	store, err := sqlstore.Postgres(context.Background(), db)
	if err != nil {
		log.Fatal(err)
	}
	_ = toolcontract.Config{Store: store}
}

func ExamplePostgresMigrations() {
	steps, err := sqlstore.PostgresMigrations(sqlstore.WithPrefix("agent_"))
	if err != nil {
		log.Fatal(err)
	}
	for line := range strings.Lines(steps[0].SQL) {
		if strings.HasPrefix(line, "CREATE TABLE") {
			fmt.Println(steps[0].Version, strings.Fields(line)[2])
		}
	}
	// Output:
	// 1 agent_migrations
	// 1 agent_operations
	// 1 agent_keys
	// 1 agent_approvals
}
