package operation

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"

	"github.com/toolcontract/toolcontract/contract"
)

// The digests below are part of the stored format. If one changes, no retry
// finds the operations that were stored before.

// Intent digests what a call asks for. The arguments are in canonical form.
func Intent(c contract.Caller, tool string, arguments []byte) string {
	return digestFor(c, "intent", c.Tenant, c.ID, tool, string(arguments))
}

// IdentityKey digests a business key, which holds across a tenant.
func IdentityKey(tenant, tool, identity string) string {
	return digest("identity", tenant, tool, identity)
}

// CallKey digests a host's key, which holds for one caller and subject.
func CallKey(c contract.Caller, tool, key string) string {
	return digestFor(c, "call", c.Tenant, c.ID, tool, key)
}

// ApprovalKey digests the id of the approval that a call with no key spends.
func ApprovalKey(id string) string { return digest("approval", id) }

// TurnKey is the Call.Key of a call at a position in a conversation's turn.
func TurnKey(conversation, turn string, position int) string {
	return digest("turn", conversation, turn, string(binary.AppendUvarint(nil, uint64(position))))
}

// Owner digests whom a saved conversation belongs to.
func Owner(c contract.Caller) string { return digestFor(c, "owner", c.Tenant, c.ID, c.Role) }

// UndoKey is both the key and the intent of the undo of an operation.
func UndoKey(operation string) string { return digest("undo", operation) }

// digestFor adds the caller's subject to the parts, if it has one.
func digestFor(c contract.Caller, parts ...string) string {
	if c.Subject == "" {
		return digest(parts...)
	}
	return digest(append(parts, c.Subject)...)
}

// digest puts its length before each part, so that no two lists read the same.
func digest(parts ...string) string {
	text := make([]byte, 0, 512)
	for _, part := range parts {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}
