package search

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/toolcontract/toolcontract/internal/guard"
)

// EmbedFunc is the host's function: it returns one embedding for each text.
type EmbedFunc = func(ctx context.Context, texts []string) ([][]float32, error)

// maxOverdue bounds the goroutines that are left behind by a function that hangs and ignores its context.
const maxOverdue = 16

// embedder calls the host's function, and trusts it neither to return nor to be right.
type embedder struct {
	embed EmbedFunc
	// overdue counts the calls that were given up on and have not yet returned.
	overdue atomic.Int32
}

// vectors returns one vector for each text, or fails within the timeout.
func (e *embedder) vectors(ctx context.Context, texts []string, timeout time.Duration) ([]vector, error) {
	if e.overdue.Load() >= maxOverdue {
		return nil, errors.New("earlier calls of Embed have not returned")
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var embeddings [][]float32
	done := make(chan error, 1)
	go func() {
		done <- guard.Do(func() (err error) {
			embeddings, err = e.embed(ctx, texts)
			return err
		})
	}()
	select {
	case err := <-done:
		if err != nil {
			return nil, err
		}
		return checked(embeddings, len(texts))
	case <-ctx.Done():
		e.overdue.Add(1)
		go func() {
			<-done // It comes too late to matter.
			e.overdue.Add(-1)
		}()
		return nil, fmt.Errorf("no answer from Embed within %s: %w", timeout, ctx.Err())
	}
}

// checked returns the embeddings as vectors, if there are as many as wanted and all have one size.
func checked(embeddings [][]float32, wanted int) ([]vector, error) {
	if len(embeddings) != wanted {
		return nil, fmt.Errorf("%d embeddings came back for %d texts", len(embeddings), wanted)
	}
	vectors := make([]vector, wanted)
	for i, embedding := range embeddings {
		if len(embedding) != len(embeddings[0]) {
			return nil, fmt.Errorf("embeddings of %d and of %d dimensions came back together", len(embeddings[0]), len(embedding))
		}
		v, err := normalize(embedding)
		if err != nil {
			return nil, err
		}
		vectors[i] = v
	}
	return vectors, nil
}
