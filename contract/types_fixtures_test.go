package contract_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// typesSpec is a tool that returns its input.
func typesSpec[T any]() contract.Spec[T, T] {
	return contract.Spec[T, T]{
		Name:    "echo",
		Effect:  sideeffect.ReadOnly,
		Handler: func(_ context.Context, in T) (T, error) { return in, nil },
	}
}

func typesExecutor[In, Out any](t testing.TB, spec contract.Spec[In, Out]) *toolcontract.Executor {
	t.Helper()
	tool, err := contract.New(spec)
	require.NoError(t, err)
	exec, err := toolcontract.New(toolcontract.Config{Tools: []*contract.Tool{tool}, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	return exec
}

// typesCaller returns a function that calls the tool through an Executor.
func typesCaller[In, Out any](t testing.TB, spec contract.Spec[In, Out]) func(arguments string) contract.Result {
	t.Helper()
	exec := typesExecutor(t, spec)
	return func(arguments string) contract.Result {
		return exec.Execute(t.Context(), contract.Caller{}, contract.Call{Name: spec.Name, Arguments: json.RawMessage(arguments)})
	}
}

// typesOne has a single property.
type typesOne[T any] struct {
	V T `json:"v"`
}

type typesColor string

func (typesColor) Enum() []typesColor { return []typesColor{"red", "green"} }

// typesLevel is a number in Go and a word in JSON.
type typesLevel int

var typesLevelNames = []string{"low", "high"}

func (typesLevel) Enum() []typesLevel             { return []typesLevel{0, 1} }
func (l typesLevel) MarshalJSON() ([]byte, error) { return json.Marshal(typesLevelNames[l]) }
func (l *typesLevel) UnmarshalJSON(data []byte) error {
	*l = typesLevel(slices.Index(typesLevelNames, strings.Trim(string(data), `"`)))
	if *l < 0 {
		return fmt.Errorf("no level %s", data)
	}
	return nil
}

// typesPoint has text methods on its pointer only.
type typesPoint struct{ x, y int8 }

func (p *typesPoint) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%d;%d", p.x, p.y), nil }
func (p *typesPoint) UnmarshalText(text []byte) error {
	_, err := fmt.Sscanf(string(text), "%d;%d", &p.x, &p.y)
	return err
}

// typesCents states its own schema.
type typesCents int64

func (typesCents) JSONSchema() json.RawMessage {
	return json.RawMessage(`{"type":"integer","minimum":0,"description":"Cents."}`)
}

// typesNested states a schema that refers to its own parts.
type typesNested struct{ json.RawMessage }

func (typesNested) JSONSchema() json.RawMessage {
	return json.RawMessage(`{"$schema":"https://json-schema.org/draft/2020-12/schema",
		"anyOf":[{"$ref":"#/$defs/leaf"},{"type":"array","items":{"$ref":"#"}}],
		"$defs":{"leaf":{"enum":[1,{"$ref":"#"}]}}}`)
}

// typesOpaque writes JSON that nothing describes.
type typesOpaque struct{ n int }

func (o typesOpaque) MarshalJSON() ([]byte, error) { return json.Marshal([]int{o.n}) }
func (o *typesOpaque) UnmarshalJSON(data []byte) error {
	var pair [1]int
	err := json.Unmarshal(data, &pair)
	o.n = pair[0]
	return err
}

type typesStamp struct{ time.Time }

type typesDay struct{ time.Time }

func (d typesDay) MarshalJSON() ([]byte, error) { return json.Marshal(d.Format(time.DateOnly)) }

// typesHost replaces the text of a type that also has AppendText.
type typesHost struct{ netip.Addr }

func (h typesHost) MarshalText() ([]byte, error) { return []byte("ip:" + h.String()), nil }
func (h *typesHost) UnmarshalText(text []byte) error {
	return h.Addr.UnmarshalText(text[min(3, len(text)):])
}

type typesTree struct {
	Name     string       `json:"name"`
	Children []*typesTree `json:"children,omitempty"`
	Next     *typesTree   `json:"next"`
}

type (
	typesAudit struct {
		ID      string `json:"id"`
		Created int64  `json:"created"`
		Tie     int
		Label   string
	}
	TypesOwner struct {
		Owner string `json:"owner"`
		Tie   int
		Named string `json:"Label"`
	}
	TypesCode string

	typesEmbedding struct {
		First bool `json:"first"`
		typesAudit
		*TypesOwner
		TypesCode
		ID      int    `json:"id"`
		Skipped string `json:"-"`
		Dash    string `json:"-,"` //nolint:staticcheck // It is how encoding/json spells the name "-".
	}
	typesLocked struct {
		sync.Mutex
		typesAudit `json:",omitempty"`
	}
)
