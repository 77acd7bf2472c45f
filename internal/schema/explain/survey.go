package explain

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"

	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// survey is a look over a schema before the validator's compiler has it, which
// takes time in proportion to the square of some things in it.
type survey struct {
	subschemas int
	// comparisons is the most that it can take to find the schema's lists free of repeats.
	comparisons int64
	anchors     []string
}

// comparisonsPerSubschema turns the limit on the one into a limit on the other.
const comparisonsPerSubschema = 128

func (s *survey) check(subschemas int) error {
	if s.subschemas > subschemas {
		return fmt.Errorf("the schema has %d subschemas, and the limit is %d", s.subschemas, subschemas)
	}
	if s.comparisons > int64(subschemas)*comparisonsPerSubschema {
		return fmt.Errorf("the schema lists too many objects and arrays as values: their number times the values in them is %d, and the limit is %d",
			s.comparisons, int64(subschemas)*comparisonsPerSubschema)
	}
	return nil
}

// schema surveys what may be a schema or a list of them. It also lowers sizes
// that would overflow the validator's int to one that no document can reach.
func (s *survey) schema(v any, pointer []byte) {
	switch v := v.(type) {
	case bool:
		s.subschemas++
	case []any:
		for i, item := range v {
			s.schema(item, strconv.AppendInt(append(pointer, '/'), int64(i), 10))
		}
	case map[string]any:
		s.subschemas++
		for keyword := range v {
			s.keyword(v, keyword, pointer)
		}
	}
}

func (s *survey) keyword(schema map[string]any, keyword string, pointer []byte) {
	value, below := schema[keyword], scan.AppendPointer(pointer, []byte(keyword))
	switch holds := tree.HeldBy(keyword); {
	case keyword == "enum", keyword == "required", keyword == "type":
		s.list(value)
	case holds == tree.Data:
	case keyword == "$dynamicAnchor":
		s.anchors = append(s.anchors, string(pointer))
	case isSize(keyword):
		n, _ := value.(json.Number)
		if size, _ := n.Float64(); size > math.MaxInt32 {
			schema[keyword] = json.Number(strconv.Itoa(math.MaxInt32))
		}
	case holds.ByName(), keyword == "dependentRequired":
		named, _ := value.(map[string]any)
		for name, sub := range named {
			s.list(sub)
			s.schema(sub, scan.AppendPointer(below, []byte(name)))
		}
	default:
		if _, flag := value.(bool); !flag {
			s.schema(value, below)
		}
	}
}

func isSize(keyword string) bool {
	switch keyword {
	case "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties", "minContains", "maxContains":
		return true
	}
	return false
}

// list surveys a list that must have no repeats. The validator hashes its
// items, and objects and arrays can be chosen to collide.
func (s *survey) list(v any) {
	items, _ := v.([]any)
	var containers, values int64
	for _, item := range items {
		if n := countValues(item); n > 1 {
			containers, values = containers+1, values+n
		}
	}
	s.comparisons += containers * values
}

func countValues(v any) int64 {
	n := int64(1)
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			n += countValues(item)
		}
	case map[string]any:
		for _, member := range v {
			n += countValues(member)
		}
	}
	return n
}
