package agent

import (
	"context"
	"slices"
	"sync"
	"time"
)

// maxDeltas bounds the pieces of text that wait for one slow watcher. The answer itself is stored, and is never lost.
const maxDeltas = 10_000

// news tells those on this node at once of what it has stored. Those on other nodes poll.
type news struct {
	mu        sync.Mutex
	listeners map[string][]*listener
}

// listener hears of one conversation or queue.
type listener struct {
	news  *news
	topic string
	bell  chan struct{}

	// The mutex of news guards the rest.
	isChanged, wantsDeltas bool
	deltas                 []Event
}

// listen starts a listener, which must be stopped.
func (n *news) listen(topic string, wantsDeltas bool) *listener {
	n.mu.Lock()
	defer n.mu.Unlock()
	l := &listener{news: n, topic: topic, bell: make(chan struct{}, 1), wantsDeltas: wantsDeltas}
	if n.listeners == nil {
		n.listeners = map[string][]*listener{}
	}
	n.listeners[topic] = append(n.listeners[topic], l)
	return l
}

func (l *listener) stop() {
	n := l.news
	n.mu.Lock()
	defer n.mu.Unlock()
	n.listeners[l.topic] = slices.DeleteFunc(n.listeners[l.topic], func(other *listener) bool { return other == l })
	if len(n.listeners[l.topic]) == 0 {
		delete(n.listeners, l.topic)
	}
}

// tell says that something has been stored.
func (n *news) tell(topic string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, l := range n.listeners[topic] {
		l.isChanged = true
		l.ring()
	}
}

func (n *news) tellDelta(topic string, delta Event) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, l := range n.listeners[topic] {
		if l.wantsDeltas && len(l.deltas) < maxDeltas {
			l.deltas = append(l.deltas, delta)
			l.ring()
		}
	}
}

func (l *listener) ring() {
	select {
	case l.bell <- struct{}{}:
	default:
	}
}

// wait returns when there is news, or after the pause. It reports whether the store is worth reading.
func (l *listener) wait(ctx context.Context, pause time.Duration) (mayHaveChanged bool) {
	select {
	case <-l.bell:
	case <-ctx.Done():
	case <-time.After(pause):
		mayHaveChanged = true
	}
	l.news.mu.Lock()
	defer l.news.mu.Unlock()
	mayHaveChanged, l.isChanged = mayHaveChanged || l.isChanged, false
	return mayHaveChanged
}

// takeDeltas removes and returns the pieces of text that came while the conversation's last position was at most that one.
func (l *listener) takeDeltas(position int64) []Event {
	l.news.mu.Lock()
	defer l.news.mu.Unlock()
	n := 0
	for n < len(l.deltas) && l.deltas[n].Position <= position {
		n++
	}
	taken := l.deltas[:n:n]
	l.deltas = l.deltas[n:]
	return taken
}
