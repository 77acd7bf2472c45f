package invoke

import (
	"context"
	"slices"
	"sync"

	"github.com/toolcontract/toolcontract/internal/digest"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/internal/vouch"
)

// Family links a handler to the calls that are made under its context, its children.
type Family struct {
	// Inheritance is that of the handler's own call, with the handler's Subject and Masks.
	Inheritance
	// CallerID is that of the handler's call, and Operation its operation, if it is a write.
	CallerID, Operation string

	mu sync.Mutex
	// writes counts the children that are writing, or may have had an effect.
	writes int
	report Report
}

// Inheritance is what passes from a call to its children.
type Inheritance struct {
	Subject string
	// Root is the outermost conversation. It is zero if there is none.
	Root store.Waiter
	// Callers are those of the calls above, and Operations those calls' operations, the outermost first.
	Callers    []store.Principal
	Operations []string
	// Masks are those of the calls above, whose secrets a handler may have passed down.
	Masks []Mask
	// Marked says that outsiders' text may have steered the call. Vouched are digests of safe targets.
	Marked  bool
	Vouched []string
	// UserTexts are the users' own words in the conversations above the call. A value that stands whole in one is a safe target too.
	UserTexts []vouch.Text
	// Marks lead to the stored marks of the conversations above the call, which a new Conversation knows nothing of.
	Marks []store.MarkName
}

// Parent returns the nearest operation above the call, or "".
func (in Inheritance) Parent() string {
	if len(in.Operations) == 0 {
		return ""
	}
	return in.Operations[len(in.Operations)-1]
}

// Mask takes the values of one call's secret arguments out of a text.
type Mask func(string) string

// Report is what passes from a handler and its children to its own call.
type Report struct {
	Waits      []store.Wait
	HadEffects bool
	Marked     bool
	Vouched    []string
	// Masks are those of the calls below, whose errors a handler may have passed up.
	Masks []Mask
}

type familyKey struct{}

// FamilyOf returns the family of the handler that ctx comes from, or nil.
func FamilyOf(ctx context.Context) *Family {
	f, _ := ctx.Value(familyKey{}).(*Family)
	return f
}

// Inherit returns what a new child starts with. A nil Family gives nothing.
func (f *Family) Inherit() Inheritance {
	if f == nil {
		return Inheritance{}
	}
	in := f.Inheritance
	in.Callers = append(slices.Clip(in.Callers), store.Principal{ID: f.CallerID, Subject: f.Subject})
	if f.Operation != "" {
		in.Operations = append(slices.Clip(in.Operations), f.Operation)
	}
	f.change(func() { in.Marked = in.Marked || f.report.Marked })
	return in
}

// Report returns what has happened so far.
func (f *Family) Report() Report {
	if f == nil {
		return Report{}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	r := f.report
	r.Waits, r.Vouched, r.HadEffects = slices.Clone(r.Waits), slices.Clone(r.Vouched), f.writes > 0
	r.Masks = slices.Clip(r.Masks)
	return r
}

func (f *Family) change(edit func()) {
	if f != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		edit()
	}
}

// CountWrite adds 1 when a child's write begins, and -1 if that proves to have had no effect.
func (f *Family) CountWrite(n int) { f.change(func() { f.writes += n }) }

// Mark notes that the handler has been given outsiders' text.
func (f *Family) Mark() { f.change(func() { f.report.Marked = true }) }

// AddMasks notes the secrets of a child.
func (f *Family) AddMasks(masks []Mask) {
	f.change(func() { f.report.Masks = append(f.report.Masks, masks...) })
}

// NoteAnswer notes whether a child waits. A later answer about the same operation or request replaces it.
func (f *Family) NoteAnswer(w store.Wait, waiting bool) {
	f.change(func() {
		f.report.Waits = slices.DeleteFunc(f.report.Waits, func(old store.Wait) bool {
			return w.Operation != "" && old.Operation == w.Operation || w.Request != "" && old.Request == w.Request
		})
		if waiting && w != (store.Wait{}) {
			f.report.Waits = append(f.report.Waits, w)
		}
	})
}

// Vouch serves contract.Vouch.
func (r *run) Vouch(values []string) {
	if f := r.scope.Family; !r.hasReturned() {
		f.change(func() {
			for _, v := range values {
				f.report.Vouched = append(f.report.Vouched, digest.Vouched(v))
			}
		})
	}
}
