package sqlstore

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/internal/store"
)

// A snapshot is read by one statement, since both databases answer a statement
// from one moment. It is a UNION ALL of the parts that the query needs, and of a
// last row that has only the clock. Several queries can share it, since each row
// names the reader that asked for it.
//
// So that one result can hold rows of three tables, the columns of an entry have
// the same types as the first columns of a request, and those of a request as the
// first of a record. The shorter rows are filled up with NULL.

// snapshotParts is a set of the parts of a [store.Query]. Each row of the result starts with its part and its reader.
type snapshotParts int

const (
	recordsPart snapshotParts = 1 << iota
	// relatedPart has the records that are found by an alias, by their parent, or as possible repeats.
	relatedPart
	requestsPart
	entriesPart
	prefixPart

	allParts  = recordsPart | relatedPart | requestsPart | entriesPart | prefixPart
	clockPart = snapshotParts(0)
)

// clockColumns have the clock where every other row has it.
const clockColumns = `NULL, {now}`

func addSnapshotStatements(t *statementTexts, d dialect) {
	for parts := range allParts + 1 {
		t[readSnapshot+statement(parts)] = snapshotStatement(d, parts)
	}
}

// snapshotStatement takes the parameters that [snapshotArguments] returns.
func snapshotStatement(d dialect, parts snapshotParts) string {
	parameters := 0
	// names selects an expression for each value in the next parameter.
	names := func(expression string) string {
		parameters++
		return `SELECT key AS reader, ` + expression + ` AS name FROM ` + fmt.Sprintf(d.listMembers, fmt.Sprint("$", parameters))
	}
	wanted := func(names ...string) string { return ` FROM (` + strings.Join(names, ` UNION ALL `) + `) AS wanted ` }
	// Other conditions may come before the column, each followed by AND.
	lookUp := func(table, column string, names ...string) string {
		return wanted(names...) + fmt.Sprintf(d.joinEach, table, column+` = wanted.name`)
	}

	var selects []string
	width := 0
	// The widest row must be added first. It gives the others' NULLs their types.
	add := func(part snapshotParts, columns, from string) {
		count := strings.Count(columns, ",") + 1
		width = max(width, count)
		selects = append(selects, fmt.Sprintf(`SELECT %d, reader, %s%s%s`, part, columns, strings.Repeat(", NULL", width-count), from))
	}
	if parts&recordsPart != 0 {
		add(recordsPart, recordColumns, lookUp("toolcontract_operations", "id",
			names(`value`),
			names(`(SELECT operation FROM toolcontract_keys WHERE digest = value)`),
			names(`(SELECT id FROM toolcontract_operations WHERE is_open AND intent = value)`)))
	}
	if parts&relatedPart != 0 {
		var ids []string
		for _, condition := range relatedConditions() {
			ids = append(ids, `SELECT reader, id AS name`+lookUp("toolcontract_operations", condition, names(`value`)))
		}
		add(relatedPart, recordColumns, lookUp("toolcontract_operations", "id", ids...))
	}
	if parts&requestsPart != 0 {
		add(requestsPart, requestColumns, lookUp("toolcontract_approvals", "id",
			names(`value`),
			names(`(SELECT id FROM toolcontract_approvals WHERE intent = value)`)))
	}
	if parts&entriesPart != 0 {
		add(entriesPart, entryColumns, lookUp("toolcontract_entries", "entry_key", names(`value`)))
	}
	if parts&prefixPart != 0 {
		const hasPrefix = `entry_key >= wanted.name AND entry_key < wanted.name || '` + prefixEnd + `'`
		add(prefixPart, entryColumns, wanted(names(`value`))+fmt.Sprintf(d.joinRange, "toolcontract_entries", hasPrefix))
	}
	add(clockPart, clockColumns, ` FROM (SELECT '0' AS reader) AS wanted`)
	return strings.Join(selects, "\nUNION ALL ")
}

// namesOf returns a list of names for each parameter of a part.
func namesOf(q store.Query, part snapshotParts) [][]string {
	switch part {
	case recordsPart:
		return [][]string{q.Operations, q.Keys, q.Intents}
	case relatedPart:
		return relatedNames(q)
	case requestsPart:
		return [][]string{q.Requests, q.RequestIntents}
	case entriesPart:
		return [][]string{q.Entries}
	default:
		return [][]string{{q.Prefix}}
	}
}

// snapshotArguments returns the parts that the readings need, and their parameters. Each is a JSON object,
// which every driver can send. Its values are names, each under the index of the reading that wants it.
// Even one name is sent so, in order that no plan depends on its value, and PostgreSQL keeps the one that it made.
func snapshotArguments(readings []*reading) (parts snapshotParts, args []any) {
	for part := recordsPart; part <= prefixPart; part <<= 1 {
		members := make([][]byte, len(namesOf(store.Query{}, part)))
		for reader, r := range readings {
			for i, names := range namesOf(r.query, part) {
				members[i] = appendMembers(members[i], reader, names)
			}
		}
		if !slices.ContainsFunc(members, func(text []byte) bool { return len(text) > 0 }) {
			continue
		}
		parts |= part
		for _, text := range members {
			args = append(args, "{"+string(text)+"}")
		}
	}
	return parts, args
}

// appendMembers leaves out the names that no row could have.
func appendMembers(text []byte, reader int, names []string) []byte {
	for _, name := range names {
		if !isName(name) {
			continue
		}
		if len(text) > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendInt(append(text, '"'), int64(reader), 10)
		text, _ = jsontext.AppendQuote(append(text, `":`...), name) // ASCII is valid UTF-8.
	}
	return text
}
