package generate

import (
	"encoding/json"
	"iter"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/toolcontract/toolcontract/internal/testkit/compiled"
)

// edits yields value with one place replaced, for each replacement that change
// offers at each place, the outer places first.
func edits(value any, pointer string, change func(v any, pointer string) []any) iter.Seq[any] {
	return func(yield func(any) bool) {
		for _, v := range change(value, pointer) {
			if !yield(v) {
				return
			}
		}
		switch value := value.(type) {
		case map[string]any:
			for _, name := range compiled.Names(value) {
				for v := range edits(value[name], compiled.Join(pointer, name), change) {
					if !yield(with(value, name, v)) {
						return
					}
				}
			}
		case []any:
			for i := range value {
				for v := range edits(value[i], compiled.Join(pointer, strconv.Itoa(i)), change) {
					if !yield(slices.Replace(slices.Clone(value), i, i+1, v)) {
						return
					}
				}
			}
		}
	}
}

// Smaller yields values that are one step simpler, the boldest steps first.
// Taking such steps again and again always ends.
func Smaller(value any) iter.Seq[any] { return edits(value, "", simpler) }

func simpler(value any, _ string) (values []any) {
	switch value := value.(type) {
	case map[string]any:
		for _, name := range compiled.Names(value) {
			without := maps.Clone(value)
			delete(without, name)
			values = append(values, without)
		}
	case []any:
		for _, part := range parts(value) {
			values = append(values, part)
		}
	case string:
		for _, part := range parts([]rune(value)) {
			values = append(values, string(part))
		}
	case json.Number:
		r, ok := new(big.Rat).SetString(string(value))
		if !ok {
			return nil
		}
		whole := new(big.Int).Quo(r.Num(), r.Denom())
		unit := big.NewInt(int64(r.Sign()))
		steps := []*big.Int{new(big.Int), unit, whole}
		for _, shift := range []uint{32, 8} {
			steps = append(steps, new(big.Int).Rsh(whole, shift))
		}
		for gap := new(big.Int).Quo(whole, big.NewInt(2)); gap.Sign() != 0; gap.Quo(gap, big.NewInt(2)) {
			steps = append(steps, new(big.Int).Sub(whole, gap))
		}
		for _, step := range steps {
			if s := new(big.Rat).SetInt(step); new(big.Rat).Abs(s).Cmp(new(big.Rat).Abs(r)) < 0 {
				values = append(values, compiled.Number(s))
			}
		}
	case bool:
		if value {
			return []any{false}
		}
	}
	return values
}

// parts returns shorter lists: none of it, its second half, ever longer starts,
// and for a short list each without one element.
func parts[E any](list []E) (parts [][]E) {
	if len(list) == 0 {
		return nil
	}
	parts = append(parts, list[:0], list[(len(list)+1)/2:])
	for cut := len(list) / 2; cut > 0; cut /= 2 {
		parts = append(parts, list[:len(list)-cut])
	}
	if len(list) <= 16 {
		for i := range list {
			parts = append(parts, slices.Concat(list[:i], list[i+1:], []E{}))
		}
	}
	return parts
}

// Nudged yields s with one text or number moved n steps, in a way that tends to
// keep its format. The place that s is about comes last.
func Nudged(s Sample, n int) iter.Seq[any] {
	return func(yield func(any) bool) {
		for _, atFocus := range []bool{false, true} {
			for v := range edits(s.Value, "", func(v any, pointer string) []any {
				if (s.Varied && pointer == s.Focus) != atFocus {
					return nil
				}
				return nudge(v, n)
			}) {
				if !yield(v) {
					return
				}
			}
		}
	}
}

func nudge(value any, n int) []any {
	switch value := value.(type) {
	case json.Number:
		if r, ok := new(big.Rat).SetString(string(value)); ok {
			return []any{compiled.Number(r.Add(r, big.NewRat(int64(n), 1)))}
		}
	case string:
		end := len(value)
		if at := strings.IndexByte(value, '@'); at >= 0 {
			end = at
		} else if strings.Contains(value, ".") || strings.Contains(value, "::") {
			// It may be a host or an address, and must not become a real one.
			if strings.Count(value, "/") < 3 {
				return nil
			}
			return []any{value + strconv.Itoa(n)}
		}
		return []any{count(value[:end], n) + value[end:], value[:end] + strconv.Itoa(n) + value[end:]}
	}
	return nil
}

// count adds n to a text as an odometer would. Each letter and digit stays in its class.
func count(text string, n int) string {
	wheels := []byte(text)
	for i := len(wheels) - 1; i >= 0 && n > 0; i-- {
		for _, class := range []string{"0123456789", "abcdef", "ABCDEF", "ghijklmnopqrstuvwxyz", "GHIJKLMNOPQRSTUVWXYZ"} {
			if at := strings.IndexByte(class, wheels[i]); at >= 0 {
				wheels[i], n = class[(at+n)%len(class)], (at+n)/len(class)
				break
			}
		}
	}
	return string(wheels)
}

// Overlay returns the sample's value with fixtures in place of what was made up.
// A fixture's key is a JSON pointer, or a property name that counts at any depth.
// The place that s is about is left alone, and no property is added. used, if
// not nil, notes the keys that were met.
func Overlay(s Sample, fixtures map[string]any, used map[string]bool) any {
	var lay func(value any, pointer string, keys ...string) any
	lay = func(value any, pointer string, keys ...string) any {
		for _, key := range keys {
			if fixture, ok := fixtures[key]; ok && !s.isAbout(pointer) {
				if used != nil {
					used[key] = true
				}
				return fixture
			}
		}
		switch value := value.(type) {
		case map[string]any:
			object := make(map[string]any, len(value))
			for name, v := range value {
				at := compiled.Join(pointer, name)
				object[name] = lay(v, at, at, name)
			}
			return object
		case []any:
			array := make([]any, len(value))
			for i, v := range value {
				at := compiled.Join(pointer, strconv.Itoa(i))
				array[i] = lay(v, at, at)
			}
			return array
		}
		return value
	}
	return lay(s.Value, "")
}

// Renamed returns value with its texts moved n steps, as far as valid allows.
func Renamed(value any, n int, valid func(any) bool) any {
	const most = 20 // Each try validates the whole value.
	done := map[string]bool{}
	for moved := true; moved && len(done) < most; {
		moved = false
		for v := range edits(value, "", func(v any, pointer string) []any {
			if _, isText := v.(string); !isText || done[pointer] || len(done) >= most {
				return nil
			}
			done[pointer] = true
			return nudge(v, n)
		}) {
			if moved = valid(v); moved {
				value = v
				break
			}
		}
	}
	return value
}
