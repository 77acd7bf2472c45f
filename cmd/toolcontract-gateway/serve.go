package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/toolcontract/toolcontract/errors"
)

// serve runs the gateway until ctx ends, and then until its running calls have been answered and recorded.
func serve(ctx context.Context, c *config, out io.Writer) error {
	secure, err := c.tlsConfig()
	if err != nil {
		return err
	}
	store, db, err := c.openStore(ctx)
	if err != nil {
		return err
	}
	defer db.Close() //nolint:errcheck // Every write was synced.
	exec, err := c.newExecutor(store)
	if err != nil {
		return err
	}
	upstreams := c.follow(ctx, exec)
	defer upstreams.stop()
	if err := upstreams.await(ctx, startWait, false); err != nil {
		return err
	}
	handler, err := c.routes(ctx, exec, db)
	if err != nil {
		return err
	}

	listener, err := net.Listen("tcp", string(c.Listen))
	if err != nil {
		return err
	}
	scheme := "http"
	if secure != nil {
		scheme, listener = "https", tls.NewListener(listener, secure)
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	defer server.Close() //nolint:errcheck // It only cuts what Shutdown has given up on.
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	// A gateway that has served no write must still settle what a dead one has left.
	go func() { _ = exec.SweepEvery(ctx, time.Minute) }()
	_, _ = fmt.Fprintf(out, "The gateway is at %s://%s/mcp\n", scheme, listener.Addr()) // It serves whether or not anyone reads this.

	select {
	case <-ctx.Done():
	case err = <-failed:
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.stopWithin())
	defer cancel()
	// The Executor also waits for the writes whose clients have gone.
	return errors.Join(err, server.Shutdown(grace), exec.Shutdown(grace))
}

// tlsConfig is nil if the file has no tls.
func (c *config) tlsConfig() (*tls.Config, error) {
	if c.TLS == nil {
		return nil, nil
	}
	pair, err := tls.LoadX509KeyPair(c.path(c.TLS.Certificate), c.path(c.TLS.Key))
	if err != nil {
		return nil, fmt.Errorf("tls: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{pair}}, nil
}
