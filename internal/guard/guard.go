// Package guard turns a panic in other people's code into an error.
package guard

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
)

// Panic is a recovered panic. It wraps nothing, so that a panic with a
// classified error is never taken for that error's promise.
type Panic struct{ text string }

// Recovered describes the value of recover, with the stack of the panic.
func Recovered(value any) *Panic {
	return &Panic{fmt.Sprintf("panic: %v\n%s", value, debug.Stack())}
}

func (p *Panic) Error() string { return p.text }

// Do returns f's error, or its panic as one.
func Do(f func() error) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = Recovered(v)
		}
	}()
	return f()
}

// Log ignores a panic of the logger, which must not stop an outcome from being recorded.
func Log(ctx context.Context, log *slog.Logger, level slog.Level, message string, attrs ...any) {
	_ = Do(func() error {
		log.Log(ctx, level, message, attrs...)
		return nil
	})
}
