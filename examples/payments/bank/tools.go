package bank

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// DraftInput is the input of create_payment_draft.
type DraftInput struct {
	Payee       string `json:"payee" description:"Who is paid." minLength:"1" maxLength:"70"`
	AmountCents int64  `json:"amount_cents" description:"The amount in cents: 1250 is 12.50." minimum:"1" maximum:"100000000"`
	Currency    string `json:"currency" description:"The currency of the amount." enum:"EUR,USD"`
}

// DiscardInput is the input of discard_payment_draft.
type DiscardInput struct {
	DraftID string `json:"draft_id" description:"The draft to discard." format:"uuid"`
}

// SearchInput is the input of search_payments.
type SearchInput struct {
	Payee string `json:"payee" description:"Part of the payee's name." maxLength:"70"`
}

// SearchOutput is the output of search_payments.
type SearchOutput struct {
	Payments []Payment `json:"payments"`
}

// SubmitInput is the input of submit_payment.
type SubmitInput struct {
	DraftID string `json:"draft_id" description:"The draft to pay." format:"uuid"`
	Version int    `json:"version" description:"The draft's version, as last read." minimum:"1"`
}

// Tools returns create_payment_draft, discard_payment_draft, search_payments and
// submit_payment. They need the scopes payments:draft, payments:read and
// payments:submit, and a payment's approver needs approve:submit_payment.
func (b *Bank) Tools() []*contract.Tool {
	create := contract.MustNew(contract.Spec[DraftInput, Draft]{
		Name:        "create_payment_draft",
		Description: "Prepares a payment and returns its draft. It moves no money. Do not use it for a payment that already has a draft.",
		Effect:      sideeffect.Reversible,
		Recovery:    "Call discard_payment_draft.",
		Scopes:      []string{"payments:draft"},
		Handler:     b.create,
		Reconcile:   madeUnderKey[DraftInput, Draft](b),
		Examples:    []json.RawMessage{[]byte(`{"payee":"Acme GmbH","amount_cents":120000,"currency":"EUR"}`)},
	})
	discard := contract.MustNew(contract.Spec[DiscardInput, Draft]{
		Name:        "discard_payment_draft",
		Description: "Discards a draft so that it cannot be paid. Do not use it to take back a payment that was made.",
		Effect:      sideeffect.Reversible,
		Recovery:    "Call create_payment_draft with the same details.",
		Scopes:      []string{"payments:draft"},
		Idempotent:  true,
		Handler:     b.discard,
	})
	search := contract.MustNew(contract.Spec[SearchInput, SearchOutput]{
		Name:        "search_payments",
		Description: "Lists the payments that were made to a payee. Do not use it to find drafts.",
		Effect:      sideeffect.ReadOnly,
		Scopes:      []string{"payments:read"},
		Handler:     b.search,
	})
	submit := contract.MustNew(contract.Spec[SubmitInput, Payment]{
		Name:        "submit_payment",
		Description: "Pays an existing draft. Do not use it to create or change one.",
		Effect:      sideeffect.Irreversible,
		Scopes:      []string{"payments:submit"},
		Identity:    func(in SubmitInput) string { return strings.ToLower(in.DraftID) }, // A UUID has two cases.
		Check:       b.check,
		Describe:    b.describe,
		Handler:     b.submit,
		Reconcile:   madeUnderKey[SubmitInput, Payment](b),
		Timeout:     2 * time.Second,
	})
	return []*contract.Tool{create, discard, search, submit}
}

func (b *Bank) create(ctx context.Context, in DraftInput) (Draft, error) {
	body, err := json.Marshal(in)
	if err != nil {
		return Draft{}, err
	}
	return request[Draft](ctx, b, http.MethodPost, "/drafts", body)
}

func (b *Bank) discard(ctx context.Context, in DiscardInput) (Draft, error) {
	return request[Draft](ctx, b, http.MethodDelete, draftPath(in.DraftID), nil)
}

func (b *Bank) search(ctx context.Context, in SearchInput) (SearchOutput, error) {
	payments, err := request[[]Payment](ctx, b, http.MethodGet, "/payments?payee="+url.QueryEscape(in.Payee), nil)
	return SearchOutput{payments}, err
}

// check spares an approver a request that the bank would refuse.
func (b *Bank) check(ctx context.Context, in SubmitInput) error {
	draft, err := request[Draft](ctx, b, http.MethodGet, draftPath(in.DraftID), nil)
	switch {
	case err != nil:
		return err
	case draft.Discarded:
		return errors.Business("draft_discarded", "The draft was discarded.")
	case draft.Version != in.Version:
		return errors.Conflict("stale_version", fmt.Sprintf("The draft is at version %d.", draft.Version))
	}
	balance, err := request[int64](ctx, b, http.MethodGet, "/balances/"+url.PathEscape(draft.Currency), nil)
	if err == nil && balance < draft.AmountCents {
		return errors.Business("insufficient_funds", "The account holds only "+money(balance, draft.Currency)+".")
	}
	return err
}

func (b *Bank) describe(ctx context.Context, in SubmitInput) (string, error) {
	draft, err := request[Draft](ctx, b, http.MethodGet, draftPath(in.DraftID), nil)
	return fmt.Sprintf("Pay %s to %q", money(draft.AmountCents, draft.Currency), draft.Payee), err
}

func (b *Bank) submit(ctx context.Context, in SubmitInput) (Payment, error) {
	return request[Payment](ctx, b, http.MethodPost, fmt.Sprintf("%s/payments?version=%d", draftPath(in.DraftID), in.Version), nil)
}

// madeUnderKey asks the bank what it made under the operation's key. Finding
// nothing proves nothing, because the request may still be on its way.
func madeUnderKey[In, Out any](b *Bank) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, _ In) (Out, error) {
		out, err := request[Out](ctx, b, http.MethodGet, "/references/"+url.PathEscape(contract.OperationFrom(ctx)), nil)
		if errors.Is(err, errNotFound) {
			err = contract.ErrNoTrace
		}
		return out, err
	}
}

func draftPath(id string) string { return "/drafts/" + url.PathEscape(id) }

func money(cents int64, currency string) string {
	return message.NewPrinter(language.English).Sprintf("%d.%02d %s", cents/100, cents%100, currency)
}
