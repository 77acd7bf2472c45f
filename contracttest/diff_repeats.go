package contracttest

import (
	"fmt"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest/internal/review"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// This file says which changes could make a write take effect twice. Each risk function returns
// the reason and the cure, or "" if the Executor keeps its promise through the change.
//
// Some changes look risky and are not. A tool that becomes Idempotent is not run again for an
// attempt from before. One that loses Idempotent or Reconcile leaves its unknown outcomes to an operator.

const settleFirst = "Settle its unknown operations before you deploy."

// withRepeatRisk returns the change marked with a risk, if there is one.
func (c Change) withRepeatRisk(risk string) Change {
	if risk == "" {
		return c
	}
	c.MayRepeat = true
	c.Message += ". " + risk
	if !c.Breaking {
		c.Weakens = true // A check that reads only Breaking and Weakens must stop here too.
	}
	return c
}

// actsOnce reports whether a tool is a write that it would be harmful to run twice.
func actsOnce(d contract.Definition) bool {
	isWrite := d.Effect == sideeffect.Reversible || d.Effect == sideeffect.Irreversible
	return isWrite && !d.Overwrites
}

// riskOfMember judges a change to the member of the definition at pointer.
func riskOfMember(pointer string, before, after contract.Definition) string {
	switch {
	case !actsOnce(before):
		return ""
	case pointer == "/effect" && after.Effect == sideeffect.ReadOnly:
		return "A read is never recorded, so every retry runs. Keep the class if the tool changes anything."
	case pointer == "/effect" && after.Effect == sideeffect.Reversible:
		return "A reversible write runs without a key, and nobody is asked about a possible repeat. Keep the class unless a second effect can be taken back."
	case pointer == "/has_identity" && after.HasIdentity:
		return "Earlier operations are not stored under it, so a resend of one that is done can run again. Let the calls in flight end before you deploy."
	case pointer == "/has_identity":
		return "A new key for the same business object is then a new operation. Keep the Identity."
	case pointer == "/has_reconcile" && after.HasReconcile && !before.Atomic:
		return "It is also asked about earlier attempts, and can release one whose effect it cannot find. " + settleFirst
	case pointer == "/idempotent_for_ns" && idempotentFor(after) > idempotentFor(before):
		return "A rerun repeats the effect once the system downstream has forgotten its key. Do not exceed the time that it promises."
	case pointer == "/repeatable" && after.Repeatable:
		return "Nobody is then asked about a reworded retry, or about the same call made twice. Set it only if a second effect is normal."
	case pointer == "/overwrites":
		return "A retry under a new key then runs, and does not collect the earlier result. Set it only if a second run is harmless."
	}
	return ""
}

// riskOfLostRecords judges a change of the name that a tool's records go by.
func riskOfLostRecords(before, after contract.Definition) string {
	if !actsOnce(before) {
		return ""
	}
	where := ""
	if after.NarrowedFrom != "" {
		where = " on the tool that it is narrowed from"
	}
	return fmt.Sprintf("Its records are under %q and would be looked for under %q, so it forgets what it has done. Set OriginalName to %[1]q%[3]s.",
		storedName(before), storedName(after), where)
}

// riskOfInput judges a change to the input schema.
func riskOfInput(effect review.Effect, before, after contract.Definition) string {
	keepsIdentity := before.HasIdentity && after.HasIdentity
	changesValues := effect&(review.Alters|review.Fills) != 0
	switch {
	case !actsOnce(before):
		return ""
	case keepsIdentity && changesValues:
		return "If Identity reads this value, the same call gets another key and runs again. Keep Identity's result the same."
	case keepsIdentity:
		return "" // However a retry is worded, its Identity finds the operation.
	case effect&review.Narrows != 0:
		return "An exact retry may now be refused, and outside a conversation a reworded one runs again. " + settleFirst
	case changesValues:
		return "A retry then has other arguments. It is recognised only if it is sent exactly as before, and its record is not from format 2. " + settleFirst
	}
	return ""
}
