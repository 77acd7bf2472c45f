//go:build unix

package stores

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// badProxy stands between the workers and PostgreSQL. Any piece of a request or
// an answer may be where it drops the connection, delays it, or makes it a black hole.
type badProxy struct {
	// URL leads to the database through the proxy.
	URL                  string
	drops, delays, holes atomic.Int64
}

// One piece in this many meets each kind of fault.
const piecesPerFault = 600

func newBadProxy(t *testing.T, database string) *badProxy {
	address, err := url.Parse(database)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, listener.Close()) })
	server := address.Host
	address.Host = listener.Addr().String()
	p := &badProxy{URL: address.String()}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.serve(client, server)
		}
	}()
	return p
}

func (p *badProxy) serve(client net.Conn, address string) {
	defer client.Close() //nolint:errcheck // It is being dropped.
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close() //nolint:errcheck // So is this.
	var isHole atomic.Bool
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		if p.pass(client, server, &isHole); !isHole.Load() {
			_ = client.Close()
		} else {
			time.AfterFunc(holeTime, func() { _ = client.Close() })
		}
	}()
	// A request that is delayed still arrives after its client has gone.
	p.pass(server, client, &isHole)
	if isHole.Load() { // Nor is the server told that it has gone, until a keep-alive would find out.
		select {
		case <-answered:
		case <-time.After(holeTime):
		}
	}
}

const holeTime = 6 * workerLease

func (p *badProxy) pass(to io.Writer, from net.Conn, isHole *atomic.Bool) {
	piece := make([]byte, 32<<10)
	for {
		n, err := from.Read(piece)
		if err != nil {
			return
		}
		switch rand.N(piecesPerFault) {
		case 0:
			p.drops.Add(1)
			return
		case 1:
			p.delays.Add(1)
			time.Sleep(rand.N(3 * workerLease))
		case 2:
			p.holes.Add(1)
			isHole.Store(true)
		}
		if isHole.Load() {
			_ = from.SetReadDeadline(time.Now().Add(holeTime))
			_, _ = io.Copy(io.Discard, from)
			return
		}
		if _, err := to.Write(piece[:n]); err != nil {
			return
		}
	}
}

func (p *badProxy) String() string {
	return fmt.Sprintf("%d connections dropped, %d delayed, %d black holes", p.drops.Load(), p.delays.Load(), p.holes.Load())
}
