package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest"
	"github.com/toolcontract/toolcontract/internal/testkit/compiled"
	"github.com/toolcontract/toolcontract/internal/testkit/snapshot"
)

type change struct {
	Tool      string `json:"tool"`
	Pointer   string `json:"pointer,omitempty"`
	Message   string `json:"message"`
	Breaking  bool   `json:"breaking"`
	Weakens   bool   `json:"weakens"`
	MayRepeat bool   `json:"may_repeat"`
}

func (v *invocation) diff(lists []toolList) (bool, error) {
	for i, list := range lists {
		if !list.fromMCP && list.Version != snapshot.Version {
			return false, fmt.Errorf("%s: it is a snapshot of version %d, which does not record every control. "+
				"Write it anew, with \"toolcontract snapshot --out\" or by running its test with TOOLCONTRACT_UPDATE=1", v.sources[i], list.Version)
		}
	}
	before, after := lists[0].comparedWith(lists[1]), lists[1].comparedWith(lists[0])

	changes, shown := []change{}, ""
	var breaking, weaker, repeating int
	for _, c := range contracttest.DiffAll(before, after) {
		changes = append(changes, change(c))
		if c.Breaking {
			breaking++
		}
		if c.Weakens {
			weaker++
		}
		if c.MayRepeat {
			repeating++
		}
		if v.json {
			continue
		}
		if c.Tool != shown {
			shown = c.Tool
			v.line("%s", shown)
		}
		v.line("    %s", c)
	}
	findings := breaking+weaker > 0 || len(changes) > 0 && !v.allowCompatible
	if v.json {
		return findings, v.printJSON(changes)
	}
	v.line("%s: %d breaking, %d weaker, %d may repeat a write", count(len(changes), "change"), breaking, weaker, repeating)
	return findings, nil
}

// comparedWith returns the tools without what the other list could not have said.
func (l toolList) comparedWith(other toolList) []contract.Definition {
	tools := slices.Clone(l.Tools)
	others := byName(other.Tools)
	for i, d := range tools {
		if other.fromMCP {
			listed := contract.Definition{Name: d.Name, Title: d.Title, Description: d.Description,
				InputSchema: d.InputSchema, OutputSchema: d.OutputSchema, Effect: d.Effect, Idempotent: d.Idempotent}
			if _, sameName := others[d.Name]; !sameName {
				listed.OriginalName = d.OriginalName // It may lead to the tool's other version.
			}
			d = listed
		}
		d.Description, d.InputSchema, d.OutputSchema = strings.ReplaceAll(d.Description, "\r\n", "\n"), sorted(d.InputSchema), sorted(d.OutputSchema)
		tools[i] = d
	}
	return tools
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
