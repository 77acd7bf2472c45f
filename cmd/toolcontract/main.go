// Toolcontract lists, lints, records and compares the tools of an MCP server
// written in any language. It never calls a tool. Run it with --help.
//
// # Sources
//
// A source is a file in UTF-8, a URL, or a command after "--". To compare two commands, write "--
// one -- other". Redirects are not followed, and --header is refused if two URLs differ in scheme,
// host or port. A source may have 10,000 tools, and a file or a message 64 MiB. A tool with no
// input schema, a name that occurs twice, or a version 1 snapshot in a diff is an error. Hidden
// characters in a server's text are escaped in all output.
//
// A command is asked to exit by closing its input, and is killed a second later. Processes that it
// started itself are not killed.
//
// # What MCP does not say
//
// A tool's class comes from its hints, and is irreversible without any. When one side of a diff is
// an MCP listing, scopes and hooks are not compared, and a renamed tool counts as removed and
// added.
//
// The lint leaves out write-unsettleable and too-many-tools, and also result-no-identifier where
// there is no output schema. It applies description-no-limits and object-open only to tools that
// write.
//
// The MCP client reads a live server's schemas through float64, and sorts their keys. So a bound
// past 2^53 is rounded, and a diff ignores the order of keys. A file's numbers are exact.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/toolcontract/toolcontract/internal/safetext"
)

const usage = `toolcontract checks the tools of an MCP server. It never calls one.

Usage:
  toolcontract list     [flags] SOURCE        show the tools
  toolcontract lint     [flags] SOURCE        find what makes them hard to use, or easy to misuse
  toolcontract snapshot [flags] SOURCE        record them, as JSON
  toolcontract diff     [flags] BEFORE AFTER  list the changes, and which break, weaken or may repeat a write

A source is one of:
  tools.json                 a snapshot, or a tools/list result with or without its envelope
  https://host/mcp           a server on streamable HTTP
  -- command [argument...]   a server on standard input and output. It comes last.

Flags:
  --header "Name: value"     send this to the URL. Repeat it for more.
  --timeout 30s              how long a server has to list its tools
  --json                     print JSON
  --all                      lint: show every place, and not the first few of each rule
  --silence RULE[:TOOL]      lint: leave these findings out. Repeat it for more.
  --out FILE                 snapshot: write this file, once the tools have been read
  --allow-compatible         diff: exit with 0 if no change is breaking or weaker

Examples:
  toolcontract list -- python server.py
  toolcontract lint --header "Authorization: Bearer $TOKEN" https://example.com/mcp
  toolcontract snapshot --out tools.json -- node server.js
  toolcontract diff tools.json -- node server.js

Exit codes: 0 clean, 1 findings or changes, 2 could not run.
`

const exitClean, exitFindings, exitCouldNotRun = 0, 1, 2

// invocation is a parsed command line, and the output that it has made so far.
type invocation struct {
	sources                    []source
	header                     http.Header
	timeout                    time.Duration
	json, all, allowCompatible bool
	silence                    []string
	out                        string

	output strings.Builder
}

var commands = map[string]struct {
	sources int
	run     func(*invocation, []toolList) (findings bool, _ error)
}{
	"list":     {1, (*invocation).list},
	"lint":     {1, (*invocation).lint},
	"snapshot": {1, (*invocation).snapshot},
	"diff":     {2, (*invocation).diff},
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

func run(ctx context.Context, arguments []string, stdout, stderr io.Writer) int {
	var v invocation
	findings, err := v.execute(ctx, arguments)
	if errors.Is(err, flag.ErrHelp) {
		v.output.WriteString(usage)
		err = nil
	}
	if err == nil {
		_, err = io.WriteString(stdout, v.output.String())
	}
	switch {
	case err != nil:
		_, _ = fmt.Fprintln(stderr, "toolcontract:", oneLine(err.Error()))
		return exitCouldNotRun
	case findings:
		return exitFindings
	}
	return exitClean
}

func (v *invocation) execute(ctx context.Context, arguments []string) (findings bool, _ error) {
	if len(arguments) == 0 {
		return false, errors.New("give a command: list, lint, snapshot or diff. See --help")
	}
	name := arguments[0]
	command, known := commands[name]
	if slices.Contains([]string{"help", "--help", "-help", "-h"}, name) {
		return false, flag.ErrHelp
	} else if !known {
		return false, fmt.Errorf("there is no command %q. See --help", name)
	}
	if err := v.parse(name, arguments[1:]); err != nil {
		return false, fmt.Errorf("%w. See --help", err)
	}
	if len(v.sources) != command.sources {
		return false, fmt.Errorf("%s takes %d of: a file, a URL, or -- and a command. It was given %d. See --help", name, command.sources, len(v.sources))
	}
	var lists []toolList
	for _, s := range v.sources {
		list, err := v.read(ctx, s)
		if err != nil {
			return false, fmt.Errorf("%s: %w", s, err)
		}
		lists = append(lists, list)
	}
	return command.run(v, lists)
}

func (v *invocation) parse(command string, arguments []string) error {
	flags := flag.NewFlagSet(command, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.DurationVar(&v.timeout, "timeout", 30*time.Second, "")
	flags.BoolVar(&v.json, "json", false, "")
	var headers []string
	flags.Func("header", "", func(text string) error { headers = append(headers, text); return nil })
	switch command {
	case "lint":
		flags.BoolVar(&v.all, "all", false, "")
		flags.Func("silence", "", func(text string) error { v.silence = append(v.silence, text); return nil })
	case "snapshot":
		flags.StringVar(&v.out, "out", "", "")
	case "diff":
		flags.BoolVar(&v.allowCompatible, "allow-compatible", false, "")
	}

	var server []string
	if i := slices.Index(arguments, "--"); i >= 0 {
		arguments, server = arguments[:i], arguments[i+1:]
	}
	for len(arguments) > 0 { // Flags may also follow a source.
		if err := flags.Parse(arguments); err != nil {
			return err
		}
		if arguments = flags.Args(); len(arguments) > 0 {
			v.sources, arguments = append(v.sources, source{place: arguments[0]}), arguments[1:]
		}
	}
	if i := slices.Index(server, "--"); i > 0 && i < len(server)-1 && command == "diff" && len(v.sources) == 0 {
		v.sources, server = append(v.sources, source{command: server[:i]}), server[i+1:]
	}
	if len(server) > 0 {
		v.sources = append(v.sources, source{command: server})
	}
	v.header = http.Header{}
	for _, text := range headers {
		name, value, ok := strings.Cut(text, ":")
		if !ok {
			return errors.New(`a header is written as "Name: value"`) // It is not quoted, since it may be a secret.
		}
		v.header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	if len(headers) > 0 && countServers(v.sources) > 1 {
		return errors.New("a header may hold a credential, so it goes to one server only. Take a snapshot of each server, and compare the files")
	}
	if v.timeout <= 0 {
		return errors.New("the timeout must be above zero")
	}
	return nil
}

// line prints one line, whatever its arguments hold.
func (v *invocation) line(format string, args ...any) {
	v.output.WriteString(oneLine(fmt.Sprintf(format, args...)) + "\n")
}

func oneLine(text string) string {
	return safetext.Escape(strings.NewReplacer("\n", `\n`, "\t", `\t`).Replace(text))
}

func (v *invocation) printJSON(value any) error {
	text, err := json.MarshalIndent(value, "", "  ")
	v.output.WriteString(safetext.EscapeJSON(string(text)) + "\n")
	return err
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
