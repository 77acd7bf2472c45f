// Package snapshot reads and writes files of tool definitions.
//
// Version 2 is an object with "version" and "tools". Version 1 is a bare array,
// which may lack controls that its tools had. It is read, and never written.
package snapshot

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/toolcontract/toolcontract/contract"
)

// Version is the one that is written.
const Version = 2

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
	if err = json.Unmarshal(text, &f); err == nil && f.Version != Version {
		return File{}, fmt.Errorf("it has version %d, and this release reads versions 1 and 2", f.Version)
	}
	return f, err
}

// Write encodes the definitions in the current version.
func Write(tools []contract.Definition) ([]byte, error) {
	if tools == nil {
		tools = []contract.Definition{} // A reader wants a list, and not null.
	}
	var text bytes.Buffer
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	err := enc.Encode(File{Version: Version, Tools: tools})
	return text.Bytes(), err
}
