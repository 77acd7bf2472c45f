package stores

import (
	"testing"

	"github.com/toolcontract/toolcontract/adapter/sqlstore"
	"github.com/toolcontract/toolcontract/internal/selftest/lifecycle"
)

func BenchmarkLookAtAWaitingTurn(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) { lifecycle.MeasureLooks(b, newSQLite(b).store(b, sqlstore.WithPlainSecrets())) })
	b.Run("postgres", func(b *testing.B) { lifecycle.MeasureLooks(b, newPostgres(b).store(b, sqlstore.WithPlainSecrets())) })
}
