package sqlstore

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"slices"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/internal/store/extra"
)

type approvals struct{ db *database }

func (a approvals) Create(ctx context.Context, r approval.Request) (approval.Request, error) {
	if a.db.format == 1 {
		return a.write(ctx, createApproval, r, r.Intent)
	}
	details, guarded := approvalDetails(r)
	return a.write(ctx, createApproval, r, r.Intent, details, lookup(store.Key(r.Tenant, r.Subject)), firstGuard(guarded), store.HolderKey(r))
}

func (a approvals) Swap(ctx context.Context, id string, r approval.Request) (approval.Request, error) {
	if a.db.format == 1 {
		return a.write(ctx, swapApproval, r, lookup(id), r.Version)
	}
	details, guarded := approvalDetails(r)
	return a.write(ctx, swapApproval, r, lookup(id), r.Version, details, guarded, lookup(store.Key(r.Tenant, r.Subject)), store.HolderKey(r))
}

// requestDetails are the fields that format 1 lacks.
type requestDetails struct {
	Subject, Conversation, Role, Amends string
	Needed                              int
	Votes, Causes                       []string
	Internal                            extra.Request
	// ID ties them to one request, since format 1 may put another in its row.
	ID string
}

// approvalDetails also says whether format 1 would misread the request.
func approvalDetails(r approval.Request) (details []byte, guarded bool) {
	details = store.Encode(requestDetails{r.Subject, r.Conversation, r.Role, r.Amends, r.Needed, r.Votes, r.Causes, r.Internal, r.ID})
	return details, r.Subject+r.Amends+r.Internal.Asked != "" || r.Needed > 1 || r.Internal.Waiters != nil ||
		slices.ContainsFunc(r.Internal.CauseKeys, func(key string) bool { return key != "" })
}

// write gives the statement the fields that can change, and then more.
func (a approvals) write(ctx context.Context, s statement, r approval.Request, more ...any) (approval.Request, error) {
	stamp, err := a.db.write(ctx, s, append([]any{
		r.ID, string(r.State), instantOf(r.Since), r.TTL.Microseconds(), instantOf(r.ValidUntil), int64(r.Consent), r.Operation, r.Attempt,
		[]byte(r.Tool), []byte(r.Tenant), []byte(r.CallerID), []byte(r.Approver), []byte(r.Reason), []byte(r.Description), []byte(r.Arguments),
		tenantDigest(r.Tenant),
	}, more...), approval.ErrConflict)
	if err != nil {
		return approval.Request{}, err
	}
	r.Version, r.Since, r.AsOf = stamp.version, stamp.since, stamp.asOf
	r.TTL, r.ValidUntil = r.TTL.Truncate(time.Microsecond), r.ValidUntil.Truncate(time.Microsecond)
	return r, nil
}

func (a approvals) Get(ctx context.Context, q approval.Query) (approval.Request, error) {
	s, name := getApprovalByID, q.ID
	if q.ID == "" {
		s, name = getApprovalByIntent, q.Intent
	}
	found, err := query(ctx, a.db, s, []any{lookup(name)}, scanApproval)
	switch {
	case err != nil:
		return approval.Request{}, err
	case len(found) == 0:
		return approval.Request{}, approval.ErrNotFound
	}
	return found[0], nil
}

func (a approvals) List(ctx context.Context, p approval.Page) ([]approval.Request, error) {
	l := listing[approval.Request]{statement: listApprovals, filter: []any{tenantDigest(p.Tenant)}, scan: scanApproval, id: func(r approval.Request) string { return r.ID }}
	return l.page(ctx, a.db, p.After, p.Limit)
}

func (a approvals) Prune(ctx context.Context, limit int) (int, error) {
	return a.db.prune(ctx, deleteApprovals, limit)
}

func tenantDigest(tenant string) []byte {
	sum := sha256.Sum256([]byte(tenant))
	return sum[:]
}

func scanApproval(rows *sql.Rows) (r approval.Request, err error) {
	var d requestDetails
	err = rows.Scan(&r.ID, (*string)(&r.State), (*instant)(&r.Since), (*span)(&r.TTL), (*instant)(&r.ValidUntil), (*uint8)(&r.Consent), &r.Operation, &r.Attempt,
		(*text)(&r.Tool), (*text)(&r.Tenant), (*text)(&r.CallerID), (*text)(&r.Approver), (*text)(&r.Reason), (*text)(&r.Description), (*[]byte)(&r.Arguments),
		&r.Intent, &r.Version, (*instant)(&r.AsOf), encoded{&d})
	if d.ID == r.ID {
		r.Subject, r.Conversation, r.Role, r.Amends = d.Subject, d.Conversation, d.Role, d.Amends
		r.Needed, r.Votes, r.Causes, r.Internal = d.Needed, d.Votes, d.Causes, d.Internal
	}
	return r, err
}
