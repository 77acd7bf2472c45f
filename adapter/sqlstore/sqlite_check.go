package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
)

func checkSQLite(ctx context.Context, db *sql.DB, _ settings) error {
	var file, version, modeBefore, mode string
	const describe = "SELECT file, sqlite_version(), journal_mode FROM pragma_database_list, pragma_journal_mode WHERE name = 'main'"
	if err := db.QueryRowContext(ctx, describe).Scan(&file, &version, &modeBefore); err != nil {
		return fmt.Errorf("opening the database as SQLite: %w", err)
	}
	if !hasWALResetFix(version) {
		return fmt.Errorf("this is SQLite %s, whose WAL-reset bug can corrupt the file: use a driver with 3.51.3 or later", version)
	}
	if err := db.QueryRowContext(ctx, "PRAGMA journal_mode = WAL").Scan(&mode); err != nil {
		return fmt.Errorf("putting %s in WAL mode: %w", file, err)
	}
	switch {
	case file == "" || mode == "memory":
		return errors.New("an in-memory or temporary SQLite database would forget its operations: name a file, or use toolcontract.NewMemoryStore")
	case mode != "wal":
		return fmt.Errorf("%s stays in the journal mode %q, and the store needs WAL", file, mode)
	case modeBefore != "wal" && modeBefore != "delete":
		// A file remembers no other mode, so this one is a setting of the pool's connections.
		return fmt.Errorf("connections to %s start in the journal mode %q, and the store needs WAL: take journal_mode out of the DSN", file, modeBefore)
	}
	return nil
}

// hasWALResetFix goes by https://sqlite.org/wal.html#walresetbug. The fix was also made in two older lines.
func hasWALResetFix(version string) bool {
	var major, minor, patch int
	if _, err := fmt.Sscanf(version, "%d.%d.%d", &major, &minor, &patch); err != nil {
		return false
	}
	switch {
	case major == 3 && minor == 44:
		return patch >= 6
	case major == 3 && minor == 50:
		return patch >= 7
	}
	return slices.Compare([]int{major, minor, patch}, []int{3, 51, 3}) >= 0
}
