package httptool

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// Style says how an array or an object is written in a query or a form.
// Text that a server would take for the style's own punctuation is refused.
type Style int

// The styles, as they write ["a","b"] and {"k":"v"} under the name x.
const (
	Repeated   Style = iota // x=a&x=b, and x={"k":"v"}
	Exploded                // x=a&x=b, and k=v: OpenAPI's form
	Commas                  // x=a,b and x=k,v: OpenAPI's form without explode
	Spaces                  // x=a%20b: OpenAPI's spaceDelimited
	Pipes                   // x=a|b: OpenAPI's pipeDelimited
	DeepObject              // x[0]=a&x[1]=b, and x[k]=v, at any depth
	JSON                    // the value's JSON text, even for a string
)

var errTaken = errors.New("names a parameter that is fixed for this tool, or that another argument gives")

func (e *Endpoint) styleFaults() (faults []error) {
	for _, styles := range []map[string]Style{e.Styles, e.FormStyles} {
		for _, name := range slices.Sorted(maps.Keys(styles)) {
			if styles[name] < Repeated || styles[name] > JSON {
				faults = append(faults, fmt.Errorf("the style of %q is none of this package's", name))
			}
		}
	}
	if len(e.FormStyles) > 0 && !e.Form {
		faults = append(faults, errors.New("FormStyles needs Form"))
	}
	return faults
}

// pairs collects the names and values of a query or a form.
type pairs struct {
	isForm bool
	// encoded holds the pairs of each parameter in order, since to sort them would put x[10] before x[2].
	encoded map[string][]string
	// fixed holds the stems of the names that no argument may give.
	fixed map[string]bool
}

func newPairs(fixed url.Values) *pairs {
	p := &pairs{encoded: map[string][]string{}, fixed: map[string]bool{}}
	for name, values := range fixed {
		p.fixed[stem(name)] = true
		for _, value := range values {
			p.put(name, name, url.QueryEscape(value))
		}
	}
	return p
}

// stem returns what a lenient server knows a name by: many ignore case, and read "a[]" as "a".
func stem(name string) string { return strings.TrimSuffix(strings.ToLower(name), "[]") }

// put adds one pair to those of the parameter. The value is already escaped.
func (p *pairs) put(parameter, name, value string) {
	p.encoded[parameter] = append(p.encoded[parameter], url.QueryEscape(name)+"="+value)
}

func (p *pairs) encode() string {
	var all []string
	for _, parameter := range slices.Sorted(maps.Keys(p.encoded)) {
		all = append(all, p.encoded[parameter]...)
	}
	return strings.Join(all, "&")
}

// isFixed reports whether a pair of that name would change a fixed one, or be a part of it.
func (p *pairs) isFixed(name string) bool {
	outermost, _, _ := strings.Cut(name, "[")
	return p.fixed[stem(name)] || p.fixed[stem(outermost)]
}

// add writes one argument. Its error says what is wrong with the value.
func (p *pairs) add(name string, value jsontext.Value, style Style) error {
	if style == Exploded && value.Kind() == '{' {
		return p.addMembers(value)
	}
	if p.isFixed(name) || p.encoded[name] != nil {
		return errTaken
	}
	switch {
	case value.Kind() == 'n':
		if p.isForm { // It is how a form clears a field.
			p.put(name, name, "")
		}
	case style == JSON:
		p.put(name, name, url.QueryEscape(string(value)))
	case style == DeepObject:
		return p.addNested(name, name, value)
	case isScalar(value), style == Repeated, style == Exploded:
		p.addRepeated(name, value)
	default:
		return p.addDelimited(name, value, style)
	}
	return nil
}

func (p *pairs) addMembers(object jsontext.Value) error {
	members, _ := tree.Parse(object)
	for _, m := range members {
		if err := checkKey(m.Name); err != nil {
			return err
		}
		if err := p.add(m.Name, m.Value, Repeated); err != nil {
			return err
		}
	}
	return nil
}

func (p *pairs) addRepeated(name string, value jsontext.Value) {
	items, isArray := tree.Items(value)
	if !isArray {
		items = [][]byte{value}
	}
	for _, item := range items {
		if jsontext.Value(item).Kind() != 'n' {
			p.put(name, name, url.QueryEscape(plain(item)))
		}
	}
}

func (p *pairs) addDelimited(name string, value jsontext.Value, style Style) error {
	delimiter, escaped := ",", ","
	switch style {
	case Spaces:
		delimiter, escaped = " ", "%20"
	case Pipes:
		delimiter, escaped = "|", "%7C"
	}
	texts, err := listed(value, delimiter)
	for i := range texts {
		texts[i] = url.QueryEscape(texts[i])
	}
	if len(texts) > 0 {
		p.put(name, name, strings.Join(texts, escaped))
	}
	return err
}

// maxNestedName bounds a name such as a[b][c], which every value below it repeats.
const maxNestedName = 1000

func (p *pairs) addNested(parameter, name string, value jsontext.Value) error {
	if len(name) > maxNestedName {
		return fmt.Errorf("has keys that are longer than %d bytes together", maxNestedName)
	}
	if p.fixed[stem(name)] {
		return errTaken
	}
	members, _ := tree.Parse(value)
	items, isArray := tree.Items(value)
	for i, item := range items {
		members = append(members, tree.Member{Name: strconv.Itoa(i), Value: item})
	}
	// An empty object is left out, since Stripe would take "metadata=" as an order to delete every key.
	if isScalar(value) {
		p.put(parameter, name, url.QueryEscape(plain(value)))
	} else if p.isForm && (value.Kind() == 'n' || isArray && len(items) == 0) {
		p.put(parameter, name, "")
	}
	for _, m := range members {
		if err := checkKey(m.Name); err != nil {
			return err
		}
		before := len(p.encoded[parameter])
		if err := p.addNested(parameter, strings.TrimSuffix(name, "[]")+"["+m.Name+"]", m.Value); err != nil {
			return err
		}
		if isArray && len(p.encoded[parameter]) == before {
			return errors.New("must not have an empty item, which would leave a gap in the list")
		}
	}
	return nil
}

// checkKey refuses a key that would name another place. Servers unescape a name before they look for brackets.
func checkKey(key string) error {
	if key == "" || strings.ContainsAny(key, "[]") {
		return errors.New("must not have a key that is empty or holds a square bracket")
	}
	return nil
}

// listed returns the items of an array, or the keys and values of an object in turn.
// Servers unescape before they split, so none may hold the delimiter.
func listed(value jsontext.Value, delimiter string) ([]string, error) {
	items, _ := tree.Items(value)
	members, _ := tree.Parse(value)
	for _, m := range members {
		items = append(items, tree.Quote(m.Name), m.Value)
	}
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = plain(item)
		if !isScalar(item) || strings.Contains(texts[i], delimiter) {
			return nil, fmt.Errorf("must hold only numbers, booleans and strings without %q, which separates them", delimiter)
		}
	}
	return texts, nil
}

func isScalar(value jsontext.Value) bool { return strings.ContainsRune(`"0tf`, rune(value.Kind())) }
