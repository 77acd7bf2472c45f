package main

import (
	"context"
	"errors"
	"io"
	"slices"
)

// Refund is what the shop is asked for.
type Refund struct {
	Order string `json:"order" description:"The order's number." pattern:"^[A-Z]-[0-9]+$"`
	Euros int    `json:"euros" minimum:"1"`
}

// Receipt is what the shop answers.
type Receipt struct {
	Number int `json:"number"`
}

// ErrNoOrder is returned before any money has moved.
var ErrNoOrder = errors.New("no such order")

// Shop stands for the code that you already have. It refunds as often as it is asked to.
type Shop struct {
	// DropNextAnswer makes the next refund happen, and its answer get lost.
	DropNextAnswer bool
	references     []string
}

// Refund sends money, and files the refund under the reference.
func (s *Shop) Refund(_ context.Context, reference string, in Refund) (Receipt, error) {
	if in.Order != "A-17" {
		return Receipt{}, ErrNoOrder
	}
	s.references = append(s.references, reference)
	if s.DropNextAnswer {
		s.DropNextAnswer = false
		return Receipt{}, io.ErrUnexpectedEOF
	}
	return Receipt{len(s.references)}, nil
}

// Find looks a refund up by its reference.
func (s *Shop) Find(reference string) (Receipt, bool) {
	i := slices.Index(s.references, reference)
	return Receipt{i + 1}, i >= 0
}
