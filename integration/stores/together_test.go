package stores

import (
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/internal/store"
)

// consented is the claim of a record in a turn, for a subject, under a grant and a budget.
func consented(id string, limit int64) store.Change {
	r := running(id)
	r.Subject = "subject of " + id
	c := withEvent(r)
	c.Subject.Key = store.Key(r.Tenant, r.Subject)
	c.Entries = []store.Entry{{Key: "position " + id, SubjectKey: c.Subject.Key, Facts: []byte("\x00facts"), Personal: []byte(id), Keeps: id, TTL: time.Hour}}
	c.Uses = []store.Use{{Key: "grant", Version: 1, Count: 1, Most: 1 << 40}}
	c.Charges = []store.Charge{{Amount: store.Amount{Key: "budget", Value: 1, Window: time.Hour}, Operation: id, Limit: limit}}
	return c
}

func applyAll(t *testing.T, b store.Backend, changes []store.Change) []error {
	answers := make([]error, len(changes))
	var writers sync.WaitGroup
	for i := range changes {
		writers.Go(func() { changes[i], answers[i] = b.Apply(t.Context(), changes[i]) })
	}
	writers.Wait()
	return answers
}

func TestChangesThatShareATransactionEachGetTheirOwnAnswer(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		source := empty(t)
		s := source.store(t)
		b := store.BackendOf(s)
		apply(t, s, store.Change{Entries: []store.Entry{{Key: "grant", TTL: time.Hour}, {Key: "position taken", TTL: time.Hour}}})
		erased := consented("erased", 0).Records[0]
		_, err := b.Erase(t.Context(), store.Erasure{
			Tenant: erased.Tenant, Subject: erased.Subject, Remember: time.Hour,
			Events: func([]store.Request, []store.Entry) []store.Event { return nil },
		})
		require.NoError(t, err)

		const rounds, writers = 8, 16
		made := int64(0)
		for round := range rounds {
			var changes []store.Change
			for i := range writers {
				changes = append(changes, consented(fmt.Sprint(round, "-", i), 1<<40))
			}
			refusal := []error{nil, store.ErrConflict, store.ErrOverBudget, store.ErrErased}[round%4]
			if odd := round % 4; odd > 0 {
				changes[writers/2] = []store.Change{consented("taken", 1<<40), consented("dear", 0), consented("erased", 1<<40)}[odd-1]
			}
			for i, err := range applyAll(t, b, changes) {
				if i == writers/2 && refusal != nil {
					require.ErrorIs(t, err, refusal)
					continue
				}
				require.NoError(t, err)
				made++
				id := fmt.Sprint(round, "-", i)
				found := snapshot(t, s, store.Query{Operations: []string{id}, Entries: []string{"position " + id}})
				require.Equal(t, found.Records[0].Version, changes[i].Records[0].Version)
				require.Equal(t, found.Records[0].Since, changes[i].Records[0].Since)
				require.Equal(t, []string{id, id, "\x00facts"}, []string{found.Entries[0].Keeps, string(found.Entries[0].Personal), string(found.Entries[0].Facts)})
			}
		}

		quote, err := b.Quote(t.Context(), consented("", 1<<40).Charges[0])
		require.NoError(t, err)
		require.Equal(t, made, quote.Spent)
		require.Equal(t, made, snapshot(t, s, store.Query{Entries: []string{"grant"}}).Entries[0].Uses)
		for _, table := range []string{"operations", "events", "charges"} {
			require.Equal(t, made, value[int64](t, source.db(t), "SELECT count(*) FROM toolcontract_"+table), table)
		}
		if source.Driver == "pgx" {
			require.Positive(t, sharedCommits(t, source.db(t), "TRUE"))
		}
	})
}

func TestARowThatTheDatabaseRefusesFailsNoOtherWrite(t *testing.T) {
	g := newGroupWriter(t)
	execute(t, g.db, "ALTER TABLE toolcontract_operations ADD CHECK (id NOT LIKE '%-5')")
	for round := range 10 {
		answers := g.writeAll(manyRunning(round, 12))
		require.ErrorContains(t, answers[5], "check constraint")
		answers[5] = nil
		require.NoError(t, errors.Join(answers...))
	}
}

func TestChangesThatShareATransactionStopAtALimit(t *testing.T) {
	const most, writers = 11, 24
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t).store(t)
		apply(t, s, store.Change{Entries: []store.Entry{{Key: "grant", TTL: time.Hour}, {Key: "small grant", TTL: time.Hour}}})
		for refusal, limit := range map[error]func(*store.Change){
			store.ErrConflict:   func(c *store.Change) { c.Uses[0].Key, c.Uses[0].Most = "small grant", most },
			store.ErrOverBudget: func(c *store.Change) { c.Charges[0].Key, c.Charges[0].Limit = "small budget", most },
			store.ErrFull: func(c *store.Change) {
				id := c.Records[0].ID
				c.Requests = []store.RequestChange{{Request: store.Request{ID: id, Intent: id, State: approval.Pending, TTL: time.Hour}, Most: most}}
			},
		} {
			changes := make([]store.Change, writers)
			var ids []string
			for i := range changes {
				ids = append(ids, rand.Text())
				changes[i] = consented(ids[i], 1<<40)
				limit(&changes[i])
			}
			made := 0
			for _, err := range applyAll(t, store.BackendOf(s), changes) {
				if err == nil {
					made++
					continue
				}
				require.ErrorIs(t, err, refusal)
			}
			require.Equal(t, most, made, refusal)
			require.Len(t, snapshot(t, s, store.Query{Operations: ids}).Records, most, refusal)
		}
	})
}

func TestASharedCommitThatIsLeftOpenIsNotSentAgain(t *testing.T) {
	g := newGroupWriter(t)
	// A sequence outlasts a rollback, so it counts the tries. The error's code does not say whether the commit was made.
	execute(t, g.db, `CREATE SEQUENCE tries;
		ALTER TABLE toolcontract_entries ADD COLUMN try bigint DEFAULT nextval('tries');
		CREATE FUNCTION lose() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'no answer' USING ERRCODE = '08007'; END $$;
		CREATE CONSTRAINT TRIGGER lose AFTER INSERT ON toolcontract_entries INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION lose()`)
	changes := make([]store.Change, 24)
	for i := range changes {
		changes[i] = consented(fmt.Sprint(i), 0)
		changes[i].Uses, changes[i].Charges = nil, nil
	}
	for _, err := range applyAll(t, g.Backend, changes) {
		require.ErrorContains(t, err, "no answer")
		require.False(t, store.IsRefused(err))
	}
	require.Equal(t, len(changes), value[int](t, g.db, "SELECT last_value FROM tries"))
}
