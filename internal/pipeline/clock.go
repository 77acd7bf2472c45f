package pipeline

import (
	"context"
	"time"

	"github.com/toolcontract/toolcontract/internal/operation"
)

// clock keeps a call's deadline, which moves when the call has had to wait.
type clock struct {
	parent   context.Context
	deadline time.Time
	// hasWaitedEnough says that the call will wait for no operation again.
	hasWaitedEnough bool

	storeCtx context.Context
	cancel   context.CancelFunc
}

// ctx returns the context for store calls. It outlasts the deadline a little, so
// that a call whose time is up can still note what it waits for.
func (c *clock) ctx() context.Context {
	if c.storeCtx == nil {
		c.storeCtx, c.cancel = context.WithDeadline(c.parent, c.deadline.Add(operation.Grace))
	}
	return c.storeCtx
}

// stop frees the context. A later call of ctx makes a new one.
func (c *clock) stop() {
	if c.cancel != nil {
		c.cancel()
	}
	c.storeCtx, c.cancel = nil, nil
}

func (c *clock) isOver() bool { return c.parent.Err() != nil || time.Until(c.deadline) <= 0 }

// pause runs wait, which may last until limit. If it ends sooner its time is given
// back, since a write that starts with little left would likely end unknown.
func (c *clock) pause(limit time.Time, wait func(context.Context) error) error {
	ctx, cancel := context.WithDeadline(c.parent, limit)
	defer cancel()
	from := time.Now()
	err := wait(ctx)
	c.stop()
	if err != nil && ctx.Err() != nil {
		c.deadline, c.hasWaitedEnough = time.Now(), true
		return nil
	}
	c.giveBack(time.Since(from))
	return err
}

// giveBack moves the deadline by time that was spent on an earlier operation.
func (c *clock) giveBack(d time.Duration) {
	c.stop()
	c.deadline = c.deadline.Add(d)
}
