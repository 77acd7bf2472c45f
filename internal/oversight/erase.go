package oversight

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/access"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Erase removes a subject's data from the operator's tenant.
func (d *Desk) Erase(ctx context.Context, operator contract.Caller, subject string) error {
	switch {
	case operator.ID == "":
		return access.MissingID()
	case !slices.Contains(operator.Scopes, "erase"):
		return access.MissingScope("erase")
	case subject == "":
		return errors.Validation(errors.CodeMissingSubject, "Erase needs the subject to erase.")
	case operator.Subject != "" && operator.Subject != subject:
		return errors.Authorization(errors.CodeForbidden, "An operator who acts for one subject cannot erase another.")
	}
	rules := d.Consent
	var isScrubbing atomic.Bool
	unsettled, err := d.Backend.Erase(ctx, store.Erasure{
		Tenant: operator.Tenant, Subject: subject, Remember: store.ErasureTTL,
		Scrubbing: func() { isScrubbing.Store(true) },
		Events: func(withdrawn []store.Request, stripped []store.Entry) []store.Event {
			erased := rules.Events.New(history.Event{Kind: history.Erased, Tenant: operator.Tenant, Subject: subject, Actor: operator.ID})
			return append(rules.Erased(withdrawn, stripped, operator.ID), erased)
		},
	})
	if err == nil && unsettled != nil {
		return errors.Conflict(errors.CodeUnsettled, "Nothing was erased. Settle these operations first: "+strings.Join(unsettled, ", ")+".")
	}
	return erasureFailure(err, isScrubbing.Load())
}

// erasureFailure says how far an erasure got. A store's error does not show that nothing was committed.
func erasureFailure(err error, isScrubbing bool) error {
	_, isClassified := errors.AsType[*errors.Error](err)
	switch {
	case err == nil, isClassified, errors.Is(err, store.ErrInsideAtomic):
		return classified(err)
	case isScrubbing:
		return store.NotScrubbed(err)
	}
	const message = "The store did not confirm the erasure, so the subject's data may still be there. Erase the subject again."
	return errors.Dependency(errors.CodeStoreUnavailable, message).Wrap(err)
}
