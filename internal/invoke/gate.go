package invoke

import (
	"sync"
	"time"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/tool"
)

// Gate enforces one tool's limit. A nil Gate admits everything.
type Gate struct {
	limit tool.Limit
	*counts
}

type counts struct {
	mu      sync.Mutex
	running int
	// refilled is when the whole burst will be available again.
	refilled time.Time
}

// NewGate returns nil for the zero limit.
func NewGate(limit tool.Limit) *Gate { return (*Gate)(nil).With(limit) }

// With returns a Gate for another limit, which goes on with g's counts.
func (g *Gate) With(limit tool.Limit) *Gate {
	if limit == (tool.Limit{}) {
		return nil
	}
	if g == nil {
		return &Gate{limit, new(counts)}
	}
	return &Gate{limit, g.counts}
}

// Enter admits a call, which must then Leave or Cancel, or says when to try again.
func (g *Gate) Enter() *errors.Error {
	if g == nil {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.limit.Concurrent > 0 && g.running >= g.limit.Concurrent {
		return overLimit(errors.CodeTooManyConcurrentCalls, "This tool is running as many calls as it may. Nothing ran.", time.Second)
	}
	if wait := g.take(); wait > 0 {
		return overLimit(errors.CodeRateLimited, "This tool is being called too often. Nothing ran.", wait)
	}
	g.running++
	return nil
}

// Again reports whether the rate allows an admitted call one more run.
func (g *Gate) Again() bool {
	if g == nil {
		return true
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.take() <= 0
}

// Leave ends an admitted call.
func (g *Gate) Leave() {
	if g != nil {
		g.mu.Lock()
		g.running--
		g.mu.Unlock()
	}
}

// Cancel ends an admitted call that never ran, and gives its run back to the rate.
func (g *Gate) Cancel() {
	if g == nil {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.running--
	if g.limit.Calls > 0 {
		g.refilled = g.refilled.Add(-g.limit.Per / time.Duration(g.limit.Calls))
	}
}

// take uses up one run, or returns how long it is until there is one.
func (g *Gate) take() time.Duration {
	if g.limit.Calls == 0 {
		return 0
	}
	now := time.Now()
	if g.refilled.Before(now) {
		g.refilled = now
	}
	next := g.refilled.Add(g.limit.Per / time.Duration(g.limit.Calls))
	if wait := next.Sub(now) - g.limit.Per; wait > 0 {
		return wait
	}
	g.refilled = next
	return 0
}

func overLimit(code, message string, wait time.Duration) *errors.Error {
	err := errors.Dependency(code, message)
	err.RetryAfter = wait
	return err
}
