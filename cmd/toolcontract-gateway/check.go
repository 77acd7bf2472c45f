package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/toolcontract/toolcontract/contract"
)

// check imports every upstream as serve would, and lists each role's tools. It calls no tool, and does not open the database.
func check(ctx context.Context, c *config, out io.Writer) error {
	if _, err := c.tlsConfig(); err != nil {
		return err
	}
	// A store in a temporary file judges the keys as the real one would.
	dir, err := os.MkdirTemp("", "toolcontract-gateway")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // It holds only empty tables.
	trial := &config{Database: c.Database, dir: dir}
	trial.Database.SQLite, trial.Database.Postgres = "", ""
	store, db, err := trial.openStore(ctx)
	if err != nil {
		return err
	}
	defer db.Close() //nolint:errcheck // It is thrown away.
	exec, err := c.newExecutor(store)
	if err != nil {
		return err
	}
	upstreams := c.follow(ctx, exec)
	defer upstreams.stop()
	if err := upstreams.await(ctx, checkWait, true); err != nil {
		return err
	}
	if _, err := c.newServer(exec); err != nil {
		return err
	}

	// The table is buffered, so Flush reports any error.
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "ROLE\tTOOL\tCLASS\tCONSENT\tTARGETS\tCHARGES")
	settings := c.tools()
	for role := range sorted(c.Roles) {
		for _, d := range exec.Tools(contract.Caller{Role: role}) {
			t, isImported := settings[d.Name]
			if !isImported {
				continue // It is the search tool.
			}
			var charges []string
			for _, charge := range t.Charges {
				b := c.Budgets[charge.Budget]
				charges = append(charges, fmt.Sprintf("%s (%d in %s)", charge.Budget, b.Limit, time.Duration(b.Window)))
			}
			_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", role, d.Name, d.Effect, t.consentLevel(), strings.Join(d.Targets, ", "), strings.Join(charges, ", "))
		}
	}
	return table.Flush()
}
