package stores

import (
	"encoding/json"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/integration/internal/pgtest"
)

// Commit 9b5d029, the release of format 2, wrote the files in inFlightDir: these test files
// were added to it, and its own code was unchanged. The files must never be edited or written again.
var writeInFlight = flag.Bool("write-in-flight", false, "write "+inFlightDir+", if it is not there")

func TestWriteInFlightFixture(t *testing.T) {
	if !*writeInFlight {
		t.Skip("this test runs only with -write-in-flight")
	}
	require.NoDirExists(t, inFlightDir)

	lite, cluster := newSQLite(t), pgtest.Start(t)
	files := map[string][]byte{}
	for _, s := range []source{lite, {"pgx", cluster.URL()}} {
		files[notesFile(s)] = beginAllWork(t, s)
	}
	files["postgres.sql"] = cluster.Dump(t)
	require.NoFileExists(t, lite.DSN+"-wal", "a connection is still open, so the file is not whole")
	files["sqlite.db"] = fixture(t, filepath.Dir(lite.DSN), filepath.Base(lite.DSN))

	require.NoError(t, os.MkdirAll(inFlightDir, 0o755))
	for name, data := range files {
		require.NoError(t, os.WriteFile(filepath.Join(inFlightDir, name), data, 0o644))
	}
}

// beginAllWork fills an empty database, and returns the notes that go with it.
func beginAllWork(t *testing.T, s source) []byte {
	d := newDepot(t, s, newDepotNotes())
	defer d.stop()
	format := value[int](t, d.db, "SELECT max(version) FROM toolcontract_migrations")
	require.Equal(t, 2, format, "only a release that writes format 2 can write this fixture")
	execute(t, d.db, "CREATE TABLE depot_books (name text NOT NULL)")

	for _, work := range allWorkInFlight() {
		work.begin(d.in(t))
	}

	unknown, err := d.Unsettled(t.Context(), supervisor("max"))
	require.NoError(t, err)
	for _, record := range unknown {
		d.UnknownRecords = append(d.UnknownRecords, noteRecord(record))
	}
	for _, name := range slices.Sorted(maps.Keys(d.Requests)) {
		d.StoredRequests = append(d.StoredRequests, noteRequest(d.request(d.Requests[name])))
	}
	d.Events = noteEvents(d.events(history.Query{}))

	notes, err := json.MarshalIndent(d.depotNotes, "", "\t")
	require.NoError(t, err)
	return append(notes, '\n')
}
