// Package tool holds a tool with its Go types erased: the form that the
// Executor runs, narrowing derives from, and the test kit probes.
//
// It is internal so that no program can reach a handler except through an
// Executor. A *contract.Tool converts to a *Handle, which opens to a *Tool.
package tool

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"time"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/schema"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// DefaultIdempotentFor is just under the day for which many services keep a key.
const DefaultIdempotentFor = 23 * time.Hour

// Func is a handler or a hook. in is a value from [Tool.Decode].
type Func func(ctx context.Context, in any) (any, error)

// Tool is a checked contract. It is not changed once it is in a Handle.
type Tool struct {
	Name, Title, Description string
	// OriginalName is empty unless the tool has been renamed. A narrowed tool has none of its own.
	OriginalName  string
	Input, Output *schema.Schema
	// Imported says that another server runs the tool.
	Imported           bool
	MaxSchemaBytes     int
	Effect             sideeffect.Class
	Scopes, Secrets    []string
	Examples           []json.RawMessage
	Idempotent         bool
	IdempotentFor      time.Duration
	Repeatable         bool
	Atomic, Overwrites bool
	Recovery           string
	Settle, Timeout    time.Duration
	Retry              Retry
	Limit              Limit
	Classify           func(error) *errors.Error

	// In is the Go type of the input.
	In reflect.Type
	// Decode turns prepared arguments into the value that every Func takes.
	Decode func(arguments []byte) (any, *errors.Error)
	// Unwrap gives the In that a decoded value holds. It is nil unless an adapter has wrapped In.
	Unwrap func(decoded any) any
	// Normalize gives one spelling to prepared arguments that decode to the same value. Only intents use it. It may be nil.
	Normalize func(arguments []byte) []byte
	// Flat says that a Func cannot change a decoded value, so all may share one.
	Flat bool

	// Handler and Reconcile give the output, for bind.Encode. Consent gives a
	// sideeffect.Consent, and Describe and Identity a string. All but Handler
	// may be nil.
	Handler, Reconcile          Func
	Authorize, Check            Func
	Consent, Describe, Identity Func

	// Require gives an approval.Requirement and Charges a []budget.Charge.
	// CheckAmend takes an [Amendment]. Each may be nil.
	Require, Charges, CheckAmend     Func
	Amendable, GrantIgnores, Targets []string
	Untrusted                        bool
	UnderwayFor                      time.Duration

	// KnownTarget takes a string and gives a bool. It may be nil.
	KnownTarget Func

	// Undo takes the input and the stored output. It may be nil.
	Undo func(ctx context.Context, in any, output []byte) error

	// Narrowing is nil unless the tool was derived from another.
	Narrowing *Narrowing
}

// Amendment holds two values from [Tool.Decode].
type Amendment struct{ Asked, Amended any }

// Retry is contract.Retry.
type Retry struct {
	Attempts            int
	Backoff, MaxBackoff time.Duration
}

// Limit is contract.Limit.
type Limit struct {
	Calls      int
	Per        time.Duration
	Concurrent int
}

// Handle is the underlying type of contract.Tool.
type Handle struct{ tool *Tool }

// Seal returns a handle on t.
func Seal(t *Tool) *Handle { return &Handle{t} }

// Open returns the tool, or nil for a nil or zero handle.
func (h *Handle) Open() *Tool {
	if h == nil {
		return nil
	}
	return h.tool
}

// ScopeKey is the context key of the running call's scope. Package run
// provides the value, and package contract reads it.
type ScopeKey struct{}

// IsWrite reports whether a call of t needs an operation record.
func (t *Tool) IsWrite() bool { return t.Effect != sideeffect.ReadOnly }

var validName = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,128}$`)

// CheckName holds a tool's name to MCP's rule.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("the Name %q must be 1 to 128 ASCII letters, digits, '_', '-' or '.'", name)
	}
	return nil
}

// CheckExamples returns a fault for each example that a call would have to
// repair or refuse.
func (t *Tool) CheckExamples() []error {
	if len(t.Examples) == 0 {
		return nil
	}
	var faults []error
	mode := StrictMode()
	for i, example := range t.Examples {
		arguments, _, err := t.Prepare(example, mode)
		if err == nil {
			_, err = t.Decode(arguments)
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("its Examples[%d] is not valid: %w", i, err))
		}
	}
	return faults
}

// CloneAll returns a copy of each document.
func CloneAll(documents []json.RawMessage) (clones []json.RawMessage) {
	for _, d := range documents {
		clones = append(clones, bytes.Clone(d))
	}
	return clones
}

// StrictMode returns the default limits with repair turned off.
func StrictMode() *schema.Mode { return &schema.Mode{Strict: true, Limits: schema.DefaultLimits()} }

// CanBeUnderway reports whether there is a way to learn how the tool's unfinished work ended.
func (t *Tool) CanBeUnderway() bool {
	return t.IsWrite() && !t.Atomic && (t.Reconcile != nil || t.Idempotent)
}

// CheckPropertyNames catches misspelt names, which would leave the real property unguarded.
func (t *Tool) CheckPropertyNames() (faults []error) {
	if t.KnownTarget != nil && len(t.Targets) == 0 {
		faults = append(faults, errors.New("it has a KnownTarget, which would never be asked: name the properties in Targets"))
	}
	for _, list := range []struct {
		field string
		names []string
		has   func(string) bool
	}{{"Amendable", t.Amendable, t.Input.DeclaresAtTop}, {"GrantIgnores", t.GrantIgnores, t.Input.DeclaresAtTop}, {"Targets", t.Targets, t.Input.Declares}} {
		for _, name := range list.names {
			if !list.has(name) {
				faults = append(faults, fmt.Errorf("the input schema lacks the property %q of %s", name, list.field))
			}
		}
	}
	return faults
}
