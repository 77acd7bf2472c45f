package agent

import (
	"context"
	"iter"

	"github.com/toolcontract/toolcontract/agent/internal/saved"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Kind says what an [Event] is about.
type Kind string

// The kinds, with what the event's Text holds.
const (
	Said     Kind = "said"     // a message has come: its text
	Delta    Kind = "delta"    // a piece of the model's text, which is not stored, and reaches only watchers on the node that works
	Called   Kind = "called"   // the model has made a call: the tool's name
	Waited   Kind = "waited"   // a call waits, or its outcome is unknown: the tool's name, and which
	Settled  Kind = "settled"  // a call has its final result: the tool's name, and "done" or how it failed
	Answered Kind = "answered" // the model has answered: its text
	Stopped  Kind = "stopped"  // the work was cancelled or has failed: why
)

// CodeCutOff is the Code of an Answered event whose text the model did not finish.
const CodeCutOff = "cut_off"

// Event is something that has happened in a conversation. What it says of a call comes from the Executor, and not from the model.
type Event struct {
	// Position grows with each stored event. It starts high, and may leave gaps. A Delta has the position of what came before it.
	Position int64
	Kind     Kind
	Text     string
	// Tool is that of an event about a call. The others are those of its result: Code is empty for a success.
	Tool, Code, Approval, Operation string
}

// Watch yields a conversation's events from after a position, and then each new one, until
// ctx ends. Give it zero for all. A failure of the store is yielded, and ends it.
func (a *Agent) Watch(ctx context.Context, caller contract.Caller, conversation string, after int64) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		w := watcher{Agent: a, name: a.nameOf(caller, conversation), position: after}
		w.listener = a.news.listen(w.name.Key, true)
		defer w.listener.stop()

		for mayHaveChanged := true; ctx.Err() == nil; mayHaveChanged = w.listener.wait(ctx, pollInterval) {
			events, err := w.next(ctx, mayHaveChanged)
			if err != nil && ctx.Err() == nil {
				yield(Event{}, storeFailure(ctx, err))
				return
			}
			for _, e := range events {
				if !yield(e, nil) {
					return
				}
			}
		}
	}
}

// watcher is one run of Watch.
type watcher struct {
	*Agent
	name     saved.Name
	listener *listener
	// position is that of the last line which was read.
	position int64
}

// next returns the events that have come since its last call, with each delta in its place.
func (w *watcher) next(ctx context.Context, mayHaveChanged bool) (events []Event, _ error) {
	var lines []saved.Line
	if mayHaveChanged {
		h, err := w.store.Get(ctx, w.name)
		if err != nil {
			return nil, err
		}
		lines, err = w.store.Lines(ctx, h, w.position)
		if err != nil && !errors.Is(err, store.ErrErased) {
			return nil, err
		}
	}
	for _, l := range lines {
		events = append(events, w.listener.takeDeltas(l.Position-1)...)
		if l.Kind != "" {
			events = append(events, Event{
				Position: l.Position, Kind: Kind(l.Kind), Text: l.Text,
				Tool: l.Tool, Code: l.Wait.Code, Approval: l.Wait.Approval, Operation: l.Wait.Operation,
			})
		}
		w.position = l.Position
	}
	return append(events, w.listener.takeDeltas(w.position)...), nil
}
