package shop

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

func (s *Shop) roles() []toolset.Role {
	return []toolset.Role{
		{Name: "coordinator", Purpose: "Reads a ticket and hands it on.", Coordinator: true, Tools: []*contract.Tool{s.delegateTask()}},
		{Name: "billing", Purpose: "Refunds orders.", Tools: []*contract.Tool{getOrder(), s.refundOrder(), s.giveVoucher(), s.sendEmail()}},
		{Name: "shipping", Purpose: "Arranges returns.", Tools: []*contract.Tool{s.orderLabel()}},
	}
}

type task struct {
	Agent string `json:"agent" description:"The agent that does the task." enum:"billing,shipping"`
	Task  string `json:"task" description:"What it is to do."`
}

func (s *Shop) delegateTask() *contract.Tool {
	return contract.MustNew(contract.Spec[task, string]{
		Name:        "delegate_task",
		Description: "Hands a task to an agent and returns its report. Do not use it for what you can answer yourself.",
		Effect:      sideeffect.Reversible,
		Recovery:    "Take back what the agent did, one operation at a time.",
		Idempotent:  true, // The agent's messages are kept under the operation's id.
		Handler: func(ctx context.Context, in task) (string, error) {
			return s.agents[in.Agent].Delegate(ctx, Agent(in.Agent, ""), in.Task) // It inherits the customer.
		},
	})
}

type orderInput struct {
	OrderID string `json:"order_id" description:"The order's number." pattern:"^[0-9]{4}$"`
}

type order struct {
	OrderID string `json:"order_id"`
	Email   string `json:"email"`
}

func getOrder() *contract.Tool {
	return contract.MustNew(contract.Spec[orderInput, order]{
		Name: "get_order", Description: "Gives one of the customer's orders. Do not use it to search.", Effect: sideeffect.ReadOnly,
		Handler: func(ctx context.Context, in orderInput) (order, error) {
			email := contract.CallerFrom(ctx).Subject + "@example.com"
			contract.Vouch(ctx, email) // It follows from the subject, so the model cannot choose it.
			return order{in.OrderID, email}, nil
		},
	})
}

type refundInput struct {
	OrderID string `json:"order_id" description:"The order's number." pattern:"^[0-9]{4}$"`
	Euros   int64  `json:"euros" description:"The amount." minimum:"1" maximum:"100000"`
}

// Refund is a payment that the gateway has made.
type Refund struct {
	ID      string `json:"id"`
	OrderID string `json:"order_id"`
	Euros   int64  `json:"euros"`
}

func (s *Shop) refundOrder() *contract.Tool {
	return contract.MustNew(contract.Spec[refundInput, Refund]{
		Name:        "refund_order",
		Description: "Pays money back for an order, once. Do not use it for a coupon.",
		Effect:      sideeffect.Irreversible,
		Scopes:      []string{"billing"},
		Identity:    func(in refundInput) string { return in.OrderID },
		Describe: func(_ context.Context, in refundInput) (string, error) {
			return fmt.Sprintf("Refund %d euros for order %s", in.Euros, in.OrderID), nil
		},
		Require: func(_ context.Context, in refundInput) (approval.Requirement, error) {
			switch {
			case in.Euros >= 1000:
				return approval.Requirement{Consent: sideeffect.Approval, Approvers: 2, Reason: "Refunds from 1,000 euros need two people."}, nil
			case in.Euros >= 50:
				return approval.Requirement{Consent: sideeffect.Approval, Reason: "Refunds from 50 euros need a supervisor."}, nil
			}
			return approval.Requirement{Consent: sideeffect.NoConsent}, nil
		},
		Amendable: []string{"euros"},
		CheckAmend: func(_ context.Context, asked, amended refundInput) error {
			if amended.Euros > asked.Euros {
				return errors.Business("only_lower", "A refund can only be lowered.")
			}
			return nil
		},
		GrantIgnores: []string{"order_id"},
		Charges: func(in refundInput) []budget.Charge {
			return []budget.Charge{{Budget: "daily_refunds", Amount: in.Euros}}
		},
		Handler:   s.pay,
		Reconcile: s.findRefund,
	})
}

// pay is a gateway that deduplicates nothing, and loses its answer to a large refund.
func (s *Shop) pay(ctx context.Context, in refundInput) (Refund, error) {
	refund := Refund{contract.OperationFrom(ctx), in.OrderID, in.Euros}
	if err := s.saveOnce(ctx, "refund/"+uuid.Must(uuid.NewV7()).String(), refund); err != nil || in.Euros >= 1000 {
		return Refund{}, errors.Dependency("gateway_lost", "The gateway did not answer.").Wrap(err)
	}
	return refund, nil
}

// findRefund can say "never", because this gateway has no requests in flight. Most can only say contract.ErrNoTrace.
func (s *Shop) findRefund(ctx context.Context, in refundInput) (Refund, error) {
	if in.OrderID == UntraceableOrder {
		return Refund{}, errors.New("the gateway's archive is offline")
	}
	refunds, err := Entries[Refund](ctx, s, "refund/")
	if i := slices.IndexFunc(refunds, func(r Refund) bool { return r.ID == contract.OperationFrom(ctx) }); i >= 0 {
		return refunds[i], nil
	}
	return Refund{}, cmp.Or(err, contract.ErrNotApplied)
}

// UntraceableOrder is one that the gateway cannot look up.
const UntraceableOrder = "9999"

type voucherInput struct {
	OrderID string `json:"order_id" description:"The order's number." pattern:"^[0-9]{4}$"`
	Euros   int64  `json:"euros" description:"What it is worth." minimum:"1" maximum:"100"`
}

// giveVoucher has both grants and Undo: a supervisor can allow more like one, and an operator can take one back.
func (s *Shop) giveVoucher() *contract.Tool {
	return contract.MustNew(contract.Spec[voucherInput, string]{
		Name:         "give_voucher",
		Description:  "Gives a voucher for an order that came late, and returns its code. Do not use it to pay money back.",
		Effect:       sideeffect.Reversible,
		Scopes:       []string{"billing"},
		Consent:      func(voucherInput) sideeffect.Consent { return sideeffect.Approval },
		GrantIgnores: []string{"order_id"},
		Describe: func(_ context.Context, in voucherInput) (string, error) {
			return fmt.Sprintf("Give a voucher of %d euros for order %s", in.Euros, in.OrderID), nil
		},
		Idempotent: true,
		Handler: func(ctx context.Context, in voucherInput) (string, error) {
			return "GIFT-" + in.OrderID, s.saveOnce(ctx, "voucher/"+contract.OperationFrom(ctx), in)
		},
		Undo: func(ctx context.Context, _ voucherInput, code string) error {
			return s.saveOnce(ctx, "voucher void/"+code, code)
		},
	})
}

// Mail is a message that has been sent.
type Mail struct {
	To   string `json:"to" description:"The address." format:"email"`
	Text string `json:"text" description:"The message."`
}

func (s *Shop) sendEmail() *contract.Tool {
	return contract.MustNew(contract.Spec[Mail, string]{
		Name:        "send_email",
		Description: "Sends a mail. Do not use it for notes to staff.",
		Effect:      sideeffect.Irreversible,
		Scopes:      []string{"billing"},
		Consent:     func(Mail) sideeffect.Consent { return sideeffect.NoConsent },
		Targets:     []string{"to"},
		Describe:    func(_ context.Context, in Mail) (string, error) { return "Send a mail to " + in.To, nil },
		Idempotent:  true,
		Handler: func(ctx context.Context, in Mail) (string, error) {
			return "sent", s.saveOnce(ctx, "mail/"+contract.OperationFrom(ctx), in)
		},
	})
}

type label struct {
	ID string `json:"id"`
}

func (s *Shop) orderLabel() *contract.Tool {
	return contract.MustNew(contract.Spec[orderInput, label]{
		Name:        "order_label",
		Description: "Orders a return label from the carrier, which takes a while. Do not use it for new shipments.",
		Effect:      sideeffect.Reversible,
		Handler: func(ctx context.Context, _ orderInput) (label, error) {
			return label{}, cmp.Or(s.saveOnce(ctx, "label ordered/"+contract.OperationFrom(ctx), contract.OperationFrom(ctx)), contract.ErrUnderway)
		},
		Reconcile: func(ctx context.Context, _ orderInput) (label, error) {
			ordered, err := Entries[string](ctx, s, "label ordered/"+contract.OperationFrom(ctx))
			if len(ordered) == 0 {
				return label{}, cmp.Or(err, contract.ErrNotApplied)
			}
			printed, err := Entries[label](ctx, s, "label printed/"+contract.OperationFrom(ctx))
			if len(printed) == 0 {
				return label{}, cmp.Or(err, contract.ErrUnderway)
			}
			return printed[0], nil
		},
		Undo: func(ctx context.Context, _ orderInput, l label) error { return s.saveOnce(ctx, "label void/"+l.ID, l) },
	})
}

// PrintLabels is the carrier: it finishes each label that was ordered, and calls the shop's webhook.
func (s *Shop) PrintLabels(ctx context.Context) error {
	operations, err := Entries[string](ctx, s, "label ordered/")
	for i, operation := range operations {
		err = errors.Join(err, s.saveOnce(ctx, "label printed/"+operation, label{fmt.Sprint("RET-", 7001+i)}))
		s.Exec.Reconcile(ctx, Operator(), operation) // If this fails, a sweep asks.
	}
	return err
}
