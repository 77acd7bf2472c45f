package sqlstore

import (
	"fmt"

	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

// This file turns the personal part of each kind of row into its columns and back, in
// clear or encrypted. The forms are stored, so they never change.
//
// An encrypted row always has a ciphertext, even of nothing, so one that is emptied is noticed.

// recordPart is the personal columns of a record. If it is encrypted, details and content are
// ciphertexts, and the other columns are empty, since content holds them. There are two
// ciphertexts so that pruning can make a tombstone, which has no content, without a key.
type recordPart struct {
	keyID                                                   *string
	details, content, role, scopes, arguments, output, note []byte
}

func (k keyring) recordPartOf(r store.Record) recordPart {
	if r.Tombstone && r.Version != 0 { // A swap to a tombstone drops these.
		r.Role, r.Scopes, r.Arguments = "", nil, nil
	}
	details, scopes := store.Encode(r.RecordDetails), textListOf(r.Scopes)
	if !k.encrypts() {
		return recordPart{
			details: details, content: r.Content, role: []byte(r.Role), scopes: scopes,
			arguments: r.Arguments, output: r.Output, note: []byte(r.Note),
		}
	}
	var p recordPart
	p.details = k.first().encrypt(details, detailsBinding(r))
	content := textListOf([]string{string(r.Content), r.Role, string(scopes), string(r.Arguments), string(r.Output), r.Note})
	p.content = k.first().encrypt(content, contentBinding(r, p.details))
	return p
}

// detailsBinding has only what stays the same when pruning makes a tombstone.
func detailsBinding(r store.Record) binding {
	mayLackContent := r.Tombstone || r.Permanent && r.State == idempotency.Done
	return bindingOf("operations.details", r.ID, string(r.State), r.Attempt, r.Intent, keyListOf(r.Keys),
		r.Tool, r.Tenant, r.CallerID, r.Approver, r.Approval, storedName(r.Parent)).
		withNumbers(int64(r.Releases), r.TTL.Microseconds(), r.LeaseEnd.UnixMicro()).
		withFlags(r.InDoubt, r.WasUnknown, r.Permanent, mayLackContent)
}

// contentBinding ties the content to the details that were written with it, by their tag.
func contentBinding(r store.Record, details []byte) binding {
	return bindingOf("operations.content", string(details[len(details)-tagSize:])).withFlags(r.Open, r.Tombstone)
}

// readRecordPart fills in r, which has its other columns.
func (k keyring) readRecordPart(r *store.Record, p recordPart) error {
	key, err := k.find(p.keyID)
	if key != nil {
		p, err = p.decrypt(*key, *r)
	}
	if err == nil {
		err = store.Decode(p.details, &r.RecordDetails)
	}
	if err == nil {
		err = (*textList)(&r.Scopes).Scan(p.scopes)
	}
	if err != nil {
		return fmt.Errorf("operation %q: %w", r.ID, err)
	}
	r.Content, r.Role, r.Arguments, r.Output, r.Note = p.content, string(p.role), p.arguments, p.output, string(p.note)
	return nil
}

func (p recordPart) decrypt(key secretKey, r store.Record) (plain recordPart, err error) {
	if len(p.role)+len(p.scopes)+len(p.arguments)+len(p.output)+len(p.note) > 0 {
		return plain, errAltered
	}
	plain.details, err = key.decrypt(p.details, detailsBinding(r))
	if err != nil || r.Tombstone && len(p.content) == 0 {
		return plain, err
	}
	var content, role, scopes, arguments, output, note string
	err = key.decryptFields(p.content, contentBinding(r, p.details), &content, &role, &scopes, &arguments, &output, &note)
	plain.content, plain.role, plain.scopes = bytesOrNil(content), bytesOrNil(role), bytesOrNil(scopes)
	plain.arguments, plain.output, plain.note = bytesOrNil(arguments), bytesOrNil(output), bytesOrNil(note)
	return plain, err
}

// requestPart is the personal columns of a request. If it is encrypted, details is a ciphertext of them all.
type requestPart struct {
	keyID                                   *string
	details, arguments, reason, description []byte
}

func (k keyring) requestPartOf(r store.Request) requestPart {
	details := store.Encode(detailsOf(r))
	if !k.encrypts() {
		return requestPart{details: details, arguments: r.Arguments, reason: []byte(r.Reason), description: []byte(r.Description)}
	}
	all := textListOf([]string{string(details), string(r.Arguments), r.Reason, r.Description})
	return requestPart{details: k.first().encrypt(all, requestBinding(r))}
}

func requestBinding(r store.Request) binding {
	return bindingOf("approvals.details", r.ID, string(r.State), r.Intent, r.Operation, r.Attempt, r.Tool, r.Tenant, r.CallerID, r.Approver).
		withNumbers(int64(r.Consent), r.TTL.Microseconds(), r.ValidUntil.UnixMicro())
}

// readRequestPart fills in r, which has its other columns.
func (k keyring) readRequestPart(r *store.Request, p requestPart) error {
	key, err := k.find(p.keyID)
	if key != nil {
		p, err = p.decrypt(*key, *r)
	}
	var d requestDetails
	if err == nil {
		err = store.Decode(p.details, &d)
	}
	if err != nil {
		return fmt.Errorf("request %q: %w", r.ID, err)
	}
	r.Arguments, r.Reason, r.Description = p.arguments, string(p.reason), string(p.description)
	if d.ID == r.ID {
		r.Subject, r.Conversation, r.Role, r.Amends = d.Subject, d.Conversation, d.Role, d.Amends
		r.Needed, r.Votes, r.Causes, r.RequestCall = d.Needed, d.Votes, d.Causes, d.Call
	}
	return nil
}

func (p requestPart) decrypt(key secretKey, r store.Request) (requestPart, error) {
	if len(p.arguments)+len(p.reason)+len(p.description) > 0 {
		return requestPart{}, errAltered
	}
	var details, arguments, reason, description string
	err := key.decryptFields(p.details, requestBinding(r), &details, &arguments, &reason, &description)
	return requestPart{details: []byte(details), arguments: bytesOrNil(arguments), reason: []byte(reason), description: []byte(description)}, err
}

func entryBinding(e store.Entry) binding {
	return bindingOf("entries.personal", e.Key, storedName(e.SubjectKey), storedName(e.Keeps), string(e.Facts))
}

// eventBinding lacks the event's number and time, which the database gives it afterwards.
func eventBinding(e store.Event, tenantKey, subjectKey string) binding {
	return bindingOf("events.personal", string(e.Kind), tenantKey, subjectKey, string(eventFacts(e)))
}

// personalColumn returns the column personal of an entry or an event. bind is called only if there are keys.
func (k keyring) personalColumn(plain []byte, bind func() binding) []byte {
	if !k.encrypts() {
		return plain
	}
	return k.first().encrypt(plain, bind())
}

// readPersonalColumn undoes [keyring.personalColumn].
func (k keyring) readPersonalColumn(keyID *string, column []byte, bind func() binding) ([]byte, error) {
	key, err := k.find(keyID)
	switch {
	case err != nil:
		return nil, err
	case key == nil:
		return column, nil
	}
	return key.decrypt(column, bind())
}

// storedName is what is read back from a column that was written with [lookup].
func storedName(name string) string {
	if !isName(name) {
		return ""
	}
	return name
}

func bytesOrNil(text string) []byte {
	if text == "" {
		return nil
	}
	return []byte(text)
}
