package agent

import (
	"context"
	"log/slog"
	"time"

	"github.com/toolcontract/toolcontract/agent/internal/saved"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/guard"
	"github.com/toolcontract/toolcontract/internal/retry"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/store"
)

// The codes of [Status.Err], beside too_large and those of Config.Begin.
const (
	CodeModelFailed  = "model_failed"
	CodeEmptyReply   = "empty_reply"
	CodeTooManySteps = "too_many_steps"
	// CodeRefused is for an error of Config.Begin that has no code, and for a role that has gone.
	CodeRefused = "refused"
	// CodeOtherFormat is for a conversation that began with another Model.Format.
	CodeOtherFormat = "other_format"
	// CodeDamaged is for a conversation of which the store has lost a part.
	CodeDamaged = "damaged"
)

const (
	// maxTries is how often a step is tried. The pauses between them come to about a minute.
	maxTries = 8
	// longestPause is the longest pause that a server may ask for. It fails the message to ask for more.
	longestPause = time.Hour
	// maxFailureBytes bounds the text of a failure.
	maxFailureBytes = 2 << 10
)

// refusedStep classifies why a step could not begin.
func refusedStep(err error) *errors.Error {
	if failure, isClassified := errors.AsType[*errors.Error](err); isClassified {
		return failure.Wrap(err)
	}
	return errors.Authorization(CodeRefused, err.Error()).Wrap(err)
}

// failOrRetry puts the step off if its failure may pass, and otherwise gives the message up.
func (w *worker) failOrRetry(ctx context.Context, failure *errors.Error) error {
	// A sub-agent's deadline counts as a failure, since a model that is slower than that would be called for ever.
	if isTooSlow := w.isSubAgent() && errors.Is(ctx.Err(), context.DeadlineExceeded); ctx.Err() != nil && !isTooSlow {
		return w.save(ctx, func(*saved.Head, *store.Reading) {}) // It learns whether the conversation was cancelled.
	}
	tries := w.head.Failures + 1
	if failure.Kind != errors.KindDependency || tries >= maxTries || failure.RetryAfter > longestPause {
		return w.fail(ctx, failure, nil)
	}
	w.log(ctx, slog.LevelWarn, "a step will be tried again", failure)
	pause := max(retry.Backoff(time.Second/2, 30*time.Second, tries), failure.RetryAfter)
	return w.save(ctx, func(h *saved.Head, _ *store.Reading) {
		if !h.IsCancelling {
			h.Failures, h.NotBefore = tries, h.Now.Add(pause)
		}
	})
}

// fail gives up on the message. A turn that is left is cancelled, so that nothing runs for it later.
func (w *worker) fail(ctx context.Context, failure *errors.Error, also func(*saved.Head)) error {
	w.cause = failure.Cause
	w.log(ctx, slog.LevelError, "a message has failed", failure)
	text := safetext.Escape(safetext.Cut(failure.Message, maxFailureBytes))
	return w.save(ctx, func(h *saved.Head, _ *store.Reading) {
		if h.IsCancelling {
			return // Cancel came first, and any message in the inbox came after it.
		}
		h.Failure = &saved.Failure{Kind: failure.Kind, Code: failure.Code, Message: text}
		h.OwesAnswer, h.HasNews, h.Failures = false, false, 0
		if also != nil {
			also(h)
		}
		if h.Turn != nil {
			h.IsCancelling = true
		} else {
			h.Add(saved.Line{Kind: string(Stopped), Text: text})
		}
	})
}

// log leaves out the failure's text, which may quote the conversation.
func (w *worker) log(ctx context.Context, level slog.Level, message string, failure *errors.Error) {
	guard.Log(ctx, w.parts.Log, level, message, "agent", w.config.Name, "conversation", w.head.ID, "code", failure.Code)
}

// stop finishes cancelling a conversation whose turn has been ended.
func (w *worker) stop(ctx context.Context) error {
	if cancelled := cancelAll(w.head.Followed); cancelled != nil {
		return w.followAs(ctx, cancelled)
	}
	return w.save(ctx, func(h *saved.Head, _ *store.Reading) {
		text := "cancelled"
		if h.Failure != nil {
			text = h.Failure.Message
		}
		h.Add(saved.Line{Kind: string(Stopped), Text: text, Notice: cancelNotice})
		h.IsCancelling, h.OwesAnswer, h.HasNews, h.Failures = false, false, false, 0
		if w.isSubAgent() {
			h.Stopped = text
		}
	})
}

// cancelAll returns the calls as cancelled ones, or nil if all of them are already.
func cancelAll(calls []saved.Followed) (cancelled []saved.Followed) {
	isChanged := false
	for _, f := range calls {
		isChanged = isChanged || !f.IsCancelled
		f.IsCancelled = true
		cancelled = append(cancelled, f)
	}
	if !isChanged {
		return nil
	}
	return cancelled
}
