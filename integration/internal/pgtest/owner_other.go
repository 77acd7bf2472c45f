//go:build !unix

package pgtest

import (
	"syscall"
	"testing"
)

func giveAway(t testing.TB, _ ...string) *syscall.SysProcAttr {
	t.Helper()
	missing(t, "tests start a cluster only on Unix, so set TOOLCONTRACT_POSTGRES to a URL")
	return nil
}
