// Package generate makes values from a schema: valid ones that reach each of
// its corners, and near misses. It also shrinks a value.
//
// It only proposes. The validator sorts every proposal into valid or invalid,
// so a keyword that is not understood here costs coverage and never truth.
//
// Hosts and addresses made for a format are reserved ones, since real handlers
// get them.
package generate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/internal/testkit/compiled"
)

const (
	// levels is how deep values are varied. Below that they are the least that fits.
	levels = 8
	// maxSamples bounds the valid and the invalid samples of one place, each.
	maxSamples = 1000
	// maxWays bounds the combinations of branches that are tried at one place.
	maxWays = 64
	// maxSteps ends the search in a schema whose references multiply.
	maxSteps = 20_000
	// maxEffort is about how many values are proposed before the rest of a schema is left unvaried.
	maxEffort = 40_000
	// small is the size in bytes of a value that may be repeated freely.
	small = 200
)

// Sample is one value. Values share parts, and must not be changed.
type Sample struct {
	Value any
	// Varied says that the sample is about the value at the pointer Focus, so
	// that a fixture must leave that place alone.
	Varied bool
	Focus  string
	// Partner, if not empty, is a second such place.
	Partner string
}

// Set is what was made for a schema. The plainest valid sample comes first, and
// those that vary a deep place come last. Valid is empty if none was found.
type Set struct {
	Valid, Invalid []Sample
}

// Arguments makes samples of a schema, of which only objects are valid. Equal
// seeds give equal samples.
func Arguments(s *compiled.Schema, seed uint64) Set {
	object := &compiled.Schema{Types: typesOf("object")}
	return newGenerator(seed).explore(all{s, object}, levels)
}

type generator struct {
	random *rand.Rand
	known  map[place]Set
	// active are the places being explored, and entered counts them by their schemas.
	active        map[place]bool
	entered       map[string]int
	steps, effort int
}

type place struct {
	schemas string
	level   int
}

func newGenerator(seed uint64) *generator {
	return &generator{random: rand.New(rand.NewPCG(seed, 0)), known: map[place]Set{}, active: map[place]bool{}, entered: map[string]int{}}
}

// explore makes the samples of one place in a value.
func (g *generator) explore(schemas all, level int) Set {
	key := schemas.key()
	// One more turn shows what there is to see of a recursion, or of "anything".
	if g.entered[key] > 0 || len(schemas) == 0 {
		level = min(level, 2)
	}
	level = max(level, 0)
	at := place{key, level}
	if set, ok := g.known[at]; ok {
		return set
	}
	if g.effort > maxEffort && level > 0 {
		return g.explore(schemas, 0)
	}
	if g.steps++; g.active[at] || g.steps > maxSteps {
		return Set{}
	}
	g.active[at] = true
	g.entered[key]++
	defer func() {
		delete(g.active, at)
		g.entered[key]--
	}()

	var set Set
	var plain []Sample
	seen := map[string]bool{}
	sort := func(proposals []Sample) {
		for _, p := range proposals {
			text := string(compiled.Encode(p.Value))
			g.effort += 1 + len(text)/small
			text += p.Partner // A pair is kept beside an equal sample, which a fixture may change.
			switch {
			case seen[text]:
			case schemas.accept(p.Value):
				set.Valid = append(set.Valid, p)
			default:
				set.Invalid = append(set.Invalid, p)
			}
			seen[text] = true
		}
	}
	for _, way := range schemas.ways() {
		before := len(set.Valid)
		if before > 0 && g.effort > 2*maxEffort {
			break
		}
		if sort(g.propose(way, level)); len(set.Valid) > before {
			plain = append(plain, set.Valid[before])
		}
	}
	sort(varied(nil, true, json.Number("1"), json.Number("1.5"), "test", []any{}, map[string]any{}))
	if len(plain) > 1 {
		promote(set.Valid, plainest(plain))
	}
	if len(set.Valid) > 0 {
		set.Valid[0] = Sample{Value: set.Valid[0].Value}
	}
	if level == 0 {
		set = Set{Valid: set.Valid[:min(len(set.Valid), 8)]}
	}
	set.Valid, set.Invalid = shallowFirst(set.Valid), shallowFirst(set.Invalid)
	// At level 0, a search may have failed only because it met an active place.
	if level > 0 || len(set.Valid) > 0 {
		g.known[at] = set
	}
	return set
}

// propose offers values for one choice of branches, the plainest first.
func (g *generator) propose(way all, level int) (proposals []Sample) {
	for _, s := range way {
		if values, listed := compiled.Values(s); listed {
			proposals = varied(values...)
			for _, v := range values[:min(len(values), 1)] {
				if text, ok := v.(string); ok {
					proposals = append(proposals, varied(strings.ToUpper(text), strings.ToLower(text), text+" ", "")...)
				}
			}
			return proposals
		}
	}
	var declared []Sample
	for _, s := range way {
		proposals = append(proposals, varied(s.Examples...)...)
		if s.Default != nil {
			declared = append(declared, varied(*s.Default)...)
		}
	}
	for _, name := range way.types() {
		switch name {
		case "string":
			proposals = append(proposals, g.strings(way)...)
		case "integer", "number":
			proposals = append(proposals, g.numbers(way, name == "integer")...)
		case "boolean":
			proposals = append(proposals, varied(false, true)...)
		case "object":
			proposals = append(proposals, g.objects(way, level)...)
		case "array":
			proposals = append(proposals, g.arrays(way, level)...)
		case "null":
			proposals = append(proposals, varied(nil)...)
		}
	}
	return append(proposals, declared...)
}

// plainest picks the first small value that is not null, or else the shortest.
// That keeps a recursive union from growing with every level.
func plainest(samples []Sample) Sample {
	for _, s := range samples {
		if s.Value != nil && size(s) < small {
			return s
		}
	}
	return slices.MinFunc(samples, func(a, b Sample) int { return cmp.Compare(size(a), size(b)) })
}

// promote swaps a sample to the front.
func promote(samples []Sample, first Sample) {
	i := slices.IndexFunc(samples, func(s Sample) bool { return compiled.Contains([]any{s.Value}, first.Value) })
	samples[0], samples[i] = samples[i], samples[0]
}

func shallowFirst(samples []Sample) []Sample {
	slices.SortStableFunc(samples, func(a, b Sample) int {
		return cmp.Compare(strings.Count(a.Focus, "/"), strings.Count(b.Focus, "/"))
	})
	return samples[:min(len(samples), maxSamples)]
}

// pick draws a valid value, and avoids large ones.
func (g *generator) pick(set Set) any {
	if s := set.Valid[g.random.IntN(len(set.Valid))]; size(s) < small {
		return s.Value
	}
	return set.Valid[0].Value
}

func size(s Sample) int { return len(compiled.Encode(s.Value)) }

func varied(values ...any) []Sample {
	samples := make([]Sample, len(values))
	for i, v := range values {
		samples[i] = Sample{Value: v, Varied: true}
	}
	return samples
}

// isAbout reports whether the sample is about the value at pointer, or a part of it.
func (s Sample) isAbout(pointer string) bool {
	return s.Varied && (strings.HasPrefix(s.Focus+"/", pointer+"/") || s.Partner == pointer)
}

// within returns the sample of a container that holds s under a token.
func (s Sample) within(container any, token any) Sample {
	if !s.Varied {
		return Sample{Value: container}
	}
	return Sample{Value: container, Varied: true, Focus: compiled.Join("", fmt.Sprint(token)) + s.Focus}
}
