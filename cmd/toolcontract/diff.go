package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest"
	"github.com/toolcontract/toolcontract/internal/testkit/compiled"
	"github.com/toolcontract/toolcontract/internal/testkit/snapshot"
)

type change struct {
	Tool     string `json:"tool"`
	Pointer  string `json:"pointer,omitempty"`
	Message  string `json:"message"`
	Breaking bool   `json:"breaking"`
	Weakens  bool   `json:"weakens"`
}

func (v *invocation) diff(lists []toolList) (bool, error) {
	for i, list := range lists {
		if !list.fromMCP && list.Version != snapshot.Version {
			return false, fmt.Errorf("%s: it is a snapshot of version %d, which does not record every control. "+
				"Write it anew, with \"toolcontract snapshot --out\" or by running its test with TOOLCONTRACT_UPDATE=1", v.sources[i], list.Version)
		}
	}
	before, after := lists[0].comparedWith(lists[1]), lists[1].comparedWith(lists[0])
	all := maps.Clone(before)
	maps.Copy(all, after)

	changes, breaking, weaker := []change{}, 0, 0
	for _, name := range slices.Sorted(maps.Keys(all)) {
		found := []contracttest.Change{{Message: "the tool was added"}}
		if after[name].Name == "" {
			found = []contracttest.Change{{Message: "the tool was removed", Breaking: true}}
		} else if before[name].Name != "" {
			found = contracttest.Diff(before[name], after[name])
		}
		if len(found) > 0 && !v.json {
			v.line("%s", name)
		}
		for _, c := range found {
			if changes = append(changes, change{name, c.Pointer, c.Message, c.Breaking, c.Weakens}); !v.json {
				v.line("    %s", c)
			}
			if c.Breaking {
				breaking++
			}
			if c.Weakens {
				weaker++
			}
		}
	}
	findings := breaking+weaker > 0 || len(changes) > 0 && !v.allowCompatible
	if v.json {
		return findings, v.printJSON(changes)
	}
	v.line("%s: %d breaking, %d weaker", count(len(changes), "change"), breaking, weaker)
	return findings, nil
}

// comparedWith returns the tools by name, without what the other list could not have said.
func (l toolList) comparedWith(other toolList) map[string]contract.Definition {
	tools := slices.Clone(l.Tools)
	for i, d := range tools {
		if other.fromMCP {
			d = contract.Definition{Name: d.Name, Title: d.Title, Description: d.Description,
				InputSchema: d.InputSchema, OutputSchema: d.OutputSchema, Effect: d.Effect, Idempotent: d.Idempotent}
		}
		d.Description, d.InputSchema, d.OutputSchema = strings.ReplaceAll(d.Description, "\r\n", "\n"), sorted(d.InputSchema), sorted(d.OutputSchema)
		tools[i] = d
	}
	return byName(tools)
}

func byName(tools []contract.Definition) map[string]contract.Definition {
	named := map[string]contract.Definition{}
	for _, d := range tools {
		named[d.Name] = d
	}
	return named
}

// sorted puts a schema's keys in order, since the MCP client does not keep theirs.
func sorted(schema json.RawMessage) json.RawMessage {
	value, err := compiled.Decode(schema)
	if err != nil { // There is none.
		return bytes.Clone(schema)
	}
	return compiled.Encode(value)
}
