package openapitool

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
	"github.com/toolcontract/toolcontract/internal/search"
)

var methods = []string{"get", "put", "post", "delete", "options", "head", "patch", "trace"}

// maxDescription is the most that some providers take for a tool's description.
const maxDescription = 1000

// operation is one method of one path.
type operation struct {
	id, method, path string
	// source is the Operation Object, and item the Path Item Object that holds it.
	source, item *value
	// key is the id if no other operation has that, and otherwise the route.
	key string
	// sharesName says that another operation's tool would get the same name.
	sharesName bool
}

// route returns the form "POST /path".
func (o *operation) route() string { return o.method + " " + o.path }

func (o *operation) isRead() bool { return o.method == http.MethodGet || o.method == http.MethodHead }

func (d *document) findOperations() {
	ids, names := map[string]int{}, map[string]int{}
	for _, path := range d.root.get("paths").entries() {
		item, err := d.follow(path.value)
		if err != nil || strings.HasPrefix(path.name, "x-") {
			continue // find says why, if the path is asked for.
		}
		for _, m := range item.entries() {
			if slices.Contains(methods, m.name) && m.value.is('{') {
				o := &operation{id: m.value.get("operationId").text(), method: strings.ToUpper(m.name), path: path.name, source: m.value, item: item}
				d.operations = append(d.operations, o)
				ids[o.id]++
				names[o.plainName()]++
			}
		}
	}
	for _, o := range d.operations {
		o.key, o.sharesName = o.id, names[o.plainName()] > 1
		if o.id == "" || ids[o.id] > 1 {
			o.key = o.route()
		}
	}
}

// finder finds operations by id or by route.
type finder struct {
	*document
	byKey map[string][]*operation
}

func newFinder(d *document) finder {
	f := finder{d, map[string][]*operation{}}
	for _, o := range d.operations {
		f.byKey[o.route()] = append(f.byKey[o.route()], o)
		if o.id != "" && o.id != o.route() {
			f.byKey[o.id] = append(f.byKey[o.id], o)
		}
	}
	return f
}

func (f finder) find(key string) (*operation, error) {
	found := f.byKey[key]
	if len(found) == 1 {
		return found[0], nil
	}
	if len(found) > 1 {
		return nil, fmt.Errorf("several operations have that id: name one as %q or %q", found[0].route(), found[1].route())
	}
	_, path, _ := strings.Cut(key, " ")
	if _, err := f.follow(f.root.get("paths").get(path)); err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("the document has no such operation%s", nearest(key, slices.Collect(maps.Keys(f.byKey))))
}

// nearest returns the end of a message about a misspelt name.
func nearest(name string, names []string) string {
	// Shared pairs of letters find the candidates, and the number of edits chooses among them.
	candidates := search.Nearest(name, names, 20)
	if len(candidates) == 0 {
		candidates = slices.Sorted(slices.Values(names))
	}
	if len(candidates) == 0 {
		return ""
	}
	best := slices.MinFunc(candidates, func(a, b string) int { return cmp.Compare(edits(name, a), edits(name, b)) })
	return fmt.Sprintf("; the nearest is %q", best)
}

// edits returns the Levenshtein distance of two names, whatever their case.
func edits(a, b string) int {
	a, b = strings.ToLower(a), strings.ToLower(b)
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			replaced := diagonal
			if a[i] != b[j] {
				replaced++
			}
			diagonal = row[j+1]
			row[j+1] = min(replaced, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

func (o *operation) description() string {
	summary, details := strings.TrimSpace(o.source.get("summary").text()), strings.TrimSpace(o.source.get("description").text())
	if strings.Contains(details, summary) {
		summary = ""
	}
	text := cmp.Or(paragraphs(summary, details), o.route())
	if o.source.get("deprecated").isTrue() {
		text = "Deprecated. " + text
	}
	return safetext.Cut(text, maxDescription)
}

// paragraphs joins two texts, either of which may be empty.
func paragraphs(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return tree.Paragraphs(a, b)
}
