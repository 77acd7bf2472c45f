package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// callScope is needed for every tool. Each token has it, so a user's role decides what they can call.
const callScope = "gateway"

type spec = contract.Spec[json.RawMessage, json.RawMessage]

// configure lays a tool's settings over the contract that an importer has made.
func (t toolSettings) configure(served string, s *spec) {
	s.Name = served
	s.Description = cmp.Or(t.Description, s.Description)
	s.Scopes = []string{callScope}
	s.Timeout = cmp.Or(time.Duration(t.Timeout), s.Timeout)
	if s.Effect == sideeffect.Reversible {
		s.Recovery = "Take the change back in the upstream service."
	}
	s.Overwrites = t.Overwrites
	s.Secrets = append(s.Secrets, t.Secrets...)
	s.Targets = t.Targets
	// A client may have read outsiders' text anywhere, so Targets must count whatever else its role holds.
	s.Untrusted = true
	if t.KnownTargets != nil {
		s.KnownTarget = t.KnownTargets.has
	}
	if t.Identity != nil {
		s.Identity = t.identify
	}
	if t.Charges != nil {
		s.Charges = t.charge
	}
	switch {
	case t.Approvers != 0:
		s.Require = func(context.Context, json.RawMessage) (approval.Requirement, error) {
			return approval.Requirement{Consent: sideeffect.Approval, Approvers: int(t.Approvers)}, nil
		}
	case t.Consent != nil:
		s.Consent = func(json.RawMessage) sideeffect.Consent { return t.consentLevel() }
	}
}

func members(arguments json.RawMessage) (byName map[string]json.RawMessage) {
	_ = json.Unmarshal(arguments, &byName) // The Executor has validated them as an object.
	return byName
}

// identify joins the arguments that Identity names, however their JSON is spelt. The Executor refuses a call for which it gives "".
func (t toolSettings) identify(arguments json.RawMessage) string {
	given := members(arguments)
	var parts []string
	for _, name := range t.Identity {
		var part string
		if n := parseNumber(given[name]); n != nil && n.IsInt() {
			part = n.RatString()
		} else if json.Unmarshal(given[name], &part) != nil || part == "" {
			return ""
		}
		parts = append(parts, part)
	}
	joined, _ := json.Marshal(parts) // Strings always marshal.
	return string(joined)
}

func (t toolSettings) charge(arguments json.RawMessage) []budget.Charge {
	given := members(arguments)
	var charges []budget.Charge
	for _, c := range t.Charges {
		amount := int64(c.Amount)
		if c.Argument != "" {
			amount = roundUp(parseNumber(given[c.Argument]))
		}
		charges = append(charges, budget.Charge{Budget: c.Budget, Amount: amount})
	}
	return charges
}

// roundUp gives -1, which the Executor refuses as a charge, for what is no amount.
func roundUp(n *big.Rat) int64 {
	if n == nil || n.Sign() < 0 || n.Cmp(big.NewRat(math.MaxInt64, 1)) > 0 {
		return -1
	}
	whole := new(big.Int).Quo(n.Num(), n.Denom()).Int64()
	if !n.IsInt() {
		whole++
	}
	return whole
}

// parseNumber reads a JSON number exactly. It returns nil for any other value, and for one so long or large that it would be slow.
func parseNumber(value json.RawMessage) *big.Rat {
	if !modestNumber.Match(value) {
		return nil
	}
	n, _ := new(big.Rat).SetString(string(value))
	return n
}

var modestNumber = regexp.MustCompile(`^-?\d{1,100}(\.\d{1,100})?([eE][+-]?\d{1,2})?$`)

// fits checks the arguments that identity and charges name against the tool's schema. The contract has checked targets and secrets.
func (t toolSettings) fits(d contract.Definition) error {
	var schema struct {
		Properties map[string]json.RawMessage
		Required   []string
	}
	if err := json.Unmarshal(d.InputSchema, &schema); err != nil {
		return err
	}
	var faults []error
	need := func(setting, name string, types ...string) {
		var property struct {
			Type    string
			Default json.RawMessage
		}
		err := json.Unmarshal(schema.Properties[name], &property)
		isAlwaysGiven := slices.Contains(schema.Required, name) || property.Default != nil
		if err != nil || !isAlwaysGiven || !slices.Contains(types, property.Type) {
			faults = append(faults, fmt.Errorf("%s: %s: %q must be a top-level argument of type %s or %s, that is required or has a default", d.Name, setting, name, types[0], types[1]))
		}
	}
	for _, name := range t.Identity {
		need("identity", name, "string", "integer")
	}
	for _, c := range t.Charges {
		if c.Argument != "" {
			need("charges", c.Argument, "integer", "number")
		}
	}
	return errors.Join(faults...)
}
