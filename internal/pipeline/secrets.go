package pipeline

import (
	"cmp"
	"slices"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/safetext"
)

// This file keeps the values of secret properties out of logs and away from observers.

// secrets returns the names of the call's secret properties: today's, and those that were stored with its arguments.
// A removed tool's count too, since its answers may still be recalled.
func (c *call) secrets(stored []string) []string {
	t := cmp.Or(c.tool, c.catalog.Known(c.request.Name))
	if t == nil {
		return stored
	}
	return append(slices.Clip(t.Secrets), stored...)
}

// maskOf returns the mask for the call's own arguments, or nil if it has no secrets.
func (c *call) maskOf(arguments []byte, stored []string) invoke.Mask {
	secrets := c.secrets(stored)
	if len(secrets) == 0 {
		return nil
	}
	isDeclared := func(string) bool { return false }
	if c.tool != nil && c.tool.Input != nil {
		isDeclared = c.tool.Base.Input.Declares
	}
	return func(text string) string { return safetext.MaskText(text, arguments, secrets, isDeclared) }
}

// masksBelow returns the masks of the call and of the calls that its handler made.
func (c *call) masksBelow(a *Answer) []invoke.Mask {
	if own := c.maskOf(a.Arguments, a.secrets); own != nil {
		return append(slices.Clip(a.Report.Masks), own)
	}
	return a.Report.Masks
}

// masks returns all that apply to the call's failure. A secret can travel down in a child's arguments, and up in its error.
func (c *call) masks(a *Answer) []invoke.Mask {
	return slices.Concat(c.inherited.Masks, c.masksBelow(a))
}

func maskedBy(masks []invoke.Mask, text string) string {
	for _, mask := range masks {
		text = mask(text)
	}
	return text
}

// masked returns the answer's failure for a log or an observer: its causes as text, and the values of secrets taken out.
func (c *call) masked(a *Answer) *errors.Error {
	masks, m := c.masks(a), *a.failure
	m.Message = maskedBy(masks, m.Message)
	if cause := invoke.ErrorText(m.Cause); cause != "" {
		m.Cause = errors.New(safetext.Cut(maskedBy(masks, cause), maxCauseText))
	}
	if len(masks) > 0 {
		// Violations may quote part of a value, where no search would find it. They may be a child's, too.
		secrets := slices.Concat(c.secrets(a.secrets), c.catalog.Secrets)
		m.Violations = slices.Clone(m.Violations)
		for i, v := range m.Violations {
			m.Violations[i] = errors.Violation{Pointer: safetext.MaskPointer(v.Pointer, secrets)}
		}
	}
	return c.cutToSize(&m) // Only now, since no search finds a secret that was cut in two.
}
