package saved

import (
	"context"
	"fmt"

	"github.com/toolcontract/toolcontract/internal/store"
)

func (h *Head) lineKey(position int64) string {
	return fmt.Sprintf("%s%016x", h.ownKey(lineEntry), position)
}

// Add adds a line, and returns its position.
func (h *Head) Add(l Line) int64 {
	h.Last++
	l.Position = h.Last
	for _, m := range l.Messages {
		h.Bytes += len(m)
	}
	h.Added = append(h.Added, l)
	h.put(h.lineKey(l.Position), store.Encode(l))
	return l.Position
}

// Line returns the line at a position. It is empty for position zero.
func (h *Head) Line(r *store.Reading, position int64) (l Line) {
	if position == 0 {
		return l
	}
	l, err := h.decodeLine(r.Entry(h.lineKey(position)), position)
	r.Fail(err)
	return l
}

func (h *Head) decodeLine(e store.Entry, position int64) (l Line, _ error) {
	switch {
	case e.Version == 0 || e.Key != h.lineKey(position):
		return l, fmt.Errorf("%w: line %d is missing", ErrDamaged, position)
	case len(e.Personal) == 0:
		return l, store.ErrErased
	}
	if err := store.Decode(e.Personal, &l); err != nil {
		return l, fmt.Errorf("%w: line %d: %w", ErrDamaged, position, err)
	}
	return l, nil
}

// Lines returns a head's lines from after a position.
func (s Store) Lines(ctx context.Context, h *Head, after int64) (lines []Line, _ error) {
	for after = max(after, h.Erased); after < h.Last; {
		page := store.EntryPage{Prefix: h.ownKey(lineEntry), After: h.lineKey(after), Limit: int(min(h.Last-after, store.PageSize))}
		entries, err := store.Limited(ctx, s.Backend.Entries, page)
		if err != nil {
			return nil, err
		}
		if len(entries) == 0 {
			entries = []store.Entry{{}} // It fails as the line that is missing.
		}
		for _, e := range entries {
			after++
			l, err := h.decodeLine(e, after)
			if err != nil {
				return nil, err
			}
			lines = append(lines, l)
		}
	}
	return lines, nil
}
