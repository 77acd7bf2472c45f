package sqlstore

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"
)

const (
	// groupWait is the longest that a group waits for the statement before its own, which may be stuck.
	groupWait = 5 * time.Millisecond
	// groupSize is the most members that a group has.
	groupSize = 64
	// slowYield is the scheduler's time slice. Gathering that takes longer has waited for other work than the store's.
	slowYield = 10 * time.Millisecond
	// restFactor keeps the time that a busy process loses by gathering to about one part in so many.
	restFactor = 100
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
	// yield lets other goroutines run.
	yield func()

	mu      sync.Mutex
	forming *group[Job]
	// wasShared says that the latest group had several members.
	wasShared bool
	// restsUntil is when groups may gather again.
	restsUntil time.Time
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
	return &grouper[Job]{send: send, patience: patience, yield: runtime.Gosched, turn: make(chan struct{}, 1)}
}

// do does a job, which writes the named rows, together with others or else by calling alone.
// It outlasts its context while the group's statement runs: a caller that looks for a write
// after it has failed would otherwise look too soon.
func (g *grouper[Job]) do(ctx context.Context, job Job, rows []string, alone func() error) error {
	m := &member[Job]{ctx: ctx, job: job, err: errGoAlone}
	if own, leads := g.join(m, rows); leads {
		giveBack := g.takeTurn()
		defer giveBack()
		g.gather(own)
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

// gather lets the jobs that are on their way join the group, for as long as more come. The callers of one group
// come back together, and otherwise the first would go alone while all the others waited for it.
// On a busy process a yield takes longer than the statement that it saves, so groups then go without for a while.
func (g *grouper[Job]) gather(own *group[Job]) {
	g.mu.Lock()
	defer g.mu.Unlock()
	began := time.Now()
	for size := 0; g.wasShared && size < len(own.members) && !began.Before(g.restsUntil); {
		size = len(own.members)
		g.mu.Unlock()
		g.yield()
		g.mu.Lock()
		if took := time.Since(began); took > slowYield {
			g.restsUntil = began.Add(restFactor * took)
		}
	}
}

// lead closes the group to newcomers and sends it. The statement is cancelled only when all have given up.
func (g *grouper[Job]) lead(own *group[Job]) {
	defer close(own.sent)
	g.mu.Lock()
	if g.forming == own {
		g.forming = nil
	}
	g.wasShared = len(own.members) > 1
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
