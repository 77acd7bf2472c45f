package search

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/examples/suggest/embeddings"
	"github.com/toolcontract/toolcontract/internal/selftest/shareddata"
)

func TestALiveModelPutsTheRightToolAmongTheTen(t *testing.T) {
	url := os.Getenv("EMBEDDINGS_URL")
	if url == "" {
		t.Skip("set EMBEDDINGS_URL to an endpoint with all-MiniLM-L6-v2, such as that of integration/modelcheck/minilm.py")
	}
	// This keeps each query's embedding, and is called for it beforehand, so that a slow machine changes nothing.
	known, endpoint := map[string][][]float32{}, embeddings.Endpoint{URL: url, Model: "all-MiniLM-L6-v2"}
	embed := func(ctx context.Context, texts []string) ([][]float32, error) {
		if vectors := known[texts[0]]; vectors != nil {
			return vectors, nil
		}
		return endpoint.Embed(ctx, texts)
	}
	queries := shareddata.Lines[query](t, "search-queries.jsonl")
	for _, q := range queries {
		text := Shorten(q.Query, maxEmbedded)
		vectors, err := embed(t.Context(), []string{text})
		require.NoError(t, err)
		known[text] = vectors
	}

	// With the second list there are enough tools for a shortlist to be made.
	tools := realTools(t)
	more := slices.Concat(tools, documentsOf(t, "github-tools.jsonl"))
	var ranker *Ranker
	for _, documents := range [][]Document{tools, more} {
		ranker = NewRanker(documents, embed, ranker)
		<-ranker.currentJob().done
		amongFive, amongTen := 0, 0
		for _, q := range queries {
			names, err := ranker.Find(t.Context(), q.Query, 10)
			require.NoError(t, err)
			if slices.Contains(names[:5], q.Tools[0]) {
				amongFive++
			}
			if slices.Contains(names, q.Tools[0]) {
				amongTen++
			}
		}
		t.Logf("%d tools, %d requests: %d among five, %d among ten", len(documents), len(queries), amongFive, amongTen)
		require.GreaterOrEqual(t, 100*amongTen, 94*len(queries))
	}
}

func TestTheShortlistKeepsTheBestByMeaningAndByWords(t *testing.T) {
	const tools, dimensions = 5000, 384
	random := rand.New(rand.NewPCG(1, 2))
	// noisy returns a vector that has a cosine of about one half with base.
	noisy := func(base vector) vector {
		v := make([]float32, dimensions)
		for i := range v {
			v[i] = float32(random.NormFloat64()) + 11*base[i]
		}
		normalized, err := normalize(v)
		require.NoError(t, err)
		return normalized
	}
	var vectors []vector
	for range tools {
		vectors = append(vectors, noisy(make(vector, dimensions)))
	}
	table := newTable(vectors)
	for range 50 {
		byMeaning, byWords := random.IntN(tools), random.IntN(tools)
		wordScores := make([]float32, tools)
		wordScores[byWords] = 1
		require.ElementsMatch(t, []int{byMeaning, byWords}, highest(table.blend(wordScores, noisy(vectors[byMeaning])), 2))
	}
}

func TestMeaningOutweighsWordsWhateverTheirScales(t *testing.T) {
	table := newTable([]vector{{1, 0}, {0, 1}, {0, 1}})
	for _, scale := range []float32{0.001, 1, 1000} {
		require.Equal(t, []int{0, 2, 1}, highest(table.blend([]float32{0, 0, scale}, vector{1, 0}), 3), fmt.Sprint(scale))
	}
	require.Equal(t, []int{2}, highest(table.blend([]float32{0, 0, 1}, vector{0, 0}), 3), "a query with no meaning is ranked by its words")
}
