// Package sideeffect says what a tool changes, and which controls follow.
//
// A tool declares one [Class]. A [Policy] gives each class its [Controls], so
// that the rules for all payments, say, stand in one place and no tool can
// forget one.
package sideeffect

import (
	"fmt"
	"slices"
)

// Class is how far a tool's effect reaches. The zero value is invalid. A
// greater class is riskier.
type Class uint8

const (
	// ReadOnly changes nothing, so it is always safe to call again.
	ReadOnly Class = iota + 1
	// Reversible makes a change that can be taken back, such as a draft.
	Reversible
	// Irreversible makes a change that stays, such as a payment or an email.
	Irreversible
)

// Consent is whose yes a call needs. The zero value is invalid. A greater
// level is stricter.
type Consent uint8

const (
	// NoConsent lets an authorised call run.
	NoConsent Consent = iota + 1
	// Confirmation is a yes, outside the model's reach, that an approver or a party to the call may
	// give. The parties are its caller, the person whose ID is its subject, and the caller of each call
	// that it was delegated from.
	Confirmation
	// Approval is a yes from someone in the caller's tenant who is no party, and who has an ID and the
	// scope "approve:<tool name>". A party gets self_approval. That is checked again when an approval
	// or a grant is spent.
	Approval
)

var (
	classNames   = names{"class", []string{"read_only", "reversible", "irreversible"}}
	consentNames = names{"consent", []string{"none", "confirmation", "approval"}}
)

// Valid reports whether c is one of the three classes.
func (c Class) Valid() bool { return classNames.has(uint8(c)) }

// String returns "read_only", "reversible" or "irreversible".
func (c Class) String() string { return classNames.of(uint8(c)) }

// MarshalText returns the text of [Class.String].
func (c Class) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText reads the name of a valid class.
func (c *Class) UnmarshalText(text []byte) error { return classNames.parse(text, (*uint8)(c)) }

// Valid reports whether c is one of the three levels.
func (c Consent) Valid() bool { return consentNames.has(uint8(c)) }

// String returns "none", "confirmation" or "approval".
func (c Consent) String() string { return consentNames.of(uint8(c)) }

// MarshalText returns the text of [Consent.String].
func (c Consent) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText reads the name of a valid level.
func (c *Consent) UnmarshalText(text []byte) error { return consentNames.parse(text, (*uint8)(c)) }

// names spells the values of an enumeration that starts at one.
type names struct {
	what   string
	values []string
}

func (n names) has(v uint8) bool { return v >= 1 && int(v) <= len(n.values) }

func (n names) of(v uint8) string {
	if !n.has(v) {
		return fmt.Sprintf("invalid(%d)", v)
	}
	return n.values[v-1]
}

func (n names) parse(text []byte, v *uint8) error {
	i := slices.Index(n.values, string(text))
	if i < 0 {
		return fmt.Errorf("sideeffect: %s %q is not one of %q", n.what, text, n.values)
	}
	*v = uint8(i + 1)
	return nil
}
