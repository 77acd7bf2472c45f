package main

import (
	"context"
	"database/sql"
	"io"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/console"
	"github.com/toolcontract/toolcontract/adapter/mcpbridge"
	"github.com/toolcontract/toolcontract/errors"
)

// newServer returns an MCP server that follows the Executor's tools.
func (c *config) newServer(exec *toolcontract.Executor) (*mcp.Server, error) {
	server := mcp.NewServer(&mcp.Implementation{Name: "toolcontract-gateway", Version: "1"}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: true}}, // There may be no tools yet.
	})
	options := mcpbridge.Options{Caller: tokenCaller}
	if c.StateKey != nil {
		options.StateKey = c.StateKey[:]
	}
	return server, mcpbridge.Mount(server, exec, options)
}

// routes returns all that the gateway serves. Streams of notifications end with ctx.
func (c *config) routes(ctx context.Context, exec *toolcontract.Executor, db *sql.DB) (http.Handler, error) {
	users := c.newDirectory()
	server, err := c.newServer(exec)
	if err != nil {
		return nil, err
	}
	pages, err := console.New(exec, console.Options{Prefix: "/console", Caller: users.signedIn})
	if err != nil {
		return nil, err
	}
	// The SDK's check of Host would refuse a proxy on the same machine. A page that rebinds DNS has no token.
	tools := mcpbridge.HTTPHandler(server, &mcp.StreamableHTTPOptions{DisableLocalhostProtection: true})
	pauses := users.requirePassword(pauseHandler(exec, users))

	mux := http.NewServeMux()
	mux.Handle("/mcp", auth.RequireBearerToken(users.verifyToken, nil)(endStreams(ctx, tools)))
	mux.Handle("/console/", users.requirePassword(pages))
	// A browser sends neither of these methods to another site unasked, so a page cannot use a stored password.
	mux.Handle("PUT /pauses/{tool}", pauses)
	mux.Handle("DELETE /pauses/{tool}", pauses)
	mux.Handle("GET /healthz", healthHandler(db))
	return mux, nil
}

// endStreams ends the requests that only listen for notifications when ctx ends. They would hold up a stop for ever.
func endStreams(ctx context.Context, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet || r.Header.Get("Mcp-Method") == "subscriptions/listen" {
			stream, end := context.WithCancel(r.Context())
			defer end()
			defer context.AfterFunc(ctx, end)()
			r = r.WithContext(stream)
		}
		next.ServeHTTP(w, r)
	})
}

// healthHandler asks only the database. An upstream that is away is away for every gateway, so to restart one is no help.
func healthHandler(db *sql.DB) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
		defer cancel()
		if db.PingContext(ctx) != nil {
			http.Error(w, "The database does not answer.", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n") // The prober may have gone.
	}
}

const maxReasonBytes = 1000

// pauseHandler pauses a tool on PUT, whose body is the reason, and lifts the pause on DELETE.
func pauseHandler(exec *toolcontract.Executor, users directory) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		operator, _ := users.signedIn(r) // On an error this is nobody, whom the Executor refuses.
		reason, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxReasonBytes))
		if err != nil {
			http.Error(w, "Send a reason of at most 1,000 bytes.", http.StatusBadRequest)
			return
		}
		if r.Method == http.MethodPut {
			err = exec.Pause(r.Context(), operator, r.PathValue("tool"), string(reason))
		} else {
			err = exec.Unpause(r.Context(), operator, r.PathValue("tool"))
		}
		switch errors.KindOf(err) {
		case "":
			w.WriteHeader(http.StatusNoContent)
		case errors.KindAuthorization:
			http.Error(w, errors.EnvelopeOf(err).Message, http.StatusForbidden)
		case errors.KindDependency, errors.KindUnknown:
			http.Error(w, errors.EnvelopeOf(err).Message, http.StatusServiceUnavailable)
		default:
			http.Error(w, errors.EnvelopeOf(err).Message, http.StatusBadRequest)
		}
	}
}
