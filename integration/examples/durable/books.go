package main

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// books stands for a bank. It would pay an invoice as often as it was told to.
type books struct{ db *sql.DB }

func openBooks(ctx context.Context, db *sql.DB) (books, error) {
	_, err := db.ExecContext(ctx, "CREATE TABLE IF NOT EXISTS example_payments (reference text, invoice text, euros bigint)")
	return books{db}, err
}

type payment struct {
	Invoice string `json:"invoice" description:"The invoice's number." minLength:"1"`
	Euros   int64  `json:"euros" description:"The amount, in whole euros." minimum:"1"`
}

type receipt struct {
	Reference string `json:"reference"`
}

func (b books) payTool() *contract.Tool {
	return contract.MustNew(contract.Spec[payment, receipt]{
		Name:        "pay_invoice",
		Description: "Pays an invoice. Do not use it to check whether one is paid.",
		Effect:      sideeffect.Irreversible,
		Scopes:      []string{"payments:submit"},
		Identity:    func(in payment) string { return in.Invoice },
		Describe: func(_ context.Context, in payment) (string, error) {
			return fmt.Sprintf("Pay %d EUR for invoice %s", in.Euros, in.Invoice), nil
		},
		Handler:   b.pay,
		Reconcile: b.find,
		Timeout:   10 * time.Second,
	})
}

func (b books) pay(ctx context.Context, in payment) (receipt, error) {
	reference := contract.OperationFrom(ctx)
	_, err := b.db.ExecContext(ctx, "INSERT INTO example_payments VALUES ($1, $2, $3)", reference, in.Invoice, in.Euros)
	return receipt{reference}, err
}

// find settles a payment whose process died before it could record the outcome.
func (b books) find(ctx context.Context, _ payment) (out receipt, err error) {
	err = b.db.QueryRowContext(ctx, "SELECT reference FROM example_payments WHERE reference = $1", contract.OperationFrom(ctx)).Scan(&out.Reference)
	if errors.Is(err, sql.ErrNoRows) {
		err = contract.ErrNoTrace
	}
	return out, err
}

func (b books) count(ctx context.Context, invoice string) (n int, err error) {
	err = b.db.QueryRowContext(ctx, "SELECT count(*) FROM example_payments WHERE invoice = $1", invoice).Scan(&n)
	return n, err
}
