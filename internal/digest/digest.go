// Package digest computes the names under which calls, keys and conversations are
// stored. They are part of the stored format: if one changed, no retry would find
// the operations that were stored before.
package digest

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"

	"github.com/toolcontract/toolcontract/contract"
)

// Intent digests what a call asks for. The arguments are in canonical form.
func Intent(c contract.Caller, tool string, arguments []byte) string {
	return forCaller(c, "intent", c.Tenant, c.ID, tool, string(arguments))
}

// IdentityKey digests a business key, which holds across a tenant.
func IdentityKey(tenant, tool, identity string) string {
	return Of("identity", tenant, tool, identity)
}

// CallKey digests a host's key, which holds for one caller and subject.
func CallKey(c contract.Caller, tool, key string) string {
	return forCaller(c, "call", c.Tenant, c.ID, tool, key)
}

// ApprovalKey digests the id of the approval that a call with no key spends.
func ApprovalKey(id string) string { return Of("approval", id) }

// TurnKey is the Call.Key of a call at a position in a conversation's turn.
func TurnKey(conversation, turn string, position int) string {
	return Of("turn", conversation, turn, string(binary.AppendUvarint(nil, uint64(position))))
}

// Owner digests whom a saved conversation belongs to.
func Owner(c contract.Caller) string { return forCaller(c, "owner", c.Tenant, c.ID, c.Role) }

// Turn digests a named turn of a caller's conversation.
func Turn(c contract.Caller, conversation, name string) string {
	return Of("waited", Owner(c), conversation, name)
}

// Mark digests a conversation for its untrusted mark, which holds whatever the caller's role.
func Mark(c contract.Caller, conversation string) string {
	return forCaller(c, "mark", c.Tenant, c.ID, conversation)
}

// FormerConversation is how format 2 digested a conversation for its budgets, without its subject. There is none for an empty id.
func FormerConversation(callerID, conversation string) string {
	if conversation == "" {
		return ""
	}
	return Of("conversation", callerID, conversation)
}

// Vouched is the form in which a vouched value is kept.
func Vouched(value string) string {
	sum := sha256.Sum256([]byte("vouched:" + value))
	return hex.EncodeToString(sum[:16])
}

// UndoKey is both the key and the intent of the undo of an operation.
func UndoKey(operation string) string { return Of("undo", operation) }

// forCaller adds the caller's subject to the parts, if it has one.
func forCaller(c contract.Caller, parts ...string) string {
	if c.Subject == "" {
		return Of(parts...)
	}
	return Of(append(parts, c.Subject)...)
}

// Of digests a list. It puts its length before each part, so that no two lists read the same.
func Of(parts ...string) string {
	text := make([]byte, 0, 512)
	for _, part := range parts {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}
