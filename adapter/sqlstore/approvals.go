package sqlstore

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/internal/store"
)

type approvals struct{ db *database }

func (a approvals) Create(ctx context.Context, r approval.Request) (approval.Request, error) {
	if a.db.format == 1 {
		return a.write(ctx, createApproval, r, r.Intent)
	}
	return a.write(ctx, createApproval, r, r.Intent, requestDetails(r), lookup(store.Key(r.Tenant, r.Subject)), firstGuard(r.Subject != ""))
}

func (a approvals) Swap(ctx context.Context, id string, r approval.Request) (approval.Request, error) {
	if a.db.format == 1 {
		return a.write(ctx, swapApproval, r, lookup(id), r.Version)
	}
	return a.write(ctx, swapApproval, r, lookup(id), r.Version, requestDetails(r), r.Subject != "", lookup(store.Key(r.Tenant, r.Subject)))
}

// requestDetails returns the fields that format 1 lacks.
func requestDetails(r approval.Request) []byte {
	return textListOf([]string{r.Subject, r.Conversation, r.Role})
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
	err = rows.Scan(&r.ID, (*string)(&r.State), (*instant)(&r.Since), (*span)(&r.TTL), (*instant)(&r.ValidUntil), (*uint8)(&r.Consent), &r.Operation, &r.Attempt,
		(*text)(&r.Tool), (*text)(&r.Tenant), (*text)(&r.CallerID), (*text)(&r.Approver), (*text)(&r.Reason), (*text)(&r.Description), (*[]byte)(&r.Arguments),
		&r.Intent, &r.Version, (*instant)(&r.AsOf), textFields{&r.Subject, &r.Conversation, &r.Role})
	return r, err
}
