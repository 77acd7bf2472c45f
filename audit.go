package toolcontract

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/run"
	"github.com/toolcontract/toolcontract/internal/safetext"
)

const maxCauseText = 16 << 10

// logResult writes the call's one event. It holds no arguments and no output.
func (c *call) logResult(message string) {
	level, outcome := slog.LevelInfo, "ok"
	err, failed := c.failure, c.failure != nil
	switch {
	case !failed:
		level = c.tool.controls.LogLevel
	case err.Kind == errors.KindUnknown:
		level = slog.LevelError
	case err.Kind == errors.KindDependency, err.Kind == errors.KindAuthorization && c.result.Approval == "", c.tool == nil:
		level = slog.LevelWarn
	}
	if !c.log.Enabled(c.ctx, level) {
		return
	}
	if failed {
		outcome = string(err.Kind)
	}
	attrs := append(c.logAttrs(), slog.String("outcome", outcome), slog.Duration("duration", time.Since(c.began)))
	if c.result.Replayed {
		attrs = append(attrs, slog.Bool("replayed", true))
	}
	if failed {
		attrs = append(attrs, slog.Any("error", c.masked(err)))
	}
	// A log handler that panics must not cost the caller a result that is already decided.
	_ = run.Guard(func() error {
		c.log.LogAttrs(c.ctx, level, message, attrs...)
		return nil
	})
}

func (c *call) logStart() {
	if controls := &c.tool.controls; controls.LogBefore && c.log.Enabled(c.ctx, controls.LogLevel) {
		c.log.LogAttrs(c.ctx, controls.LogLevel, "tool call starting", c.logAttrs()...)
	}
}

func (c *call) logError(message string, r idempotency.Record, err *errors.Error) {
	c.log.WarnContext(c.ctx, message, "tool", r.Tool, "tenant", r.Tenant, "operation", r.ID, "error", c.masked(err))
}

func (c *call) logAttrs() []slog.Attr {
	caller, class := c.scope.Caller, ""
	if c.tool != nil {
		class = c.tool.Effect.String()
	}
	attrs := append(make([]slog.Attr, 0, 14), slog.String("tool", safetext.Cut(c.request.Name, maxNameText)), slog.String("caller", caller.ID))
	for _, a := range [...]struct{ key, value string }{
		{"tenant", caller.Tenant},
		{"role", caller.Role},
		{"class", class},
		{"call_id", safetext.Cut(c.request.ID, maxNameText)},
		{"operation", c.result.Operation},
		{"approval", c.result.Approval},
		{"approver", c.approver},
		{"detail", c.detail},
	} {
		if a.value != "" {
			attrs = append(attrs, slog.String(a.key, a.value))
		}
	}
	return attrs
}

// masked returns err for a log or an observer: its causes as text, and the
// values of secret arguments taken out.
func (c *call) masked(err *errors.Error) *errors.Error {
	m, cause := *err, run.ErrorText(err.Cause)
	if c.tool != nil && len(c.tool.Secrets) > 0 {
		m.Message = safetext.MaskText(m.Message, c.scope.Arguments, c.tool.Secrets, c.tool.root.Input.Declares)
		cause = safetext.MaskText(cause, c.scope.Arguments, c.tool.Secrets, c.tool.root.Input.Declares)
		// Violations may quote part of a value, where no search would find it.
		m.Violations = slices.Clone(m.Violations)
		for i, v := range m.Violations {
			m.Violations[i] = errors.Violation{Pointer: safetext.MaskPointer(v.Pointer, c.tool.Secrets)}
		}
	}
	if cause != "" {
		m.Cause = errors.New(safetext.Cut(cause, maxCauseText))
	}
	return c.clipped(&m) // Only now, since no search finds a secret that was cut in two.
}

// startObserving tells Config.Observe of the call. An observer decides
// nothing, so its panic is logged and the call goes on.
func (c *call) startObserving() (finish func(contract.Result)) {
	if c.observe == nil {
		return nil
	}
	caller, request, parent := c.scope.Caller, c.request, c.ctx
	caller.Scopes = slices.Clone(caller.Scopes)
	request.Arguments = slices.Clone(request.Arguments)
	var ctx context.Context
	c.observer(func() {
		if t := c.tools[request.Name]; t == nil && c.secrets != nil {
			request.Arguments = safetext.MaskJSON(nil, c.secrets) // The name may be a slip for that of a tool with secrets.
		} else if t != nil && len(t.Secrets) > 0 {
			// Only repair brings out a secret inside a quoted object. Arguments
			// that are refused are masked whole.
			prepared, _, _ := t.Prepare(request.Arguments, &c.readMode)
			request.Arguments = safetext.MaskJSON(prepared, t.Secrets)
		}
		ctx, finish = c.observe(parent, caller, request)
	})
	if ctx != nil {
		c.ctx = ctx
	}
	return finish
}

func (c *call) finishObserving(finish func(contract.Result)) {
	if finish == nil {
		return
	}
	result := c.result
	if c.tool != nil && len(c.tool.Secrets) > 0 {
		if c.failure != nil {
			result.Err = c.masked(c.failure)
		} else {
			result.Output = safetext.MaskJSON(result.Output, c.tool.Secrets)
		}
	}
	c.observer(func() { finish(result) })
}

func (c *call) observer(f func()) {
	if err := run.Guard(func() error { f(); return nil }); err != nil {
		c.log.ErrorContext(c.ctx, "observer failed", "error", err)
	}
}
