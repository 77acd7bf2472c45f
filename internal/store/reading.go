package store

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
)

// Read gives look one snapshot of all the rows that it asks for, and returns its result.
//
// look must be pure, because it is called several times. At first every row seems
// to be missing, and the names that it asks for are collected. It is then called on
// a snapshot of those. If that leads it to further names, all are read again together.
// So it should ask for what it can before it returns early.
func Read[T any](ctx context.Context, b Backend, look func(*Reading) T) (T, error) {
	r := &Reading{rows: map[name]int{}}
	for {
		r.wantsMore, r.err = false, nil
		result := look(r)
		if !r.wantsMore {
			return result, r.err
		}
		snapshot, err := b.Read(ctx, r.query)
		if err != nil {
			return result, err
		}
		r.use(snapshot)
	}
}

// Reading is a snapshot that notes which rows are asked of it. See [Read].
// The rows that it gives are shared, so copy one before changing it.
type Reading struct {
	query    Query
	snapshot Snapshot
	// rows has each name that was asked for, with its index in the snapshot, or missing.
	rows      map[name]int
	wantsMore bool
	err       error
}

type name struct {
	kind nameKind
	text string
}

type nameKind uint8

const (
	operationID nameKind = iota
	operationKey
	openIntent
	requestID
	requestIntent
	entryKey
	alias
	parentID
)

const missing = -1

func (r *Reading) use(s Snapshot) {
	r.snapshot = s
	for n := range r.rows {
		r.rows[n] = missing
	}
	note := func(kind nameKind, text string, index int) {
		if _, wasAsked := r.rows[name{kind, text}]; wasAsked {
			r.rows[name{kind, text}] = index
		}
	}
	for i := range s.Records {
		record := &s.Records[i]
		r.rows[name{operationID, record.ID}] = i
		if record.Open {
			note(openIntent, record.Intent, i)
		}
		for _, key := range record.Keys {
			note(operationKey, key, i)
		}
	}
	for i := range s.Requests {
		r.rows[name{requestID, s.Requests[i].ID}] = i
		note(requestIntent, s.Requests[i].Intent, i)
	}
	for i := range s.Entries {
		note(entryKey, s.Entries[i].Key, i)
	}
}

// index returns where the named row is in the snapshot. It adds a new name to the query's list.
func (r *Reading) index(kind nameKind, text string, list *[]string) int {
	if text == "" {
		return missing
	}
	i, wasAsked := r.rows[name{kind, text}]
	if wasAsked {
		return i
	}
	r.rows[name{kind, text}] = missing
	*list = append(*list, text)
	r.wantsMore = true
	return missing
}

func rowAt[Row any](rows []Row, i int) *Row {
	if i == missing {
		return nil
	}
	return &rows[i]
}

// AsOf is the store's clock.
func (r *Reading) AsOf() time.Time { return r.snapshot.AsOf }

// Record returns the record with that ID, or nil.
func (r *Reading) Record(id string) *Record {
	return rowAt(r.snapshot.Records, r.index(operationID, id, &r.query.Operations))
}

// RecordByKey returns the record that has the key, or nil.
func (r *Reading) RecordByKey(key string) *Record {
	return rowAt(r.snapshot.Records, r.index(operationKey, key, &r.query.Keys))
}

// OpenRecord returns the open record of the intent, or nil.
func (r *Reading) OpenRecord(intent string) *Record {
	return rowAt(r.snapshot.Records, r.index(openIntent, intent, &r.query.Intents))
}

// matching returns the records that a name of a kind selects, of which there may be several.
func (r *Reading) matching(kind nameKind, text string, list *[]string, matches func(*Record) bool) (found []*Record) {
	if text == "" {
		return nil
	}
	r.index(kind, text, list)
	return r.records(matches)
}

// records returns those of the snapshot that match, in order of ID.
func (r *Reading) records(matches func(*Record) bool) (found []*Record) {
	for i := range r.snapshot.Records {
		if record := &r.snapshot.Records[i]; matches(record) {
			found = append(found, record)
		}
	}
	slices.SortFunc(found, func(a, b *Record) int { return cmp.Compare(a.ID, b.ID) })
	return found
}

// OpenByAlias returns the open records that have the intent as their SentIntent or BareIntent.
func (r *Reading) OpenByAlias(intent string) []*Record {
	return r.matching(alias, intent, &r.query.Aliases, func(record *Record) bool {
		return record.Open && (record.SentIntent == intent || record.BareIntent == intent)
	})
}

// Children returns the records whose Parent is one of the operations.
func (r *Reading) Children(ids []string) []*Record {
	isParent := make(map[string]bool, len(ids))
	for _, id := range ids {
		isParent[id] = true
		r.index(parentID, id, &r.query.Parents)
	}
	return r.records(func(record *Record) bool { return isParent[record.Parent] })
}

// Repeats returns the records that q selects. A Reading serves one such query.
func (r *Reading) Repeats(q Repeats) []*Record {
	if r.query.Repeats != q {
		r.query.Repeats, r.wantsMore = q, true
		return nil
	}
	return r.records(func(record *Record) bool { return q.Selects(*record) })
}

// Request returns the request with that ID if it is still in its row, or else nil.
func (r *Reading) Request(id string) *Request {
	return rowAt(r.snapshot.Requests, r.index(requestID, id, &r.query.Requests))
}

// RequestFor returns the request of the intent, or nil.
func (r *Reading) RequestFor(intent string) *Request {
	return rowAt(r.snapshot.Requests, r.index(requestIntent, intent, &r.query.RequestIntents))
}

// Entry returns the entry with that key. One that is not stored has only its Key and AsOf.
func (r *Reading) Entry(key string) Entry {
	if e := rowAt(r.snapshot.Entries, r.index(entryKey, key, &r.query.Entries)); e != nil {
		return *e
	}
	return Entry{Key: key, AsOf: r.AsOf()}
}

// WithPrefix returns the entries whose keys have the prefix, in order of key. A Reading serves one prefix.
func (r *Reading) WithPrefix(prefix string) (found []Entry) {
	if r.query.Prefix != prefix {
		r.query.Prefix, r.wantsMore = prefix, true
		return nil
	}
	for _, e := range r.snapshot.Entries {
		if strings.HasPrefix(e.Key, prefix) {
			found = append(found, e)
		}
	}
	slices.SortFunc(found, func(a, b Entry) int { return cmp.Compare(a.Key, b.Key) })
	return found
}

// Subject returns the guard against the erasing of a subject. An empty subject needs none.
func (r *Reading) Subject(tenant, subject string) SubjectVersion {
	if subject == "" {
		return SubjectVersion{}
	}
	key := Key(tenant, subject)
	return SubjectVersion{Key: key, Erasures: r.Entry(ErasureKey(key)).Version}
}

// Fail makes [Read] return err, if the snapshot proves to be complete. The first error counts, and nil is none.
func (r *Reading) Fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// Typed is an entry with its facts decoded. One that is not stored has Version 0.
type Typed[F any] struct {
	Entry
	Value F
}

// EntryOf reads the entry of a kind. With an empty name it is the zero entry.
func EntryOf[F any](r *Reading, kind, name string) (e Typed[F]) {
	if name != "" {
		e.Entry = r.Entry(kind + name)
		r.Fail(Decode(e.Facts, &e.Value))
	}
	return e
}

// Put returns the entry for a change. No sweep looks at it for that long.
func (e Typed[F]) Put(ttl time.Duration) Entry {
	e.Facts, e.TTL = Encode(e.Value), ttl
	return e.Entry
}

// Overwrite returns an entry that takes the place of any other with its key.
func Overwrite[F any](key string, facts F, ttl time.Duration) Entry {
	return Entry{Key: key, Version: AnyVersion, Facts: Encode(facts), TTL: ttl}
}
