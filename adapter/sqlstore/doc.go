// Package sqlstore keeps operations and approvals in a SQL database, so that
// the promise of at most one effect survives a crash: in [SQLite] for the
// processes of one machine, and in [Postgres] for many machines.
//
// It imports no driver. Open the database with yours, and give the [Store] to
// the Executor:
//
//	db, err := sql.Open("sqlite", "ops.db") // import _ "modernc.org/sqlite"
//	store, err := sqlstore.SQLite(ctx, db)
//	exec, err := toolcontract.New(toolcontract.Config{
//		Tools: tools,
//		Store: store,
//	})
//
// Each write is on disk before it returns. Leases and
// expiry go by the database's clock. The tables hold arguments and outputs until
// a sweep prunes them, in clear unless the store is opened [WithKeys].
//
// Opening a store creates or migrates its tables. To do that with your own
// tools, see [Migration].
//
// # Clocks, backups and deleted rows
//
// If the database's clock jumps forward, leases, Settle and retention end early. A backup that is
// restored forgets the operations since it was made, and their retries then run again. So does the
// retry of an operation whose row you delete yourself.
//
// # Shared commits
//
// A write that comes while another is being committed waits up to 5 ms, and is then sent with the
// others that came, 64 at most. Each still gets its own answer. If one of them is refused, or needs a
// row that stays locked for 50 ms, they are sent again one by one. If the connection fails, each is
// settled like any other lost answer. A write of more than 16 KiB is sent alone. Single statements are
// shared on PostgreSQL, and larger changes share a transaction on both databases.
//
// # Several databases
//
// Every key, approval, budget and event belongs to one tenant. So tenants can be split over several
// databases: give each database an Executor of its own, and always send a tenant to the same one. To
// move a tenant without its rows would make its retries run again.
package sqlstore
