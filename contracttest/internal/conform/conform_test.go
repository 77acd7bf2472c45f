package conform_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest/internal/conform"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

func requireAllPass(t *testing.T, outcomes map[string]conform.Outcome) {
	t.Helper()
	requireStatus(t, outcomes, conform.Passed, slices.Collect(maps.Keys(outcomes))...)
}

func TestEverySortOfSoundToolPassesEveryRule(t *testing.T) {
	for name, change := range map[string]func(*shop, *spec, *conform.Options){
		"plain":       func(*shop, *spec, *conform.Options) {},
		"no examples": func(_ *shop, tool *spec, _ *conform.Options) { tool.Examples = nil },
		"reversible, under another policy": func(_ *shop, tool *spec, _ *conform.Options) {
			tool.Effect, tool.Scopes = sideeffect.Reversible, nil
		},
		"limited and retried": func(_ *shop, tool *spec, _ *conform.Options) {
			tool.Limit, tool.Retry = contract.Limit{Calls: 1, Per: time.Hour, Concurrent: 1}, contract.Retry{Attempts: 5, Backoff: time.Hour}
		},
		"consent by amount": func(_ *shop, tool *spec, _ *conform.Options) {
			tool.Consent = func(in order) sideeffect.Consent { return sideeffect.NoConsent + sideeffect.Consent(in.Quantity%3) }
		},
		"authorised by role and tenant": func(_ *shop, tool *spec, o *conform.Options) {
			o.Callers = []contract.Caller{{ID: "eve"}, {ID: "ann", Tenant: "acme", Role: "buyer"}}
			tool.Authorize = func(_ context.Context, c contract.Caller, _ order) error {
				return pick(c.Tenant == "acme" && c.Role == "buyer", nil, errors.New("no"))
			}
		},
		"counts on its Identity": func(s *shop, tool *spec, _ *conform.Options) {
			tool.Identity, tool.Reconcile = func(in order) string { return in.Item }, byItem(s)
			tool.Handler = func(ctx context.Context, in order) (receipt, error) {
				if _, err := byItem(s)(ctx, in); err == nil {
					return receipt{}, errors.New("unique constraint violated")
				}
				return s.place(ctx, in)
			}
		},
		"takes each item once": func(s *shop, tool *spec, _ *conform.Options) {
			tool.Check = func(ctx context.Context, in order) error {
				_, err := byItem(s)(ctx, in)
				return pick[error](err == nil, errors.Conflict("exists", "It was ordered before."), nil)
			}
		},
		"classified by the Executor": func(s *shop, tool *spec, o *conform.Options) {
			o.Classify = func(error) *errors.Error { return errSoldOut }
			first(func(in order, _ bool) error { return pick(in.Quantity == 0, errors.New("none"), nil) })(s, tool, false)
		},
		"slow to show an effect": func(s *shop, tool *spec, _ *conform.Options) {
			var asked sync.Map
			tool.Reconcile = func(ctx context.Context, in order) (receipt, error) {
				since, _ := asked.LoadOrStore(contract.OperationFrom(ctx), time.Now())
				if time.Since(since.(time.Time)) < 300*time.Millisecond {
					return receipt{}, contract.ErrNoTrace
				}
				out, err := s.status(ctx, in)
				out.Status = "shipped"
				return out, err
			}
		},
		"lands after its caller gave up": func(s *shop, tool *spec, _ *conform.Options) {
			tool.Check = func(context.Context, order) error { time.Sleep(6 * time.Millisecond); return nil }
			tool.Handler = func(ctx context.Context, in order) (out receipt, err error) {
				if err := ctx.Err(); err != nil || in.Quantity > 90 {
					return out, cmp.Or[error](err, errSoldOut)
				}
				answer := make(chan receipt, 1)
				time.AfterFunc(13*time.Millisecond, func() { answer <- s.add(ctx, in) })
				select {
				case out = <-answer:
				case <-ctx.Done():
				}
				return out, ctx.Err()
			}
		},
		"stalled once by the machine": func(s *shop, tool *spec, _ *conform.Options) {
			var stalled atomic.Bool
			first(func(order, bool) error {
				time.Sleep(pick(stalled.Swap(true), time.Millisecond, 2010*time.Millisecond))
				return nil
			})(s, tool, false)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				s, tool, options := newShop(t)
				change(s, &tool, &options)
				requireAllPass(t, check(t, contract.MustNew(tool), options))
			})
		})
	}
}

func TestNarrowedToolsAreCheckedThroughTheirParents(t *testing.T) {
	narrow := func(tool spec, check func(context.Context, order) error) *contract.Tool {
		fast := toolset.MustNarrow(contract.MustNew(tool), toolset.Narrowing[order]{
			Name: "rush_order", Description: "Rushes.", Fixed: map[string]any{"speed": "fast"}, Check: check,
		})
		return toolset.MustNarrow(fast, toolset.Narrowing[order]{
			Name: "rush_few", Description: "Rushes a few.", Tighten: []byte(`{"properties":{"quantity":{"minimum":1}}}`),
		})
	}
	_, tool, options := newShop(t)
	requireAllPass(t, check(t, narrow(tool, func(_ context.Context, in order) error { return use(1 / in.Quantity) }), options))

	outcome := checkRule(t, narrow(tool, func(_ context.Context, in order) error { return use(*in.Note) }), options, "no_panic")
	require.Contains(t, outcome.Report, "the narrowing's Check ended in a panic")
}

type raw = contract.Spec[json.RawMessage, json.RawMessage]

func echo(schema string) *contract.Tool {
	return contract.MustNew(raw{
		Name: "echo", Effect: sideeffect.ReadOnly, InputSchema: []byte(schema),
		Handler: func(_ context.Context, in json.RawMessage) (json.RawMessage, error) { return in, nil },
	})
}

func TestNearMissesThatReachAHandlerAreCaught(t *testing.T) {
	strict, loose := echo(`{"properties":{"n":{"maximum":5}}}`), echo(`{"properties":{"n":{"maximum":6}}}`)
	requireAllPass(t, check(t, strict, conform.Options{State: func() any { return nil }}))

	outcome := checkRule(t, strict, conform.Options{Fresh: func() *contract.Tool { return loose }}, "invalid_arguments_refused")
	require.Equal(t, conform.Failed, outcome.Status)
	require.Contains(t, outcome.Report, `arguments: {"n":6}`)
}

func TestRulesThatWereNotExercisedAreUntested(t *testing.T) {
	effects := []string{"repeated_key_has_one_effect", "concurrent_key_has_one_effect", "reconcile_finds_effect"}
	t.Run("no state", func(t *testing.T) {
		_, tool, _ := newShop(t)
		requireStatus(t, check(t, contract.MustNew(tool), conform.Options{}), conform.Untested, append(effects, "failure_has_no_effect")...)
	})
	t.Run("state that shows nothing", func(t *testing.T) {
		_, tool, _ := newShop(t)
		outcomes := check(t, contract.MustNew(tool), conform.Options{State: func() any { return 0 }})
		requireStatus(t, outcomes, conform.Untested, append(effects, "failure_has_no_effect")...)
	})
	t.Run("no success", func(t *testing.T) {
		s, tool, options := newShop(t)
		first(func(order, bool) error { return errSoldOut })(s, &tool, false)
		options.Fixtures = func() map[string]any { return map[string]any{"itme": "in stock"} }
		outcomes := check(t, contract.MustNew(tool), options)
		require.Contains(t, outcomes["output_fits_schema"].Report, `the fixtures ["itme"] match no property`)
		requireStatus(t, outcomes, conform.Untested, append(effects, "output_fits_schema", "examples_work")...)
		require.Contains(t, outcomes["output_fits_schema"].Report, "sold_out")
	})
	t.Run("handler never reached", func(t *testing.T) {
		_, tool, options := newShop(t)
		tool.Authorize = func(context.Context, contract.Caller, order) error { return errors.New("no") }
		requireStatus(t, check(t, contract.MustNew(tool), options), conform.Untested, "no_panic", "errors_classified", "ends_with_context")
	})
	t.Run("no arguments", func(t *testing.T) {
		for _, outcome := range check(t, echo(`{"required":["a"],"properties":{"a":false}}`), conform.Options{State: func() any { return 0 }}) {
			require.Equal(t, conform.Untested, outcome.Status)
			require.Contains(t, outcome.Report, "no valid arguments could be made")
		}
	})
}

func TestAnUntestedRuleNamesTheOptionThatIsMissing(t *testing.T) {
	for want, change := range map[string]func(*shop, *spec, *conform.Options){
		"contracttest.WithState(":         func(_ *shop, _ *spec, o *conform.Options) { o.State = nil },
		"WithState return what this tool": func(_ *shop, _ *spec, o *conform.Options) { o.State = func() any { return 0 } },
		`contracttest.WithFixtures(func() map[string]any { return map[string]any{"item": ...`: func(s *shop, tool *spec, _ *conform.Options) {
			first(func(order, bool) error { return errSoldOut })(s, tool, false)
		},
		"contracttest.WithCallers(": func(_ *shop, tool *spec, _ *conform.Options) {
			tool.Authorize = func(context.Context, contract.Caller, order) error { return errors.New("no") }
		},
		"WithFreshTool": func(s *shop, tool *spec, _ *conform.Options) {
			var sold atomic.Bool
			first(func(order, bool) error { return pick[error](sold.Swap(true), errSoldOut, nil) })(s, tool, false)
		},
	} {
		s, tool, options := newShop(t)
		change(s, &tool, &options)
		outcome := checkRule(t, contract.MustNew(tool), options, "repeated_key_has_one_effect")
		require.Equal(t, conform.Untested, outcome.Status, want)
		require.Contains(t, outcome.Report, want)
	}
}

func TestARuleAboutWhatAWorkingToolNeverDoesIsNotUntested(t *testing.T) {
	var runs atomic.Int64
	tool := raw{
		Name: "count", Effect: sideeffect.Irreversible, InputSchema: []byte(`{"type":"object"}`),
		Consent: func(json.RawMessage) sideeffect.Consent { return sideeffect.NoConsent },
		Handler: func(_ context.Context, in json.RawMessage) (json.RawMessage, error) { runs.Add(1); return in, nil },
	}
	options := conform.Options{State: func() any { return runs.Load() }}
	outcomes := check(t, contract.MustNew(tool), options)
	requireStatus(t, outcomes, conform.Unneeded, "approval_holds", "failure_has_no_effect")
	for _, outcome := range outcomes {
		require.NotEqual(t, conform.Untested, outcome.Status, outcome.Report)
	}

	tool.Check = func(context.Context, json.RawMessage) error { return errSoldOut }
	requireStatus(t, check(t, contract.MustNew(tool), options), conform.Untested, "approval_holds")
}

func TestFixturesAndFreshToolsReachWhatIsUsedUp(t *testing.T) {
	// stocked is a tool that sells each item of a stock once.
	stocked := func(t *testing.T, stock *sync.Map) (*contract.Tool, conform.Options) {
		s, tool, options := newShop(t)
		tool.Identity = func(in order) string { return in.Item }
		first(func(in order, _ bool) error {
			_, had := stock.LoadAndDelete(in.Item)
			return pick[error](had, nil, errSoldOut)
		})(s, &tool, false)
		return contract.MustNew(tool), options
	}
	t.Run("a new fixture for each case", func(t *testing.T) {
		var stock sync.Map
		tool, options := stocked(t, &stock)
		n := 0
		options.Fixtures = func() map[string]any {
			n++
			stock.Store(fmt.Sprint("sku", n), true)
			return map[string]any{"item": fmt.Sprint("sku", n), "/gift/to": "me@example.invalid"}
		}
		requireAllPass(t, check(t, tool, options))
	})
	t.Run("a reset for each case", func(t *testing.T) {
		var stock sync.Map
		tool, options := stocked(t, &stock)
		options.Fresh = func() *contract.Tool { stock.Store("teapot", true); return tool }
		requireAllPass(t, check(t, tool, options))
	})
}

func TestMistakenOptionsAreNotBlamedOnTheTool(t *testing.T) {
	fixture := func(key string, value any) func(*conform.Options) {
		return func(o *conform.Options) { o.Fixtures = func() map[string]any { return map[string]any{key: value} } }
	}
	for want, change := range map[string]func(*conform.Options){
		"the fixtures break the input schema": fixture("item", 7),
		`the fixture "item": `:                fixture("item", func() {}),
		"must return a tool named":            func(o *conform.Options) { o.Fresh = func() *contract.Tool { return nil } },
		"returned a function": func(o *conform.Options) {
			state := o.State
			o.State = func() any { return state }
		},
		"two answers with no call between them": func(o *conform.Options) {
			n := 0
			o.State = func() any { n++; return n }
		},
	} {
		_, tool, options := newShop(t)
		change(&options)
		outcome := checkRule(t, contract.MustNew(tool), options, "failure_has_no_effect")
		require.Equal(t, conform.Failed, outcome.Status, want)
		require.Contains(t, outcome.Report, want)
	}
}

func TestEqualSeedsMakeEqualCalls(t *testing.T) {
	calls := func(seed uint64) (calls []string) {
		s, tool, _ := newShop(t)
		first(func(in order, _ bool) error {
			text, err := json.Marshal(in)
			calls = append(calls, string(text))
			return err
		})(s, &tool, false)
		synctest.Test(t, func(t *testing.T) { check(t, contract.MustNew(tool), conform.Options{Seed: seed}) })
		return calls
	}
	require.Equal(t, calls(1), calls(1))
	require.NotEqual(t, calls(1), calls(2))
}

func TestCasesThatWereLeftOutAreOwnedUpTo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, tool, options := newShop(t)
		options.Cases = 3
		require.Contains(t, checkRule(t, contract.MustNew(tool), options, "no_panic").Report, "raise WithCases")

		options.Cases = 0
		first(func(order, bool) error { time.Sleep(500 * time.Millisecond); return nil })(s, &tool, false)
		require.Contains(t, checkRule(t, contract.MustNew(tool), options, "no_panic").Report, "the tool is slow")
	})
}

func TestALockThatAPanicLeftHeldDoesNotHangTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, tool, options := newShop(t)
		lock := make(chan struct{}, 1)
		locked := func(f func()) {
			select {
			case lock <- struct{}{}:
				f()
				<-lock
			case <-s.done:
			}
		}
		first(func(in order, _ bool) error { locked(func() { _ = in.Item[0] }); return nil })(s, &tool, false)
		options.State = func() (rows any) { locked(func() { rows = len(s.rows) }); return rows }

		outcomes := check(t, contract.MustNew(tool), options)
		requireStatus(t, outcomes, conform.Failed, "no_panic")
		requireStatus(t, outcomes, conform.Untested, "repeated_key_has_one_effect")
	})
}
