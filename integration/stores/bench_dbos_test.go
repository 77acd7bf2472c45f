//go:build dbos

package stores

import (
	"context"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"
)

func init() { postgresRivals["dbos"] = dbosWrite }

func oneStep(ctx dbos.Context, _ draft) (string, error) {
	return dbos.RunAsStep(ctx, func(context.Context) (string, error) { return benchOutput, nil })
}

// dbosWrite runs a DBOS workflow of one empty step, under an ID of the caller's, and waits for its result.
func dbosWrite(b *testing.B, s source) func() error {
	pool, err := pgxpool.New(context.Background(), fmt.Sprint(s.DSN, "&pool_max_conns=", benchConnections+1)) // One is for its listener.
	require.NoError(b, err)
	ctx, err := dbos.NewContext(context.Background(), dbos.Config{
		AppName: "bench", SystemDBPool: pool, DatabaseSchema: value[string](b, s.db(b), "SELECT current_schema()"), Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(b, err)
	dbos.RegisterWorkflow(ctx, oneStep)
	require.NoError(b, dbos.Launch(ctx))
	b.Cleanup(func() {
		require.NoError(b, dbos.Shutdown(ctx, time.Minute))
		pool.Close()
	})
	return func() error {
		id := uuid.NewString()
		handle, err := dbos.RunWorkflow(ctx, oneStep, draft{id, 3}, dbos.WithWorkflowID(id))
		if err == nil {
			_, err = handle.GetResult()
		}
		return err
	}
}
