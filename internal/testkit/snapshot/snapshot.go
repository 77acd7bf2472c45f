// Package snapshot reads and writes files of tool definitions.
//
// Version 1 is a bare array. Version 2 is an object with "version" and "tools",
// and is written only if a definition has a field that version 1 lacks.
package snapshot

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/toolcontract/toolcontract/contract"
)

// File is a snapshot.
type File struct {
	Version int                   `json:"version"`
	Tools   []contract.Definition `json:"tools"`
}

// Read decodes a snapshot of either version.
func Read(text []byte) (f File, err error) {
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		f.Version, err = 1, json.Unmarshal(text, &f.Tools)
		return f, err
	}
	if err = json.Unmarshal(text, &f); err == nil && f.Version != 2 {
		return File{}, fmt.Errorf("it has version %d, and this release reads versions 1 and 2", f.Version)
	}
	return f, err
}

// Write encodes the definitions in the oldest version that holds them.
func Write(tools []contract.Definition) ([]byte, error) {
	var content any = append([]contract.Definition{}, tools...)
	if version := VersionFor(tools); version > 1 {
		content = File{version, tools}
	}
	var text bytes.Buffer
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	err := enc.Encode(content)
	return text.Bytes(), err
}

// VersionFor returns the oldest version that holds all of the definitions.
func VersionFor(tools []contract.Definition) int {
	if reflect.DeepEqual(File{Version: 1}.Comparable(tools), tools) {
		return 1
	}
	return 2
}

// Comparable returns the definitions without the fields that f's version could not record.
func (f File) Comparable(tools []contract.Definition) []contract.Definition {
	if f.Version != 1 {
		return tools
	}
	tools = slices.Clone(tools)
	for i, d := range tools {
		tools[i] = contract.Definition{
			Name: d.Name, Title: d.Title, Description: d.Description, InputSchema: d.InputSchema, OutputSchema: d.OutputSchema, Effect: d.Effect,
			Scopes: d.Scopes, Idempotent: d.Idempotent, Recovery: d.Recovery, HasIdentity: d.HasIdentity, HasReconcile: d.HasReconcile,
			Examples: d.Examples, Secrets: d.Secrets,
		}
	}
	return tools
}
