package main

import (
	"context"
	"crypto/sha256"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// directory finds users by the digests of their credentials, so the time of a lookup says nothing about those.
//
// A user has one ID for both, so the Executor lets nobody approve their own agent's call.
// A token never carries the console's scopes, because a model may get to read it.
type directory struct {
	byToken, byPassword map[[sha256.Size]byte]contract.Caller
}

func digest[S ~string](credential S) [sha256.Size]byte { return sha256.Sum256([]byte(credential)) }

func (c *config) newDirectory() directory {
	d := directory{byToken: map[[sha256.Size]byte]contract.Caller{}, byPassword: map[[sha256.Size]byte]contract.Caller{}}
	tools := c.tools()
	for name, u := range c.Users {
		if u.Token != "" {
			d.byToken[digest(u.Token)] = contract.Caller{ID: name, Role: u.Role, Scopes: []string{callScope}}
		}
		if u.Password != "" {
			d.byPassword[digest(u.Password)] = contract.Caller{ID: name, Scopes: expandScopes(u.Scopes, tools)}
		}
	}
	return d
}

// expandScopes turns each pattern into the scopes of the tools that it matches. It leaves "*" to the
// Executor, where that also covers tools that the file no longer has.
func expandScopes(patterns []string, tools map[string]toolSettings) []string {
	var scopes []string
	for _, scope := range patterns {
		power, names, _ := strings.Cut(scope, ":")
		if !slices.Contains([]string{"approve", "resolve", "pause", "audit"}, power) {
			continue
		}
		if names == "*" {
			scopes = append(scopes, scope)
			continue
		}
		for name, t := range sorted(tools) {
			needsWrite := power == "resolve" || power == "pause"
			if matches([]string{names}, name) && (!needsWrite || t.effect() != sideeffect.ReadOnly) {
				scopes = append(scopes, power+":"+name)
			}
		}
	}
	return scopes
}

const callerKey = "caller"

func (d directory) verifyToken(_ context.Context, token string, _ *http.Request) (*auth.TokenInfo, error) {
	caller, ok := d.byToken[digest(token)]
	if !ok {
		return nil, auth.ErrInvalidToken
	}
	// The SDK demands an expiry. Each request is verified anew.
	return &auth.TokenInfo{UserID: caller.ID, Expiration: time.Now().Add(time.Hour), Extra: map[string]any{callerKey: caller}}, nil
}

// tokenCaller returns the user whom verifyToken has found.
func tokenCaller(_ context.Context, req mcp.Request) (contract.Caller, error) {
	return req.GetExtra().TokenInfo.Extra[callerKey].(contract.Caller), nil
}

func (d directory) signedIn(r *http.Request) (contract.Caller, error) {
	name, password, _ := r.BasicAuth()
	caller, ok := d.byPassword[digest(password)]
	if !ok || caller.ID != name {
		return contract.Caller{}, errors.New("not signed in")
	}
	return caller, nil
}

// requirePassword asks a browser for a name and a password, until it has the right ones.
func (d directory) requirePassword(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := d.signedIn(r); err != nil {
			w.Header().Set("WWW-Authenticate", `Basic realm="toolcontract-gateway", charset="UTF-8"`)
			http.Error(w, "Sign in with your name and password.", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}
