// Package bank is a small bank served over HTTP on loopback, and the tools that
// an agent uses it through.
//
// The bank deduplicates nothing: it pays a draft as often as it is asked to.
// That a payment is made once is the doing of the contracts in tools.go.
package bank

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/google/uuid"
)

// Draft is a payment that has been prepared and not made.
type Draft struct {
	ID          string `json:"draft_id" format:"uuid"`
	Version     int    `json:"version"`
	Payee       string `json:"payee"`
	AmountCents int64  `json:"amount_cents"`
	Currency    string `json:"currency"`
	Discarded   bool   `json:"discarded"`
}

// Payment is money that has left the account.
type Payment struct {
	ID          string `json:"payment_id"`
	DraftID     string `json:"draft_id" format:"uuid"`
	Payee       string `json:"payee"`
	AmountCents int64  `json:"amount_cents"`
	Currency    string `json:"currency"`
}

// Books is all that the bank has written down.
type Books struct {
	Drafts   []Draft
	Payments []Payment
}

const openingBalanceCents = 10_000_00

// Bank is the running server.
type Bank struct {
	url    string
	server http.Server

	mu         sync.Mutex
	books      Books
	references map[string]any // what was made under each reference
	closed     bool
	hold       *hold
}

type hold struct{ release, committed chan struct{} }

// Start serves a bank with 10,000.00 in each currency. Close it when done.
func Start() (*Bank, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	b := &Bank{url: "http://" + listener.Addr().String(), references: map[string]any{}}
	mux := http.NewServeMux()
	mux.Handle("POST /drafts", b.route(b.createDraft))
	mux.Handle("GET /drafts/{id}", b.route(b.readDraft))
	mux.Handle("DELETE /drafts/{id}", b.route(b.discardDraft))
	mux.Handle("GET /balances/{currency}", b.route(b.readBalance))
	mux.Handle("GET /references/{reference}", b.route(b.readReference))
	mux.Handle("GET /payments", b.route(b.searchPayments))
	mux.Handle("POST /drafts/{id}/payments", b.held(b.route(b.pay)))
	b.server.Handler = mux
	go func() { _ = b.server.Serve(listener) }() // It ends with Close.
	return b, nil
}

// Close stops the server.
func (b *Bank) Close() { _ = b.server.Close() }

// Books returns the bank's own record.
func (b *Bank) Books() Books {
	b.mu.Lock()
	defer b.mu.Unlock()
	return Books{slices.Clone(b.books.Drafts), slices.Clone(b.books.Payments)}
}

// SetMaintenance makes the bank refuse every request, or serve again.
func (b *Bank) SetMaintenance(on bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = on
}

// HoldNextPayment keeps the next payment waiting, whether or not its sender
// does, until commit is called. commit returns when it has been made.
func (b *Bank) HoldNextPayment() (commit func()) {
	h := &hold{make(chan struct{}), make(chan struct{})}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.hold = h
	return func() { close(h.release); <-h.committed }
}

func (b *Bank) held(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		b.mu.Lock()
		h := b.hold
		b.hold = nil
		b.mu.Unlock()
		if h != nil {
			<-h.release
			defer close(h.committed)
		}
		next.ServeHTTP(w, r)
	})
}

// route serves one endpoint under the lock, and files what it made under the request's reference.
func (b *Bank) route(endpoint func(*http.Request) (status int, body any)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		b.mu.Lock()
		defer b.mu.Unlock()
		status, body := http.StatusServiceUnavailable, any("The bank is closed for maintenance.")
		if !b.closed {
			status, body = endpoint(r)
		}
		if status == http.StatusCreated {
			b.references[r.Header.Get("Reference")] = body
		}
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body) // The client may have left.
	})
}

func (b *Bank) createDraft(r *http.Request) (int, any) {
	draft := Draft{ID: uuid.NewString(), Version: 1}
	if err := json.NewDecoder(r.Body).Decode(&draft); err != nil {
		return http.StatusBadRequest, err.Error()
	}
	b.books.Drafts = append(b.books.Drafts, draft)
	return http.StatusCreated, draft
}

func (b *Bank) draft(r *http.Request) *Draft {
	if i := slices.IndexFunc(b.books.Drafts, func(d Draft) bool { return d.ID == r.PathValue("id") }); i >= 0 {
		return &b.books.Drafts[i]
	}
	return nil
}

func (b *Bank) readDraft(r *http.Request) (int, any) {
	if d := b.draft(r); d != nil {
		return http.StatusOK, *d
	}
	return http.StatusNotFound, "There is no such draft."
}

func (b *Bank) discardDraft(r *http.Request) (int, any) {
	if d := b.draft(r); d != nil && !d.Discarded {
		d.Discarded, d.Version = true, d.Version+1
	}
	return b.readDraft(r)
}

func (b *Bank) balance(currency string) int64 {
	cents := int64(openingBalanceCents)
	for _, p := range b.books.Payments {
		if p.Currency == currency {
			cents -= p.AmountCents
		}
	}
	return cents
}

func (b *Bank) readBalance(r *http.Request) (int, any) {
	return http.StatusOK, b.balance(r.PathValue("currency"))
}

func (b *Bank) readReference(r *http.Request) (int, any) {
	if made, ok := b.references[r.PathValue("reference")]; ok {
		return http.StatusOK, made
	}
	return http.StatusNotFound, "Nothing was made under this reference."
}

func (b *Bank) searchPayments(r *http.Request) (int, any) {
	return http.StatusOK, slices.DeleteFunc(slices.Clone(b.books.Payments), func(p Payment) bool {
		return !strings.Contains(strings.ToLower(p.Payee), strings.ToLower(r.FormValue("payee")))
	})
}

// pay checks the version where it writes, and never whether the draft was paid before.
func (b *Bank) pay(r *http.Request) (int, any) {
	switch d := b.draft(r); {
	case d == nil:
		return b.readDraft(r)
	case d.Discarded || fmt.Sprint(d.Version) != r.FormValue("version"):
		return http.StatusConflict, "The draft has changed."
	case d.AmountCents > b.balance(d.Currency):
		return http.StatusPaymentRequired, "The account does not cover this payment."
	default:
		p := Payment{fmt.Sprintf("pay_%d", len(b.books.Payments)+1), d.ID, d.Payee, d.AmountCents, d.Currency}
		b.books.Payments = append(b.books.Payments, p)
		return http.StatusCreated, p
	}
}
