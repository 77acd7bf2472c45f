// Command gateway puts roles, search, approvals and a console in front of other MCP servers.
//
// gateway.yaml shows its configuration. Clients connect to /mcp, and people to /console/.
package main

import (
	"bytes"
	"context"
	"database/sql"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	_ "modernc.org/sqlite"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/console"
	"github.com/toolcontract/toolcontract/adapter/mcpbridge"
	"github.com/toolcontract/toolcontract/adapter/sqlstore"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
)

func main() {
	file := flag.String("config", "gateway.yaml", "the configuration `file`")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *file)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, file string) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	c, err := parseConfig(text)
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	db, err := sql.Open("sqlite", c.Database)
	if err != nil {
		return err
	}
	defer db.Close() //nolint:errcheck // Every write was synced.
	store, err := sqlstore.SQLite(ctx, db)
	if err != nil {
		return err
	}
	g := &gateway{running: map[string]*running{}}
	if g.exec, err = toolcontract.New(toolcontract.Config{Store: store}); err != nil {
		return err
	}
	handler, err := g.handler()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", c.Listen)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // It ends with Close.
	fmt.Printf("The gateway is at http://%s/mcp\n", listener.Addr())

	upstreams, stopUpstreams := context.WithCancel(context.WithoutCancel(ctx)) // They outlast the running writes.
	defer g.supervised.Wait()
	defer stopUpstreams()
	g.apply(upstreams, c)
	go func() { _ = g.exec.SweepEvery(ctx, time.Minute) }()
	for ctx.Err() == nil {
		time.Sleep(time.Second)
		if now, err := os.ReadFile(file); err == nil && !bytes.Equal(now, text) {
			text = now
			if c, err := parseConfig(text); err != nil {
				slog.Error("the configuration stays as it was", "file", file, "error", err)
			} else {
				g.apply(upstreams, c)
			}
		}
	}
	grace, cancel := context.WithTimeout(upstreams, time.Minute)
	defer cancel()
	return errors.Join(g.exec.Shutdown(grace), server.Close())
}

func (g *gateway) handler() (http.Handler, error) {
	server := mcp.NewServer(&mcp.Implementation{Name: "gateway", Version: "1"}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: true}}, // There may be no tools yet.
	})
	mountErr := mcpbridge.Mount(server, g.exec, mcpbridge.Options{Caller: func(_ context.Context, req mcp.Request) (contract.Caller, error) {
		return req.GetExtra().TokenInfo.Extra["caller"].(contract.Caller), nil
	}})
	withToken := auth.RequireBearerToken(func(_ context.Context, token string, _ *http.Request) (*auth.TokenInfo, error) {
		if caller, ok := g.agent(token); ok {
			return &auth.TokenInfo{UserID: caller.ID, Expiration: time.Now().Add(time.Hour), Extra: map[string]any{"caller": caller}}, nil
		}
		return nil, auth.ErrInvalidToken
	}, nil)
	pages, err := console.New(g.exec, console.Options{Prefix: "/console", Caller: func(r *http.Request) (contract.Caller, error) {
		user, password, _ := r.BasicAuth()
		if who, ok := g.approver(user, password); ok {
			return who, nil
		}
		return contract.Caller{}, errors.New("not signed in")
	}})
	mux := http.NewServeMux()
	mux.Handle("/mcp", withToken(mcpbridge.HTTPHandler(server, nil)))
	mux.HandleFunc("/console/", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("WWW-Authenticate", `Basic realm="gateway"`) // A browser heeds it only with status 401.
		pages.ServeHTTP(w, r)
	})
	return mux, errors.Join(mountErr, err)
}
