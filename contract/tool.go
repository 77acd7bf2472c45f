package contract

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/schema"
	"github.com/toolcontract/toolcontract/internal/schema/infer"
	"github.com/toolcontract/toolcontract/internal/tool"
	"github.com/toolcontract/toolcontract/sideeffect"
)

const (
	defaultTimeout = 60 * time.Second
)

// Tool is a checked contract, made by [New]. It never changes, and may serve
// several Executors at once.
type Tool tool.Handle

// New checks a Spec and reports every fault of it at once. In and Out may be
// [json.RawMessage].
//
// It refuses an input type that disagrees with its schema, because the handler would not get what
// the model sent. A type that decodes itself is not compared with its schema. These are refused:
//
//   - A property such as orderId, where the field is read from order_id. Make the names equal, or
//     declare both.
//   - A required property that the struct has no field for, unless it has only one value.
//   - A schema, in InputSchema or Types, from whose JSON type the Go type cannot be decoded.
//   - A url.URL, or an error in an output. Use a string.
//   - A well-known protobuf type, or a message with an enum, a oneof or the opaque API. Use package
//     prototool.
//   - A validate or binding rule that a schema cannot hold.
func New[In, Out any](s Spec[In, Out]) (*Tool, error) {
	in, out := reflect.TypeFor[In](), reflect.TypeFor[Out]()
	t := &tool.Tool{
		Name:        s.Name,
		Title:       s.Title,
		Description: s.Description,
		Effect:      s.Effect,
		Scopes:      slices.Clone(s.Scopes),
		Secrets:     slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Secrets, infer.Secrets(in), infer.Secrets(out))))),
		Examples:    tool.CloneAll(s.Examples),
		Idempotent:  s.Idempotent,
		Recovery:    s.Recovery,
		Atomic:      s.Atomic,
		Overwrites:  s.Overwrites,
		Settle:      s.Settle,
		Timeout:     cmp.Or(s.Timeout, defaultTimeout),
		Retry:       tool.Retry(s.Retry),
		Limit:       tool.Limit(s.Limit),
		Classify:    s.Classify,

		OriginalName:   s.OriginalName,
		IdempotentFor:  cmp.Or(s.IdempotentFor, tool.DefaultIdempotentFor),
		Repeatable:     s.Repeatable,
		Amendable:      slices.Clone(s.Amendable),
		GrantIgnores:   slices.Clone(s.GrantIgnores),
		Targets:        slices.Clone(s.Targets),
		Untrusted:      s.Untrusted,
		UnderwayFor:    s.UnderwayFor,
		MaxSchemaBytes: s.MaxSchemaBytes,
	}
	s.bind(t)
	faults := settingFaults(t)
	if s.IdempotentFor < 0 || s.IdempotentFor > 0 && !s.Idempotent {
		faults = append(faults, errors.New("IdempotentFor is for an Idempotent tool, and must not be negative"))
	}

	limits := schema.Limits{SchemaBytes: s.MaxSchemaBytes}
	inferring := infer.Options{Types: s.Types, IgnoreValidatorTags: s.IgnoreValidatorTags}
	inferringOutput := infer.Options{Types: s.Types, Output: true}
	faults = append(faults, infer.Pitfalls(in, inferring)...)
	faults = append(faults, infer.Unenforced(in, inferring, s.InputSchema != nil)...)
	var err error
	if t.Input, err = compile(s.InputSchema, in, inferring, limits); err != nil {
		faults = append(faults, fmt.Errorf("InputSchema: %w", err))
	} else if !describesObject(t.Input.JSON()) {
		faults = append(faults, errors.New("InputSchema must describe an object, since a model's arguments are one: make In a struct"))
	} else {
		faults = slices.Concat(faults, t.CheckExamples(), t.CheckPropertyNames(), s.misfitFaults(t))
	}
	if t.Output, err = compile(s.OutputSchema, out, inferringOutput, limits); err != nil {
		faults = append(faults, fmt.Errorf("OutputSchema: %w", err))
	}
	faults = append(faults, infer.Pitfalls(out, inferringOutput)...)
	if t.Input != nil && t.Output != nil {
		faults = append(faults, secretFaults(t, s.Secrets)...)
	}
	if err := errors.Join(faults...); err != nil {
		return nil, fmt.Errorf("contract: tool %q: %w", s.Name, err)
	}
	return (*Tool)(tool.Seal(t)), nil
}

// misfitFaults holds the schemas that s gives against its input type.
func (s Spec[In, Out]) misfitFaults(t *tool.Tool) (faults []error) {
	if s.InputSchema == nil && len(s.Types) == 0 {
		return nil
	}
	for _, err := range infer.Misfits(t.Input.Compiled(), t.In) {
		faults = append(faults, fmt.Errorf("InputSchema: %w", err))
	}
	return faults
}

// MustNew is like [New], and panics on a fault. It suits tools that are fixed
// in the source.
func MustNew[In, Out any](s Spec[In, Out]) *Tool {
	t, err := New(s)
	if err != nil {
		panic(err)
	}
	return t
}

// Definition returns the tool as plain data, in a copy of the caller's own.
func (t *Tool) Definition() Definition {
	e := (*tool.Handle)(t).Open()
	if e == nil {
		return Definition{}
	}
	narrowedFrom := ""
	if e.Narrowing != nil {
		narrowedFrom = e.StoredName()
	}
	// The default is left out, so that a snapshot from before this member existed still matches.
	idempotentFor := e.IdempotentFor
	if idempotentFor == tool.DefaultIdempotentFor {
		idempotentFor = 0
	}
	return Definition{
		IdempotentFor:  idempotentFor,
		HasKnownTarget: e.KnownTarget != nil,

		NarrowedFrom: narrowedFrom,
		OriginalName: e.OriginalName,
		Repeatable:   e.Repeatable,
		HasAuthorize: e.Authorize != nil,
		HasCheck:     e.Check != nil,
		HasConsent:   e.Consent != nil,
		Name:         e.Name,
		Title:        e.Title,
		Description:  e.Description,
		InputSchema:  bytes.Clone(e.Input.JSON()),
		OutputSchema: bytes.Clone(e.Output.JSON()),
		Effect:       e.Effect,
		Scopes:       slices.Clone(e.Scopes),
		Idempotent:   e.Idempotent,
		Recovery:     e.Recovery,
		HasIdentity:  e.Identity != nil,
		HasReconcile: e.Reconcile != nil,
		HasUndo:      e.Undo != nil,
		Atomic:       e.Atomic,
		Overwrites:   e.Overwrites,
		Amendable:    slices.Clone(e.Amendable),
		GrantIgnores: slices.Clone(e.GrantIgnores),
		HasRequire:   e.Require != nil,
		HasCharges:   e.Charges != nil,
		Untrusted:    e.Untrusted,
		Targets:      slices.Clone(e.Targets),
		Examples:     tool.CloneAll(e.Examples),
		Secrets:      slices.Clone(e.Secrets),
	}
}

func compile(given json.RawMessage, t reflect.Type, o infer.Options, limits schema.Limits) (*schema.Schema, error) {
	if given != nil {
		return schema.SharedWithNullable(bytes.Clone(given), limits)
	}
	inferred, err := infer.Schema(t, o)
	if err != nil {
		return nil, err
	}
	return schema.SharedWithNullable(inferred, limits)
}

// describesObject reports whether a schema is an object whose type, if it has one, admits objects.
func describesObject(text []byte) bool {
	var root map[string]json.RawMessage
	return json.Unmarshal(text, &root) == nil && (root["type"] == nil || bytes.Contains(root["type"], []byte(`"object"`)))
}

func settingFaults(t *tool.Tool) []error {
	faults := []error{tool.CheckName(t.Name)}
	refuse := func(wrong bool, fault string) {
		if wrong {
			faults = append(faults, errors.New(fault))
		}
	}
	refuse(t.OriginalName != "" && tool.CheckName(t.OriginalName) != nil, "OriginalName must be a name that a tool could have had")
	refuse(!t.Effect.Valid(), "Effect must be sideeffect.ReadOnly, Reversible or Irreversible")
	refuse(t.Handler == nil, "Handler is required")
	refuse(slices.ContainsFunc(t.Scopes, func(s string) bool { return strings.TrimSpace(s) == "" }), "Scopes holds a blank scope")
	refuse(t.Effect == sideeffect.ReadOnly && (t.Identity != nil || t.Reconcile != nil),
		"Identity and Reconcile are for writes, and a ReadOnly tool has no operation record: correct the Effect or remove them")
	refuse(t.Undo != nil && t.Effect != sideeffect.Reversible, "Undo is for Reversible tools")
	refuse(t.Atomic && t.Effect == sideeffect.ReadOnly, "Atomic is for writes")
	refuse(t.Overwrites && (t.Effect != sideeffect.Reversible || t.Identity != nil), "Overwrites is for Reversible tools without an Identity")
	refuse(t.Require != nil && t.Consent != nil, "Require takes the place of Consent: set one of them")
	refuse(len(t.Amendable) > 0 != (t.CheckAmend != nil), "Amendable and CheckAmend need each other")
	refuse(t.UnderwayFor < 0, "UnderwayFor must not be negative")
	refuse(t.UnderwayFor > 0 && !t.CanBeUnderway(), "UnderwayFor is for a write that has Reconcile or is Idempotent, and is not Atomic")
	refuse(t.Timeout < 0, "Timeout must not be negative")
	refuse(t.Settle < 0, "Settle must not be negative")
	refuse(t.Retry.Attempts < 0 || t.Retry.Backoff < 0 || t.Retry.MaxBackoff < 0, "Retry must not be negative")
	refuse(t.Limit.Calls < 0 || t.Limit.Per < 0 || t.Limit.Concurrent < 0, "Limit must not be negative")
	refuse((t.Limit.Calls == 0) != (t.Limit.Per == 0), "Limit needs both Calls and Per, or neither")
	return faults
}

// secretFaults catches misspelt names, which would leave the real ones in the log.
func secretFaults(t *tool.Tool, names []string) (faults []error) {
	for _, name := range names {
		if !t.Input.Declares(name) && !t.Output.Declares(name) {
			faults = append(faults, fmt.Errorf("neither schema declares the property %q of Secrets", name))
		}
	}
	return faults
}
