package operation

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
)

// The digests below are part of the stored format. If one changes, no retry
// finds the operations that were stored before.

// Intent digests what a call asks for. The arguments are in canonical form.
func Intent(tenant, caller, tool string, arguments []byte) string {
	return digest("intent", tenant, caller, tool, string(arguments))
}

// IdentityKey digests a business key, which holds across a tenant.
func IdentityKey(tenant, tool, identity string) string {
	return digest("identity", tenant, tool, identity)
}

// CallKey digests a host's key, which holds for one caller.
func CallKey(tenant, caller, tool, key string) string {
	return digest("call", tenant, caller, tool, key)
}

// ApprovalKey digests the id of the approval that a call with no key spends.
func ApprovalKey(id string) string { return digest("approval", id) }

// TurnKey is the Call.Key of a call at a position in a conversation's turn.
func TurnKey(conversation, turn string, position int) string {
	return digest("turn", conversation, turn, string(binary.AppendUvarint(nil, uint64(position))))
}

// Owner digests whom a saved conversation belongs to.
func Owner(tenant, caller, role string) string { return digest("owner", tenant, caller, role) }

// digest puts its length before each part, so that no two lists read the same.
func digest(parts ...string) string {
	text := make([]byte, 0, 512)
	for _, part := range parts {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}
