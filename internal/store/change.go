package store

// Change is what one transaction writes. If any row has changed since it was
// read, the whole change is refused with [ErrConflict].
type Change struct {
	// Records are inserted if their Version is zero, and otherwise swapped. Only
	// the first may take a key or open an intent. No key is in two records, and no
	// two open records have the same intent: a write that would break either is a conflict.
	Records []Record
	// Requests have different intents. There is at most one stored request for each intent.
	Requests []RequestChange
	// Entries and Uses have different keys, and so have Charges.
	Entries []Entry
	Uses    []Use
	Charges []Charge
	// Events get their ID and Time from the store.
	Events []Event

	// Subject, unless it is zero, refuses the change with [ErrErased] if that subject
	// has been erased since it was read.
	Subject SubjectVersion
	// Repeats, unless it is zero, makes the change a conflict if it selects a record that is
	// neither among KnownRepeats nor among the change's own. It is checked after those are written.
	Repeats      Repeats
	KnownRepeats []string
	// Unless, if it is not empty, is the key of an entry. While that is stored, to insert a record is a conflict.
	Unless string
}

// SubjectVersion is a subject's key, with the version that its entry [ErasureKey] had: zero if there was none.
type SubjectVersion struct {
	Key      string
	Erasures int64
}

// RequestChange creates a request if ID is empty. Otherwise it replaces or deletes the one with that ID,
// which must have the Version of Request. The replacement has the same intent, and may have a new ID.
type RequestChange struct {
	ID      string
	Request Request
	Delete  bool
	// Most, if it is not zero, refuses the change with [ErrFull] if the request's
	// holder would then have more that are unused and have not expired.
	Most int
}

// Add appends the rows of more to c.
func (c *Change) Add(more Change) {
	c.Records = append(c.Records, more.Records...)
	c.Requests = append(c.Requests, more.Requests...)
	c.Entries = append(c.Entries, more.Entries...)
	c.Uses = append(c.Uses, more.Uses...)
	c.Charges = append(c.Charges, more.Charges...)
	c.Events = append(c.Events, more.Events...)
	if more.Repeats != (Repeats{}) {
		c.Repeats, c.KnownRepeats = more.Repeats, more.KnownRepeats
	}
	if more.Unless != "" {
		c.Unless = more.Unless
	}
	if more.Subject.Key != "" {
		c.Subject = more.Subject
	}
}

// IsEmpty reports whether the change writes nothing.
func (c Change) IsEmpty() bool {
	return len(c.Records)+len(c.Requests)+len(c.Entries)+len(c.Uses)+len(c.Charges)+len(c.Events) == 0
}
