package toolcontract_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/selftest/shareddata"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

type embedFunc = func(context.Context, []string) ([][]float32, error)

// rainAndWeather is a model that knows one thing: that rain is weather.
func rainAndWeather(_ context.Context, texts []string) (embeddings [][]float32, _ error) {
	for _, text := range texts {
		if strings.Contains(text, "rain") || strings.Contains(text, "weather") {
			embeddings = append(embeddings, []float32{3, 0})
		} else {
			embeddings = append(embeddings, []float32{0, 5})
		}
	}
	return embeddings, nil
}

// embedRig has 100 tools, of which only meaning finds show_weather for "rain".
type embedRig struct {
	*toolcontract.Executor
	t    *testing.T
	role toolset.Role
	log  bytes.Buffer
}

func newEmbedRig(t *testing.T, embed embedFunc) *embedRig {
	r := &embedRig{t: t, role: toolset.Role{Name: finder().Role, Searchable: append(manyTools(99), plainTool("show_weather")), Embed: embed}}
	exec, err := toolcontract.New(toolcontract.Config{Roles: []toolset.Role{r.role}, Logger: slog.New(slog.NewTextHandler(&r.log, nil))})
	require.NoError(t, err)
	r.Executor = exec
	return r
}

// usesMeaning suggests tools in a new conversation, and requires that words count either way.
func (r *embedRig) usesMeaning(ctx context.Context) bool {
	talk, err := r.Conversation("c", finder())
	require.NoError(r.t, err)
	require.NoError(r.t, talk.Suggest(ctx, "rain on thing7"))
	require.Contains(r.t, shownTools(r.t, talk), "get_thing7_part0")
	return slices.Contains(shownTools(r.t, talk), "show_weather")
}

func TestEachToolIsEmbeddedOnceInBatchesFromTheFirstSearchOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var batches []int
		r := newEmbedRig(t, func(ctx context.Context, texts []string) ([][]float32, error) {
			mu.Lock()
			defer mu.Unlock()
			if !strings.Contains(texts[0], "rain") {
				batches = append(batches, len(texts))
				assert.Zero(t, contract.CallerFrom(ctx))
			}
			return rainAndWeather(ctx, texts)
		})
		synctest.Wait()
		require.Empty(t, batches)

		var searches sync.WaitGroup
		for range 4 {
			searches.Go(func() { assert.Contains(t, r.Execute(t.Context(), finder(), searching("rain")).Text(), "show_weather") })
		}
		searches.Wait()
		require.Equal(t, []int{32, 32, 32, 4}, batches)

		r.role.Searchable = append(manyTools(98), plainTool("show_weather"), contract.MustNew(contract.Spec[struct{}, int]{
			Name: "get_thing19_part3", Description: "Has a new description.", Effect: sideeffect.ReadOnly,
			Handler: func(context.Context, struct{}) (int, error) { return 0, nil },
		}))
		require.NoError(t, r.Replace(nil, []toolset.Role{r.role}))
		require.True(t, r.usesMeaning(t.Context()))
		require.Equal(t, []int{32, 32, 32, 4, 1}, batches)
		require.NotContains(t, r.log.String(), "words alone")
	})
}

func TestWordsAloneRankWhileEmbedIsFaulty(t *testing.T) {
	each := func(embedding ...float32) embedFunc {
		return func(_ context.Context, texts []string) ([][]float32, error) {
			return slices.Repeat([][]float32{embedding}, len(texts)), nil
		}
	}
	faults := map[string]embedFunc{
		"out of quota":           func(context.Context, []string) ([][]float32, error) { return nil, errors.New("out of quota") },
		"panic: oh":              func(context.Context, []string) ([][]float32, error) { panic("oh") },
		"0 embeddings came back": func(context.Context, []string) ([][]float32, error) { return nil, nil },
		"is empty":               each(),
		"not finite":             each(1, float32(math.NaN())),
	}
	for cause, fault := range faults {
		t.Run(cause, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				embed := fault
				r := newEmbedRig(t, func(ctx context.Context, texts []string) ([][]float32, error) { return embed(ctx, texts) })
				for range 2 { // It fails first for the tools, and then for the query.
					embed = fault
					r.log.Reset()
					require.False(t, r.usesMeaning(t.Context()))
					require.Regexp(t, "WARN.*words alone.*"+cause, r.log.String())
					embed = rainAndWeather
					require.True(t, r.usesMeaning(t.Context()))
				}
			})
		})
	}
}

func TestEmbeddingsOfMixedSizesAreRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newEmbedRig(t, func(ctx context.Context, texts []string) ([][]float32, error) {
			embeddings, err := rainAndWeather(ctx, texts)
			embeddings[len(texts)-1] = []float32{1, 2, 3}
			return embeddings, err
		})
		require.False(t, r.usesMeaning(t.Context()))
		require.Contains(t, r.log.String(), "of 2 and of 3 dimensions")
	})
}

func TestAModelOfAnotherSizeEmbedsTheToolsAgain(t *testing.T) {
	for _, added := range [][]*contract.Tool{nil, {plainTool("new")}} { // The query shows the change, or the new tool does.
		synctest.Test(t, func(t *testing.T) {
			r := newEmbedRig(t, rainAndWeather)
			require.True(t, r.usesMeaning(t.Context()))
			r.role.Searchable = append(r.role.Searchable, added...)
			r.role.Embed = func(ctx context.Context, texts []string) ([][]float32, error) {
				embeddings, err := rainAndWeather(ctx, texts)
				for i := range embeddings {
					embeddings[i] = append([]float32{0}, embeddings[i]...)
				}
				return embeddings, err
			}
			require.NoError(t, r.Replace(nil, []toolset.Role{r.role}))
			require.False(t, r.usesMeaning(t.Context()))
			require.True(t, r.usesMeaning(t.Context()))
		})
	}
}

func TestSlowToolsAreEmbeddedInTheBackground(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newEmbedRig(t, func(ctx context.Context, texts []string) ([][]float32, error) {
			time.Sleep(time.Duration(len(texts)) * time.Second)
			return rainAndWeather(ctx, texts)
		})
		began := time.Now()
		for range 3 {
			require.False(t, r.usesMeaning(t.Context()))
		}
		require.Equal(t, 2*time.Second, time.Since(began), "only the first search waits")
		require.Contains(t, r.log.String(), "still being embedded")
		time.Sleep(100 * time.Second)
		require.True(t, r.usesMeaning(t.Context()))
	})
}

func TestAnEmbedThatHangsHoldsUpNoSearchAndFewGoroutines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var hanging atomic.Int32
		release := make(chan struct{})
		r := newEmbedRig(t, func(ctx context.Context, texts []string) ([][]float32, error) {
			if len(texts) == 1 {
				hanging.Add(1)
				<-release
			}
			return rainAndWeather(ctx, texts)
		})
		hurried, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.False(t, r.usesMeaning(hurried), "words answer before the deadline")
		for range 30 {
			require.False(t, r.usesMeaning(t.Context()))
		}
		require.EqualValues(t, 16, hanging.Load())

		talk, err := r.Conversation("c", finder())
		require.NoError(t, err)
		require.ErrorIs(t, talk.Suggest(hurried, "thing7"), context.DeadlineExceeded)

		close(release)
		synctest.Wait()
		require.True(t, r.usesMeaning(t.Context()))
	})
}

func TestARoleMayNotHaveBothEmbedAndRank(t *testing.T) {
	rank := func(context.Context, string, []contract.Definition) ([]string, error) { return nil, nil }
	require.ErrorContains(t, toolset.Validate(toolset.Role{Name: "r", Embed: rainAndWeather, Rank: rank}), "both Embed and Rank")
}

// The embeddings are random and made beforehand, so this times all but the embedding call.
func BenchmarkSuggestAmong10000(b *testing.B) {
	definitions := shareddata.Lines[struct {
		Name, Description string
		InputSchema       json.RawMessage
	}](b, "search-tools.jsonl")
	queries := shareddata.Lines[struct{ Query string }](b, "search-queries.jsonl")
	var tools []*contract.Tool
	for i := range 10_000 {
		d := definitions[i%len(definitions)]
		tools = append(tools, contract.MustNew(contract.Spec[json.RawMessage, int]{
			Name: fmt.Sprintf("%.50s_%d", d.Name, i), Description: d.Description, InputSchema: d.InputSchema, Effect: sideeffect.ReadOnly,
			Handler: func(context.Context, json.RawMessage) (int, error) { return 0, nil },
		}))
	}
	random := rand.New(rand.NewPCG(1, 2))
	numbers := make([]float32, 1<<20)
	for i := range numbers {
		numbers[i] = float32(random.NormFloat64())
	}
	for _, dimensions := range []int{0, 384, 1536, 3072} {
		b.Run(fmt.Sprint(dimensions, "_dimensions"), func(b *testing.B) {
			var embedded atomic.Int64
			role := toolset.Role{Searchable: tools}
			if dimensions > 0 {
				role.Embed = func(_ context.Context, texts []string) (embeddings [][]float32, _ error) {
					for range texts {
						start := int(embedded.Add(1)) % (len(numbers) - dimensions)
						embeddings = append(embeddings, numbers[start:start+dimensions])
					}
					return embeddings, nil
				}
			}
			_, talk := startFinding(b, role)
			for dimensions > 0 && embedded.Load() <= int64(len(tools)) { // A query is embedded only once the tools are.
				require.NoError(b, talk.Suggest(b.Context(), "warm up"))
			}
			for i := 0; b.Loop(); i++ {
				require.NoError(b, talk.Suggest(b.Context(), queries[i%len(queries)].Query))
			}
		})
	}
}
