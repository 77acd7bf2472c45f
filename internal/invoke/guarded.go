package invoke

import (
	"context"
	"sync/atomic"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/tool"
)

// Guard is a hook that can only refuse a call, with the refusal that stands for its unclassified errors.
type Guard struct {
	Hook      tool.Func
	Otherwise *errors.Error
}

// Guarded runs the guards in order and then the handler, all on one goroutine.
// That spares a hand-over for each guard, which costs more than most hooks do.
// It is only for reads, since nothing can be recorded between the guards and the handler.
func (v Invocation) Guarded(guards []Guard, in *Input) Outcome {
	if len(guards) == 0 {
		return v.Once(in.Value(), nil)
	}
	chain := &chain{handler: v.Tool.Handler}
	chain.links = chain.room[:0]
	hookScope := v.Scope
	hookScope.Family = nil
	for _, g := range guards {
		chain.links = append(chain.links, link{&run{parent: v.Ctx, scope: hookScope, f: g.Hook, in: in.Value()}, g.Otherwise})
	}

	ret, finished := Call(v.Ctx, v.Scope, chain.run, in.Value(), nil)
	if stoppedAt := chain.stop(); stoppedAt != nil {
		return Outcome{State: idempotency.Released, Err: v.Tool.refusal(ret.Err, stoppedAt.otherwise), IsFinal: true}
	}
	out := v.Tool.Outcome(ret)
	out.Abandoned = !finished
	return out
}

// chain is the guards of one call, and the handler that follows them.
type chain struct {
	links   []link
	room    [2]link
	handler tool.Func
	// passed counts the guards that have let the call go on. It is -1 once the caller has its answer.
	passed atomic.Int32
}

type link struct {
	*run
	otherwise *errors.Error
}

// run calls the handler only if each guard has returned nil, in time.
func (c *chain) run(ctx context.Context, in any) (any, error) {
	for i, guard := range c.links {
		guard.call()
		if guard.ret.Err != nil {
			return nil, guard.ret.Err
		}
		if err := ended(guard.parent, guard.scope.Deadline); err != nil {
			return nil, err
		}
		if !c.passed.CompareAndSwap(int32(i), int32(i)+1) {
			return nil, context.Canceled
		}
	}
	return c.handler(ctx, in)
}

// stop lets nothing more start. It returns the guard at which the call ended, or nil if the handler was reached.
func (c *chain) stop() *link {
	passed := int(c.passed.Swap(-1))
	if passed < len(c.links) {
		return &c.links[passed]
	}
	return nil
}
