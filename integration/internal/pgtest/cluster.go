package pgtest

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Cluster is a server that belongs to one test, and ends with it.
type Cluster struct {
	Server
	programs, dir string
	owner         *syscall.SysProcAttr
}

// Start makes and starts a cluster. Its settings for durability are the defaults.
func Start(t testing.TB) *Cluster {
	t.Helper()
	c := &Cluster{programs: findPrograms(t)}
	// Not t.TempDir, which another user cannot enter.
	dir, err := os.MkdirTemp("", "pgtest")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	password, passwordFile := rand.Text(), filepath.Join(dir, "password")
	require.NoError(t, os.WriteFile(passwordFile, []byte(password), 0o600))
	c.dir, c.owner = dir, giveAway(t, dir, passwordFile)
	c.run(t, "initdb", "--username=test", "--auth=scram-sha-256", "--pwfile=password", "--encoding=UTF8", "--no-locale", "--no-sync")

	free, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	address := free.Addr().(*net.TCPAddr)
	settings := fmt.Sprintf("listen_addresses = '127.0.0.1'\nport = %d\nunix_socket_directories = ''\n", address.Port)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "data", "postgresql.auto.conf"), []byte(settings), 0o600))
	require.NoError(t, free.Close())
	c.url = fmt.Sprintf("postgres://test:%s@%s/postgres?sslmode=disable", password, address)

	c.run(t, "pg_ctl", "start", "--wait", "--log=log")
	t.Cleanup(func() { c.run(t, "pg_ctl", "stop", "--wait", "--mode=immediate") })
	return c
}

// Crash stops the server with no checkpoint, and returns once it has recovered.
func (c *Cluster) Crash(t testing.TB) {
	t.Helper()
	c.run(t, "pg_ctl", "restart", "--wait", "--mode=immediate", "--log=log")
}

// Program returns the path of one of PostgreSQL's programs.
func (c *Cluster) Program(name string) string { return filepath.Join(c.programs, name) }

func (c *Cluster) run(t testing.TB, program string, args ...string) {
	t.Helper()
	cmd := exec.Command(c.Program(program), args...)
	cmd.Dir, cmd.Env = c.dir, append(os.Environ(), "PGDATA="+filepath.Join(c.dir, "data"))
	cmd.SysProcAttr = c.owner
	if out, err := cmd.CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(c.dir, "log")) // There may be none yet.
		t.Fatalf("%s: %v\n%s\n%s", program, err, out, log)
	}
}

func findPrograms(t testing.TB) string {
	t.Helper()
	if path, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(path)
	}
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // The pattern is valid.
	if len(debian) == 0 {
		missing(t, "initdb is neither on the PATH nor under /usr/lib/postgresql")
	}
	return filepath.Dir(debian[len(debian)-1])
}
