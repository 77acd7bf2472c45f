package stores

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/toolcontract/toolcontract/adapter/sqlstore"
	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

// The in-flight fixture was written with these tools, so their names, arguments and rules must stay as they are.

// depotJob is the input and the output of every tool. No two pieces of work share a job's name.
type depotJob struct {
	Name  string `json:"name"`
	Cents int64  `json:"cents" minimum:"0"`
	To    string `json:"to"`
}

type depotSpec = contract.Spec[depotJob, depotJob]

// addressOnFile is what the tool fetch vouches for.
const addressOnFile = "ada@example.com"

// pettyCash takes the charges of jobs that go to it, and asks an approver past its limit.
func pettyCash() budget.Budget {
	return budget.Budget{Name: "petty", Per: budget.PerCaller, Limit: 10, Window: century, Over: sideeffect.Approval}
}

func (d *depot) clerkRole() toolset.Role {
	pay := d.write("pay", sideeffect.Irreversible, func(s *depotSpec) {
		s.Require = twoApproversFrom1000
		s.Amendable, s.CheckAmend = []string{"cents"}, allowAmendment
		s.GrantIgnores = []string{"name"}
	})
	tools := []*contract.Tool{
		pay,
		toolset.MustNarrow(pay, toolset.Narrowing[depotJob]{
			Name: "pay_little", Description: "Pays a little.",
			Tighten: json.RawMessage(`{"properties":{"cents":{"maximum":100}}}`),
		}),
		d.write("refund", sideeffect.Irreversible, func(s *depotSpec) {
			s.Identity, s.Consent = nameOfJob, approvalFrom50
		}),
		d.write("note", sideeffect.Reversible, func(s *depotSpec) { s.Undo = d.undoJob }),
		d.write("post", sideeffect.Reversible, func(s *depotSpec) {
			s.Reconcile, s.UnderwayFor = d.reconcileJob, century
		}),
		d.write("sync", sideeffect.Reversible, func(s *depotSpec) {
			s.Handler, s.Idempotent, s.UnderwayFor = d.syncJob, true, century
		}),
		d.write("delegate", sideeffect.Reversible, func(s *depotSpec) {
			s.Handler, s.Idempotent, s.UnderwayFor = d.delegateJob, true, century
		}),
		d.write("book", sideeffect.Reversible, func(s *depotSpec) {
			s.Handler, s.Undo, s.Atomic = d.bookJob, unbookJob, true
		}),
		d.write("spend", sideeffect.Reversible, func(s *depotSpec) { s.Charges = chargesOfJob }),
		d.write("fetch", sideeffect.Reversible, func(s *depotSpec) { s.Handler, s.Untrusted = d.fetchJob, true }),
		d.write("mail", sideeffect.Reversible, func(s *depotSpec) { s.Targets = []string{"to"} }),
		contract.MustNew(depotSpec{
			Name: "peek", Description: "Reads a private file.", Effect: sideeffect.ReadOnly,
			Handler: echoJob, Consent: approvalFrom50,
		}),
		contract.MustNew(depotSpec{
			Name: "left", Description: "Says what is left of a budget.", Effect: sideeffect.ReadOnly,
			Handler: d.leftOfBudget,
		}),
	}
	searchable := []*contract.Tool{
		contract.MustNew(depotSpec{
			Name: "weather", Description: "Forecasts rain.", Effect: sideeffect.ReadOnly, Handler: echoJob,
		}),
		contract.MustNew(depotSpec{
			Name: "stock", Description: "Counts crates.", Effect: sideeffect.ReadOnly, Handler: echoJob,
		}),
	}
	return toolset.Role{Name: "clerk", Tools: tools, Searchable: searchable, MaxTools: 20}
}

// write returns a tool that does its job downstream, unless change gives it another handler.
func (d *depot) write(name string, effect sideeffect.Class, change func(*depotSpec)) *contract.Tool {
	spec := depotSpec{Name: name, Description: "Does a job.", Effect: effect, Scopes: []string{"work"}, Handler: d.doJob}
	if effect == sideeffect.Reversible {
		spec.Recovery = "Ask the depot."
	}
	change(&spec)
	return contract.MustNew(spec)
}

func (d *depot) doJob(ctx context.Context, in depotJob) (depotJob, error) {
	contract.Attach(ctx, contract.Text("attached"))
	trouble := d.Downstream.apply(in.Name, contract.OperationFrom(ctx), false)
	if trouble == nodeDies {
		return in, d.db.Close()
	}
	return in, trouble.err()
}

func (d *depot) undoJob(ctx context.Context, in, _ depotJob) error {
	in.Name = "undo " + in.Name
	_, err := d.doJob(ctx, in)
	return err
}

func (d *depot) reconcileJob(ctx context.Context, in depotJob) (depotJob, error) {
	return in, d.Downstream.lookUp(in.Name, contract.OperationFrom(ctx))
}

func (d *depot) syncJob(ctx context.Context, in depotJob) (depotJob, error) {
	return in, d.Downstream.apply(in.Name, contract.OperationFrom(ctx), true).err()
}

func (d *depot) fetchJob(ctx context.Context, in depotJob) (depotJob, error) {
	contract.Vouch(ctx, addressOnFile)
	return d.doJob(ctx, in)
}

// delegateJob is a sub-agent with one turn: a note, and then a call of the tool that the job goes to.
func (d *depot) delegateJob(ctx context.Context, in depotJob) (depotJob, error) {
	agent := contract.Caller{ID: "sub-agent", Tenant: depotTenant, Role: "clerk", Scopes: []string{"work"}}
	conversation, err := d.Conversation("task/"+contract.OperationFrom(ctx), agent)
	if err != nil {
		return in, err
	}
	calls := []contract.Call{jobCall("note", in.Name+" note"), jobCall(in.To, in.Name+" "+in.To)}
	results := conversation.Execute(ctx, "1", calls)
	if contract.AnyWaiting(results) {
		return in, contract.ErrUnderway
	}
	return in, errors.Join(results[0].Err, results[1].Err)
}

// bookJob has its effect in the table depot_books.
func (d *depot) bookJob(ctx context.Context, in depotJob) (depotJob, error) {
	if _, err := sqlstore.Tx(ctx).ExecContext(ctx, "INSERT INTO depot_books (name) VALUES ($1)", in.Name); err != nil {
		return in, err
	}
	// The transaction would outlive the closed pool, so the handler fails to have it rolled back.
	if d.Downstream.apply("attempt at "+in.Name, contract.OperationFrom(ctx), true) == nodeDies {
		return in, errors.Join(errors.New("the node died"), d.db.Close())
	}
	return in, nil
}

func unbookJob(ctx context.Context, in, _ depotJob) error {
	_, err := sqlstore.Tx(ctx).ExecContext(ctx, "DELETE FROM depot_books WHERE name = $1", in.Name)
	return err
}

// booked counts the effects of an atomic job.
func (d *depot) booked(name string) int {
	return value[int](d.t, d.db, fmt.Sprintf("SELECT count(*) FROM depot_books WHERE name = '%s'", name))
}

// leftOfBudget is a tool because a budget per conversation can only be read in a handler.
func (d *depot) leftOfBudget(ctx context.Context, in depotJob) (depotJob, error) {
	left, err := d.Remaining(ctx, contract.CallerFrom(ctx), in.Name)
	return depotJob{Name: in.Name, Cents: left}, err
}

func echoJob(_ context.Context, in depotJob) (depotJob, error) { return in, nil }

func nameOfJob(in depotJob) string { return in.Name }

func allowAmendment(context.Context, depotJob, depotJob) error { return nil }

func approvalFrom50(in depotJob) sideeffect.Consent {
	if in.Cents >= 50 {
		return sideeffect.Approval
	}
	return sideeffect.NoConsent
}

func twoApproversFrom1000(_ context.Context, in depotJob) (approval.Requirement, error) {
	if in.Cents >= 1000 {
		return approval.Requirement{Consent: sideeffect.Approval, Approvers: 2, Reason: "It is a lot."}, nil
	}
	return approval.Requirement{Consent: sideeffect.Approval}, nil
}

func chargesOfJob(in depotJob) []budget.Charge {
	if in.To == pettyCash().Name {
		return []budget.Charge{{Budget: in.To, Amount: in.Cents}}
	}
	var charges []budget.Charge
	for _, name := range []string{"tenant", "caller", "subject", "conversation"} {
		charges = append(charges, budget.Charge{Budget: name, Amount: in.Cents})
	}
	return charges
}
