package agent

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/toolcontract/toolcontract/agent/internal/saved"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/retry"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Serve works on the agent's conversations until ctx ends, and then returns nil. Run it on every node.
// It answers messages, goes on with turns whose wait has ended, and takes over from a node that has died.
//
// Calls that are running when ctx ends get five more seconds. A failure of the store is logged and outlasted.
func (a *Agent) Serve(ctx context.Context) error {
	s := &server{Agent: a, busy: map[string]bool{}}
	defer s.workers.Wait()
	s.workers.Go(func() {
		a.warn(ctx, "wakes are not delivered", a.config.Executor.Subscribe(ctx, "agent "+a.queue, a.wake))
	})

	due := a.news.listen(a.queue, false)
	defer due.stop()
	for ctx.Err() == nil {
		pause, err := s.startDue(ctx)
		a.warn(ctx, "the agent cannot find its work", err)
		due.wait(ctx, pause)
	}
	return nil
}

// wake makes a conversation due when one of its waits has ended.
func (a *Agent) wake(ctx context.Context, e history.Event) error {
	if e.Kind != history.Ready {
		return nil
	}
	name := a.nameOf(contract.Caller{Tenant: e.Tenant, ID: e.CallerID, Subject: e.Subject}, e.Conversation)
	_, err := a.update(ctx, name, func(h *saved.Head, _ *store.Reading) error {
		if h.Turn == nil && len(h.Followed) == 0 {
			return saved.ErrUnchanged
		}
		h.Wakes++
		return nil
	})
	if errors.Is(err, saved.ErrDamaged) || errors.Is(err, errLost) {
		a.warn(ctx, "a conversation was not woken", err)
		return nil // Every later wake would wait for this one.
	}
	return err
}

// server is one call of Serve.
type server struct {
	*Agent
	workers sync.WaitGroup

	mu sync.Mutex
	// busy has the conversations that this server has started on, and running counts those that take up a worker.
	busy    map[string]bool
	running int
}

// startDue starts a worker for each conversation that is due, as far as there is room. It returns when to look again.
func (s *server) startDue(ctx context.Context) (time.Duration, error) {
	for after := ""; s.hasRoom(); {
		places, err := s.store.Places(ctx, s.queue, after, s.config.Workers)
		if err != nil {
			return pollInterval, err
		}
		for _, place := range places {
			if place.In > 0 {
				return min(place.In, pollInterval), nil
			}
			if s.enter(place.Name.Key) {
				s.workers.Go(func() { s.work(ctx, place) })
			}
			after = place.Key
		}
		if len(places) < s.config.Workers {
			break
		}
	}
	return pollInterval, nil
}

func (s *server) hasRoom() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.running < s.config.Workers
}

// enter takes a worker for a conversation, unless there is none or the conversation has one.
func (s *server) enter(key string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.busy[key] || s.running >= s.config.Workers {
		return false
	}
	s.busy[key] = true
	s.running++
	return true
}

// work takes one conversation as far as it goes.
func (s *server) work(ctx context.Context, place saved.Place) {
	holder := rand.Text()
	h, err := s.acquire(ctx, place.Name, holder)
	isStuck := false
	switch {
	case err != nil:
	case h.Holder == holder:
		err = s.newWorker(h).run(ctx)
	case h.IsAt(place):
		isStuck = true // The store's clock has gone back.
	case !h.IsHeld():
		err = s.store.Vacate(ctx, place)
	}
	s.warn(ctx, "a conversation will be tried again", err)

	s.change(func() { s.running-- })
	if err != nil || isStuck {
		retry.Sleep(ctx, troublePause) // It keeps its place, and must not hold up the others.
	}
	s.change(func() { delete(s.busy, place.Name.Key) })
}

func (s *server) change(edit func()) {
	s.mu.Lock()
	edit()
	s.mu.Unlock()
	s.news.tell(s.queue)
}
