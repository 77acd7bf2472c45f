package sqlstore

import (
	"context"
	"database/sql"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/internal/store"
)

// groupLockWait is how long a group waits for a lock. After that its writes go
// alone, so that only the one that needs the lock is held up.
const groupLockWait = "50ms"

// forGroup turns claimWithEvent or swapWithEvent into the same write for the many rows that meet the condition.
// Its one parameter is a JSON array of objects, in which p1 stands for $1, and so on.
func forGroup(write, condition string, types []string) string {
	// A plan that was made for a small table would go on scanning it. So OFFSET 0 and ANY rule out hash joins,
	// and the condition on p1, which always holds, makes the planner expect one row, for which it takes the index.
	return strings.NewReplacer(
		"WITH ", `WITH given AS MATERIALIZED (SELECT writes.* FROM set_config('lock_timeout', '`+groupLockWait+`', true),
			`+givenRows(types)+`
			WHERE length(p1) * 0 = 0 AND `+strings.ReplaceAll(condition, "$", "p")+`), `,
		"{unless key taken}", "FROM given WHERE NOT EXISTS (SELECT FROM toolcontract_keys WHERE digest = p2::json ->> 0 OFFSET 0)",
		"WHERE id = $1 AND version = $28", "FROM given WHERE id = ANY (ARRAY[p1]) AND version = ANY (ARRAY[p28])",
		"RETURNING ", "RETURNING id, ",
		"FROM changed)", "FROM changed JOIN given ON id = p1)",
		"FROM changed WHERE", "FROM changed JOIN given ON id = p1 WHERE",
		"$", "p",
	).Replace(write)
}

// givenRows is the table of a [groupArgument] whose values have those types.
func givenRows(types []string) string {
	var columns []string
	for i, name := range types {
		columns = append(columns, fmt.Sprintf("p%d %s", i+1, name))
	}
	return `json_to_recordset($1::text::json) AS writes (` + strings.Join(columns, ", ") + `)`
}

// groupSender returns what sends a group by the statement s.
func (db *database) groupSender(s statement) func(context.Context, []*member[*nestedWrite]) {
	return func(ctx context.Context, members []*member[*nestedWrite]) {
		writes := make([]*nestedWrite, len(members))
		for i, m := range members {
			writes[i] = m.job
		}
		err := db.writeAll(ctx, s, writes)
		for _, m := range members {
			switch {
			case err != nil && db.mayLieWithOneRow(err):
				m.err = errGoAlone
			case err != nil:
				m.err = fmt.Errorf("sqlstore: %w", err)
			case m.job.isMade():
				m.err = nil
			default:
				m.err = store.ErrConflict
			}
		}
	}
}

// writeAll makes the writes by a statement of [forGroup]. One that gets no stamp has met a conflict.
func (db *database) writeAll(ctx context.Context, s statement, writes []*nestedWrite) error {
	given := make([][]any, len(writes))
	for i, w := range writes {
		given[i] = w.args
	}
	stamps := make(map[string]stamp, len(writes))
	err := db.runOnce(ctx, s, []any{groupArgument(given)}, func(rows *sql.Rows) error {
		var id string
		var s stamp
		err := rows.Scan(&id, &s.version, (*instant)(&s.since), (*instant)(&s.asOf))
		stamps[id] = s
		return err
	})
	for _, w := range writes {
		w.stamp = stamps[w.id]
	}
	return err
}

// mayLieWithOneRow reports whether a group failed whole for a reason that may not hold for all its writes.
func (db *database) mayLieWithOneRow(err error) bool {
	// The server has answered, so nothing was committed. A lost connection or a shutdown would leave that open.
	class := sqlState(err)[:min(len(sqlState(err)), 2)]
	return db.busy(err) || slices.Contains(refusalClasses(), class)
}

// refusalClasses start the codes with which PostgreSQL refuses a statement: for its data, a constraint, a trigger,
// a policy, a view's check, a limit, a lock, a function's own exception, or this store's check of a subject.
func refusalClasses() []string {
	return []string{dataExceptionClass, "23", "09", "27", "2F", "38", "39", "42", "44", "54", "55", "P0", "TC"}
}

// groupArgument is the parameter of a statement of [forGroup]. Marshalling maps would take a fifth of a write's time.
func groupArgument(rows [][]any) string {
	text := make([]byte, 0, 2048*len(rows))
	for _, args := range rows {
		text = append(text, ',')
		separator := `{"p`
		for n, value := range args {
			if n > 0 && isNull(value) {
				continue // A member that is missing is NULL, and costs the server less.
			}
			text = appendValue(append(strconv.AppendInt(append(text, separator...), int64(n+1), 10), `":`...), value)
			separator = `,"p`
		}
		text = append(text, '}')
	}
	text[0] = '['
	return string(append(text, ']'))
}

func isNull(value any) bool {
	bytes, isBytes := value.([]byte)
	return value == nil || isBytes && bytes == nil
}

func appendValue(text []byte, value any) []byte {
	switch value := value.(type) {
	case nil:
	case []byte:
		if value != nil {
			return append(hex.AppendEncode(append(text, `"\\x`...), value), '"')
		}
	case string:
		text, _ = jsontext.AppendQuote(text, value) // Users' text comes as bytes, so this is valid UTF-8.
		return text
	case bool:
		return strconv.AppendBool(text, value)
	case int64:
		return strconv.AppendInt(text, value, 10)
	default: // An integer of another type.
		return fmt.Append(text, value)
	}
	return append(text, "null"...)
}

// isSmall reports whether a write may join a group, where its bytes are sent as hex and others wait for them.
func isSmall(args []any) bool {
	size := 0
	for _, value := range args {
		b, _ := value.([]byte)
		size += len(b)
	}
	return size <= 16<<10
}
