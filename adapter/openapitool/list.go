package openapitool

import (
	"fmt"
	"strings"
)

// Listed is one operation of a document.
type Listed struct {
	// Key names it in [Options.Operations]: its operationId, or "POST /path" if that is missing or shared.
	Key                   string
	Method, Path, Summary string
	// Pin is for [Operation.Pin].
	Pin string
	// Err says why the operation cannot be imported as it is, or is nil.
	Err error
}

// List returns the operations of a document, in its order, so that one can choose among them.
func List(document []byte) ([]Listed, error) {
	d, err := readDocument(document)
	if err != nil {
		return nil, fmt.Errorf("openapitool: %w", err)
	}
	trial := importer{document: d, options: &Options{BaseURL: "https://api.invalid"}}
	listed := make([]Listed, len(d.operations))
	for i, o := range d.operations {
		listed[i] = Listed{Key: o.key, Method: o.method, Path: o.path, Summary: strings.TrimSpace(o.source.get("summary").text()), Pin: d.pin(o)}
		_, listed[i].Err = trial.tool(o.key, o, Operation{})
	}
	return listed, nil
}
