package search

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"
)

const (
	// maxWait is how long a search waits for the tools' vectors, and then for its query's.
	maxWait = 2 * time.Second
	// maxEmbedded is the most characters of a text that are embedded. Small models read about as many.
	maxEmbedded = 1000
)

// Ranker ranks tools by words and, if it can embed, by meaning too. It is safe for concurrent use.
type Ranker struct {
	index *Index
	// embedder is nil if words alone rank. texts are what it embeds of the index's documents, in their order.
	embedder *embedder
	texts    []string

	mu    sync.Mutex
	cache *cache
	// job is the latest attempt to embed the tools. It is nil until a search needs them.
	job *job
}

// job embeds the tools in the background, so that it outlasts a search that stops waiting for it.
type job struct {
	began time.Time
	// lastErr is why the job before it failed, if one did. No search may have waited long enough to hear that.
	lastErr error
	// done is closed once table or err is set.
	done  chan struct{}
	table *table
	err   error
}

// NewRanker indexes the documents, and does not yet call embed, which may be nil.
// It shares the vectors of the ranker that it replaces, which may be nil too.
func NewRanker(documents []Document, embed EmbedFunc, replaced *Ranker) *Ranker {
	r := &Ranker{index: New(documents)}
	if embed == nil || len(documents) == 0 {
		return r
	}
	r.embedder = &embedder{embed: embed}
	r.texts = make([]string, len(documents))
	for _, d := range documents {
		r.texts[r.index.byName[d.Name]] = Shorten(d.prose(), maxEmbedded)
	}
	r.cache = newCache()
	if replaced != nil && replaced.embedder != nil {
		replaced.mu.Lock()
		defer replaced.mu.Unlock()
		r.cache = replaced.cache
	}
	return r
}

// Find returns the names of the best matches, up to limit. The names are good
// even with an error, which says why they were ranked by words alone.
func (r *Ranker) Find(ctx context.Context, query string, limit int) ([]string, error) {
	if r.embedder == nil || strings.TrimSpace(query) == "" {
		return r.index.Find(query, limit), nil
	}
	tools, err := r.table(ctx)
	if err != nil {
		return r.index.Find(query, limit), err
	}
	vectors, err := r.embedder.vectors(ctx, []string{Shorten(query, maxEmbedded)}, patience(ctx))
	if err != nil {
		return r.index.Find(query, limit), err
	}
	if len(vectors[0]) != len(tools.centre) {
		r.forget(tools)
		return r.index.Find(query, limit), errModelChanged
	}
	return r.index.pick(query, tools.blend(r.index.scores(query), vectors[0]), limit), nil
}

// patience is how long to wait for Embed. It leaves time to answer by words before ctx's deadline.
func patience(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return min(maxWait, time.Until(deadline)/2)
	}
	return maxWait
}

// table returns the tools' vectors. It waits for them only in a job's first moments, so that a long job delays few searches.
func (r *Ranker) table(ctx context.Context) (*table, error) {
	j := r.currentJob()
	if j.isDone() {
		return j.table, j.err
	}
	timer := time.NewTimer(min(patience(ctx), maxWait-time.Since(j.began)))
	defer timer.Stop()
	select {
	case <-j.done:
		return j.table, j.err
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-timer.C:
		return nil, errors.Join(errors.New("the tools are still being embedded"), j.lastErr)
	}
}

// currentJob starts a job unless one is running or has succeeded.
func (r *Ranker) currentJob() *job {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.job != nil && (!r.job.isDone() || r.job.err == nil) {
		return r.job
	}
	j, vectorCache := &job{began: time.Now(), done: make(chan struct{})}, r.cache
	if r.job != nil {
		j.lastErr = r.job.err
	}
	r.job = j
	go func() {
		defer close(j.done)
		vectors, err := vectorCache.fill(r.embedder, r.texts)
		if err != nil {
			j.err = err
			return
		}
		j.table = newTable(vectors)
	}()
	return j
}

// forget drops the tools' vectors, unless another search has done so already.
func (r *Ranker) forget(outdated *table) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.job != nil && r.job.isDone() && r.job.table == outdated {
		r.job, r.cache = nil, newCache()
	}
}

func (j *job) isDone() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}
