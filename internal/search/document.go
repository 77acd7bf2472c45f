package search

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// Document is what can be searched of a tool.
type Document struct {
	Name, Title, Description string
	InputSchema              []byte
}

// prose is the text that stands for the document's meaning: its name in words, its title and its description.
func (d Document) prose() string {
	var name []string
	for _, word := range words(d.Name) {
		name = append(name, splitAtCapitals(word)...)
	}
	parts := []string{strings.Join(name, " "), d.Title, d.Description}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	return cmp.Or(strings.Join(parts, ": "), d.Name)
}

// count returns how often the document has each term, and its length in words.
func (d Document) count(stems stemmer) (counts map[string]float32, length float32) {
	counts = map[string]float32{}
	add := func(text string, reach int) {
		found := stems.terms(text)
		for _, term := range slices.Concat(found.words, found.compounds, found.phrases(reach)) {
			counts[term]++
		}
		length += float32(len(found.words))
	}
	// A name is the shortest account of a tool, so it counts twice.
	for _, text := range []string{d.Name, d.Name, d.Title, d.Description} {
		add(text, documentReach)
	}
	// A schema says what a tool takes rather than what it does, so its particles do not count.
	for _, text := range schemaTexts(d.InputSchema) {
		add(text, 0)
	}
	return counts, length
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
