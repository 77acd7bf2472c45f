package saved

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/digest"
	"github.com/toolcontract/toolcontract/internal/store"
)

// The starts of the keys.
const (
	headEntry       = store.AgentEntry + "head "
	lineEntry       = store.AgentEntry + "line "
	stateEntry      = store.AgentEntry + "state "
	receiptEntry    = store.AgentEntry + "receipt "
	queueEntry      = store.AgentEntry + "queue "
	delegationEntry = store.AgentEntry + "delegation "
)

// Store reads and changes conversations.
type Store struct {
	Backend store.Backend
	// Retention is how long a conversation is kept after its last change or wait.
	Retention time.Duration
}

// Name leads to a conversation.
type Name struct {
	Key string
	// Tenant and Subject are empty if they are not known yet, which costs a second read.
	Tenant, Subject string
}

// NameOf returns the name of a caller's conversation with an agent. No other caller's leads to it.
func NameOf(agent string, c contract.Caller, id string) Name {
	return Name{Key: digest.Of(agent, c.Tenant, c.ID, c.Subject, id), Tenant: c.Tenant, Subject: c.Subject}
}

// Head is a conversation as it stood when it was read. Inside [Store.Update] it collects a change.
type Head struct {
	Facts
	Progress
	Name Name
	// Now is the store's clock.
	Now time.Time

	entry     store.Entry
	subject   store.SubjectVersion
	retention time.Duration
	// place is the key of its place in the queue, as it was read.
	place string
	// Added are the lines of the change, and entries its other rows.
	Added   []Line
	entries []store.Entry
}

// Exists is false for a conversation that has not begun, or has been pruned or erased.
func (h *Head) Exists() bool { return h.ID != "" }

// Guard returns a context under which a turn stores nothing if the subject has been erased since the head was read.
func (h *Head) Guard(ctx context.Context) context.Context { return store.WithSubject(ctx, h.subject) }

// IsHeld reports whether a worker has the lease.
func (h *Head) IsHeld() bool { return h.Holder != "" && h.Now.Before(h.Due) }

// IsWaiting reports whether a turn has been executed, and has calls that keep its results from the model.
func (h *Head) IsWaiting() bool { return h.Turn != nil && len(h.Turn.Waits) > 0 }

// ErrDamaged is wrapped by the error for a head or a line that cannot be decoded, and for a line that is missing.
var ErrDamaged = errors.New("the conversation is damaged")

// Read returns a conversation's head.
func (s Store) Read(r *store.Reading, name Name) *Head {
	e := r.Entry(headEntry + name.Key)
	h := &Head{Now: r.AsOf(), entry: e, retention: s.Retention, Name: name}
	if err := errors.Join(store.Decode(e.Facts, &h.Facts), store.Decode(e.Personal, &h.Progress)); err != nil {
		r.Fail(fmt.Errorf("%w: %w", ErrDamaged, err))
	}
	h.place = h.placeKey()
	if h.Exists() {
		h.Name.Tenant, h.Name.Subject = h.Caller.Tenant, h.Caller.Subject
	} else {
		// What is left of an erased conversation is not taken up again.
		h.Due, h.Holder, h.IsCancelling, h.Erased = time.Time{}, "", false, h.Last
	}
	if h.Life.Epoch == "" {
		h.Life.Epoch = rand.Text()
		// Positions start from the clock, so that they go on growing if a pruned conversation's id is used again.
		h.Last = max(h.Now.UnixMilli(), 0)
		h.Erased = h.Last
	}
	h.subject = r.Subject(h.Name.Tenant, h.Name.Subject)
	return h
}

// Get is [Store.Read] with a snapshot of its own.
func (s Store) Get(ctx context.Context, name Name) (*Head, error) {
	ctx, cancel := store.Limit(ctx)
	defer cancel()
	return store.Read(ctx, s.Backend, func(r *store.Reading) *Head { return s.Read(r, name) })
}

// IsCancelling reports whether the conversation with that key is being cancelled.
func IsCancelling(r *store.Reading, key string) bool {
	return store.EntryOf[Facts](r, headEntry, key).Value.IsCancelling
}

// ErrUnchanged ends an [Store.Update] without a write, and without an error.
var ErrUnchanged = errors.New("there is nothing to write")

// Update stores what edit does to a conversation, by compare-and-swap, and returns the head as it then stands.
// Like every function that is given a Reading, edit is called several times, and must be pure.
func (s Store) Update(ctx context.Context, name Name, edit func(*Head, *store.Reading) error) (*Head, error) {
	ctx, cancel := store.Limit(ctx)
	defer cancel()
	var h *Head
	_, err := store.Update(ctx, s.Backend, func(r *store.Reading) store.Change {
		h = s.Read(r, name)
		err := edit(h, r)
		if err == nil {
			return h.change()
		}
		if !errors.Is(err, ErrUnchanged) {
			r.Fail(err)
		}
		return store.Change{}
	})
	return h, err
}

// change writes the head, and brings its pins and its place in the queue into line with it.
func (h *Head) change() store.Change {
	h.movePins()
	if place := h.placeKey(); place != h.place {
		h.remove(h.place)
		h.put(place, nil)
	}

	h.Life.Written, h.Life.Retention, h.Life.Waits = h.Now, h.retention, nil
	for _, w := range h.Waits() {
		h.Life.Waits = append(h.Life.Waits, store.Wait{Request: w.Approval, Operation: w.Operation})
	}
	head := h.entry
	head.Facts, head.TTL = store.Encode(h.Facts), h.retention
	head.SubjectKey, head.Personal = h.subject.Key, store.Encode(h.Progress)
	return store.Change{Entries: append([]store.Entry{head}, h.entries...), Subject: h.subject}
}

// Waits returns the unfinished calls of the turn, and those that are followed.
func (h *Head) Waits() (waits []Wait) {
	if h.Turn != nil {
		waits = slices.Concat(h.Turn.Waits, h.Turn.Others)
	}
	for _, f := range h.Followed {
		waits = append(waits, f.Wait)
	}
	return waits
}

// movePins keeps the journal of each turn that may be executed again. Without its journal, a turn would run anew.
func (h *Head) movePins() {
	var pins []string
	pin := func(t TurnName) {
		key := store.TurnEntry + digest.Turn(contract.Caller(h.Caller), h.ID, t.Name) + " agent"
		if t.Name != "" && !slices.Contains(pins, key) {
			pins = append(pins, key)
		}
	}
	if h.Turn != nil {
		pin(h.Turn.TurnName)
	}
	for _, f := range h.Followed {
		pin(f.Turn)
	}
	for _, key := range pins {
		if !slices.Contains(h.Pins, key) {
			h.put(key, nil)
		}
	}
	for _, key := range h.Pins {
		if !slices.Contains(pins, key) {
			h.remove(key)
		}
	}
	h.Pins = pins
}

// put adds an entry that lasts as long as the head. The head's swap guards it.
func (h *Head) put(key string, personal []byte) {
	if key == "" {
		return
	}
	life := store.Lifetime{Under: h.entry.Key, Epoch: h.Life.Epoch, Written: h.Now, Retention: time.Minute}
	e := store.Overwrite(key, lifeFacts{life}, h.retention)
	if personal != nil {
		e.SubjectKey, e.Personal = h.subject.Key, personal
	}
	h.entries = append(h.entries, e)
}

func (h *Head) remove(key string) {
	if key != "" {
		h.entries = append(h.entries, store.Entry{Key: key, Version: store.AnyVersion, Delete: true})
	}
}

// ownKey is the start of the keys of one kind of entry under the head.
func (h *Head) ownKey(kind string) string { return fmt.Sprintf("%s%s ", kind, h.Life.Epoch) }

// Receive notes a message's ID, and reports whether it is new. An erased conversation still knows its IDs.
func (h *Head) Receive(r *store.Reading, id string) bool {
	if id == "" {
		return true
	}
	key := receiptEntry + digest.Of(h.Name.Key, id)
	if store.EntryOf[lifeFacts](r, "", key).Value.Life.Epoch == h.Life.Epoch {
		return false
	}
	h.put(key, nil)
	return true
}

// IsDelegation reports whether an operation's handler has called on a sub-agent, and returns what those have left unfinished.
func IsDelegation(r *store.Reading, operation string) (b Bequest, _ bool) {
	e := store.EntryOf[lifeFacts](r, delegationEntry, operation)
	r.Fail(store.Decode(e.Personal, &b))
	return b, e.Version > 0
}

// Bequeath notes that the conversation works for an operation, and hands it calls to follow.
func (h *Head) Bequeath(r *store.Reading, operation string, more []Followed) {
	e := store.EntryOf[lifeFacts](r, delegationEntry, operation)
	b, _ := IsDelegation(r, operation)
	b.Followed = append(b.Followed, more...)
	if !slices.Contains(b.SubAgents, h.Name.Key) {
		b.SubAgents = append(b.SubAgents, h.Name.Key)
	}
	e.Value.Life = store.Lifetime{Owner: operation, Written: h.Now, Retention: time.Hour}
	e.SubjectKey, e.Personal = h.subject.Key, store.Encode(b)
	h.entries = append(h.entries, e.Put(time.Hour))
}
