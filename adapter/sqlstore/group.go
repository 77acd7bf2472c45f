package sqlstore

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/toolcontract/toolcontract/internal/store"
)

const (
	// groupWait is the longest that writes wait for the statement before theirs, which may be stuck.
	groupWait = 5 * time.Millisecond
	// groupSize is the most writes that share a statement.
	groupSize = 64
)

// errGoAlone says that a write has not been made, and needs a statement of its own.
var errGoAlone = errors.New("the write was not made with its group")

// grouper lets concurrent writes of one kind share a statement or a transaction, and so a commit.
type grouper struct {
	// send makes the writes, and gives each its answer.
	send func(context.Context, []*groupedWrite)
	// turn is held while a statement is under way. Writes that come meanwhile form the next group.
	turn chan struct{}
	// patience is the longest that a group waits for its turn.
	patience time.Duration

	mu      sync.Mutex
	forming *group
}

type group struct {
	writes []*groupedWrite
	// rows are those of all its writes.
	rows map[string]bool
	// sent is closed when every write has its answer.
	sent chan struct{}
}

type groupedWrite struct {
	ctx context.Context
	// rows name what it writes. For a record with its event, that is the record's id.
	rows []string
	// args are those of the statement that would write it alone. One that needs a transaction has a change instead.
	args   []any
	change *store.Change

	stamp stamp
	err   error
}

func newGrouper(patience time.Duration, send func(context.Context, []*groupedWrite)) *grouper {
	return &grouper{send: send, patience: patience, turn: make(chan struct{}, 1)}
}

// write makes w together with others, or else by calling alone. It outlasts its
// context while the group's statement runs: a caller that looks for a write
// after it has failed would otherwise look too soon.
func (g *grouper) write(w *groupedWrite, alone func() (stamp, error)) (stamp, error) {
	if own, leads := g.join(w); leads {
		giveBack := g.takeTurn()
		defer giveBack()
		g.lead(own)
	} else {
		<-own.sent
	}
	if errors.Is(w.err, errGoAlone) {
		return alone()
	}
	return w.stamp, w.err
}

// join adds w to the group that is forming, or starts one. A group has each
// row once, since a statement could not tell which of two writes it had made.
func (g *grouper) join(w *groupedWrite) (_ *group, leads bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	leads = g.forming == nil || len(g.forming.writes) == groupSize ||
		slices.ContainsFunc(w.rows, func(row string) bool { return g.forming.rows[row] })
	if leads {
		g.forming = &group{sent: make(chan struct{}), rows: map[string]bool{}}
	}
	for _, row := range w.rows {
		g.forming.rows[row] = true
	}
	w.err, g.forming.writes = errGoAlone, append(g.forming.writes, w)
	return g.forming, leads
}

func (g *grouper) takeTurn() (giveBack func()) {
	select {
	case g.turn <- struct{}{}:
		return func() { <-g.turn }
	case <-time.After(g.patience):
		return func() {}
	}
}

// lead closes the group to newcomers and sends it. The statement is cancelled only when all have given up.
func (g *grouper) lead(own *group) {
	defer close(own.sent)
	g.mu.Lock()
	if g.forming == own {
		g.forming = nil
	}
	g.mu.Unlock()
	writes := slices.DeleteFunc(own.writes, func(w *groupedWrite) bool { return w.ctx.Err() != nil })
	if len(writes) < 2 {
		return
	}
	for _, w := range writes {
		w.err = errors.New("sqlstore: a statement that was shared with other writes got no answer") // It stays if the driver panics.
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(writes[0].ctx))
	defer cancel()
	go func() {
		defer cancel()
		for _, w := range writes {
			select {
			case <-w.ctx.Done():
			case <-ctx.Done():
			}
		}
	}()
	g.send(ctx, writes)
}
