// Package search ranks tools by a query.
//
// An [Index] ranks by words, with BM25. A [Ranker] adds meaning, from the host's
// embeddings, and falls back on its Index whenever those fail or are slow.
package search

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
)

// The usual constants of BM25: how fast a repeated word stops counting, and how much a long text is marked down.
const k1, b = 1.2, 0.75

const (
	// A particle is paired with this many words on either side. A query reaches further: "turn the living room lights on".
	documentReach, queryReach = 2, 4
	// phraseWeight is below 1 because the word of such a pair has been counted already.
	phraseWeight = 0.5
)

// Index is not changed once it is built, so it is safe for concurrent use.
type Index struct {
	names    []string
	byName   map[string]int
	postings map[string][]posting
}

type posting struct {
	document int32
	weight   float32
}

// New builds an index.
func New(documents []Document) *Index {
	// Equal scores go by position, so this order keeps the order of the tools from counting.
	documents = slices.SortedFunc(slices.Values(documents), func(d, e Document) int { return cmp.Compare(d.Name, e.Name) })
	x := &Index{byName: map[string]int{}, postings: map[string][]posting{}}
	stems, lengths, total := stemmer{}, make([]float32, len(documents)), float32(0)
	for i, d := range documents {
		x.names, x.byName[d.Name] = append(x.names, d.Name), i
		counts, length := d.count(stems)
		for term, count := range counts {
			x.postings[term] = append(x.postings[term], posting{int32(i), count})
		}
		lengths[i] = length
		total += length
	}
	n := float64(len(documents))
	meanLength := max(total, 1) / float32(n)
	for _, list := range x.postings {
		rarity := float32(math.Log(1 + (n-float64(len(list))+0.5)/(float64(len(list))+0.5)))
		for i, p := range list {
			list[i].weight = rarity * p.weight * (k1 + 1) / (p.weight + k1*(1-b+b*lengths[p.document]/meanLength))
		}
	}
	return x
}

// Find returns the names of the best matches by words, up to limit. The tools that the query names come first.
func (x *Index) Find(query string, limit int) []string {
	return x.pick(query, x.scores(query), limit)
}

// scores returns how well each document matches the words of the query. It is zero if none matches.
func (x *Index) scores(query string) []float32 {
	scores := make([]float32, len(x.names))
	add := func(terms []string, weight float32) {
		slices.Sort(terms)
		for _, term := range slices.Compact(terms) {
			for _, p := range x.postings[term] {
				scores[p.document] += weight * p.weight
			}
		}
	}
	found := stemmer{}.terms(query)
	add(slices.Concat(found.words, found.compounds), 1)
	add(found.phrases(queryReach), phraseWeight)
	return scores
}

// pick returns the tools that the query names, and then those with the highest positive scores, up to limit.
func (x *Index) pick(query string, scores []float32, limit int) []string {
	var names []string
	for _, name := range append(x.named(query), best(x.names, scores, limit)...) {
		if len(names) < limit && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// named returns the tools whose exact names stand in the query, in its order. A name that is an
// ordinary word, such as "search", counts only in a query that is little else than a list of names.
func (x *Index) named(query string) (names []string) {
	isOutsideName := func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.", r)
	}
	for _, field := range strings.FieldsFunc(query, isOutsideName) {
		if _, isName := x.byName[field]; !isName {
			field = strings.Trim(field, ".-")
		}
		if _, isName := x.byName[field]; isName {
			names = append(names, field)
		}
	}
	if isList := 2*len(names) > len(strings.Fields(query)); isList {
		return names
	}
	return slices.DeleteFunc(names, isOrdinaryWord)
}

// isOrdinaryWord reports whether a name has nothing but lower-case letters after its first character.
func isOrdinaryWord(name string) bool {
	return !strings.ContainsFunc(name[1:], func(r rune) bool { return !unicode.IsLower(r) })
}

// Nearest returns up to limit of the names that are spelt most like the given one.
func Nearest(name string, names []string, limit int) []string {
	name = strings.ToLower(name)
	names = slices.Sorted(slices.Values(names))
	var pairs [128][128]bool
	for i := 1; i < len(name); i++ {
		pairs[name[i-1]&127][name[i]&127] = true
	}
	scores := make([]float32, len(names))
	for i, other := range names {
		other = strings.ToLower(other)
		for j := 1; j < len(other); j++ {
			if pairs[other[j-1]&127][other[j]&127] {
				scores[i] += 1 / float32(len(name)+len(other))
			}
		}
	}
	return best(names, scores, limit)
}

// best returns the names with the highest positive scores.
func best(names []string, scores []float32, limit int) (found []string) {
	for _, i := range highest(scores, limit) {
		found = append(found, names[i])
	}
	return found
}

// highest returns the positions of the highest positive scores, best first. Of equal scores the earlier wins.
func highest(scores []float32, limit int) (top []int) {
	order := func(i, j int) int { return cmp.Or(cmp.Compare(scores[j], scores[i]), cmp.Compare(i, j)) }
	for i, score := range scores {
		if score > 0 && (len(top) < limit || score > scores[top[limit-1]]) {
			at, _ := slices.BinarySearchFunc(top, i, order)
			top = slices.Insert(top, at, i)[:min(len(top)+1, limit)]
		}
	}
	return top
}
