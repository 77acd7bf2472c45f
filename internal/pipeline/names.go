package pipeline

import (
	"cmp"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/digest"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/store"
)

// names are the digests under which the store knows a call. A read that cannot need consent has none.
type names struct {
	// intent is that of the arguments which the model sent.
	intent string
	// callKey is the digest of Call.Key, and identity that of the tool's Identity. Either may be empty.
	callKey, identity string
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
	canonical, refusal := args.canonical()
	if refusal != nil {
		return n, refusal
	}
	n.intent, n.callKey = digest.Intent(c.caller, t.Base.Name, canonical), c.callKey(c.caller)
	if !t.IsWrite() {
		return n, nil
	}
	if c.caller.Subject != "" {
		anonymous := c.caller
		anonymous.Subject = ""
		n.withoutSubject.intent = digest.Intent(anonymous, t.Base.Name, canonical)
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
	return digest.CallKey(caller, c.tool.Base.Name, c.request.Key)
}

// conversationKey is the digest of the call's outermost conversation, or "".
func (c *call) conversationKey() string {
	return digest.Conversation(c.inherited.Root.CallerID, c.inherited.Root.Conversation)
}
