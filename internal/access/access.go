// Package access says which scopes let a caller do what.
package access

import (
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
)

// Power is something that a person may do about a tool's calls. Its scope is "<power>:<tool name>", or "<power>:*" for every tool.
type Power string

// The powers.
const (
	Approve Power = "approve"
	Resolve Power = "resolve"
	Undo    Power = "undo"
	Audit   Power = "audit"
	Pause   Power = "pause"
)

// Holds reports whether the caller's scopes give it the power over a tool. Only the wildcard gives it over what belongs to no tool.
func Holds(caller contract.Caller, power Power, tool string) bool {
	return slices.ContainsFunc(caller.Scopes, func(scope string) bool {
		name, isOfPower := strings.CutPrefix(scope, string(power)+":")
		return isOfPower && (name == "*" || name != "" && name == tool)
	})
}

// HoldsAny reports whether the caller has any power over a tool.
func HoldsAny(caller contract.Caller, tool string) bool {
	return slices.ContainsFunc([]Power{Approve, Resolve, Undo, Audit, Pause}, func(power Power) bool { return Holds(caller, power, tool) })
}

// Require says why the caller lacks the power over a tool, or returns nil.
func Require(caller contract.Caller, power Power, tool string) *errors.Error {
	if caller.ID == "" {
		return MissingID()
	}
	if !Holds(caller, power, tool) {
		return MissingScope(string(power) + ":" + tool)
	}
	return nil
}

// Reaches reports whether a subject's rows are within the caller's reach. Staff who
// are bound to one subject have their powers over that subject's rows, and no others.
func Reaches(caller contract.Caller, subject string) bool {
	return caller.Subject == "" || caller.Subject == subject
}

// RequireFor is like [Require], for a row of that subject.
func RequireFor(caller contract.Caller, power Power, tool, subject string) *errors.Error {
	refusal := Require(caller, power, tool)
	if refusal == nil && !Reaches(caller, subject) {
		return errors.Authorization(errors.CodeForbidden, "Someone who acts for one subject has no power over the calls of others.")
	}
	return refusal
}

// RequireScopes names the scopes that the caller lacks, or returns nil.
func RequireScopes(caller contract.Caller, scopes []string) *errors.Error {
	var missing []string
	for _, scope := range scopes {
		if !slices.Contains(caller.Scopes, scope) {
			missing = append(missing, scope)
		}
	}
	if missing != nil {
		return MissingScope(missing...)
	}
	return nil
}

// MissingScope refuses a caller who lacks the scopes.
func MissingScope(scopes ...string) *errors.Error {
	return errors.Authorization(errors.CodeMissingScope, "The caller lacks the scope "+strings.Join(scopes, ", ")+".")
}

// MissingID refuses a caller who has no ID.
func MissingID() *errors.Error {
	return errors.Authorization(errors.CodeMissingCallerID, "This needs a caller with an ID, which the host program supplies.")
}
