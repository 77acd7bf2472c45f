package sqlstore

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// crowd is a grouper behind a statement that is stuck, so that writes gather until groupWait has passed.
type crowd struct {
	*grouper[string]
	running sync.WaitGroup

	mu      sync.Mutex
	groups  [][]string
	answers []error
}

var errWentAlone = errors.New("it went alone")

func newCrowd(during func(context.Context)) *crowd {
	c := new(crowd)
	c.grouper = newGrouper(groupWait, func(ctx context.Context, writes []*member[string]) {
		during(ctx)
		var ids []string
		for _, w := range writes {
			ids, w.err = append(ids, w.job), ctx.Err()
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.groups = append(c.groups, ids)
	})
	c.takeTurn()
	return c
}

func (c *crowd) start(ctx context.Context, ids ...string) {
	for _, id := range ids {
		c.running.Go(func() {
			defer func() { _ = recover() }()
			err := c.do(ctx, id, []string{id}, func() error { return errWentAlone })
			c.mu.Lock()
			defer c.mu.Unlock()
			c.answers = append(c.answers, err)
		})
		synctest.Wait()
	}
}

func TestALoneWriteDoesNotWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, began := newGrouper[string](groupWait, nil), time.Now()
		for range 3 {
			err := g.do(t.Context(), "", nil, func() error { return errWentAlone })
			require.ErrorIs(t, err, errWentAlone)
		}
		require.Zero(t, time.Since(began))
	})
}

func TestAGroupHasEachRowOnceAndDoesNotWaitForAStuckStatement(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, began := newCrowd(func(context.Context) {}), time.Now()
		c.start(t.Context(), "a", "b", "a", "c")
		c.running.Wait()
		require.ElementsMatch(t, [][]string{{"a", "b"}, {"a", "c"}}, c.groups)
		require.Equal(t, make([]error, 4), c.answers)
		require.Equal(t, groupWait, time.Since(began))
	})
}

func TestAGroupIsOfLimitedSize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(func(context.Context) {})
		for i := range groupSize + 1 {
			c.start(t.Context(), fmt.Sprint(i))
		}
		c.running.Wait()
		require.Len(t, c.groups[0], groupSize)
		require.Contains(t, c.answers, errWentAlone)
	})
	require.False(t, isSmall([]any{"id", make([]byte, 9<<10), make([]byte, 9<<10)}))
}

func TestAGroupIsCancelledOnlyWhenAllHaveGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, began := newCrowd(func(ctx context.Context) { <-ctx.Done() }), time.Now()
		for _, patience := range []time.Duration{time.Second, time.Millisecond, time.Minute} {
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			t.Cleanup(cancel)
			c.start(ctx, patience.String())
		}
		time.Sleep(59 * time.Second)
		c.mu.Lock()
		require.Empty(t, c.answers, "a write that may still be committed has not failed yet")
		c.mu.Unlock()
		c.running.Wait()
		require.Equal(t, time.Minute, time.Since(began))
		require.Equal(t, [][]string{{"1s", "1m0s"}}, c.groups, "one gave up before the group was sent")
		require.ElementsMatch(t, []error{context.Canceled, errWentAlone, context.Canceled}, c.answers)
	})
}

func TestAPanicOfTheDriverLeavesTheOthersInDoubt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(func(context.Context) { panic("driver") })
		c.start(t.Context(), "a", "b")
		c.running.Wait()
		require.Len(t, c.answers, 1)
		require.ErrorContains(t, c.answers[0], "got no answer")
	})
}

// isJoined does a job, and reports whether it shared its group with one that comes only if it yields.
func isJoined(t *testing.T, g *grouper[string], yieldTakes time.Duration) bool {
	var second sync.WaitGroup
	defer second.Wait()
	alone := func() error { return errWentAlone }
	g.yield = sync.OnceFunc(func() {
		second.Go(func() { _ = g.do(t.Context(), "second", nil, alone) })
		synctest.Wait()
		time.Sleep(yieldTakes)
	})
	return g.do(t.Context(), "first", nil, alone) == nil
}

func newGatherer() *grouper[string] {
	g := newGrouper(groupWait, func(_ context.Context, jobs []*member[string]) { answerAll(jobs, nil) })
	g.wasShared = true
	return g
}

func TestAfterASharedGroupTheNextWaitsForJobsOnTheirWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGatherer()
		require.True(t, isJoined(t, g, time.Millisecond))
		require.True(t, isJoined(t, g, time.Millisecond))

		g.yield = func() {}
		require.ErrorIs(t, g.do(t.Context(), "last", nil, func() error { return errWentAlone }), errWentAlone)
		require.False(t, isJoined(t, g, time.Millisecond), "a lone writer does not yield")
	})
}

func TestABusyProcessSeldomYieldsForAGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, slow := newGatherer(), 2*slowYield
		require.True(t, isJoined(t, g, slow))
		require.False(t, isJoined(t, g, slow))

		time.Sleep(restFactor * slow)
		g.wasShared = true
		require.True(t, isJoined(t, g, slow))
	})
}
