package store

import (
	"slices"
	"time"
)

// Query selects rows by their names. A name that no row has, such as the empty
// one, matches nothing. Lists may be long, and cost in proportion.
type Query struct {
	// Operations are IDs of records. Keys match the record that has one among its
	// Keys, and Intents the open record with that intent.
	Operations, Keys, Intents []string
	// Aliases match each open record that has one as its SentIntent or BareIntent.
	// Parents match each record whose Parent is one.
	Aliases, Parents []string
	// Repeats selects more records.
	Repeats Repeats
	// Requests are IDs of requests, and RequestIntents their intents. Expired ones match too.
	Requests, RequestIntents []string
	// Entries are keys of entries.
	Entries []string
	// Prefix, unless it is empty, selects every entry whose key starts with it.
	Prefix string
}

// Snapshot is the answer to a [Query]. It has each row once, in any order.
// Its lookups scan, so index a large one first.
type Snapshot struct {
	Records  []Record
	Requests []Request
	Entries  []Entry
	// AsOf is the store's clock. It is set even if no row was found.
	AsOf time.Time
}

// find returns the first row that matches, or nil.
func find[Row any](rows []Row, matches func(*Row) bool) *Row {
	for i := range rows {
		if matches(&rows[i]) {
			return &rows[i]
		}
	}
	return nil
}

// Record returns the record with that ID, or nil.
func (s Snapshot) Record(id string) *Record {
	return find(s.Records, func(r *Record) bool { return r.ID == id })
}

// RecordByKey returns the record that has the key, or nil.
func (s Snapshot) RecordByKey(key string) *Record {
	return find(s.Records, func(r *Record) bool { return slices.Contains(r.Keys, key) })
}

// OpenRecord returns the open record of the intent, or nil.
func (s Snapshot) OpenRecord(intent string) *Record {
	return find(s.Records, func(r *Record) bool { return r.Open && r.Intent == intent })
}

// Request returns the request with that ID, or nil.
func (s Snapshot) Request(id string) *Request {
	return find(s.Requests, func(r *Request) bool { return r.ID == id })
}

// RequestFor returns the request of the intent, or nil.
func (s Snapshot) RequestFor(intent string) *Request {
	return find(s.Requests, func(r *Request) bool { return r.Intent == intent })
}

// Entry returns the entry with that key. One that is not stored has only its Key and AsOf.
func (s Snapshot) Entry(key string) Entry {
	if e := find(s.Entries, func(e *Entry) bool { return e.Key == key }); e != nil {
		return *e
	}
	return Entry{Key: key, AsOf: s.AsOf}
}
