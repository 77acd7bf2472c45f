package openapitool

import (
	"fmt"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// These limits cut an output's schema, and with it every cycle. They do not cut the output.
const (
	outputDepth       = 2
	outputFields      = 100
	outputDescription = 120
)

// response is what an operation answers when it succeeds.
type response struct {
	// schemas are those of its JSON bodies.
	schemas []*schemaNode
	// mayBeHTML says that the document allows a web page.
	mayBeHTML bool
}

func isText(mediaType string) bool {
	name := essence(mediaType)
	return strings.HasPrefix(name, "text/") || name == "*/*" ||
		slices.ContainsFunc([]string{"xml", "json", "jsonl", "yaml", "jwt", "urlencoded"}, func(end string) bool { return strings.HasSuffix(name, end) })
}

// successes returns the Response Objects for 2xx, or the default one if there are none.
func (o *operation) successes() (found []*value) {
	responses := o.source.get("responses")
	for _, m := range responses.sortedMembers() {
		if strings.HasPrefix(m.name, "2") {
			found = append(found, m.value)
		}
	}
	if found == nil && responses.get("default") != nil {
		return []*value{responses.get("default")}
	}
	return found
}

func (d *document) response(o *operation) (response, error) {
	var r response
	binary, isReadable := "", false
	for _, source := range o.successes() {
		source, _ := d.follow(source) // One that cannot be found describes nothing, and the answer can still be read.
		content := source.get("content")
		if media, ok := chooseMedia(content, exactly(jsonType), isJSON, exactly("*/*")); ok {
			r.schemas = append(r.schemas, d.schema(media.value.get("schema")))
		}
		for _, m := range content.entries() {
			r.mayBeHTML = r.mayBeHTML || essence(m.name) == "text/html"
			if isText(m.name) {
				isReadable = true
			} else {
				binary = m.name
			}
		}
	}
	if binary != "" && !isReadable {
		return r, fmt.Errorf("it answers with %q, which is a file that a model cannot read as JSON or text", binary)
	}
	return r, nil
}

// outputSchema describes the fields that the model reads, and demands nothing of them.
// Services break their own schemas, and by then a write has happened.
func outputSchema(r response, only selection) []byte {
	room := outputFields
	return describeOutput(r.schemas, only, outputDepth, &room).JSON()
}

func describeOutput(nodes []*schemaNode, only selection, depth int, room *int) tree.Object {
	if only == nil && (depth <= 0 || *room <= 0) {
		return nil
	}
	var names []string
	byName := map[string][]*schemaNode{}
	for _, p := range fieldsOf("writeOnly", nodes...) {
		if _, isSelected := only.under(p.name, safeName(p.name)); !isSelected {
			continue
		}
		if byName[p.name] == nil {
			names = append(names, p.name)
		}
		byName[p.name] = append(byName[p.name], p.schema)
	}
	// The top level is described in full. An inner object is, or not at all.
	if names == nil || only == nil && depth < outputDepth && len(names) > *room {
		return nil
	}
	*room -= len(names)

	var properties tree.Object
	for _, name := range names {
		inner, _ := only.under(name, safeName(name))
		s := describeOutput(byName[name], inner, depth-1, room)
		if text := byName[name][0].description(); text != "" {
			s = s.Set("description", tree.Quote(safetext.Cut(text, outputDescription)))
		}
		properties = append(properties, tree.Member{Name: name, Value: s.JSON()})
	}
	s := tree.Object{{Name: "properties", Value: properties.JSON()}}
	if nodes[0].hasType("array") {
		return tree.Object{{Name: "items", Value: s.JSON()}}
	}
	return s
}
