// Package shop is a web shop's support desk: its tools, a scripted model, and a story.
package shop

import (
	"context"
	"fmt"
	"time"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/examples/support/host"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// Shop is one process of the desk.
type Shop struct {
	host.Host
	// books stand in for the payment gateway, the carrier and the mail server.
	books host.Table
}

// Open starts a process. config needs a Store, and the table holds all else that must outlast it.
func Open(config toolcontract.Config, table host.Table) (s *Shop, err error) {
	s = &Shop{Host: host.Host{Sessions: table, Model: respond}, books: table}
	config.Roles, config.MaxRepeats = s.roles(), 3
	config.Budgets = []budget.Budget{
		{Name: "daily_refunds", Per: budget.PerSubject, Limit: 1200, Window: 24 * time.Hour, Over: sideeffect.Approval},
	}
	s.Exec, err = toolcontract.New(config)
	return s, err
}

// Tenant is the shop's only one.
const Tenant = "shop"

// Supervisor returns a person who approves refunds and mails.
func Supervisor(id string) contract.Caller {
	return contract.Caller{ID: id, Tenant: Tenant, Scopes: []string{"approve:refund_order", "approve:send_email", "audit:refund_order", "audit:send_email"}}
}

// Operator returns a person who settles unknown outcomes and takes changes back.
func Operator() contract.Caller {
	return contract.Caller{ID: "operator", Tenant: Tenant, Scopes: []string{"resolve:refund_order", "resolve:order_label", "resolve:delegate_task", "undo:order_label", "audit:*"}}
}

// Auditor returns a person who reads the history.
func Auditor() contract.Caller {
	return contract.Caller{ID: "auditor", Tenant: Tenant, Scopes: []string{"audit:*"}}
}

// Agent returns the caller of a role.
func Agent(role, customer string) contract.Caller {
	return contract.Caller{ID: role, Tenant: Tenant, Role: role, Subject: customer, Scopes: []string{role}}
}

// Receive starts a session for a customer's ticket. Its text is an outsider's, so the conversation is marked.
func (s *Shop) Receive(ctx context.Context, number int, customer, text string) error {
	id := ticketID(number)
	if err := s.Start(ctx, id, Agent("coordinator", customer), text, true); err != nil {
		return err
	}
	_, err := s.Advance(ctx, id)
	return err
}

// Tickets is the prefix of the ids of their sessions.
const Tickets = "ticket/"

func ticketID(number int) string { return fmt.Sprint(Tickets, number) }

// Entries returns what the books hold under a prefix, such as "refund/" or "mail/".
func Entries[T any](ctx context.Context, s *Shop, prefix string) (entries []T, _ error) {
	keys, err := s.books.Keys(ctx, prefix)
	for _, key := range keys {
		entry, _, err := host.Load[T](ctx, s.books, key)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return entries, err
}
