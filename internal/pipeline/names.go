package pipeline

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/digest"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/store"
)

// names are the digests under which the store knows a call. A read that cannot need consent has none.
type names struct {
	// intent is that of the arguments which the model sent.
	intent string
	// sentIntent is that of the arguments before repairs and defaults, which a deploy may change.
	sentIntent string
	// callKey is the digest of Call.Key, and identity that of the tool's Identity. Either may be empty.
	callKey, identity string
	// pause is the key of the entry that would pause the call. A read and an undo have none, so no pause stops them.
	pause string
	// withoutSubject has the key and the intent that a write would have if its caller had no subject.
	withoutSubject struct{ key, intent string }
}

// key returns the one that a write brings, or "".
func (n names) key() string { return cmp.Or(n.identity, n.callKey) }

// identify works out a call's names.
func (c *call) identify(args *arguments) (n names, _ *errors.Error) {
	t := c.tool
	if !t.IsWrite() && !t.MayNeedConsent() {
		return n, nil
	}
	if store.InsideAtomic(c.ctx) {
		return n, invoke.InsideAtomic()
	}
	canonical, refusal := args.normal(c.tool)
	if refusal != nil {
		return n, refusal
	}
	n.intent, n.callKey = digest.Intent(c.caller, t.StoredName(), canonical), c.callKey(c.caller)
	if !t.IsWrite() {
		return n, nil
	}
	n.pause = c.pauseKey()
	n.sentIntent = c.sentIntent(args, n.intent)
	if c.caller.Subject != "" {
		anonymous := c.caller
		anonymous.Subject = ""
		n.withoutSubject.intent = digest.Intent(anonymous, t.StoredName(), canonical)
		if t.Identity == nil {
			n.withoutSubject.key = c.callKey(anonymous)
		}
	}
	n.identity, refusal = c.identity(c.invocation(args, c.deadline()), args)
	return n, refusal
}

func (c *call) callKey(caller contract.Caller) string {
	if c.request.Key == "" {
		return ""
	}
	return digest.CallKey(caller, c.tool.StoredName(), c.request.Key)
}

// sentIntent digests the arguments as they were sent. intent is that of the prepared ones.
func (c *call) sentIntent(args *arguments, intent string) string {
	if bytes.Equal(args.json, c.request.Arguments) && c.tool.Root().Normalize == nil {
		return intent
	}
	sent, err := scan.AppendCanonical(nil, c.request.Arguments)
	if err != nil {
		sent = c.request.Arguments // Only a repair has made JSON of them.
	}
	parts := []string{digest.Intent(c.caller, c.tool.StoredName(), sent)}
	// Narrowed tools give the same arguments other meanings.
	for t := c.tool.Tool; t.Narrowing != nil; t = t.Narrowing.Parent {
		parts = append(parts, t.Name)
		for _, name := range slices.Sorted(maps.Keys(t.Narrowing.Fixed)) {
			parts = append(parts, name, string(t.Narrowing.Fixed[name]))
		}
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return digest.Of(parts...)
}

// conversationKey is the digest of the call's outermost conversation, or "".
func (c *call) conversationKey() string { return c.inherited.Root.Key(c.caller.Subject) }

// sameCall is equal for the calls of one conversation that have the same tool, subject and arguments, whoever makes them.
func (c *call) sameCall(valid []byte) string {
	return digest.Of("same call", c.conversationKey(), c.tool.StoredName(), c.caller.Subject, scan.Fingerprint(valid))
}
