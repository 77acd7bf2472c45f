package sqlstore

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

const (
	// groupWait is the longest that a group waits for the statement before its own, which may be stuck.
	groupWait = 5 * time.Millisecond
	// groupSize is the most members that a group has.
	groupSize = 64
)

// errGoAlone says that a job has not been done, and needs a statement of its own.
var errGoAlone = errors.New("the job was not done with its group")

// grouper lets concurrent jobs of one kind share a statement or a transaction, and so a round trip and a commit.
type grouper[Job any] struct {
	// send does the jobs, and gives each member its answer.
	send func(context.Context, []*member[Job])
	// turn is held while a statement is under way. Jobs that come meanwhile form the next group.
	turn chan struct{}
	// patience is the longest that a group waits for its turn.
	patience time.Duration

	mu      sync.Mutex
	forming *group[Job]
}

type group[Job any] struct {
	members []*member[Job]
	// rows are those that its members write.
	rows map[string]bool
	// sent is closed when every member has its answer.
	sent chan struct{}
}

// member is a job in a group. The job is a pointer, through which it gets its result.
type member[Job any] struct {
	ctx context.Context
	job Job
	err error
}

func newGrouper[Job any](patience time.Duration, send func(context.Context, []*member[Job])) *grouper[Job] {
	return &grouper[Job]{send: send, patience: patience, turn: make(chan struct{}, 1)}
}

// do does a job, which writes the named rows, together with others or else by calling alone.
// It outlasts its context while the group's statement runs: a caller that looks for a write
// after it has failed would otherwise look too soon.
func (g *grouper[Job]) do(ctx context.Context, job Job, rows []string, alone func() error) error {
	m := &member[Job]{ctx: ctx, job: job, err: errGoAlone}
	if own, leads := g.join(m, rows); leads {
		giveBack := g.takeTurn()
		defer giveBack()
		g.lead(own)
	} else {
		<-own.sent
	}
	if errors.Is(m.err, errGoAlone) {
		return alone()
	}
	return m.err
}

// join adds m to the group that is forming, or starts one. A group has each
// row once, since a statement could not tell which of two writes it had made.
func (g *grouper[Job]) join(m *member[Job], rows []string) (_ *group[Job], leads bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	leads = g.forming == nil || len(g.forming.members) == groupSize ||
		slices.ContainsFunc(rows, func(row string) bool { return g.forming.rows[row] })
	if leads {
		g.forming = &group[Job]{sent: make(chan struct{}), rows: map[string]bool{}}
	}
	for _, row := range rows {
		g.forming.rows[row] = true
	}
	g.forming.members = append(g.forming.members, m)
	return g.forming, leads
}

func (g *grouper[Job]) takeTurn() (giveBack func()) {
	select {
	case g.turn <- struct{}{}:
		return func() { <-g.turn }
	case <-time.After(g.patience):
		return func() {}
	}
}

// lead closes the group to newcomers and sends it. The statement is cancelled only when all have given up.
func (g *grouper[Job]) lead(own *group[Job]) {
	defer close(own.sent)
	g.mu.Lock()
	if g.forming == own {
		g.forming = nil
	}
	g.mu.Unlock()
	members := slices.DeleteFunc(own.members, func(m *member[Job]) bool { return m.ctx.Err() != nil })
	if len(members) < 2 {
		return
	}
	answerAll(members, errors.New("sqlstore: a statement that was shared with other calls got no answer")) // It stays if the driver panics.
	ctx, cancel := context.WithCancel(context.WithoutCancel(members[0].ctx))
	defer cancel()
	go func() {
		defer cancel()
		for _, m := range members {
			select {
			case <-m.ctx.Done():
			case <-ctx.Done():
			}
		}
	}()
	g.send(ctx, members)
}

func answerAll[Job any](members []*member[Job], err error) {
	for _, m := range members {
		m.err = err
	}
}
