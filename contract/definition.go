package contract

import (
	"encoding/json"
	"time"

	"github.com/toolcontract/toolcontract/sideeffect"
)

// Definition is what can be said of a tool as plain data. Adapters show part
// of it to models, and snapshots keep it.
type Definition struct {
	Name         string           `json:"name"`
	Title        string           `json:"title,omitempty"`
	Description  string           `json:"description"`
	InputSchema  json.RawMessage  `json:"input_schema"`
	OutputSchema json.RawMessage  `json:"output_schema,omitempty"`
	Effect       sideeffect.Class `json:"effect"`

	Scopes     []string `json:"scopes,omitempty"`
	Idempotent bool     `json:"idempotent,omitempty"`
	Recovery   string   `json:"recovery,omitempty"`
	// HasIdentity and HasReconcile say whether the Spec sets those functions.
	HasIdentity  bool `json:"has_identity,omitempty"`
	HasReconcile bool `json:"has_reconcile,omitempty"`
	// OriginalName and Repeatable are as in the Spec.
	OriginalName string `json:"original_name,omitempty"`
	Repeatable   bool   `json:"repeatable,omitempty"`
	// IdempotentFor is as in the Spec, and zero for the default of 23 hours.
	IdempotentFor time.Duration `json:"idempotent_for_ns,omitzero"`
	// NarrowedFrom is the first tool in a narrowed one's line, by the name that its records and scopes go by.
	NarrowedFrom string `json:"narrowed_from,omitempty"`
	// HasAuthorize, HasCheck and HasConsent say whether the Spec sets those functions.
	HasAuthorize bool `json:"has_authorize,omitempty"`
	HasCheck     bool `json:"has_check,omitempty"`
	HasConsent   bool `json:"has_consent,omitempty"`
	// HasUndo, Atomic and Overwrites are as in the Spec.
	HasUndo    bool `json:"has_undo,omitempty"`
	Atomic     bool `json:"atomic,omitempty"`
	Overwrites bool `json:"overwrites,omitempty"`
	// These are as in the Spec too.
	HasRequire   bool     `json:"has_require,omitempty"`
	Amendable    []string `json:"amendable,omitempty"`
	GrantIgnores []string `json:"grant_ignores,omitempty"`
	HasCharges   bool     `json:"has_charges,omitempty"`
	Untrusted    bool     `json:"untrusted,omitempty"`
	Targets      []string `json:"targets,omitempty"`
	// HasKnownTarget says whether the Spec sets that function.
	HasKnownTarget bool `json:"has_known_target,omitempty"`
	// Searchable says that a model is to be shown the tool only once it is Found. An Executor or a Conversation sets both.
	Searchable bool `json:"searchable,omitempty"`
	Found      bool `json:"found,omitempty"`
	// Examples are valid arguments.
	Examples []json.RawMessage `json:"examples,omitempty"`
	// Secrets are the names of the properties that are never logged.
	Secrets []string `json:"secrets,omitempty"`
}
