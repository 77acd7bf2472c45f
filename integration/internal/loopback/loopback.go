// Package loopback is a scripted model behind the five APIs, for tests. It
// answers 400 to what the real ones are documented or reported to refuse.
package loopback

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/toolcontract/toolcontract/internal/selftest/wirerules"
)

// Turn is one answer of the model.
type Turn struct {
	// Deferred makes the Responses API call as it does under deferred loading.
	Deferred bool
	Text     string
	Calls    []Call
	// CutOff ends the turn at the token limit.
	CutOff bool
}

// Call is a tool's name, and the text of its arguments.
type Call struct{ Name, Arguments string }

// Script returns the answer to the request with this number, from 0, and body.
type Script func(n int, body []byte) Turn

// Turns answers with each turn in order, and then with "Done.".
func Turns(turns ...Turn) Script {
	return func(n int, _ []byte) Turn {
		if n < len(turns) {
			return turns[n]
		}
		return Turn{Text: "Done."}
	}
}

// Server is a running model.
type Server struct {
	URL    string
	script Script
	mu     sync.Mutex
	bodies [][]byte
}

// Start serves the script until the test ends.
func Start(t testing.TB, script Script) *Server {
	s := &Server{script: script}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Bodies returns those of the requests that were accepted.
func (s *Server) Bodies() [][]byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.bodies)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	body, err := io.ReadAll(r.Body)
	var answer func(reply)
	switch path := r.URL.Path; {
	case err != nil:
	case strings.HasSuffix(path, "/messages"):
		answer, err = anthropic, errors.Join(wirerules.Anthropic(body), s.checkPrefix(body))
	case strings.HasSuffix(path, "/chat/completions"):
		answer, err = chat, wirerules.OpenAIChat(body)
	case strings.HasSuffix(path, "/responses"):
		answer, err = responses, wirerules.OpenAIResponses(body)
	case strings.HasSuffix(path, ":generateContent"):
		answer, err = gemini, wirerules.Gemini(body)
	case strings.HasSuffix(path, "/converse"):
		answer, err = bedrock, errors.Join(wirerules.Bedrock(path, body), s.checkPrefix(body))
	default:
		err = errors.New("no API is at " + path)
	}
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		w.WriteHeader(http.StatusBadRequest)
		_ = json.NewEncoder(w).Encode(object{"type": "error", "message": err.Error(), "error": object{"type": "invalid_request_error", "message": err.Error()}})
		return
	}
	var options struct{ Stream bool }
	_ = json.Unmarshal(body, &options) // The rules have read it.
	if options.Stream {
		w.Header().Set("Content-Type", "text/event-stream")
	}
	n := len(s.bodies)
	s.bodies = append(s.bodies, body)
	answer(reply{s.script(n, body), n, options.Stream, w})
}

// checkPrefix refuses thinking blocks once anything before them has changed.
// Every answer of this model has one.
func (s *Server) checkPrefix(body []byte) error {
	if len(s.bodies) == 0 {
		return nil
	}
	var before, now struct {
		System, Tools json.RawMessage
		ToolConfig    struct{ Tools json.RawMessage }
		Messages      []json.RawMessage
	}
	if err := errors.Join(json.Unmarshal(s.bodies[len(s.bodies)-1], &before), json.Unmarshal(body, &now)); err != nil {
		return err
	}
	same := func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }
	if !same(before.System, now.System) || !same(before.Tools, now.Tools) || !same(before.ToolConfig.Tools, now.ToolConfig.Tools) ||
		len(now.Messages) < len(before.Messages) || !slices.EqualFunc(before.Messages, now.Messages[:len(before.Messages)], same) {
		return errors.New("a thinking block is replayed after a changed prefix")
	}
	return nil
}
