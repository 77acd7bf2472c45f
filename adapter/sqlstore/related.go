package sqlstore

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/toolcontract/toolcontract/internal/store"
)

// isWatched is the condition of the indexes by holder and by origin. An operation that finishes cleanly leaves them.
const isWatched = `(doubted OR state <> 'done' AND state <> 'released')`

// relatedConditions are the lookups of [relatedPart]. Each ends with the column that
// must have one of the names in its list of [relatedNames], and has an index of its own.
func relatedConditions() []string {
	// This is store.Record.IsDoubted, except that it cannot see whether a record is atomic.
	mayBeDoubted := isWatched + fmt.Sprintf(` AND CASE state
		WHEN 'released' THEN FALSE
		WHEN 'done' THEN since > {now} - %d
		WHEN 'running' THEN doubted OR since <= {now} - ttl
		ELSE doubted END`, store.DoubtWindow.Microseconds())
	return []string{
		`is_open AND sent_intent`,
		`is_open AND bare_intent`,
		`parent`,
		mayBeDoubted + ` AND origin`,
		mayBeDoubted + ` AND holder`,
		fmt.Sprintf(`state = 'done' AND since > {now} - %d AND same_call`, store.SameCallWindow.Microseconds()),
	}
}

// relatedNames has a list for each of [relatedConditions].
func relatedNames(q store.Query) [][]string {
	return [][]string{q.Aliases, q.Aliases, q.Parents, {q.Repeats.Origin}, {q.Repeats.Holder}, {q.Repeats.SameCall}}
}

// selectRelated returns those of the records that q selects at that time.
func selectRelated(q store.Query, records []store.Record, now time.Time) []store.Record {
	if len(records) == 0 {
		return nil
	}
	isAlias, isParent := setOf(q.Aliases), setOf(q.Parents)
	return slices.DeleteFunc(records, func(r store.Record) bool {
		r.AsOf = now
		hasAlias := r.Open && (isAlias[r.SentIntent] || isAlias[r.BareIntent])
		return !hasAlias && !isParent[r.Parent] && !q.Repeats.Selects(r)
	})
}

// setOf leaves out the empty name, which matches nothing.
func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = name != ""
	}
	return set
}

// checkRepeats refuses a change that would pass over a possible repeat. It needs no lock:
// a record that comes into doubt after this read has done so after the claim was made.
func (b backend) checkRepeats(ctx context.Context, changes ...store.Change) error {
	if !slices.ContainsFunc(changes, func(c store.Change) bool { return c.Repeats != (store.Repeats{}) }) {
		return nil
	}
	readings := make([]*reading, len(changes))
	for i, c := range changes {
		readings[i] = &reading{query: store.Query{Repeats: c.Repeats}}
	}
	if err := b.db.readAll(ctx, readings...); err != nil {
		return err
	}
	for i, c := range changes {
		found, err := readings[i].result()
		if err != nil {
			return err
		}
		if !areKnown(found.Records, c) {
			return store.ErrConflict
		}
	}
	return nil
}

// areKnown reports whether each record is among the change's known repeats, or its own.
func areKnown(records []store.Record, c store.Change) bool {
	isKnown := setOf(c.KnownRepeats)
	for _, own := range c.Records {
		isKnown[own.ID] = true
	}
	return !slices.ContainsFunc(records, func(r store.Record) bool { return !isKnown[r.ID] })
}
