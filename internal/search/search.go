// Package search ranks tools by a query, with BM25.
package search

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"
)

// The usual constants of BM25: how fast a repeated word stops counting, and how much a long text is marked down.
const k1, b = 1.2, 0.75

// Document is what can be searched of a tool.
type Document struct {
	Name, Title, Description string
	InputSchema              []byte
}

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
	x := &Index{byName: map[string]int{}, postings: map[string][]posting{}}
	stems, lengths, total := map[string]string{}, make([]float32, len(documents)), float32(0)
	for i, d := range documents {
		x.names, x.byName[d.Name] = append(x.names, d.Name), i
		counts := map[string]float32{}
		// A name is the shortest account of a tool, so it counts twice.
		for _, text := range append([]string{d.Name, d.Name, d.Title, d.Description}, schemaTexts(d.InputSchema)...) {
			for _, term := range terms(text, stems) {
				counts[term]++
				lengths[i]++
			}
		}
		for term, count := range counts {
			x.postings[term] = append(x.postings[term], posting{int32(i), count})
		}
		total += lengths[i]
	}
	n := float64(len(documents))
	for _, list := range x.postings {
		rarity := float32(math.Log(1 + (n-float64(len(list))+0.5)/(float64(len(list))+0.5)))
		for i, p := range list {
			list[i].weight = rarity * p.weight * (k1 + 1) / (p.weight + k1*(1-b+b*lengths[p.document]*float32(n)/total))
		}
	}
	return x
}

// Find returns the names of the best matches, up to limit. A query that is a tool's name finds that tool first.
func (x *Index) Find(query string, limit int) []string {
	scores := make([]float32, len(x.names))
	for _, term := range slices.Compact(slices.Sorted(slices.Values(terms(query, map[string]string{})))) {
		for _, p := range x.postings[term] {
			scores[p.document] += p.weight
		}
	}
	if i, isName := x.byName[strings.TrimSpace(query)]; isName {
		scores[i] = math.MaxFloat32
	}
	return best(x.names, scores, limit)
}

// Nearest returns up to limit of the names that are spelt most like the given one.
func Nearest(name string, names []string, limit int) []string {
	name = strings.ToLower(name)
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

// best returns the names with the highest positive scores. Equal scores go by name, so that the order of the tools does not count.
func best(names []string, scores []float32, limit int) (found []string) {
	order := func(i, j int) int { return cmp.Or(cmp.Compare(scores[j], scores[i]), cmp.Compare(names[i], names[j])) }
	var top []int
	for i, score := range scores {
		if score > 0 && (len(top) < limit || score >= scores[top[limit-1]]) {
			at, _ := slices.BinarySearchFunc(top, i, order)
			top = slices.Insert(top, at, i)[:min(len(top)+1, limit)]
		}
	}
	for _, i := range top {
		found = append(found, names[i])
	}
	return found
}

// schemaTexts returns the names of a schema's properties, its descriptions and its listed values, at any depth.
func schemaTexts(schema []byte) (texts []string) {
	var visit func(value any)
	visit = func(value any) {
		if list, ok := value.([]any); ok {
			for _, item := range list {
				visit(item)
			}
		}
		object, _ := value.(map[string]any)
		for keyword, inner := range object {
			members, _ := inner.(map[string]any)
			listed, _ := inner.([]any)
			switch keyword {
			case "title", "description", "const", "enum":
				for _, v := range append(listed, inner) {
					if text, ok := v.(string); ok {
						texts = append(texts, text)
					}
				}
			case "properties", "$defs", "definitions", "patternProperties":
				for name, member := range members {
					if visit(member); keyword == "properties" {
						texts = append(texts, name)
					}
				}
			case "default", "examples":
			default:
				visit(inner)
			}
		}
	}
	var root any
	_ = json.Unmarshal(schema, &root) // It has been compiled, so it is JSON.
	visit(root)
	return texts
}
