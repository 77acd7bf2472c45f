// Package retry makes calls to a store that may be slow, down or stuck, and
// computes the pauses between tries.
package retry

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/toolcontract/toolcontract/internal/guard"
)

// QuickTries is how many tries a waiting caller is kept for.
const QuickTries = 5

// tries gives each try of a store call a deadline of its own, so that one dead
// connection costs one try.
type tries struct {
	failed, timedOut int
}

// next makes one try. A panic counts as a failure.
func (t *tries) next(ctx context.Context, f func(context.Context) error) error {
	// The limit grows after each timeout, in case the store is only slow.
	ctx, cancel := context.WithTimeout(ctx, Doubled(2*time.Second, 30*time.Second, t.timedOut))
	defer cancel()
	err := guard.Do(func() error { return f(ctx) })
	if err != nil {
		t.failed++
		if ctx.Err() != nil {
			t.timedOut++
		}
	}
	return err
}

func (t *tries) pause() time.Duration { return Doubled(30*time.Millisecond, 2*time.Second, t.failed-1) }

// Do calls f until it succeeds, five times at most, or until ctx ends.
func Do(ctx context.Context, f func(context.Context) error) error {
	var t tries
	for {
		if err := t.next(ctx, f); err == nil || t.failed == QuickTries || !Sleep(ctx, t.pause()) {
			return err
		}
	}
}

// Keep calls f in the background until it succeeds, or until a try that began
// after span has failed. It then calls done with the last error. The end of ctx
// does not stop it: what happened must be recorded even if nobody is waiting.
//
// The channel is closed after done, or sooner once five tries have failed.
func Keep(ctx context.Context, span time.Duration, f func(context.Context) error, done func(error)) <-chan struct{} {
	ctx = context.WithoutCancel(ctx)
	began, tried := time.Now(), make(chan struct{})
	var t tries
	var try func()
	try = func() {
		isLast, awaited := time.Since(began) >= span, t.failed < QuickTries
		err := t.next(ctx, f)
		ended := err == nil || isLast
		if ended {
			done(err)
		}
		if awaited && (ended || t.failed == QuickTries) {
			close(tried)
		}
		if !ended {
			time.AfterFunc(t.pause(), try)
		}
	}
	go func() {
		growStack()
		try()
	}()
	return tried
}

// ErrAbandoned says that [Await] did not wait for an answer.
var ErrAbandoned = errors.New("the store did not answer")

// Await returns what f returns, or [ErrAbandoned] as soon as ctx ends, because
// some drivers ignore their context. f then runs on, and late, unless it is nil,
// is called once f has returned. A panic in f becomes an error.
func Await[T any](ctx context.Context, f func() (T, error), late func()) (T, error) {
	type answer struct {
		value T
		err   error
	}
	answers := make(chan answer)
	go func() {
		growStack()
		var a answer
		a.err = guard.Do(func() (err error) {
			a.value, err = f()
			return err
		})
		select {
		case answers <- a:
		case <-ctx.Done():
			if late != nil {
				late()
			}
		}
	}()
	select {
	case a := <-answers:
		return a.value, a.err
	case <-ctx.Done():
		var none T
		return none, fmt.Errorf("%w: %w", ErrAbandoned, ctx.Err())
	}
}

// Linger returns a context that ends d after ctx does.
func Linger(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(d, cancel) })
	return later, func() {
		stop()
		cancel()
	}
}
