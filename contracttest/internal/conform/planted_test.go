package conform_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest/internal/conform"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// plant gives a sound tool a fault if faulty is set, and otherwise its sound twin.
type plant func(s *shop, tool *spec, faulty bool)

type handler = func(context.Context, order) (receipt, error)

// first runs f before the handler.
func first(f func(in order, faulty bool) error) plant {
	return func(s *shop, tool *spec, faulty bool) {
		tool.Handler = func(ctx context.Context, in order) (receipt, error) {
			if err := f(in, faulty); err != nil {
				return receipt{}, err
			}
			return s.place(ctx, in)
		}
	}
}

// output lets f change the handler's receipt.
func output(f func(in order, out *receipt, faulty bool)) plant {
	return func(s *shop, tool *spec, faulty bool) {
		tool.Reconcile = nil
		tool.Handler = func(ctx context.Context, in order) (receipt, error) {
			out, err := s.place(ctx, in)
			f(in, &out, faulty)
			return out, err
		}
	}
}

// reconcile replaces Reconcile in the faulty tool alone.
func reconcile(f func(s *shop) handler) plant {
	return func(s *shop, tool *spec, faulty bool) {
		if faulty {
			tool.Reconcile = f(s)
		}
	}
}

func pick[T any](faulty bool, wrong, right T) T {
	if faulty {
		return wrong
	}
	return right
}

func use(...any) error { return nil }

var planted = []struct {
	name, rule string
	// smallest, if set, are the arguments that the report must give.
	smallest string
	plant    plant
}{
	{"absent optional is dereferenced", "no_panic", `{"item":"","quantity":0}`, first(func(in order, faulty bool) error {
		if faulty || in.Note != nil {
			return use(*in.Note)
		}
		return nil
	})},
	{"empty text is indexed", "no_panic", `{"item":"","quantity":0}`, first(func(in order, faulty bool) error {
		if faulty || in.Item != "" {
			return use(in.Item[0])
		}
		return nil
	})},
	{"division by the minimum", "no_panic", `{"item":"","quantity":0}`, first(func(in order, faulty bool) error {
		return use(100 / pick(faulty, in.Quantity, max(in.Quantity, 1)))
	})},
	{"off by one at the maximum", "no_panic", `{"item":"","quantity":100}`, first(func(in order, faulty bool) error {
		return use(make([]int, pick(faulty, 100, 101))[in.Quantity])
	})},
	{"enum value is forgotten", "no_panic", `{"item":"","quantity":0,"speed":"overnight"}`, first(func(in order, faulty bool) error {
		days := map[string]*int{"": new(5), "slow": new(5), "fast": new(2), "overnight": pick(faulty, nil, new(1))}
		return use(*days[in.Speed])
	})},
	{"bytes are taken for characters", "no_panic", `{"item":"é","quantity":0}`, first(func(in order, faulty bool) error {
		runes := []rune(in.Item)
		for i := range pick(faulty, len(in.Item), len(runes)) {
			_ = runes[i]
		}
		return nil
	})},
	{"empty list is indexed", "no_panic", `{"item":"","quantity":0,"tags":[]}`, first(func(in order, faulty bool) error {
		if pick(faulty, in.Tags != nil, len(in.Tags) > 0) {
			return use(in.Tags[0])
		}
		return nil
	})},
	{"long list overruns a buffer", "no_panic", `{"item":"","quantity":0,"tags":["","","","",""]}`, first(func(in order, faulty bool) error {
		buffer := make([]string, pick(faulty, 4, len(in.Tags)))
		return use(buffer[:len(in.Tags)])
	})},
	{"recursion is not expected", "no_panic", "", first(func(in order, faulty bool) error {
		if faulty && in.Gift != nil && in.Gift.Inside != nil {
			panic("a gift in a gift")
		}
		return nil
	})},
	{"goroutine exits", "no_panic", "", first(func(in order, faulty bool) error {
		if faulty && in.Speed == "fast" {
			runtime.Goexit()
		}
		return nil
	})},
	{"Describe panics", "no_panic", "", func(_ *shop, tool *spec, faulty bool) {
		tool.Describe = func(_ context.Context, in order) (string, error) {
			return "Order " + in.Item[:pick(faulty, 3, min(len(in.Item), 3))], nil
		}
	}},

	{"plain error for a long text", "errors_classified", `{"item":"","note":"` + strings.Repeat("a", 256) + `","quantity":0}`,
		first(func(in order, faulty bool) error {
			if in.Note != nil && len(*in.Note) > 255 {
				return pick[error](faulty, errors.New("value too long for column"), errors.Validation("long_note", "The note is too long."))
			}
			return nil
		})},
	{"kind is lost in wrapping", "errors_classified", `{"item":"","quantity":51}`, first(func(in order, faulty bool) error {
		if in.Quantity > 50 {
			return fmt.Errorf(pick(faulty, "placing: %v", "placing: %w"), errSoldOut)
		}
		return nil
	})},
	{"nil pointer as an error", "errors_classified", "", first(func(_ order, faulty bool) error {
		return pick[error](faulty, (*errors.Error)(nil), nil)
	})},
	{"Check gives a plain error", "errors_classified", "", func(_ *shop, tool *spec, faulty bool) {
		tool.Check = func(_ context.Context, in order) error { return pick(in.Quantity == 0, errors.New("none"), nil) }
		tool.Classify = pick(faulty, nil, func(error) *errors.Error { return errSoldOut })
	}},

	{"status outside its enum", "output_fits_schema", `{"item":"","quantity":0,"speed":"fast"}`, output(func(in order, out *receipt, faulty bool) {
		if in.Speed == "fast" {
			out.Status = pick(faulty, "express", "shipped")
		}
	})},
	{"infinite number", "output_fits_schema", `{"item":"","quantity":0}`, output(func(in order, out *receipt, faulty bool) {
		out.Each = 10 / float64(pick(faulty, in.Quantity, max(in.Quantity, 1)))
	})},

	{"example is refused as invalid", "examples_work", `{"item":"teapot","quantity":3}`, first(func(in order, faulty bool) error {
		if faulty && !strings.HasPrefix(in.Item, "sku-") {
			return errors.Validation("bad_item", "An item starts with sku-.")
		}
		return nil
	})},

	{"sleep ignores the context", "ends_with_context", "", func(s *shop, tool *spec, faulty bool) {
		tool.Handler = func(ctx context.Context, in order) (receipt, error) {
			if err := ctx.Err(); err != nil {
				return receipt{}, err
			}
			select {
			case <-time.After(1500 * time.Millisecond):
			case <-pick(faulty, s.done, ctx.Done()):
			}
			return s.place(ctx, in)
		}
	}},
	{"one value blocks for ever", "ends_with_context", "", func(s *shop, tool *spec, faulty bool) {
		tool.Handler = func(ctx context.Context, in order) (receipt, error) {
			if in.Speed == "overnight" {
				<-pick(faulty, s.done, ctx.Done())
				return receipt{}, context.Canceled
			}
			return s.place(ctx, in)
		}
	}},

	{"Describe counts its calls", "approval_holds", "", func(_ *shop, tool *spec, faulty bool) {
		var quotes atomic.Int32
		tool.Describe = func(_ context.Context, in order) (string, error) {
			return fmt.Sprint("Order ", in.Item, pick(faulty, quotes.Add(1), 0)), nil
		}
	}},

	{"read writes for one value", "read_only_changes_nothing", `{"item":"","quantity":0,"speed":"fast"}`, func(s *shop, tool *spec, faulty bool) {
		tool.Effect, tool.Reconcile = sideeffect.ReadOnly, nil
		tool.Handler = func(ctx context.Context, in order) (receipt, error) {
			if faulty && in.Speed == "fast" {
				s.add(ctx, in)
			}
			return receiptOf(0), nil
		}
	}},
	{"Check reserves", "hooks_change_nothing", "", func(s *shop, tool *spec, faulty bool) {
		tool.Check = func(ctx context.Context, in order) error {
			if faulty {
				s.add(ctx, in)
			}
			return nil
		}
	}},

	{"refusal after the write", "failure_has_no_effect", `{"item":"","quantity":91}`, func(s *shop, tool *spec, faulty bool) {
		tool.Handler = func(ctx context.Context, in order) (receipt, error) {
			if faulty && in.Quantity > 90 {
				s.add(ctx, in)
			}
			return s.place(ctx, in)
		}
	}},
	{"cancellation is called not applied", "failure_has_no_effect", "", func(s *shop, tool *spec, faulty bool) {
		tool.Handler = func(ctx context.Context, in order) (receipt, error) {
			out, err := s.place(ctx, in)
			if ctx.Err() != nil {
				err = errors.Dependency("timeout", "No answer.").Wrap(pick(faulty, contract.ErrNotApplied, ctx.Err()))
			}
			return out, err
		}
	}},

	{"Identity is random", "repeated_key_has_one_effect", "", randomIdentity},
	{"Identity is random, in a race", "concurrent_key_has_one_effect", "", randomIdentity},

	{"Idempotent ignores the key", "idempotent_reruns_harmless", "", func(s *shop, tool *spec, faulty bool) {
		tool.Idempotent, tool.Handler = true, pick(faulty, s.place, once(s, true))
	}},
	{"Idempotent looks and then writes", "idempotent_reruns_harmless", "", func(s *shop, tool *spec, faulty bool) {
		tool.Idempotent, tool.Handler = true, once(s, !faulty)
	}},

	{"Reconcile always denies", "reconcile_finds_effect", "", reconcile(func(*shop) handler {
		return func(context.Context, order) (receipt, error) { return receipt{}, contract.ErrNotApplied }
	})},
	{"Reconcile looks under the wrong key", "reconcile_finds_effect", "", reconcile(func(s *shop) handler {
		return func(_ context.Context, in order) (receipt, error) {
			return s.find(func(r row) bool { return r.key == in.Item })
		}
	})},
	{"Reconcile gives another receipt", "reconcile_finds_effect", "", reconcile(byItem)},
	{"Reconcile gives an empty receipt", "reconcile_finds_effect", "", reconcile(func(s *shop) handler {
		return func(ctx context.Context, in order) (receipt, error) {
			_, err := s.status(ctx, in)
			return receipt{}, err
		}
	})},
	{"Reconcile does it again", "reconcile_finds_effect", "", reconcile(func(s *shop) handler { return s.place })},
	{"Reconcile always affirms", "reconcile_invents_nothing", "", reconcile(func(*shop) handler {
		return func(context.Context, order) (receipt, error) { return receiptOf(0), nil }
	})},
	{"Reconcile takes an equal order for this one", "reconcile_invents_nothing", "", reconcile(byItem)},
	{"Reconcile does the work", "reconcile_invents_nothing", "", reconcile(func(s *shop) handler { return once(s, true) })},

	{"Idempotent ignores the key for one value", "idempotent_reruns_harmless", `{"item":"","quantity":90}`, func(s *shop, tool *spec, faulty bool) {
		keyed := once(s, true)
		tool.Idempotent, tool.Handler = true, func(ctx context.Context, in order) (receipt, error) {
			in.Quantity = min(in.Quantity, 90)
			return pick(faulty && in.Quantity == 90, s.place, keyed)(ctx, in)
		}
	}},
	{"Idempotent forgets the key when it fails", "idempotent_reruns_harmless", "", func(s *shop, tool *spec, faulty bool) {
		keyed := once(s, true)
		tool.Idempotent, tool.Handler = true, func(ctx context.Context, in order) (receipt, error) {
			if in.Speed != "fast" {
				return keyed(ctx, in)
			}
			_, _ = pick(faulty, s.place, keyed)(ctx, in)
			return receipt{}, errors.Dependency("no_answer", "The courier did not answer.")
		}
	}},
	{"Reconcile overlooks empty lists", "reconcile_finds_effect", `{"item":"","quantity":0,"tags":[]}`, reconcile(func(s *shop) handler {
		return func(ctx context.Context, in order) (receipt, error) {
			if in.Tags != nil && len(in.Tags) == 0 {
				return receipt{}, contract.ErrNotApplied
			}
			return s.status(ctx, in)
		}
	})},
	{"Reconcile knows the latest order alone", "reconcile_finds_effect", "", reconcile(func(s *shop) handler { return s.ifLatest })},
	{"Idempotent knows the latest key alone", "idempotent_reruns_harmless", "", func(s *shop, tool *spec, faulty bool) {
		var mu sync.Mutex
		tool.Idempotent, tool.Handler = true, func(ctx context.Context, in order) (receipt, error) {
			mu.Lock()
			defer mu.Unlock()
			if out, err := pick(faulty, s.ifLatest, s.status)(ctx, in); err == nil {
				return out, nil
			}
			return s.place(ctx, in)
		}
	}},
	{"Idempotent gives a rerun no receipt", "idempotent_reruns_harmless", "", func(s *shop, tool *spec, faulty bool) {
		keyed := once(s, true)
		tool.Idempotent, tool.Handler = true, func(ctx context.Context, in order) (receipt, error) {
			if _, err := s.status(ctx, in); faulty && err == nil {
				return receipt{ID: "none", Status: "placed"}, nil
			}
			return keyed(ctx, in)
		}
	}},
	{"Reconcile never returns", "reconcile_finds_effect", "", reconcile(func(s *shop) handler {
		return func(context.Context, order) (receipt, error) { <-s.done; return receipt{}, contract.ErrNoTrace }
	})},
	{"sleep outlasts a short Timeout", "ends_with_context", "", func(s *shop, tool *spec, faulty bool) {
		tool.Timeout, tool.Handler = 50*time.Millisecond, func(ctx context.Context, in order) (receipt, error) {
			if in.Speed == "fast" {
				select {
				case <-time.After(700 * time.Millisecond):
				case <-pick(faulty, s.done, ctx.Done()):
				}
			}
			return s.place(ctx, in)
		}
	}},
	{"batch is refused halfway", "failure_has_no_effect", "", func(s *shop, tool *spec, faulty bool) {
		tool.Handler = func(ctx context.Context, in order) (receipt, error) {
			if i := slices.Index(in.Tags, ""); i >= 0 {
				if faulty && i > 0 {
					s.add(ctx, in)
				}
				return receipt{}, errors.Validation("empty_tag", "A tag is empty.")
			}
			return s.place(ctx, in)
		}
	}},
}

func randomIdentity(_ *shop, tool *spec, faulty bool) {
	tool.Identity = func(in order) string { return pick(faulty, uuid.NewString(), in.Item) }
}

func byItem(s *shop) handler {
	return func(_ context.Context, in order) (receipt, error) {
		return s.find(func(r row) bool { return r.item == in.Item })
	}
}

// ifLatest finds an order only while no other has followed it.
func (s *shop) ifLatest(ctx context.Context, _ order) (receipt, error) {
	return s.find(func(r row) bool { return r.key == contract.OperationFrom(ctx) && r == s.rows[len(s.rows)-1] })
}

// once places an order unless its key is known, with or without a lock around both steps.
func once(s *shop, locked bool) handler {
	var mu sync.Mutex
	return func(ctx context.Context, in order) (receipt, error) {
		if locked {
			mu.Lock()
			defer mu.Unlock()
		}
		if out, err := s.status(ctx, in); err == nil {
			return out, nil
		}
		if !locked {
			time.Sleep(time.Millisecond)
		}
		return s.place(ctx, in)
	}
}

func TestPlantedFaultsAreCaughtAndTheirSoundTwinsPass(t *testing.T) {
	for _, c := range planted {
		for _, faulty := range []bool{true, false} {
			t.Run(c.name+pick(faulty, "", ", sound"), func(t *testing.T) {
				t.Parallel()
				synctest.Test(t, func(t *testing.T) {
					s, tool, options := newShop(t)
					c.plant(s, &tool, faulty)
					if !faulty {
						outcomes := check(t, contract.MustNew(tool), options)
						requireNoFailure(t, outcomes)
						requireStatus(t, outcomes, conform.Passed, c.rule)
						return
					}
					outcome := checkRule(t, contract.MustNew(tool), options, c.rule)
					require.Equal(t, conform.Failed, outcome.Status, outcome.Report)
					require.Contains(t, outcome.Report, "breaks the rule "+c.rule)
					require.Contains(t, outcome.Report, "arguments: "+c.smallest)
				})
			})
		}
	}
}
