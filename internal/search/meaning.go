package search

import (
	"math"
	"slices"
)

// The shares of words and of meaning in a tool's score.
const wordShare, meaningShare = 0.3, 0.7

const (
	// Up to maxExact tools are all compared with the query. Of more, only those on a shortlist are.
	maxExact = 1000
	// The shortlist has the best tools by sketch, and the best by words, this many of each.
	shortlistLength = 200
	// sampleSize is about how many tools are compared with the query to learn what an ordinary cosine is.
	sampleSize = 200
)

// table holds the vector of each document of an index, in its order. It is not changed once it is built.
type table struct {
	vectors []vector
	// centre is the mean of the vectors.
	centre   []float32
	sketches []sketch
}

// newTable takes at least one vector. All have the same number of dimensions.
func newTable(vectors []vector) *table {
	t := &table{vectors: vectors, centre: make([]float32, len(vectors[0]))}
	for _, v := range vectors {
		for i, x := range v {
			t.centre[i] += x / float32(len(vectors))
		}
	}
	for _, v := range vectors {
		t.sketches = append(t.sketches, v.sketch(t.centre))
	}
	return t
}

// blend returns each document's score by words and meaning together. The two have
// unrelated scales, so each is divided by its standard deviation over the documents.
// That ranks as their z-scores do, and leaves no score negative.
func (t *table) blend(byWords []float32, query vector) []float32 {
	candidates, sample := t.candidates(byWords, query)
	cosines := make([]float32, len(t.vectors))
	for _, i := range candidates {
		cosines[i] = query.dot(t.vectors[i])
	}
	var sampled []float32
	for _, i := range sample {
		sampled = append(sampled, cosines[i])
	}
	meaningSpread := deviation(sampled)
	if meaningSpread == 0 {
		// The sample is all alike, as sparse vectors may be. If the candidates are too, meaning tells nothing.
		meaningSpread = deviation(cosines)
	}
	if meaningSpread == 0 {
		return byWords
	}
	wordSpread := deviation(byWords)
	scores := make([]float32, len(t.vectors))
	for _, i := range candidates {
		scores[i] = meaningShare * (1 + cosines[i]) / meaningSpread
		if wordSpread > 0 {
			scores[i] += wordShare * byWords[i] / wordSpread
		}
	}
	return scores
}

// candidates returns the documents to compare with the query, and those of them that are an even sample of all.
func (t *table) candidates(byWords []float32, query vector) (candidates, sample []int) {
	if len(t.vectors) <= maxExact {
		for i := range t.vectors {
			sample = append(sample, i)
		}
		return sample, sample
	}
	for i := 0; i < len(t.vectors); i += len(t.vectors) / sampleSize {
		sample = append(sample, i)
	}
	sketched := query.sketch(t.centre)
	bySketch := make([]float32, len(t.vectors))
	for i, s := range t.sketches {
		bySketch[i] = float32(sketched.agreement(s))
	}
	candidates = slices.Concat(sample, highest(bySketch, shortlistLength), highest(byWords, shortlistLength))
	slices.Sort(candidates)
	return slices.Compact(candidates), sample
}

// deviation returns the standard deviation, which is exactly zero for equal values.
func deviation(values []float32) float32 {
	var sum, squares float64
	for _, x := range values {
		offset := float64(x - values[0])
		sum += offset
		squares += offset * offset
	}
	n := float64(len(values))
	return float32(math.Sqrt(max(squares-sum*sum/n, 0) / n))
}
