package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
	"github.com/toolcontract/toolcontract/internal/testkit/snapshot"
	"github.com/toolcontract/toolcontract/sideeffect"
)

const maxBytes, maxTools = 64 << 20, 10_000

// source is a file or a URL, or else a command.
type source struct {
	place   string
	command []string
}

func (s source) isURL() bool {
	return strings.HasPrefix(s.place, "http://") || strings.HasPrefix(s.place, "https://")
}

// String leaves out arguments, queries and passwords, which may be secrets.
func (s source) String() string {
	if u, err := url.Parse(s.place); err == nil && s.isURL() {
		return u.Scheme + "://" + u.Host + u.Path
	} else if s.command != nil {
		return s.command[0]
	}
	return s.place
}

// countServers counts the different schemes, hosts and ports among the URLs.
func countServers(sources []source) int {
	origins := map[string]bool{}
	for _, s := range sources {
		if u, err := url.Parse(s.place); err == nil && s.isURL() {
			origins[u.Scheme+"://"+strings.ToLower(u.Host)] = true
		}
	}
	return len(origins)
}

// toolList is what a source holds.
type toolList struct {
	snapshot.File
	// fromMCP says that it is a tools/list result, which knows nothing of scopes and hooks.
	fromMCP bool
}

func (v *invocation) read(ctx context.Context, s source) (toolList, error) {
	if s.command != nil || s.isURL() {
		return v.ask(ctx, s)
	}
	file, err := os.Open(s.place)
	if err != nil {
		return toolList{}, fmt.Errorf("%w (a server's command goes after --)", errors.Unwrap(err))
	}
	text, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err = errors.Join(err, file.Close()); err != nil {
		return toolList{}, err
	} else if len(text) > maxBytes {
		return toolList{}, fmt.Errorf("it is larger than %d MiB", maxBytes>>20)
	}
	return parseFile(bytes.TrimPrefix(text, []byte("\uFEFF")))
}

func parseFile(text []byte) (list toolList, _ error) {
	at := func(offset int64, err error) (toolList, error) {
		return list, fmt.Errorf("line %d: %w", 1+bytes.Count(text[:min(offset, int64(len(text)))], []byte("\n")), err)
	}
	whole := jsontext.Value(bytes.Clone(text))
	if fault, ok := errors.AsType[*jsontext.SyntacticError](whole.Compact(jsontext.AllowDuplicateNames(false), jsontext.AllowInvalidUTF8(false))); ok {
		return at(fault.ByteOffset, fmt.Errorf("it is not JSON in UTF-8: %w", fault.Err))
	}
	path := jsontext.Pointer("/tools")
	root, _ := tree.Parse(whole) // An array has no members.
	result, _ := tree.Parse(root.Get("result"))
	switch {
	case whole.Kind() == '[':
		path, list.Version = "", 1
	case root.Has("error"):
		return at(0, fmt.Errorf("it holds an error and no tools: %.200s", root.Get("error")))
	case root.Has("result"):
		path, root, list.fromMCP = "/result/tools", result, true
	case string(root.Get("version")) == "2":
		list.Version = snapshot.Version
	case root.Has("version"):
		return at(0, fmt.Errorf("it has version %.20s, and this release reads versions 1 and 2", root.Get("version")))
	default:
		list.fromMCP = true
	}
	if tree.Unquote(root.Get("nextCursor")) != "" {
		return at(0, errors.New("it is one page of a longer list: join the pages, or give the server itself"))
	}

	items := jsontext.NewDecoder(bytes.NewReader(text))
	for {
		token, err := items.ReadToken()
		if err != nil {
			return at(0, errors.New(`it has no list of "tools", so it is neither a snapshot nor a tools/list result`))
		} else if token.Kind() == '[' && items.StackDepth() <= 3 && items.StackPointer() == path {
			break
		}
	}
	names := map[string]bool{}
	for items.PeekKind() != ']' {
		item, err := items.ReadValue()
		if err == nil {
			err = list.add(item, names)
		}
		if err != nil {
			return at(items.InputOffset()-int64(len(item)), err)
		}
	}
	return list, nil
}

// add reads one definition, of MCP or of a snapshot.
func (l *toolList) add(text []byte, names map[string]bool) error {
	var d contract.Definition
	var err error
	if members, _ := tree.Parse(text); l.fromMCP || members.Has("inputSchema") {
		d, err = fromMCP(text)
		l.fromMCP = true
	} else {
		err = json.Unmarshal(text, &d)
	}
	switch {
	case err != nil:
		return fmt.Errorf("tool %d is no definition: %w", len(l.Tools)+1, err)
	case d.Name == "":
		return fmt.Errorf("tool %d has no name", len(l.Tools)+1)
	case jsontext.Value(d.InputSchema).Kind() != '{':
		return fmt.Errorf("the tool %q has no input schema", d.Name)
	case !d.Effect.Valid():
		return fmt.Errorf("the tool %q has no effect", d.Name)
	case names[d.Name]:
		return fmt.Errorf("two tools are named %q", d.Name)
	case len(l.Tools) == maxTools:
		return fmt.Errorf("there are more than %d tools", maxTools)
	}
	if string(d.OutputSchema) == "null" {
		d.OutputSchema = nil
	}
	names[d.Name], l.Tools = true, append(l.Tools, d)
	return nil
}

// fromMCP takes a tool's hints at their word. Without any, MCP says that a tool may destroy.
func fromMCP(text []byte) (contract.Definition, error) {
	var t struct {
		Name, Title, Description  string
		InputSchema, OutputSchema json.RawMessage
		Annotations               struct {
			Title                        string
			ReadOnlyHint, IdempotentHint bool
			DestructiveHint              *bool
		}
	}
	err := json.Unmarshal(text, &t)
	d := contract.Definition{Name: t.Name, Title: cmp.Or(t.Title, t.Annotations.Title), Description: t.Description, InputSchema: t.InputSchema,
		OutputSchema: t.OutputSchema, Effect: sideeffect.Irreversible, Idempotent: t.Annotations.IdempotentHint && !t.Annotations.ReadOnlyHint}
	if hints := t.Annotations; hints.ReadOnlyHint {
		d.Effect = sideeffect.ReadOnly
	} else if hints.DestructiveHint != nil && !*hints.DestructiveHint {
		d.Effect = sideeffect.Reversible
	}
	return d, err
}
