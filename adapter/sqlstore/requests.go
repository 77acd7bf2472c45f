package sqlstore

import (
	"context"
	"crypto/sha256"
	"time"

	"github.com/toolcontract/toolcontract/internal/store"
)

// requestDetails are the fields of a request that are stored together, as JSON. A row of format 1 has none.
type requestDetails struct {
	Subject      string            `json:"Subject"`
	Conversation string            `json:"Conversation"`
	Role         string            `json:"Role"`
	Amends       string            `json:"Amends"`
	Needed       int               `json:"Needed"`
	Votes        []string          `json:"Votes"`
	Causes       []string          `json:"Causes"`
	Call         store.RequestCall `json:"Internal"`
	// ID ties the details to one request. A node of format 1 could put a new
	// request in the row, and leave the details of the old one there.
	ID string `json:"ID"`
}

func detailsOf(r store.Request) requestDetails {
	return requestDetails{
		Subject: r.Subject, Conversation: r.Conversation, Role: r.Role, Amends: r.Amends,
		Needed: r.Needed, Votes: r.Votes, Causes: r.Causes, Call: r.RequestCall, ID: r.ID,
	}
}

// requestColumns are in the order that a snapshot needs.
const requestColumns = `id, {now}, key_id, state, attempt, version, since, details, arguments,
	intent, operation, ttl, valid_until, consent, tool, tenant, caller_id, approver, reason, description`

func (k keyring) scanRequest(scan scanFunc) (r store.Request, err error) {
	var p requestPart
	err = scan(
		&r.ID, (*instant)(&r.AsOf), &p.keyID, (*string)(&r.State), &r.Attempt, &r.Version, (*instant)(&r.Since),
		&p.details, &p.arguments,
		&r.Intent, &r.Operation, (*span)(&r.TTL), (*instant)(&r.ValidUntil), (*uint8)(&r.Consent),
		(*text)(&r.Tool), (*text)(&r.Tenant), (*text)(&r.CallerID),
		(*text)(&r.Approver), &p.reason, &p.description,
	)
	if err == nil {
		err = k.readRequestPart(&r, p)
	}
	return r, err
}

func addRequestStatements(t *statementTexts) {
	const selectRequests = `SELECT ` + requestColumns + ` FROM toolcontract_approvals `
	t[listPending] = selectRequests + `WHERE state = 'pending' AND tenant_digest = $3 AND id > $1 AND since + ttl > {now}
		ORDER BY id LIMIT $2`
	t[listPendingOfSubject] = selectRequests + `WHERE state = 'pending' AND subject_key = $3 AND id > $1 AND since + ttl > {now}
		ORDER BY id LIMIT $2`
	t[listPendingOfTool] = selectRequests + `WHERE state = 'pending' AND substr(tenant_digest, 1, 32) = $3 AND substr(tool, 1, 256) = $4
		AND id > $1 AND since + ttl > {now} ORDER BY id LIMIT $2`
	t[listExpiredRequests] = selectRequests + `WHERE since + ttl <= {now} ORDER BY since + ttl LIMIT $1`
	t[countUnused] = `SELECT count(*) FROM toolcontract_approvals
		WHERE holder_key = $1 AND state IN ('pending', 'approved') AND since + ttl > {now}`

	t[createRequest] = `INSERT INTO toolcontract_approvals (
		id, state, since, ttl, valid_until, consent, operation, attempt,
		tool, tenant, caller_id, approver, reason, description, arguments,
		tenant_digest, details, subject_key, holder_key, intent, key_id, version)
		VALUES ($1, $2, coalesce($3, {now}), $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, {one})
		ON CONFLICT DO NOTHING` + withStamp
	t[swapRequest] = `UPDATE toolcontract_approvals SET
		id = $1, state = $2, since = coalesce($3, {now}), ttl = $4, valid_until = $5, consent = $6, operation = $7, attempt = $8,
		tool = $9, tenant = $10, caller_id = $11, approver = $12, reason = $13, description = $14, arguments = $15,
		tenant_digest = $16, details = $17, subject_key = $18, holder_key = $19, key_id = $21, version = version + {one}
		WHERE intent = $20 AND id = $22 AND version = $23` + withStamp
	t[deleteRequest] = `DELETE FROM toolcontract_approvals WHERE id = $1 AND version = $2` + withStamp
}

// putRequest makes the change, and returns its request as stored.
func (b backend) putRequest(ctx context.Context, c store.RequestChange) (store.Request, error) {
	r := c.Request
	if c.Delete {
		_, err := b.db.write(ctx, deleteRequest, []any{lookup(c.ID), r.Version})
		return r, err
	}
	s := createRequest
	p := b.db.keys.requestPartOf(r)
	args := []any{
		r.ID, string(r.State), instantOf(r.Since), r.TTL.Microseconds(), instantOf(r.ValidUntil),
		int64(r.Consent), r.Operation, r.Attempt,
		[]byte(r.Tool), []byte(r.Tenant), []byte(r.CallerID),
		[]byte(r.Approver), p.reason, p.description, p.arguments,
		tenantDigest(r.Tenant), p.details, lookup(store.Key(r.Tenant, r.Subject)), r.HolderKey(), r.Intent, b.db.keys.idColumn(),
	}
	if c.ID != "" {
		s = swapRequest
		args = append(args, lookup(c.ID), r.Version)
	}
	written, err := b.db.write(ctx, s, args)
	r.Version, r.Since, r.AsOf = written.version, written.since, written.asOf
	r.TTL = r.TTL.Truncate(time.Microsecond)
	r.ValidUntil = r.ValidUntil.Truncate(time.Microsecond)
	return r, err
}

// checkRoom counts the holder's requests once the change has written its own. It needs the holder's lock.
func (b backend) checkRoom(ctx context.Context, c store.RequestChange) error {
	if c.Most == 0 {
		return nil
	}
	counts, err := query(ctx, b.db, countUnused, []any{c.Request.HolderKey()}, scanOne[int])
	if err == nil && counts[0] > c.Most {
		return store.ErrFull
	}
	return err
}

func (b backend) Pending(ctx context.Context, p store.Page) ([]store.Request, error) {
	l := listing[store.Request]{
		statement:     listPending,
		filter:        []any{tenantDigest(p.Tenant)},
		scan:          b.db.keys.scanRequest,
		id:            requestID,
		needsEveryKey: true,
	}
	switch {
	case p.SubjectKey != "":
		l.statement, l.filter = listPendingOfSubject, []any{p.SubjectKey}
	case p.Tool != "":
		l.statement, l.filter = listPendingOfTool, append(l.filter, []byte(p.Tool))
	}
	return l.page(ctx, b.db, p.After, p.Limit)
}

func (b backend) ExpiredRequests(ctx context.Context, limit int) ([]store.Request, error) {
	l := listing[store.Request]{statement: listExpiredRequests, scan: b.db.keys.scanRequest, id: requestID}
	return l.earliest(ctx, b.db, limit)
}

func requestID(r store.Request) string { return r.ID }

func tenantDigest(tenant string) []byte {
	sum := sha256.Sum256([]byte(tenant))
	return sum[:]
}
