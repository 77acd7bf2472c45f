package search

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"
)

const (
	// batchSize is how many tools are embedded in one call. Some servers take no more by default.
	batchSize = 32
	// batchTimeout is long, because no search waits for a batch to the end.
	batchTimeout = time.Minute
)

var errModelChanged = errors.New("the embeddings have changed their number of dimensions, so every tool will be embedded again")

// cache keeps the vectors of tools' texts, for one ranker and those that replace it.
type cache struct {
	// busy is full while the vectors are in use, which may be for many calls of Embed.
	busy    chan struct{}
	vectors map[string]vector
	// dimensions is that of all the vectors, if there are any.
	dimensions int
}

func newCache() *cache {
	return &cache{busy: make(chan struct{}, 1), vectors: map[string]vector{}}
}

// fill returns the vector of each text. It embeds those that it lacks, and forgets those
// of other texts. If it fails, it keeps what it has got, so the next try goes on from there.
func (c *cache) fill(e *embedder, texts []string) ([]vector, error) {
	c.busy <- struct{}{}
	defer func() { <-c.busy }()

	var missing []string
	isWanted := map[string]bool{}
	for _, text := range texts {
		if c.vectors[text] == nil && !isWanted[text] {
			missing = append(missing, text)
		}
		isWanted[text] = true
	}
	maps.DeleteFunc(c.vectors, func(text string, _ vector) bool { return !isWanted[text] })
	for batch := range slices.Chunk(missing, batchSize) {
		if err := c.add(e, batch); err != nil {
			return nil, err
		}
	}
	vectors := make([]vector, len(texts))
	for i, text := range texts {
		vectors[i] = c.vectors[text]
	}
	return vectors, nil
}

func (c *cache) add(e *embedder, texts []string) error {
	// The tools belong to every caller, so no caller's context goes with them. Embed may edit its copy of the texts.
	vectors, err := e.vectors(context.Background(), slices.Clone(texts), batchTimeout)
	if err != nil {
		return err
	}
	if len(c.vectors) > 0 && len(vectors[0]) != c.dimensions {
		clear(c.vectors)
		return errModelChanged
	}
	c.dimensions = len(vectors[0])
	for i, text := range texts {
		c.vectors[text] = vectors[i]
	}
	return nil
}
