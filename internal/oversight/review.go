package oversight

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/access"
	"github.com/toolcontract/toolcontract/internal/consent"
	"github.com/toolcontract/toolcontract/internal/digest"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/store"
)

// This file gathers what one page shows, from one snapshot.
// Arguments are as they were stored, so whoever shows them must mask them.

// RequestReview is a request with the rows around it.
type RequestReview struct {
	// Request has the state Expired once its time has run out unused. Its Secrets also cover Asked and Before.
	approval.Request
	// MayDecide says that it is open, and the reader's to decide.
	MayDecide bool
	// Asked are the arguments that the model sent, and Before those that the latest amendment replaced. Each may be nil.
	Asked, Before json.RawMessage
	// Successor has taken its place, and Spender is the operation that used it. Each may be nil.
	Successor *approval.Request
	Spender   *Operation
	// Repeats are those of its Earlier operations that are still kept.
	Repeats []Operation
	// WasGranted says that a grant was given with it. Grant is nil once that has been revoked or has expired.
	WasGranted bool
	Grant      *approval.Grant
}

// Operation is a record without its result.
type Operation struct {
	idempotency.Record
	// IsUnderway says that its outcome is unknown only because its work goes on.
	IsUnderway bool
	// RanAgain says that an earlier attempt was released.
	RanAgain bool
}

func operationOf(r *store.Record) *Operation {
	if r == nil {
		return nil
	}
	record := *r
	if record.Expired() {
		record = withLapsedLease(record)
	}
	record.Output, record.Content = nil, nil
	isUnderway := operation.IsUnderway(record) && !operation.IsOverdue(record)
	return &Operation{Record: record.View(), IsUnderway: isUnderway, RanAgain: record.Releases > 0}
}

// ReviewRequest is for whoever [Desk.Request] answers.
func (d *Desk) ReviewRequest(ctx context.Context, reader contract.Caller, id string) (RequestReview, error) {
	ctx, cancel := store.Limit(ctx)
	defer cancel()
	review, err := store.Read(ctx, d.Backend, func(r *store.Reading) RequestReview {
		request, refusal := find(r, reader, id, mayRead)
		if refusal != nil {
			r.Fail(refusal)
			return RequestReview{}
		}
		return d.reviewRequest(r, reader, request)
	})
	return review, classified(err)
}

func (d *Desk) reviewRequest(r *store.Reading, reader contract.Caller, request store.Request) RequestReview {
	review := RequestReview{
		Request:    request.View(),
		MayDecide:  consent.IsOpen(&request) && consent.MayDecide(reader, request) == nil,
		Spender:    operationOf(r.Record(request.Operation)),
		WasGranted: request.Grant != "",
	}
	if request.Unused() && request.Expired() {
		review.State = approval.Expired
	}
	if request.Asked != "" {
		review.Asked = json.RawMessage(request.Asked)
	}
	if before := consent.Find(r, request.Amends); before != nil {
		review.Before = before.Arguments
		review.Secrets = append(review.Secrets, before.Secrets...)
	}
	if next := consent.Find(r, request.ReplacedBy); next != nil && mayRead(reader, *next) == nil {
		review.Successor = new(next.View())
	}
	if g := d.caseOf(r, request).Grant(); g != nil {
		review.WasGranted, review.Grant = true, new(g.View())
	}
	for _, id := range review.Earlier {
		earlier := operationOf(r.Record(id))
		// As in the request's causes, another subject's arguments are not shown.
		if earlier != nil && !earlier.Tombstone && (earlier.Subject == request.Subject || earlier.Subject == "") {
			review.Repeats = append(review.Repeats, *earlier)
		}
	}
	return review
}

// OperationReview is an operation with the rows around it.
type OperationReview struct {
	Operation
	// Approvers are all who approved it. IsGranted says that it ran under their grant.
	Approvers []string
	IsGranted bool
	// Undo is the operation that takes it back, in whatever state, or nil.
	Undo *Operation
	// MayResolve says that its outcome is unknown, and the reader's to settle. MayUndo says that the reader can begin an undo.
	MayResolve, MayUndo bool
}

// ReviewOperation is for someone who may resolve, undo or audit the operation. To others there is none.
func (d *Desk) ReviewOperation(ctx context.Context, reader contract.Caller, id string) (OperationReview, error) {
	ctx, cancel := store.Limit(ctx)
	defer cancel()
	review, err := store.Read(ctx, d.Backend, func(r *store.Reading) OperationReview {
		record, undo := r.Record(id), r.RecordByKey(digest.UndoKey(id))
		holds := func(power access.Power) bool {
			return record != nil && record.Tenant == reader.Tenant && access.RequireFor(reader, power, record.Tool, record.Subject) == nil
		}
		if !slices.ContainsFunc([]access.Power{access.Resolve, access.Undo, access.Audit}, holds) {
			r.Fail(operation.NoSuchOperation(id))
			return OperationReview{}
		}
		review := OperationReview{
			Operation: *operationOf(record), Undo: operationOf(undo), Approvers: approversOf(r, *record), IsGranted: record.Grant != "",
		}
		review.MayResolve = holds(access.Resolve) && review.State == idempotency.Unknown && !review.IsUnderway
		review.MayUndo = holds(access.Undo) && record.UndoneBy == "" && (undo == nil || undo.State == idempotency.Released)
		return review
	})
	review.MayUndo = err == nil && review.MayUndo && d.Pipeline.MayUndo(ctx, reader, id)
	return review, classified(err)
}

// approversOf returns the votes of an operation's request. The record itself names only the last.
func approversOf(r *store.Reading, record store.Record) []string {
	request := consent.Find(r, record.Approval)
	switch {
	case record.Approval == "":
		return nil
	case record.Grant == "" && request != nil && len(request.Votes) > 0:
		return slices.Clone(request.Votes)
	}
	return []string{record.Approver}
}
