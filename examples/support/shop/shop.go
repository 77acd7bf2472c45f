// Package shop is a web shop's support desk: its tools, a scripted model, and a story.
package shop

import (
	"context"
	"time"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/agent"
	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/examples/internal/script"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// Shop is one process of the desk.
type Shop struct {
	Exec *toolcontract.Executor
	// Model answers for the agent of a role.
	Model func(role string, heard script.Heard) script.Reply

	agents map[string]*agent.Agent // by role
	books  Books
}

// Open starts a process. config needs a Store, which also keeps the agents' conversations.
func Open(config toolcontract.Config, books Books) (*Shop, error) {
	s := &Shop{Model: respond, agents: map[string]*agent.Agent{}, books: books}
	config.Roles, config.MaxRepeats = s.roles(), 3
	config.Budgets = []budget.Budget{
		{Name: "daily_refunds", Per: budget.PerSubject, Limit: 1200, Window: 24 * time.Hour, Over: sideeffect.Approval},
	}
	var err error
	if s.Exec, err = toolcontract.New(config); err != nil {
		return nil, err
	}
	for _, role := range config.Roles {
		model := script.Play(func(heard script.Heard) script.Reply { return s.Model(role.Name, heard) })
		s.agents[role.Name], err = agent.New(agent.Config{Executor: s.Exec, Name: role.Name, Instructions: role.Purpose, Model: model})
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

// Run goes on with each ticket whose wait is over, until ctx ends. The other agents work only when the coordinator delegates.
func (s *Shop) Run(ctx context.Context) error { return s.agents["coordinator"].Serve(ctx) }

// Tenant is the shop's only one.
const Tenant = "shop"

// Supervisor returns a person who approves refunds, vouchers and mails.
func Supervisor(id string) contract.Caller {
	return contract.Caller{ID: id, Tenant: Tenant, Scopes: []string{
		"approve:refund_order", "approve:give_voucher", "approve:send_email",
		"audit:refund_order", "audit:give_voucher", "audit:send_email",
	}}
}

// Operator returns a person who settles unknown outcomes and takes changes back.
func Operator() contract.Caller {
	return contract.Caller{ID: "operator", Tenant: Tenant, Scopes: []string{
		"resolve:refund_order", "resolve:order_label", "resolve:give_voucher", "resolve:delegate_task",
		"undo:order_label", "undo:give_voucher", "pause:refund_order", "audit:*",
	}}
}

// Auditor returns a person who reads the history.
func Auditor() contract.Caller {
	return contract.Caller{ID: "auditor", Tenant: Tenant, Scopes: []string{"audit:*"}}
}

// Agent returns the caller of a role.
func Agent(role, customer string) contract.Caller {
	return contract.Caller{ID: role, Tenant: Tenant, Role: role, Subject: customer, Scopes: []string{role}}
}
