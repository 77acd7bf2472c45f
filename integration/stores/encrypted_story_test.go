package stores

import (
	"context"
	"encoding/hex"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/sqlstore"
	"github.com/toolcontract/toolcontract/examples/support/shop"
	"github.com/toolcontract/toolcontract/integration/internal/pgtest"
)

// tellWholeStory keeps the shop's own table in another database, since that is not the store's to encrypt.
func tellWholeStory(t *testing.T, opened toolcontract.Store) {
	own := newStoryRun(t, newSQLite(t))
	s, err := shop.Open(toolcontract.Config{Store: opened, Logger: slog.New(slog.DiscardHandler)}, sessionTable{own.db, func() {}})
	require.NoError(t, err)
	ctx, stop := context.WithTimeout(t.Context(), 3*time.Minute)
	var running sync.WaitGroup
	defer func() {
		stop()
		running.Wait()
		require.NoError(t, s.Exec.Shutdown(t.Context()))
	}()
	running.Go(func() { assert.NoError(t, s.Run(ctx)) })
	for _, step := range shop.Story() {
		require.NoError(t, step.Take(ctx, s, func(string, string, ...any) {}))
	}
}

// storyWordsIn returns those of some words of the story's arguments, outputs, reasons and
// messages that a dump holds. They are single words, since stored JSON escapes what is between.
func storyWordsIn(dump []byte) (found, missing []string) {
	for _, word := range []string{"broken", "euros", "RET-7001", "refunded", "example.com", "archive", "example.net", "address.", "assistant"} {
		// pg_dump writes bytes in hexadecimal.
		if strings.Contains(string(dump), word) || strings.Contains(string(dump), hex.EncodeToString([]byte(word))) {
			found = append(found, word)
		} else {
			missing = append(missing, word)
		}
	}
	return found, missing
}

func testStoryLeavesNoText(t *testing.T, s source, dump func() []byte) {
	tellWholeStory(t, s.store(t, onlyUnder(newKey())...))
	found, _ := storyWordsIn(dump())
	require.Empty(t, found)

	// The same story without keys shows that the words would be found.
	otherTables := sqlstore.WithPrefix("plain_")
	tellWholeStory(t, s.store(t, otherTables, sqlstore.WithPlainSecrets()))
	_, missing := storyWordsIn(dump())
	require.Empty(t, missing)

	_, err := s.store(t, otherTables, sqlstore.WithKeys(newKey())).Reencrypt(t.Context())
	require.NoError(t, err)
	found, _ = storyWordsIn(dump())
	require.Empty(t, found)
}

func TestTheSupportStoryWithKeysLeavesNoTextInSQLite(t *testing.T) {
	t.Parallel()
	s := newSQLite(t)
	testStoryLeavesNoText(t, s, func() []byte {
		all := []byte(everyCell(t, s))
		for _, name := range []string{s.DSN, s.DSN + "-wal"} {
			content, err := os.ReadFile(name)
			require.NoError(t, err)
			all = append(all, content...)
		}
		return all
	})
}

func TestTheSupportStoryWithKeysLeavesNoTextInPostgres(t *testing.T) {
	t.Parallel()
	cluster := pgtest.Start(t)
	testStoryLeavesNoText(t, source{"pgx", cluster.URL()}, func() []byte { return cluster.Dump(t) })
}
