package contracttest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest/internal/review"
	"github.com/toolcontract/toolcontract/internal/testkit/compiled"
	"github.com/toolcontract/toolcontract/internal/tool"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// Change is one difference between two versions of a tool.
type Change struct {
	// Tool is the tool's name: the new one, if it was renamed. Only [DiffAll] sets it.
	Tool string
	// Pointer leads into the definition's JSON form, with references followed:
	// "/input_schema/properties/amount/maximum".
	Pointer string
	Message string
	// Breaking says that the change may break a caller of the earlier version.
	Breaking bool
	// Weakens says that the change takes away a control, or may: more is allowed, or less is checked.
	Weakens bool
	// MayRepeat says that a write could take effect twice because of the change. Message then
	// ends with the reason and the cure. Such a change also has Breaking or Weakens set.
	MayRepeat bool
}

// String gives the change on one line.
func (c Change) String() string {
	var verdicts []string
	if c.MayRepeat {
		verdicts = append(verdicts, "MAY REPEAT")
	}
	if c.Breaking {
		verdicts = append(verdicts, "BREAKING")
	}
	if c.Weakens {
		verdicts = append(verdicts, "WEAKER")
	}
	verdict := cmp.Or(strings.Join(verdicts, ", "), "compatible")
	if c.Pointer == "" {
		return verdict + ": " + c.Message
	}
	return fmt.Sprintf("%s: %s: %s", verdict, c.Pointer, c.Message)
}

// Diff lists the changes from one version of a tool to the next.
//
// Input may only widen, and output only narrow. A name that no longer reaches the tool,
// a riskier class, a new scope, a changed default, a removed input property and a lost
// promise (Idempotent, Identity, Reconcile, Undo, Atomic) break as well, and so does any
// change whose effect cannot be decided. Callers are taken to send no undeclared
// properties, so a new optional one is compatible.
//
// A change that weakens a control is marked so, whether or not it breaks, and so is one
// that could make a write take effect twice. Diff sees that a hook was added or removed,
// and cannot see a change inside one.
//
// These changes weaken a tool:
//
//   - To remove a scope, a secret, a target, Authorize, Check, Charges, Untrusted, Identity,
//     Reconcile, Undo, Atomic or a narrowing.
//   - To add Overwrites, Repeatable, Idempotent on a write, or a name in Amendable or GrantIgnores.
//   - To add Consent or Require to a write, or to remove them, since either can ask for less than
//     the class does.
//   - To make the class less risky.
//
// These changes may repeat a write, unless it already Overwrites:
//
//   - To rename it without OriginalName, to change or drop its OriginalName, or to narrow it from
//     another tool. Its records then go by another name.
//   - To add, change or remove a default, or to remove or rename a property. A retry then has other
//     arguments.
//   - To narrow the input of a tool that has no Identity. An exact retry may be refused, and a
//     reworded one run.
//   - To add or remove Identity. Earlier operations have other keys.
//   - To add Reconcile. It is asked about earlier attempts, which it may not be able to find.
//   - To lengthen IdempotentFor. The system downstream may have forgotten the key.
//   - To add Repeatable or Overwrites, or to make the class less risky. The Executor then stops
//     fewer repeats.
//
// Diff cannot decide a change to a pattern, "not", "if" or "contains", one among oneOf branches
// that may overlap, or one beside unevaluatedProperties, unevaluatedItems or a dynamic reference.
// It does not compare a narrowing's Fixed values or times such as Settle, and cannot see that work
// has moved to a tool that was already there.
func Diff(before, after contract.Definition) []Change {
	var changes []Change
	noted := false
	// weakens marks the change that was just noted, if there was one.
	weakens := func(weaker bool) {
		if noted {
			changes[len(changes)-1].Weakens = weaker
		}
	}
	note := func(changed bool, pointer string, breaking bool, format string, args ...any) {
		if noted = changed; changed {
			changes = append(changes, Change{Pointer: pointer, Message: fmt.Sprintf(format, args...), Breaking: breaking})
		}
	}
	note(before.Title != after.Title, "/title", false, "the title is now %q", after.Title)
	note(before.Description != after.Description, "/description", false, "the description is now %q", after.Description)
	note(before.Effect != after.Effect, "/effect", after.Effect > before.Effect || !after.Effect.Valid(),
		"the class changed from %s to %s", before.Effect, after.Effect)
	weakens(after.Effect < before.Effect)
	for _, scope := range after.Scopes {
		note(!slices.Contains(before.Scopes, scope), "/scopes", true, "callers now need the scope %q", scope)
	}
	for _, scope := range before.Scopes {
		note(!slices.Contains(after.Scopes, scope), "/scopes", false, "callers no longer need the scope %q", scope)
		weakens(true)
	}
	note(before.Idempotent != after.Idempotent, "/idempotent", before.Idempotent, "Idempotent is now %t", after.Idempotent)
	weakens(after.Idempotent && after.Effect != sideeffect.ReadOnly) // A write of unknown outcome is now run again.
	note(before.Idempotent && after.Idempotent && idempotentFor(before) != idempotentFor(after), "/idempotent_for_ns", false,
		"IdempotentFor changed from %s to %s", idempotentFor(before), idempotentFor(after))
	weakens(idempotentFor(after) > idempotentFor(before))
	note(before.Repeatable != after.Repeatable, "/repeatable", false, "Repeatable is now %t", after.Repeatable)
	weakens(after.Repeatable)
	note(before.HasIdentity != after.HasIdentity, "/has_identity", true,
		"Identity was %s, which changes which calls are one operation", addedOrRemoved(after.HasIdentity))
	weakens(before.HasIdentity)
	note(before.HasReconcile != after.HasReconcile, "/has_reconcile", before.HasReconcile, "Reconcile was %s", addedOrRemoved(after.HasReconcile))
	weakens(before.HasReconcile)
	note(before.HasUndo != after.HasUndo, "/has_undo", before.HasUndo, "Undo was %s", addedOrRemoved(after.HasUndo))
	weakens(before.HasUndo)
	note(before.Atomic != after.Atomic, "/atomic", before.Atomic, "Atomic is now %t", after.Atomic)
	weakens(before.Atomic)
	note(before.Overwrites != after.Overwrites, "/overwrites", true, "Overwrites is now %t, which changes what a retry does", after.Overwrites)
	weakens(after.Overwrites)
	note(before.Recovery != after.Recovery, "/recovery", false, "the recovery is now %q", after.Recovery)
	note(!slices.Equal(before.Secrets, after.Secrets), "/secrets", false, "the secret properties changed from %q to %q", before.Secrets, after.Secrets)
	weakens(hasMore(before.Secrets, after.Secrets))
	note(!slices.EqualFunc(before.Examples, after.Examples, sameJSON), "/examples", false, "the examples changed")

	for i, c := range changes {
		changes[i] = c.withRepeatRisk(riskOfMember(c.Pointer, before, after))
	}
	return slices.Concat(diffNames(before, after), changes, diffControls(before, after), diffInput(before, after), diffOutput(before, after))
}

// diffNames compares the names that reach a tool, and the one that its records go by.
func diffNames(before, after contract.Definition) (changes []Change) {
	moved := storedName(before) != storedName(after)
	if before.Name != after.Name {
		changes = append(changes, Change{
			Pointer:  "/name",
			Message:  fmt.Sprintf("the tool %q is now named %q", before.Name, after.Name),
			Breaking: after.OriginalName == "" || after.OriginalName != before.Name,
		})
	}
	if before.OriginalName != after.OriginalName {
		changes = append(changes, Change{
			Pointer:  "/original_name",
			Message:  fmt.Sprintf("OriginalName changed from %q to %q", before.OriginalName, after.OriginalName),
			Breaking: moved || before.OriginalName != "" && before.OriginalName != after.Name,
		})
	}
	if before.NarrowedFrom != after.NarrowedFrom {
		changes = append(changes, Change{
			Pointer:  "/narrowed_from",
			Message:  fmt.Sprintf("the tool that it is narrowed from changed from %q to %q", before.NarrowedFrom, after.NarrowedFrom),
			Breaking: moved,
			Weakens:  before.NarrowedFrom != "",
		})
	}
	// The last of these members that changed is the one that decides the stored name.
	if last := len(changes) - 1; moved {
		changes[last] = changes[last].withRepeatRisk(riskOfLostRecords(before, after))
	}
	return changes
}

// storedName returns the name that a tool's records, requests and scopes go by.
func storedName(d contract.Definition) string { return cmp.Or(d.NarrowedFrom, d.OriginalName, d.Name) }

func idempotentFor(d contract.Definition) time.Duration {
	return cmp.Or(d.IdempotentFor, tool.DefaultIdempotentFor)
}

// diffControls compares the parts of a contract that only ever refuse or hold a call.
func diffControls(before, after contract.Definition) (changes []Change) {
	write := after.Effect != sideeffect.ReadOnly
	for _, c := range []struct {
		pointer, name string
		was, is       bool
		// replacesPolicy says that the hook can ask for less than the tool's class does.
		replacesPolicy bool
	}{
		{"/has_authorize", "Authorize", before.HasAuthorize, after.HasAuthorize, false},
		{"/has_check", "Check", before.HasCheck, after.HasCheck, false},
		{"/has_consent", "Consent", before.HasConsent, after.HasConsent, write},
		{"/has_require", "Require", before.HasRequire, after.HasRequire, write},
		{"/has_charges", "Charges", before.HasCharges, after.HasCharges, false},
		{"/untrusted", "Untrusted", before.Untrusted, after.Untrusted, false},
	} {
		if c.was == c.is {
			continue
		}
		change := Change{Pointer: c.pointer, Message: c.name + " was " + addedOrRemoved(c.is), Weakens: c.was || c.replacesPolicy}
		if c.is && c.replacesPolicy {
			change.Message += ", and can ask for less consent than the class does"
		}
		changes = append(changes, change)
	}
	if before.HasKnownTarget != after.HasKnownTarget {
		changes = append(changes, Change{Pointer: "/has_known_target", Message: "KnownTarget was " + addedOrRemoved(after.HasKnownTarget), Weakens: after.HasKnownTarget})
	}
	for _, c := range []struct {
		pointer, name string
		was, is       []string
		weakens       bool
	}{
		{"/targets", "Targets", before.Targets, after.Targets, hasMore(before.Targets, after.Targets)},
		{"/amendable", "Amendable", before.Amendable, after.Amendable, hasMore(after.Amendable, before.Amendable)},
		{"/grant_ignores", "GrantIgnores", before.GrantIgnores, after.GrantIgnores, hasMore(after.GrantIgnores, before.GrantIgnores)},
	} {
		if hasMore(c.was, c.is) || hasMore(c.is, c.was) {
			changes = append(changes, Change{Pointer: c.pointer, Message: fmt.Sprintf("%s changed from %q to %q", c.name, c.was, c.is), Weakens: c.weakens})
		}
	}
	return changes
}

// hasMore reports whether a has a name that b lacks.
func hasMore(a, b []string) bool {
	return slices.ContainsFunc(a, func(name string) bool { return !slices.Contains(b, name) })
}

func diffInput(before, after contract.Definition) (changes []Change) {
	for _, c := range compareSchemas(before.InputSchema, after.InputSchema) {
		change := Change{Pointer: "/input_schema" + c.Pointer, Message: c.Message, Breaking: c.Effect&(review.Narrows|review.Alters) != 0}
		changes = append(changes, change.withRepeatRisk(riskOfInput(c.Effect, before, after)))
	}
	return changes
}

func diffOutput(before, after contract.Definition) (changes []Change) {
	for _, c := range compareSchemas(before.OutputSchema, after.OutputSchema) {
		changes = append(changes, Change{Pointer: "/output_schema" + c.Pointer, Message: c.Message, Breaking: c.Effect&review.Widens != 0})
	}
	return changes
}

func compareSchemas(before, after json.RawMessage) []review.Change {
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
			return []review.Change{{Message: "the schemas cannot be compared: " + err.Error(), Effect: review.Narrows | review.Widens}}
		}
	}
	if changes := review.Compare(schemas[0], schemas[1]); changes != nil {
		return changes
	}
	return []review.Change{{Message: "the schema is written differently, and admits the same values"}}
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
