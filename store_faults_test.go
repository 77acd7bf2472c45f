package toolcontract_test

import (
	"context"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

// This file injects faults into a rig's store. A fault picks its call by what that
// call reads or writes, so that no test depends on how many calls a step makes.

// storeCall makes the call that was intercepted.
type storeCall = func(context.Context) error

// callMatcher picks calls to the store by their method and argument.
type callMatcher func(method string, argument any) bool

func anyCall(string, any) bool { return true }

func anyWrite(method string, _ any) bool { return method == "Apply" }

func listsUnsettled(method string, _ any) bool { return method == "Unsettled" }

func readsRecords(_ string, argument any) bool {
	q, _ := argument.(store.Query)
	return namesAny(q.Operations, q.Keys, q.Intents)
}

func readsRequests(_ string, argument any) bool {
	q, _ := argument.(store.Query)
	return namesAny(q.Requests, q.RequestIntents)
}

func readsEntries(method string, argument any) bool {
	q, _ := argument.(store.Query)
	return method == "Entries" || q.Prefix != "" || namesAny(q.Entries)
}

func namesAny(lists ...[]string) bool {
	return slices.ContainsFunc(slices.Concat(lists...), func(name string) bool { return name != "" })
}

// writesClaim matches a change that stores a record as running.
func writesClaim(_ string, argument any) bool {
	change, _ := argument.(store.Change)
	return slices.ContainsFunc(change.Records, func(r store.Record) bool { return r.State == idempotency.Running })
}

// writesOutcome matches a change that stores a record as done, released or unknown.
func writesOutcome(_ string, argument any) bool {
	change, _ := argument.(store.Change)
	return slices.ContainsFunc(change.Records, func(r store.Record) bool { return r.State != idempotency.Running })
}

// intercepting calls around in place of each of the store's methods.
func intercepting(around func(method string, argument any, call func() (any, error)) (any, error)) func(*rig, *spec) {
	return func(r *rig, _ *spec) {
		r.config.Store = store.Intercept(r.config.Store, func(ctx context.Context, method string, argument any, call func(context.Context) (any, error)) (any, error) {
			return around(method, argument, func() (any, error) { return call(ctx) })
		})
	}
}

// onEach puts fault in place of every call that matches.
func onEach(matches callMatcher, fault func(ctx context.Context, do storeCall) error) func(*rig, *spec) {
	return func(r *rig, _ *spec) {
		r.config.Store = store.Intercept(r.config.Store, func(ctx context.Context, method string, argument any, call func(context.Context) (any, error)) (any, error) {
			if !matches(method, argument) {
				return call(ctx)
			}
			var answer any
			err := fault(ctx, func(ctx context.Context) (err error) {
				answer, err = call(ctx)
				return err
			})
			return answer, err
		})
	}
}

// onFirst puts fault in place of the first call that matches.
func onFirst(matches callMatcher, fault func(ctx context.Context, do storeCall) error) func(*rig, *spec) {
	var used atomic.Bool
	return onEach(func(method string, argument any) bool {
		return matches(method, argument) && used.CompareAndSwap(false, true)
	}, fault)
}

func deadConnection(ctx context.Context, _ storeCall) error {
	<-ctx.Done()
	return ctx.Err()
}

func deafDriver(ctx context.Context, do storeCall) error {
	time.Sleep(time.Hour)
	return do(context.WithoutCancel(ctx))
}

// storeFault asks fault about each record before it is written. An error fails the whole change.
func storeFault(fault func(store.Record) error) func(*rig, *spec) {
	return intercepting(func(_ string, argument any, call func() (any, error)) (any, error) {
		change, _ := argument.(store.Change)
		for _, record := range change.Records {
			if err := fault(record); err != nil {
				return nil, err
			}
		}
		return call()
	})
}

// outage fails some of the store's calls, from begin until end.
type outage struct{ matches atomic.Pointer[callMatcher] }

func (o *outage) begin(matches callMatcher) { o.matches.Store(&matches) }

func (o *outage) end() { o.matches.Store(nil) }

func (o *outage) install(r *rig, s *spec) {
	intercepting(func(method string, argument any, call func() (any, error)) (any, error) {
		if matches := o.matches.Load(); matches != nil && (*matches)(method, argument) {
			return nil, io.EOF
		}
		return call()
	})(r, s)
}
