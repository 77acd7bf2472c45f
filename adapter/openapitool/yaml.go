package openapitool

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/toolcontract/toolcontract/errors"
)

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?$`)

// parseYAML reads a YAML document as the JSON value that it stands for.
func parseYAML(text []byte) (*value, error) {
	dec := yaml.NewDecoder(bytes.NewReader(text))
	var root, next yaml.Node
	if err := dec.Decode(&root); errors.Is(err, io.EOF) {
		return nil, errors.New("it is empty")
	} else if err != nil {
		return nil, err
	}
	if err := dec.Decode(&next); err == nil && next.Content[0].Tag != "!!null" {
		return nil, errors.New("it holds more than one YAML document")
	}
	// An alias is written out where it stands, so a small file could stand for a huge value.
	c := yamlConverter{room: min(MaxDocumentBytes, 20*len(text)+1<<20)}
	return c.convert(root.Content[0], 0)
}

type yamlConverter struct {
	// room is how many more bytes of JSON the document may stand for.
	room int
}

func (c *yamlConverter) convert(n *yaml.Node, depth int) (*value, error) {
	c.room -= len(n.Value) + 4
	if c.room < 0 {
		return nil, fmt.Errorf("line %d: its aliases make it too large", n.Line)
	}
	if depth > maxDepth {
		return nil, fmt.Errorf("line %d: it nests deeper than %d levels", n.Line, maxDepth)
	}
	switch n.Kind {
	case yaml.AliasNode:
		return c.convert(n.Alias, depth+1)
	case yaml.MappingNode:
		return c.mapping(n, depth)
	case yaml.SequenceNode:
		list := &value{kind: '['}
		for _, item := range n.Content {
			converted, err := c.convert(item, depth+1)
			if err != nil {
				return nil, err
			}
			list.items = append(list.items, converted)
		}
		return list, nil
	default:
		return yamlScalar(n), nil
	}
}

func (c *yamlConverter) mapping(n *yaml.Node, depth int) (*value, error) {
	object := newObject()
	for i := 0; i+1 < len(n.Content); i += 2 {
		key := n.Content[i]
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		c.room -= len(key.Value)
		inner, err := c.convert(n.Content[i+1], depth+1)
		if err != nil {
			return nil, err
		}
		if key.Tag != "!!merge" {
			object.set(key.Value, inner)
			continue
		}
		for _, source := range append(inner.items, inner) { // "<<" takes a mapping, or a list of them.
			for _, m := range source.members {
				if object.get(m.name) == nil {
					object.set(m.name, m.value)
				}
			}
		}
	}
	return object, nil
}

// yamlScalar keeps a number's digits, and takes a date for the string that it is in JSON.
func yamlScalar(n *yaml.Node) *value {
	switch n.Tag {
	case "!!null":
		return &value{kind: 'n', scalar: "null"}
	case "!!bool":
		if truth, _ := strconv.ParseBool(n.Value); truth {
			return &value{kind: 't', scalar: "true"}
		}
		return &value{kind: 'f', scalar: "false"}
	case "!!int", "!!float":
		if jsonNumber.MatchString(n.Value) {
			return &value{kind: '0', scalar: n.Value}
		}
		// It has a spelling that JSON lacks, such as ".5". One with a zero in front is more likely a code.
		number, err := strconv.ParseFloat(n.Value, 64)
		if err == nil && n.Value[0] != '0' && !math.IsInf(number, 0) && !math.IsNaN(number) {
			return &value{kind: '0', scalar: strconv.FormatFloat(number, 'f', -1, 64)}
		}
	}
	return newString(n.Value)
}
