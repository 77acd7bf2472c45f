package run

import (
	"context"
	"sync/atomic"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/tool"
)

// Veto runs a hook that can only refuse the call. If a plain read is on its way
// to Handle, it returns nil at once, and the hook runs just before the handler, on
// the handler's goroutine. That spares a hand-over, which costs more than most hooks.
func (v *Invocation) Veto(f tool.Func, refusal *errors.Error) *errors.Error {
	if !v.WillHandle || !v.Tool.isPlainRead() {
		_, err := v.Hook(f, v.Input(), refusal)
		return err
	}
	if v.putOff == nil {
		v.putOff = new(vetoes)
		v.putOff.hooks = v.putOff.room[:0]
	}
	v.putOff.hooks = append(v.putOff.hooks, veto{&run{parent: v.Ctx, scope: v.Scope, f: f, in: v.Input()}, refusal})
	return nil
}

type veto struct {
	*run
	refusal *errors.Error
}

// vetoes are the hooks that were put off, and the handler that follows them.
type vetoes struct {
	hooks   []veto
	room    [2]veto
	handler tool.Func
	// passed counts the hooks that have let the call go on. It is -1 once the caller has its answer.
	passed atomic.Int32
}

// run calls the handler only if each hook has returned nil, in time.
func (s *vetoes) run(ctx context.Context, in any) (any, error) {
	for i, hook := range s.hooks {
		if hook.call(); hook.ret.Err != nil {
			return nil, hook.ret.Err
		}
		if err := ended(hook.parent, hook.scope.Deadline); err != nil {
			return nil, err
		}
		if !s.passed.CompareAndSwap(int32(i), int32(i)+1) {
			return nil, context.Canceled
		}
	}
	return s.handler(ctx, in)
}

// stop lets nothing more start. It returns the hook at which the call ended, or nil if the handler was reached.
func (s *vetoes) stop() *veto {
	if i := int(s.passed.Swap(-1)); i < len(s.hooks) {
		return &s.hooks[i]
	}
	return nil
}
