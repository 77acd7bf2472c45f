package pipeline

import (
	"cmp"
	"log/slog"
	"slices"
	"time"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/catalog"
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
		attrs = append(attrs, slog.Any("error", c.masked(a.failure, a.Arguments)))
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

// warn writes of a record, with its secrets masked.
func (c *call) warn(message string, r store.Record, problem *errors.Error) {
	c.Log.WarnContext(c.ctx, message, "tool", r.Tool, "tenant", r.Tenant, "operation", r.ID, "error", c.masked(problem, r.Arguments))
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

// secretsOwner returns the tool whose secrets are masked for the call, or nil. A removed tool's answers may still be recalled.
func (c *call) secretsOwner() *catalog.Tool {
	t := cmp.Or(c.tool, c.catalog.Known(c.request.Name))
	if t == nil || len(t.Secrets) == 0 {
		return nil
	}
	return t
}

// maskText takes the values of the secret arguments out of a text.
func (c *call) maskText(text string, arguments []byte) string {
	t := c.secretsOwner()
	if t == nil {
		return text
	}
	return safetext.MaskText(text, arguments, t.Secrets, t.Base.Input.Declares)
}

// masked returns a failure for a log or an observer: its causes as text, and the values of secret arguments taken out.
func (c *call) masked(failure *errors.Error, arguments []byte) *errors.Error {
	m := *failure
	m.Message = c.maskText(m.Message, arguments)
	if cause := invoke.ErrorText(failure.Cause); cause != "" {
		m.Cause = errors.New(safetext.Cut(c.maskText(cause, arguments), maxCauseText))
	}
	if t := c.secretsOwner(); t != nil {
		// Violations may quote part of a value, where no search would find it.
		m.Violations = slices.Clone(m.Violations)
		for i, v := range m.Violations {
			m.Violations[i] = errors.Violation{Pointer: safetext.MaskPointer(v.Pointer, t.Secrets)}
		}
	}
	return c.cutToSize(&m) // Only now, since no search finds a secret that was cut in two.
}
