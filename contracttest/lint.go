package contracttest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest/internal/review"
)

// Severity says how sure a [Finding] is to matter.
type Severity string

// The two severities.
const (
	SeverityError   Severity = "error"   // a fault
	SeverityWarning Severity = "warning" // usually a fault
)

// Finding is one weakness of a definition.
type Finding struct {
	// Rule is a stable id, such as "free-url".
	Rule     string
	Severity Severity
	// Tool is empty for a finding about the whole set. Pointer leads into the
	// definition's JSON form, as in a [Change].
	Tool, Pointer string
	// Message says what is wrong, and Fix how to mend it.
	Message, Fix string
}

// String gives the finding on one line, starting with what would [Silence] it.
func (f Finding) String() string {
	return fmt.Sprintf("%s (%s): %s. %s", strings.TrimRight(f.address(), ":"), f.Severity, f.Message, f.Fix)
}

func (f Finding) address() string { return f.Rule + ":" + f.Tool + ":" + f.Pointer }

// Lint finds what makes tools hard for a model to use well, or easy to misuse.
// Give it the tools that one model is offered together, since it also looks
// for too many and for overlaps. Its rules read names and English words, so
// they can be wrong: see [Silence].
//
// These are the rules, with their severity and what they find:
//
//   - name-not-portable (error): anything but a letter and then letters, digits and _, 64 in all.
//   - name-not-verb (warning): a name that neither starts nor ends with a verb, or says nothing,
//     like do_action.
//   - description-missing (error): no description.
//   - description-vague (warning): one that repeats the name, or hedges.
//   - description-no-limits (warning): no word on when not to use the tool.
//   - schema-invalid (error): a schema that does not compile.
//   - property-undescribed (warning): an argument with no description.
//   - object-open (warning): an input object that takes any property.
//   - argument-claims-authority (error): tenant_id, is_admin, approved and their like.
//   - argument-names-caller (warning): user_id and its like, which may be the caller or the target.
//   - free-url (warning): a URL whose host is free.
//   - free-command (error): a free command, script or SQL.
//   - write-no-target (warning): a write with no required id or name.
//   - result-no-identifier (warning): a write whose result has no id.
//   - write-unsettleable (warning): a write with none of Reconcile, Idempotent and Atomic.
//   - untrusted-free-target (error): a free address or URL with no Targets, in a set that has an
//     Untrusted tool.
//   - targets-never-checked (warning): Targets in a set that has no Untrusted tool. Silence it if
//     the conversation is marked in another way: by Conversation.Distrust, a Fetcher, or a parent
//     or sub-agent.
//   - grant-ignores-amount (error): an amount among GrantIgnores.
//   - too-many-tools (warning): more than five, not counting searchable ones.
//   - tools-overlap (warning): names that mean the same, or nearly equal descriptions.
func Lint(tools ...contract.Definition) []Finding {
	var findings []Finding
	for _, f := range review.Lint(tools) {
		severity := SeverityWarning
		if f.Serious {
			severity = SeverityError
		}
		findings = append(findings, Finding{f.ID, severity, f.Tool, f.Pointer, f.Message, f.Fix})
	}
	return findings
}

// Silence returns the findings that no pattern matches. A pattern is "rule",
// "rule:tool" or "rule:tool:pointer".
func Silence(findings []Finding, patterns ...string) []Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool {
		return slices.ContainsFunc(patterns, func(p string) bool { return strings.HasPrefix(f.address()+":", p+":") })
	})
}
