package turn

import (
	"context"
	"crypto/sha256"
	"slices"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/digest"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/pipeline"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/internal/vouch"
)

// trust is what a conversation knows of outsiders' text.
type trust struct {
	// Marked says that such text is among the messages.
	Marked bool `json:"marked,omitzero"`
	// Vouched are digests of the values that are safe as targets, oldest first.
	Vouched []string `json:"vouched,omitempty"`
}

// IsZero keeps an empty trust out of the state.
func (t trust) IsZero() bool { return !t.Marked && len(t.Vouched) == 0 }

// and returns t with what more adds, and that addition. Past the limit, the oldest values go.
func (t trust) and(more trust) (whole, added trust) {
	added.Marked = more.Marked && !t.Marked
	known := setOf(t.Vouched)
	for _, v := range more.Vouched {
		if !known[v] {
			known[v], added.Vouched = true, append(added.Vouched, v)
		}
	}
	all := slices.Concat(t.Vouched, added.Vouched)
	return trust{t.Marked || more.Marked, all[max(len(all)-operation.MaxVouched, 0):]}, added
}

func (t trust) without(less trust) trust {
	gone := setOf(less.Vouched)
	return trust{t.Marked && !less.Marked, slices.DeleteFunc(slices.Clone(t.Vouched), func(v string) bool { return gone[v] })}
}

// Distrust says that outsiders' text is among the messages.
func (c *Conversation) Distrust() { c.addTrust(trust{Marked: true}) }

// Vouch names targets that the host knows to be right.
func (c *Conversation) Vouch(values ...string) {
	var more trust
	for _, v := range values {
		more.Vouched = append(more.Vouched, digest.Vouched(v))
	}
	c.addTrust(more)
}

// VouchText vouches for each value that stands whole in the user's own words.
func (c *Conversation) VouchText(text string) {
	c.change(func(s *state) { s.Said = s.userText().With(text) })
}

// userText returns what VouchText has been given.
func (s state) userText() vouch.Text {
	return vouch.Text{Salt: sha256.Sum256(s.ID), Messages: s.Said}
}

// addTrust adds what holds for the latest turn too, if that is executed again.
func (c *Conversation) addTrust(more trust) {
	c.change(func(s *state) {
		s.Trust, _ = s.Trust.and(more)
		s.Added = s.Added.without(more)
	})
}

// markName leads to the conversation's stored mark.
func (x *execution) markName() store.MarkName {
	return store.MarkName{Conversation: digest.Mark(x.caller, x.id), Turn: x.digest}
}

// markToStore returns the conversation's mark as it would be stored. It names no turn if the text came before this one.
func (x *execution) markToStore() store.MarkName {
	mark := x.markName()
	if x.wasMarked {
		mark.Turn = ""
	}
	return mark
}

// unstoredMarks returns the marks that a marked conversation has yet to store, the outermost first. Those of the
// conversations above it are among them, since a crash may come before the delegating call can pass the mark up.
func (x *execution) unstoredMarks() []store.MarkName {
	above := invoke.FamilyOf(x.ctx).Inherit()
	switch {
	case !x.isMarkStored:
		return append(slices.Clip(above.Marks), x.markToStore())
	case !above.Marked:
		return above.Marks // The conversation was marked while it worked for another.
	}
	return nil
}

// putMarks stores each of the marks, unless it is there already.
func (x *execution) putMarks(ctx context.Context, marks []store.MarkName) error {
	for _, name := range marks {
		mark := store.Typed[store.MarkFacts]{Entry: store.Entry{Key: store.MarkEntry + name.Conversation}, Value: store.MarkFacts{Turn: name.Turn}}
		_, err := x.Pipeline.Backend.Apply(ctx, store.Change{Entries: []store.Entry{mark.Put(x.MarkRetention)}})
		if err != nil && !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
	return nil
}

// storeMark puts the conversation's untrusted mark into the store, if it is marked and that has not been done.
// If it cannot, the results that bring outsiders' text are held back, since a crash would then lose the mark.
func (x *execution) storeMark() {
	isMarked := x.wasMarked || slices.ContainsFunc(x.answers, func(a pipeline.Answer) bool { return a.Report.Marked })
	// Inside an atomic handler the store is out of reach, and the mark passes to that handler's call instead.
	if !isMarked || store.InsideAtomic(x.ctx) {
		return
	}
	marks := x.unstoredMarks()
	if len(marks) == 0 {
		return
	}
	ctx, cancel := store.Limit(x.ctx)
	defer cancel()
	err := x.putMarks(ctx, marks)
	if err == nil {
		x.isMarkStored = true
		x.Keeper.Start()
		return
	}
	for i := range x.answers {
		if a := &x.answers[i]; a.Report.Marked && !a.IsTrouble {
			x.holdBack(a, invoke.StoreFailure(ctx, err))
		}
	}
}

// holdBack replaces a result that cannot be given yet.
func (x *execution) holdBack(a *pipeline.Answer, failure *errors.Error) {
	if a.Result.Operation != "" && x.name == "" {
		failure = invoke.OutcomeUnknown(failure) // The turn cannot be executed again, and a write may have had its effect.
	}
	a.Result = contract.Result{CallID: a.Result.CallID, Name: a.Result.Name, MaxText: a.Result.MaxText, Operation: a.Result.Operation, Err: failure}
	a.IsTrouble = true
	if x.name != "" {
		x.postpone(a, pipeline.Soon)
	}
}
