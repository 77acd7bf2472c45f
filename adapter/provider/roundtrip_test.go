package provider_test

import (
	"context"
	"encoding/json"
	"flag"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/selftest/shareddata"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/validate"
)

var schemaCount = flag.Int("schemas", 100, "how many schemas the round-trip property is tried on")

// trip takes arguments from a model to a handler that echoes them, through every format.
type trip struct {
	exec     *toolcontract.Executor
	original *validate.Schema
	legs     []leg
}

type leg struct {
	target
	tool      provider.Tool
	projected *validate.Schema
}

func newTrip(t *testing.T, schema []byte) trip {
	t.Helper()
	tool, err := contract.New(contract.Spec[json.RawMessage, json.RawMessage]{
		Name: "echo", Effect: sideeffect.ReadOnly, InputSchema: schema,
		Handler: func(_ context.Context, in json.RawMessage) (json.RawMessage, error) { return in, nil },
	})
	require.NoError(t, err)
	var tr trip
	tr.exec, err = toolcontract.New(toolcontract.Config{Tools: []*contract.Tool{tool}, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	compiled := map[string]*validate.Schema{}
	compile := func(text []byte) *validate.Schema {
		if compiled[string(text)] == nil {
			compiled[string(text)], err = validate.Compile(text)
			require.NoError(t, err, "%s\nfrom %s", text, schema)
		}
		return compiled[string(text)]
	}
	tr.original = compile(schema)
	for _, f := range targets() {
		r, err := f.Request([]contract.Definition{tool.Definition()}, choice.Auto())
		if err != nil {
			require.ErrorContains(t, err, `tool "echo": input schema: the name of the property`)
			continue
		}
		require.NoError(t, f.rules(marshal(r.Fields)), "%s: %s\nfrom %s", f.name, r.Tools[0].Schema, schema)
		tr.legs = append(tr.legs, leg{f, r.Tools[0], compile(r.Tools[0].Schema)})
	}
	return tr
}

// take checks valid arguments, and returns how many strict tools carried them.
// Those with undeclared properties are not tried on strict tools, which close objects.
func (tr trip) take(t *testing.T, arguments []byte, undeclared bool) (strict int) {
	t.Helper()
	// This is the arguments themselves, with defaults, and with 1.0 as 1 for an integer.
	want := tr.exec.Execute(t.Context(), contract.Caller{}, contract.Call{Name: "echo", Arguments: arguments})
	require.NoError(t, want.Err)
	original := tr.exec.Tools(contract.Caller{})[0].InputSchema
	for _, l := range tr.legs {
		sent := arguments
		if l.tool.Strict && undeclared {
			continue
		} else if l.tool.Strict {
			strict++
			if root := parse(l.tool.Schema); l.nulls {
				sent = marshal(withNulls(root, root, parse(arguments)))
			}
		}
		about := []any{"%s\noriginal  %s\nprojected %s\nsent      %s", l.name, original, l.tool.Schema, sent}
		require.NoError(t, l.projected.Validate(sent), about...)
		calls, err := l.Calls([]byte(l.response("echo", string(sent))))
		require.NoError(t, err)
		require.Len(t, calls, 1)
		got := tr.exec.Execute(t.Context(), contract.Caller{}, calls[0])
		require.NoError(t, got.Err, about...)
		require.Equal(t, parse(want.Output), parse(got.Output), about...)
	}
	return strict
}

// draw takes drawn arguments on the trip, and counts those that were valid.
func (tr trip) draw(t *testing.T, g generator, schema any, tries int) (valid, strict int) {
	t.Helper()
	declared, err := validate.Compile(marshal(closed(parse(marshal(schema)), true)))
	require.NoError(t, err)
	for i := range tries {
		extras := i%3 == 2
		v, isObject := g.value(schema, schema, 0, extras).(object)
		if arguments := marshal(v); isObject && tr.original.Validate(arguments) == nil {
			valid++
			strict += tr.take(t, arguments, extras || declared.Validate(arguments) != nil)
		}
	}
	return valid, strict
}

func TestValidArgumentsCanBeExpressedAndArriveUnchanged(t *testing.T) {
	valid, strict := 0, 0
	for seed := range uint64(*schemaCount) {
		g := generator{rand.New(rand.NewPCG(seed, 5))}
		schema := g.root()
		v, s := newTrip(t, marshal(schema)).draw(t, g, schema, 9)
		valid, strict = valid+v, strict+s
	}
	t.Logf("%d schemas, %d valid arguments, %d trips through strict tools", *schemaCount, valid, strict)
	require.Greater(t, valid, *schemaCount*3)
	require.Greater(t, strict, *schemaCount*3)
}

type realTool struct {
	Name, Description   string
	InputSchema, Schema json.RawMessage
	Arguments           json.RawMessage
	Valid               bool
	Before, After       *realTool
}

func realTools(t *testing.T) (all []realTool) {
	t.Helper()
	for _, file := range []string{"github-tools.jsonl", "github-tool-changes.jsonl", "bfcl-calls.jsonl"} {
		for _, row := range shareddata.Lines[realTool](t, file) {
			if row.Before != nil {
				all = append(all, *row.Before, *row.After)
				continue
			}
			if row.Schema != nil {
				row.InputSchema = row.Schema
			}
			all = append(all, row)
		}
	}
	return all
}

func (r realTool) definition() contract.Definition {
	return contract.Definition{Name: r.Name, Description: r.Description, InputSchema: r.InputSchema}
}

func TestRealToolsAreExportedOrRefusedByName(t *testing.T) {
	tools := realTools(t)
	forEachTarget(t, func(t *testing.T, f target) {
		refused, strict := 0, 0
		var together []contract.Definition
		names := map[string]bool{}
		for _, tool := range tools {
			r, err := f.Request([]contract.Definition{tool.definition()}, choice.Auto())
			if err != nil {
				refused++
				require.ErrorContains(t, err, `tool "`+tool.Name+`"`)
				require.ErrorContains(t, err, "must match")
				require.True(t, strings.Contains(tool.Name, ".") || strings.Contains(err.Error(), "property"), err)
				continue
			}
			require.NoError(t, f.rules(marshal(r.Fields)))
			if r.Tools[0].Strict {
				strict++
			}
			if !names[tool.Name] && len(together) < 128 {
				names[tool.Name], together = true, append(together, tool.definition())
			}
		}
		f.request(t, choice.Auto(), together...)
		t.Logf("%d tools: %d refused by name, %d strict", len(tools), refused, strict)
	})
}

func TestRealToolsArgumentsArriveUnchanged(t *testing.T) {
	g, valid := generator{rand.New(rand.NewPCG(1, 5))}, 0
	tools := realTools(t)
	for _, tool := range tools {
		tr := newTrip(t, tool.InputSchema)
		if tool.Valid {
			tr.take(t, tool.Arguments, false)
		}
		v, _ := tr.draw(t, g, parse(tool.InputSchema), 3)
		valid += v
	}
	require.Greater(t, valid, len(tools))
}

// The suite has every keyword, and every way to write a reference.
func TestProjectionsAcceptWhatTheJSONSchemaSuiteCallsValid(t *testing.T) {
	files, err := filepath.Glob(shareddata.Path(t, "json-schema-test-suite/*.json"))
	require.NoError(t, err)
	taken := 0
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		var groups []struct {
			Schema json.RawMessage
			Tests  []struct{ Data json.RawMessage }
		}
		require.NoError(t, json.Unmarshal(text, &groups))
		for _, group := range groups {
			inner := parse(group.Schema)
			s, isObject := inner.(object)
			if isObject && s["$id"] == nil {
				s["$id"] = "https://example.com/inner" // So that "#" stays this schema.
			}
			try := func(schema []byte, wrap string) {
				if _, err := validate.Compile(schema); err != nil {
					return // It needs a remote schema.
				}
				tr := newTrip(t, schema)
				for _, test := range group.Tests {
					arguments := []byte(strings.Replace(wrap, "_", string(test.Data), 1))
					if arguments[0] == '{' && tr.original.Validate(arguments) == nil {
						tr.take(t, arguments, true)
						taken++
					}
				}
			}
			try([]byte(record(string(marshal(inner)))), `{"a":_}`)
			if isObject && (s["type"] == nil || s["type"] == "object") && strings.Contains(string(group.Schema), "roperties") {
				try(group.Schema, "_")
			}
		}
	}
	t.Logf("%d valid documents", taken)
	require.Greater(t, taken, 600)
}
