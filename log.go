package toolcontract

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/guard"
	"github.com/toolcontract/toolcontract/internal/run"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/store"
)

const maxCauseText = 16 << 10

// logResult writes the call's one event. It holds no arguments and no output.
func (c *call) logResult(message string) {
	level, outcome := slog.LevelInfo, "ok"
	err, failed := c.failure, c.failure != nil
	switch {
	case !failed:
		level = c.Tool.Controls.LogLevel
	case err.Code == errors.CodeUnderway && c.Result.Waiting:
	case err.Kind == errors.KindUnknown:
		level = slog.LevelError
	case err.Kind == errors.KindDependency, err.Kind == errors.KindAuthorization && c.Result.Approval == "", c.Tool == nil:
		level = slog.LevelWarn
	}
	if !c.executor.log.Enabled(c.Ctx, level) {
		return
	}
	if failed {
		outcome = string(err.Kind)
	}
	attrs := append(c.logAttrs(), slog.String("outcome", outcome), slog.Duration("duration", time.Since(c.Began)))
	if c.Result.Replayed {
		attrs = append(attrs, slog.Bool("replayed", true))
	}
	if failed {
		attrs = append(attrs, slog.Any("error", c.masked(err)))
	}
	// A log handler that panics must not cost the caller a result that is already decided.
	_ = guard.Do(func() error {
		c.executor.log.LogAttrs(c.Ctx, level, message, attrs...)
		return nil
	})
}

// LogStart is not guarded: if the event cannot be written, the call must not run.
func (c *call) LogStart() {
	if controls := &c.Tool.Controls; controls.LogBefore && c.executor.log.Enabled(c.Ctx, controls.LogLevel) {
		c.executor.log.LogAttrs(c.Ctx, controls.LogLevel, "tool call starting", c.logAttrs()...)
	}
}

// LogProblem warns of a record, with the call's secrets masked.
func (c *call) LogProblem(message string, r store.Record, err *errors.Error) {
	c.executor.log.WarnContext(c.Ctx, message, "tool", r.Tool, "tenant", r.Tenant, "operation", r.ID, "error", c.masked(err))
}

func (c *call) logAttrs() []slog.Attr {
	caller, class := c.Scope.Caller, ""
	if c.Tool != nil {
		class = c.Tool.Effect.String()
	}
	attrs := append(make([]slog.Attr, 0, 14), slog.String("tool", safetext.Cut(c.request.Name, maxNameText)), slog.String("caller", caller.ID))
	for _, a := range [...]struct{ key, value string }{
		{"tenant", caller.Tenant},
		{"role", caller.Role},
		{"class", class},
		{"call_id", safetext.Cut(c.request.ID, maxNameText)},
		{"operation", c.Result.Operation},
		{"approval", c.Approval},
		{"approver", c.Approver},
		{"detail", c.Detail},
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
	if c.Tool != nil && len(c.Tool.Secrets) > 0 {
		m.Message = safetext.MaskText(m.Message, c.Scope.Arguments, c.Tool.Secrets, c.Tool.Base.Input.Declares)
		cause = safetext.MaskText(cause, c.Scope.Arguments, c.Tool.Secrets, c.Tool.Base.Input.Declares)
		// Violations may quote part of a value, where no search would find it.
		m.Violations = slices.Clone(m.Violations)
		for i, v := range m.Violations {
			m.Violations[i] = errors.Violation{Pointer: safetext.MaskPointer(v.Pointer, c.Tool.Secrets)}
		}
	}
	if cause != "" {
		m.Cause = errors.New(safetext.Cut(cause, maxCauseText))
	}
	return c.executor.cutToSize(&m) // Only now, since no search finds a secret that was cut in two.
}

// startObserving tells Config.Observe of the call. An observer decides
// nothing, so its panic is logged and the call goes on.
func (c *call) startObserving() (finish func(contract.Result)) {
	if c.executor.observe == nil {
		return nil
	}
	caller, request, parent := c.Scope.Caller, c.request, c.Ctx
	caller.Scopes = slices.Clone(caller.Scopes)
	request.Arguments = slices.Clone(request.Arguments)
	var ctx context.Context
	c.observer(func() {
		if t := c.catalog.tools[request.Name]; t == nil && c.catalog.secrets != nil {
			request.Arguments = safetext.MaskJSON(nil, c.catalog.secrets) // The name may be a slip for that of a tool with secrets.
		} else if t != nil && len(t.Secrets) > 0 {
			// Only repair brings out a secret inside a quoted object. Arguments
			// that are refused are masked whole.
			prepared, _, _ := t.Prepare(request.Arguments, &c.executor.readMode)
			request.Arguments = safetext.MaskJSON(prepared, t.Secrets)
		}
		ctx, finish = c.executor.observe(parent, caller, request)
	})
	if ctx != nil {
		c.Ctx = ctx
	}
	return finish
}

func (c *call) finishObserving(finish func(contract.Result)) {
	if finish == nil {
		return
	}
	result := c.Result
	if c.Tool != nil && len(c.Tool.Secrets) > 0 {
		if c.failure != nil {
			result.Err = c.masked(c.failure)
		} else {
			result.Output = safetext.MaskJSON(result.Output, c.Tool.Secrets)
		}
	}
	c.observer(func() { finish(result) })
}

func (c *call) observer(f func()) {
	if err := guard.Do(func() error { f(); return nil }); err != nil {
		c.executor.log.ErrorContext(c.Ctx, "observer failed", "error", err)
	}
}
