package console

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/events"
	"github.com/toolcontract/toolcontract/internal/oversight"
)

type timelinePage struct {
	// ID is that of the request, if IsRequest, or else of the operation.
	ID        string
	IsRequest bool
	// Call is the newest event of that very request or operation, and has its facts.
	Call       history.Event
	Definition contract.Definition
	Events     []history.Event
	IsCut      bool

	// Operation is nil once its record has been pruned. IsDone and IsUndone come from the events, which are kept longer.
	Operation        *oversight.OperationReview
	IsDone, IsUndone bool
	// Open is the request, or what has taken its place, if the visitor can still decide it.
	Open *approval.Request
}

// maxTimeline bounds the events of one operation or request, which polling can make many.
const maxTimeline = 500

func (v *visit) timeline() {
	p, err := v.readTimeline()
	switch {
	case v.fail(err):
	case p.Events == nil:
		v.problem(http.StatusNotFound, "The history has nothing about this that you may see.")
	default:
		v.render("timeline", "history", "Timeline", p)
	}
}

func (v *visit) readTimeline() (p timelinePage, err error) {
	p.ID, p.IsRequest = v.r.PathValue("id"), v.r.PathValue("kind") == "request"
	q := history.Query{Operation: p.ID}
	if p.IsRequest {
		q = history.Query{Approval: p.ID}
	}
	if err := v.gather(&p, q, map[string]bool{}); err != nil || p.Events == nil {
		return p, err
	}
	slices.SortFunc(p.Events, func(a, b history.Event) int { return strings.Compare(a.ID, b.ID) })
	p.Call = p.Events[0]
	for _, e := range p.Events {
		if p.isOwn(e) {
			p.Call = e
		}
		p.IsDone = p.IsDone || e.Kind == history.Done && e.Operation == p.ID
		p.IsUndone = p.IsUndone || e.Kind == history.Undone && e.Operation == p.ID
	}
	p.Definition, _ = v.exec.Definition(p.Call.Tool)

	if p.IsRequest {
		p.Open, err = v.stillOpen(p.ID)
		return p, err
	}
	review, err := v.desk.ReviewOperation(v.ctx, v.Who, p.ID)
	if isDown(err) {
		return p, err
	}
	if err == nil {
		p.Operation = &review
	}
	return p, nil
}

// isOwn reports whether an event has the facts of the page's own call. Those
// of a grant, an undo or a waiting conversation have none, or another call's.
func (p timelinePage) isOwn(e history.Event) bool {
	switch e.Kind {
	case history.Started, history.Done, history.Released, history.Underway, history.Unknown:
		return !p.IsRequest && e.Operation == p.ID
	case history.Requested, history.Voted, history.Approved, history.Denied, history.Withdrawn:
		return p.IsRequest && e.Approval == p.ID
	}
	return false
}

// Approvers returns those whose word let an attempt start. Its own event names only the last of them.
func (p timelinePage) Approvers(started history.Event) (ids []string) {
	for _, e := range p.Events {
		isVote := e.Kind == history.Voted || e.Kind == history.Approved
		if isVote && e.Approval == started.Approval && started.Grant == "" {
			ids = append(ids, e.Actor)
		}
	}
	if !slices.Contains(ids, started.Actor) {
		ids = append(ids, started.Actor)
	}
	return ids
}

// UndoOf returns the operation that an undo's event takes back, or "".
func (timelinePage) UndoOf(e history.Event) string {
	id, isOfUndo := strings.CutPrefix(e.Description, events.UndoOf)
	if !isOfUndo || e.Approval != "" {
		return ""
	}
	return id
}

// UndoIn returns the undo that an event of the kind undo_failed or undo_unknown is about.
func (timelinePage) UndoIn(e history.Event) string {
	return strings.TrimPrefix(e.Description, events.UndoIs)
}

// stillOpen follows a request through its replacements, to one that the visitor can decide. It returns nil if there is none.
func (v *visit) stillOpen(id string) (*approval.Request, error) {
	for range maxTimeline {
		review, err := v.desk.ReviewRequest(v.ctx, v.Who, id)
		switch {
		case isDown(err):
			return nil, err
		case review.MayDecide:
			return &review.Request, nil
		case review.ReplacedBy == "":
			return nil, nil
		}
		id = review.ReplacedBy
	}
	return nil, nil
}

// gather adds the events that match, and those of the requests that led to them.
func (v *visit) gather(p *timelinePage, q history.Query, seen map[string]bool) error {
	var earlier []string
	for e, err := range v.exec.History(v.ctx, v.Who, q) {
		p.IsCut = len(p.Events) == maxTimeline
		if err != nil || p.IsCut {
			return err
		}
		// Other operations may have run under the same grant.
		isOthers := !p.IsRequest && e.Operation != "" && e.Operation != p.ID
		if seen[e.ID] || isOthers {
			continue
		}
		seen[e.ID] = true
		p.Events = append(p.Events, e)
		earlier = append(earlier, e.Approval)
		if e.Kind == history.Requested {
			earlier = append(earlier, v.amendedInto(e))
		}
	}
	for _, id := range earlier {
		if id != "" && !seen[id] {
			seen[id] = true
			if err := v.gather(p, history.Query{Approval: id}, seen); err != nil {
				return err
			}
		}
	}
	return nil
}

// amendedInto returns the request that was amended into this one, if any. Its event comes just before.
func (v *visit) amendedInto(requested history.Event) string {
	q := history.Query{Tool: requested.Tool, Subject: requested.Subject, Before: requested.ID, From: requested.Time.Add(-5 * time.Second)}
	for e, err := range v.exec.History(v.ctx, v.Who, q) {
		if err == nil && e.Kind == history.Amended && strings.Contains(e.Reason, requested.Approval) {
			return e.Approval
		}
	}
	return ""
}

func (v *visit) undo() {
	id := v.r.PathValue("id")
	v.finish(v.takeBack(id), v.URL("history", "operation", id), (*visit).timeline)
}

func (v *visit) takeBack(id string) error {
	if v.Form("sure") == "" {
		return mistake("Confirm that the operation is to be undone.")
	}
	result := v.exec.Undo(v.ctx, v.Who, id)
	switch e := errors.EnvelopeOf(result.Err); {
	case result.Err == nil, e.Code == errors.CodeUndone, e.Code == errors.CodeInProgress:
		return nil // The timeline says how the undo stands.
	case e.Kind == errors.KindUnknown:
		return errors.Conflict("form", "It is not known whether the undo took effect. It is listed under Unknown outcomes.")
	case result.Operation != "" && e.Code != errors.CodeStoreUnavailable:
		return mistake("The undo had no effect. " + forPeople(e))
	}
	return result.Err
}
