package main

import (
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/integration/internal/pgtest"
)

const asProgram = "DURABLE_TEST_AS_PROGRAM"

// TestMain lets the test binary stand for the program, in every process.
func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	m.Run()
}

func paysOnceOverFourProcesses(t *testing.T, args ...string) {
	t.Setenv(asProgram, "yes")
	self, err := os.Executable()
	require.NoError(t, err)
	out, err := exec.Command(self, args...).CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Equal(t, `process 1: ann's call: waits for approval (payments in the books: 0)
process 2: max approves "Pay 1200 EUR for invoice INV-1"
process 3: ann's call: paid (payments in the books: 1)
process 4: ann's call: replayed (payments in the books: 1)
`, regexp.MustCompile(`INV-\w+`).ReplaceAllString(string(out), "INV-1"))
}

func TestApprovalOutlivesItsProcessOnSQLite(t *testing.T) { paysOnceOverFourProcesses(t) }

func TestApprovalOutlivesItsProcessOnPostgres(t *testing.T) {
	var postgres pgtest.Shared
	t.Cleanup(func() { require.NoError(t, postgres.Close()) })
	paysOnceOverFourProcesses(t, "-db", postgres.Server(t).Schema(t))
}
