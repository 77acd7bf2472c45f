package pgtest

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Cluster is a throwaway server. Its settings for durability are the defaults.
type Cluster struct {
	Server
	programs, dir string
	owner         *syscall.SysProcAttr
}

// Start returns a cluster that belongs to the test, and ends with it.
func Start(t testing.TB) *Cluster {
	t.Helper()
	c := start(t)
	t.Cleanup(func() { require.NoError(t, c.stop()) })
	return c
}

func start(t testing.TB) *Cluster {
	t.Helper()
	c := &Cluster{programs: findPrograms(t)}
	var err error
	c.dir, err = os.MkdirTemp("", "pgtest") // Not t.TempDir, which another user cannot enter.
	require.NoError(t, err)
	if err := c.create(); err != nil {
		require.NoError(t, errors.Join(err, os.RemoveAll(c.dir)))
	}
	return c
}

func (c *Cluster) create() (err error) {
	password, passwordFile := rand.Text(), filepath.Join(c.dir, "password")
	if err := os.WriteFile(passwordFile, []byte(password), 0o600); err != nil {
		return err
	}
	if c.owner, err = giveAway(c.dir, passwordFile); err != nil {
		return err
	}
	if err := c.run("initdb", "--username=test", "--auth=scram-sha-256", "--pwfile=password", "--encoding=UTF8", "--no-locale", "--no-sync"); err != nil {
		return err
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	c.url = fmt.Sprintf("postgres://test:%s@%s/postgres?sslmode=disable", password, free.Addr())
	settings := fmt.Appendf(nil, "listen_addresses = '127.0.0.1'\nport = %d\nmax_connections = 300\nunix_socket_directories = ''\n", free.Addr().(*net.TCPAddr).Port)
	if err := errors.Join(os.WriteFile(filepath.Join(c.dir, "data", "postgresql.auto.conf"), settings, 0o600), free.Close()); err != nil {
		return err
	}
	return c.run("pg_ctl", "start", "--wait", "--log=log")
}

func (c *Cluster) stop() error {
	return errors.Join(c.run("pg_ctl", "stop", "--wait", "--mode=immediate"), os.RemoveAll(c.dir))
}

// Crash stops the server with no checkpoint, and returns once it has recovered.
func (c *Cluster) Crash(t testing.TB) {
	t.Helper()
	require.NoError(t, c.run("pg_ctl", "restart", "--wait", "--mode=immediate", "--log=log"))
}

// Demote restarts the server as a standby.
func (c *Cluster) Demote(t testing.TB) {
	t.Helper()
	signal := filepath.Join(c.dir, "data", "standby.signal")
	require.NoError(t, os.WriteFile(signal, nil, 0o600))
	_, err := giveAway(signal)
	require.NoError(t, err)
	require.NoError(t, c.run("pg_ctl", "restart", "--wait", "--log=log"))
}

// URL leads to the cluster's database, and its schema public.
func (c *Cluster) URL() string { return c.url }

// Dump returns the cluster's database as SQL.
func (c *Cluster) Dump(t testing.TB) []byte {
	t.Helper()
	dump, err := exec.Command(filepath.Join(c.programs, "pg_dump"), "--no-owner", "--column-inserts", c.url).Output()
	require.NoError(t, err)
	return dump
}

func (c *Cluster) run(program string, args ...string) error {
	cmd := exec.Command(filepath.Join(c.programs, program), args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = c.dir, append(os.Environ(), "PGDATA="+filepath.Join(c.dir, "data")), c.owner
	if out, err := cmd.CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(c.dir, "log")) // There may be none yet.
		return fmt.Errorf("%s: %w\n%s\n%s", program, err, out, log)
	}
	return nil
}

func findPrograms(t testing.TB) string {
	t.Helper()
	if !canStart {
		missing(t, "tests start a cluster only on Unix, so set "+urlVariable)
	}
	if path, err := exec.LookPath("initdb"); err == nil {
		path, err = filepath.EvalSymlinks(path) // The other programs are beside the real one.
		require.NoError(t, err)
		return filepath.Dir(path)
	}
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // The pattern is valid.
	if len(debian) == 0 {
		missing(t, "initdb is neither on the PATH nor under /usr/lib/postgresql")
	}
	return filepath.Dir(debian[len(debian)-1])
}
