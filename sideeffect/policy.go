package sideeffect

import (
	"errors"
	"fmt"
	"log/slog"
)

// Controls are what an Executor demands of the tools of one class. One control
// is not here because it cannot be turned off: every write has an operation
// record.
type Controls struct {
	// Consent is the level that a call needs, unless its tool decides per call.
	Consent Consent
	// RequireRecovery refuses a tool that does not say how its change is taken back.
	RequireRecovery bool
	// RequireGuard refuses a tool that has neither Scopes nor Authorize.
	RequireGuard bool
	// RequireCallerID refuses a caller with no ID. Without it, all anonymous
	// callers of a tenant share their keys.
	RequireCallerID bool
	// RequireKey refuses a write that has no Identity, no Call.Key and no
	// approval, rather than make a key up: a resend of such a call would be a
	// second operation.
	RequireKey bool
	// LogLevel is the level at which a success is logged.
	LogLevel slog.Level
	// LogBefore also logs an event before the handler starts, so that a crash
	// leaves a trace.
	LogBefore bool
}

// Policy gives each class its controls. Zero Controls are refused: start from
// [DefaultPolicy].
type Policy struct {
	ReadOnly, Reversible, Irreversible Controls
}

// DefaultPolicy lets anyone with the scopes read, lets a known caller make
// reversible changes, and puts irreversible ones behind a second person.
func DefaultPolicy() Policy {
	return Policy{
		ReadOnly: Controls{Consent: NoConsent, LogLevel: slog.LevelDebug},
		Reversible: Controls{
			Consent:         NoConsent,
			RequireRecovery: true,
			RequireCallerID: true,
			LogLevel:        slog.LevelInfo,
		},
		Irreversible: Controls{
			Consent:         Approval,
			RequireGuard:    true,
			RequireCallerID: true,
			RequireKey:      true,
			LogLevel:        slog.LevelInfo,
			LogBefore:       true,
		},
	}
}

// For returns the controls of a class. An invalid class gets those of Irreversible.
func (p Policy) For(c Class) Controls {
	switch c {
	case ReadOnly:
		return p.ReadOnly
	case Reversible:
		return p.Reversible
	default:
		return p.Irreversible
	}
}

// Validate names each class whose controls have no valid level of consent.
func (p Policy) Validate() error {
	var faults []error
	for c := ReadOnly; c <= Irreversible; c++ {
		if !p.For(c).Consent.Valid() {
			faults = append(faults, fmt.Errorf("the policy's %s controls have no valid Consent: start from sideeffect.DefaultPolicy", c))
		}
	}
	return errors.Join(faults...)
}
