package agent

import (
	"context"
	"encoding/json"
	"time"

	"github.com/toolcontract/toolcontract/adapter/provider"
)

// Model is a language model, and the way to reach it.
type Model struct {
	// Format is one of the formats of package provider, or any other [provider.Chat].
	Format provider.Format
	// Send makes one request, and returns the body of the whole response. The
	// agent tries a failure again with backoff: see [Permanent] and [RetryAfter].
	// [Post] makes a Send that needs no SDK.
	Send func(context.Context, Request) (response []byte, err error)
}

// Request is one request to a model.
type Request struct {
	// Body holds the instructions, messages, tools and choice, in the format's
	// own words. Send adds the model's name and whatever else the API wants.
	Body map[string]json.RawMessage
	// Delta passes a piece of the model's text to watchers. A Send that streams calls it.
	Delta func(text string)
}

// Permanent marks an error of [Model.Send] that another try cannot mend, such as a wrong key.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return &sendError{error: err, isPermanent: true}
}

// RetryAfter marks an error of [Model.Send] with how long the server has asked to be left alone.
func RetryAfter(err error, wait time.Duration) error {
	if err == nil {
		return nil
	}
	return &sendError{error: err, wait: wait}
}

// sendError is a failure of Send, with advice on trying again.
type sendError struct {
	error
	isPermanent bool
	wait        time.Duration
}

func (e *sendError) Unwrap() error { return e.error }
