// Package oversight serves the people around an Executor: approvers, operators and auditors.
//
// It checks who they are, reads the rows, and applies the changes that packages
// consent, operation and pipeline return. Every error is an *errors.Error.
package oversight

import (
	"iter"
	"log/slog"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/access"
	"github.com/toolcontract/toolcontract/internal/catalog"
	"github.com/toolcontract/toolcontract/internal/consent"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/maintenance"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/pipeline"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Desk is where people act on one Executor's store.
type Desk struct {
	Pipeline *pipeline.Pipeline
	Keeper   *maintenance.Keeper
	Ledger   *operation.Ledger
	// Backend is bounded: see [store.Bounded].
	Backend store.Backend
	Consent consent.Rules
	Tools   *catalog.Current
	Log     *slog.Logger
}

// Handle gives an Executor's Desk to this module's console, and to no user. The Executor embeds it.
type Handle struct{ own *Desk }

// NewHandle returns the Handle of d.
func NewHandle(d *Desk) Handle { return Handle{own: d} }

func (h Handle) ownDesk() *Desk { return h.own }

// DeskOf returns the Desk of an Executor.
func DeskOf(executor interface{ ownDesk() *Desk }) *Desk { return executor.ownDesk() }

// classified returns a refusal as it is, and any other error as the store's.
func classified(err error) error {
	if _, isRefusal := errors.AsType[*errors.Error](err); isRefusal || err == nil {
		return err
	}
	return invoke.StoreDown(err)
}

// checkListing checks who asks for a listing, and the id that it is to start after.
func checkListing(reader contract.Caller, after string) error {
	if reader.ID == "" {
		return access.MissingID()
	}
	if strings.ContainsFunc(after, func(r rune) bool { return r < ' ' || r > '~' }) {
		return errors.Validation(errors.CodeInvalidQuery, "A listing can only start after an id that it gave.")
	}
	return nil
}

// listing yields the view of each row for which show reports true. An error ends it, and refusal, unless it is nil, comes first.
func listing[Row, View any](refusal error, rows iter.Seq2[Row, error], show func(Row) (View, bool, error)) iter.Seq2[View, error] {
	return func(yield func(View, error) bool) {
		var none View
		if refusal != nil {
			yield(none, refusal)
			return
		}
		for row, err := range rows {
			view, isShown := none, false
			if err == nil {
				view, isShown, err = show(row)
			}
			if err != nil {
				yield(none, classified(err))
				return
			}
			if isShown && !yield(view, nil) {
				return
			}
		}
	}
}

// Collect returns a whole listing, or its error.
func Collect[T any](listing iter.Seq2[T, error]) (all []T, _ error) {
	for v, err := range listing {
		if err != nil {
			return nil, err
		}
		if len(all) == cap(all) { // Left to append, a long list would be copied five times over.
			all = slices.Grow(all, len(all))
		}
		all = append(all, v)
	}
	return all, nil
}
