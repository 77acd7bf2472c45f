package pipeline

import (
	"log/slog"
	"time"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/guard"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/store"
)

const maxCauseText = 16 << 10

// logResult writes the call's one event. It holds no arguments and no output.
func (c *call) logResult(message string, a *Answer) {
	level := c.levelOf(a)
	if !c.Log.Enabled(c.ctx, level) {
		return
	}
	outcome := "ok"
	if a.failure != nil {
		outcome = string(a.failure.Kind)
	}
	attrs := append(c.logAttrs(a), slog.String("outcome", outcome), slog.Duration("duration", time.Since(c.began)))
	if a.Result.Replayed {
		attrs = append(attrs, slog.Bool("replayed", true))
	}
	if a.failure != nil {
		attrs = append(attrs, slog.Any("error", c.masked(a)))
	}
	// A log handler that panics must not cost the caller a result that is already decided.
	_ = guard.Do(func() error {
		c.Log.LogAttrs(c.ctx, level, message, attrs...)
		return nil
	})
}

func (c *call) levelOf(a *Answer) slog.Level {
	failure := a.failure
	switch {
	case failure == nil && c.tool != nil:
		return c.tool.Controls.LogLevel
	case failure == nil, failure.Code == errors.CodeUnderway && a.Result.Waiting:
		return slog.LevelInfo
	case failure.Kind == errors.KindUnknown:
		return slog.LevelError
	case failure.Kind == errors.KindDependency, failure.Kind == errors.KindAuthorization && a.Result.Approval == "", c.tool == nil:
		return slog.LevelWarn
	}
	return slog.LevelInfo
}

// logStart is not guarded: if the event cannot be written, the call must not run.
func (c *call) logStart(a *Answer) {
	controls := &c.tool.Controls
	if controls.LogBefore && c.Log.Enabled(c.ctx, controls.LogLevel) {
		c.Log.LogAttrs(c.ctx, controls.LogLevel, "tool call starting", c.logAttrs(a)...)
	}
}

// warn writes of a record, with its secrets masked. masks are those of the calls that its Reconcile made.
func (c *call) warn(message string, r store.Record, problem *errors.Error, masks []invoke.Mask) {
	a := Answer{failure: problem, Arguments: r.Arguments, secrets: r.Secrets, Report: invoke.Report{Masks: masks}}
	c.Log.WarnContext(c.ctx, message, "tool", r.Tool, "tenant", r.Tenant, "operation", r.ID, "error", c.masked(&a))
}

func (c *call) logAttrs(a *Answer) []slog.Attr {
	class := ""
	if c.tool != nil {
		class = c.tool.Effect.String()
	}
	attrs := append(make([]slog.Attr, 0, 14), slog.String("tool", safetext.Name(c.request.Name)), slog.String("caller", c.caller.ID))
	for _, attr := range [...]struct{ key, value string }{
		{"tenant", c.caller.Tenant},
		{"role", c.caller.Role},
		{"class", class},
		{"call_id", safetext.Name(c.request.ID)},
		{"operation", a.Result.Operation},
		{"approval", a.approval},
		{"approver", a.approver},
		{"detail", a.detail},
	} {
		if attr.value != "" {
			attrs = append(attrs, slog.String(attr.key, attr.value))
		}
	}
	return attrs
}
