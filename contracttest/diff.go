package contracttest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/testkit/compiled"
	"github.com/toolcontract/toolcontract/internal/testkit/review"
)

// Change is one difference between two versions of a tool.
type Change struct {
	// Pointer leads into the definition's JSON form, with references followed:
	// "/input_schema/properties/amount/maximum".
	Pointer string
	Message string
	// Breaking says that the change may break a caller of the earlier version.
	Breaking bool
}

// String gives the change on one line.
func (c Change) String() string {
	verdict := "compatible"
	if c.Breaking {
		verdict = "BREAKING"
	}
	if c.Pointer == "" {
		return verdict + ": " + c.Message
	}
	return fmt.Sprintf("%s: %s: %s", verdict, c.Pointer, c.Message)
}

// Diff lists the changes from one version of a tool to the next.
//
// Input may only widen, and output only narrow. A new name, a riskier class, a
// new scope, a changed default, a removed input property and a lost promise
// (Idempotent, Identity, Reconcile, Undo, Atomic) break as well, and so does any change whose
// effect cannot be decided. Callers are taken to send no undeclared properties,
// so a new optional one is compatible.
func Diff(before, after contract.Definition) []Change {
	var changes []Change
	note := func(changed bool, pointer string, breaking bool, format string, args ...any) {
		if changed {
			changes = append(changes, Change{pointer, fmt.Sprintf(format, args...), breaking})
		}
	}
	note(before.Name != after.Name, "/name", true, "the tool %q is now named %q", before.Name, after.Name)
	note(before.Title != after.Title, "/title", false, "the title is now %q", after.Title)
	note(before.Description != after.Description, "/description", false, "the description is now %q", after.Description)
	note(before.Effect != after.Effect, "/effect", after.Effect > before.Effect || !after.Effect.Valid(),
		"the class changed from %s to %s", before.Effect, after.Effect)
	for _, scope := range after.Scopes {
		note(!slices.Contains(before.Scopes, scope), "/scopes", true, "callers now need the scope %q", scope)
	}
	for _, scope := range before.Scopes {
		note(!slices.Contains(after.Scopes, scope), "/scopes", false, "callers no longer need the scope %q", scope)
	}
	note(before.Idempotent != after.Idempotent, "/idempotent", before.Idempotent, "Idempotent is now %t", after.Idempotent)
	note(before.HasIdentity != after.HasIdentity, "/has_identity", true,
		"Identity was %s, which changes which calls are one operation", addedOrRemoved(after.HasIdentity))
	note(before.HasReconcile != after.HasReconcile, "/has_reconcile", before.HasReconcile, "Reconcile was %s", addedOrRemoved(after.HasReconcile))
	note(before.HasUndo != after.HasUndo, "/has_undo", before.HasUndo, "Undo was %s", addedOrRemoved(after.HasUndo))
	note(before.Atomic != after.Atomic, "/atomic", before.Atomic, "Atomic is now %t", after.Atomic)
	note(before.Overwrites != after.Overwrites, "/overwrites", true, "Overwrites is now %t, which changes what a retry does", after.Overwrites)
	note(before.Recovery != after.Recovery, "/recovery", false, "the recovery is now %q", after.Recovery)
	note(!slices.Equal(before.Secrets, after.Secrets), "/secrets", false, "the secret properties changed from %q to %q", before.Secrets, after.Secrets)
	note(!slices.EqualFunc(before.Examples, after.Examples, sameJSON), "/examples", false, "the examples changed")

	return slices.Concat(changes,
		diffSchema("/input_schema", before.InputSchema, after.InputSchema, review.Narrows|review.Alters),
		diffSchema("/output_schema", before.OutputSchema, after.OutputSchema, review.Widens))
}

func diffSchema(pointer string, before, after json.RawMessage, breaking review.Effect) (changes []Change) {
	if sameJSON(before, after) {
		return nil
	}
	var schemas [2]*compiled.Schema
	for i, text := range [][]byte{before, after} {
		if len(text) == 0 {
			text = []byte("true")
		}
		var err error
		if schemas[i], err = compiled.Parse(text); err != nil {
			return []Change{{pointer, "the schemas cannot be compared: " + err.Error(), true}}
		}
	}
	for _, c := range review.Compare(schemas[0], schemas[1]) {
		changes = append(changes, Change{pointer + c.Pointer, c.Message, c.Effect&breaking != 0})
	}
	if changes == nil {
		return []Change{{pointer, "the schema is written differently, and admits the same values", false}}
	}
	return changes
}

// sameJSON ignores spacing and escapes, but not the order of keys, which a model sees.
func sameJSON(a, b json.RawMessage) bool { return bytes.Equal(compact(a), compact(b)) }

func compact(text json.RawMessage) []byte {
	value := jsontext.Value(bytes.Clone(text))
	_ = value.Format() // What is not JSON stays as it is.
	return value
}

func addedOrRemoved(present bool) string {
	if present {
		return "added"
	}
	return "removed"
}
