package contracttest_test

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

type refundInput struct {
	OrderID string `json:"order_id" description:"The order to refund."`
	Cents   int    `json:"cents" description:"How much to give back." minimum:"1"`
}

type refund struct {
	ID    string `json:"refund_id"`
	Cents int    `json:"cents"`
}

// till gives refunds of up to 50.00, and files them by operation.
type till struct {
	mu      sync.Mutex
	refunds map[string]refund
}

func newTill() *till { return &till{refunds: map[string]refund{}} }

func (s *till) state() any {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.refunds)
}

func (s *till) spec() contract.Spec[refundInput, refund] {
	return contract.Spec[refundInput, refund]{
		Name:        "refund_order",
		Description: "Gives money back for an order <in full or part>. Do not use it to cancel one.",
		Effect:      sideeffect.Irreversible,
		Scopes:      []string{"refunds"},
		Handler: func(ctx context.Context, in refundInput) (refund, error) {
			if in.Cents > 5000 {
				return refund{}, errors.Business("too_much", "At most 50.00 can be refunded.")
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			r := refund{fmt.Sprint("r", len(s.refunds)+1), in.Cents}
			s.refunds[contract.OperationFrom(ctx)] = r
			return r, nil
		},
		Reconcile: func(ctx context.Context, _ refundInput) (refund, error) {
			s.mu.Lock()
			defer s.mu.Unlock()
			if r, ok := s.refunds[contract.OperationFrom(ctx)]; ok {
				return r, nil
			}
			return refund{}, contract.ErrNoTrace
		},
	}
}

func (s *till) tool() *contract.Tool { return contract.MustNew(s.spec()) }

// witness is a test that keeps its failures to itself.
type witness struct {
	testing.TB
	text     strings.Builder
	cleanups []func()
}

func (w *witness) Errorf(format string, args ...any) { fmt.Fprintf(&w.text, format+"\n", args...) }
func (w *witness) Fatalf(format string, args ...any) { w.Errorf(format, args...); runtime.Goexit() }
func (w *witness) Failed() bool                      { return w.text.Len() > 0 }
func (w *witness) Cleanup(f func())                  { w.cleanups = append(w.cleanups, f) }

// failures runs a test, and returns the text of its failures.
func failures(t *testing.T, test func(testing.TB)) string {
	w := &witness{TB: t}
	var done sync.WaitGroup
	done.Go(func() { test(w) })
	done.Wait()
	for _, cleanup := range w.cleanups {
		cleanup()
	}
	return w.text.String()
}
