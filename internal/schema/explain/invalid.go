package explain

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/toolcontract/toolcontract/internal/safetext"
)

// maxReason is the most bytes that say why a schema does not compile.
const maxReason = 2000

func compileError(err error) error {
	reason := err.Error()
	if load, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		reason = fmt.Sprintf("it refers to %q, and nothing is loaded from files or the network: put what it needs under $defs, and use a standard $schema", load.URL)
	} else if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if cause, ok := errors.AsType[*jsonschema.ValidationError](invalid.Err); ok {
			reason = strings.Join(slices.Compact(slices.Sorted(slices.Values(leaves(cause, nil)))), "; ")
		}
	}
	return errors.New("the schema is invalid: " + safetext.Cut(strings.ReplaceAll(reason, base, ""), maxReason))
}

// leaves appends the texts of e's innermost causes. Of a union it leaves out
// the branches for other types, so a misspelt "type" is not told to be an array.
func leaves(e *jsonschema.ValidationError, texts []string) []string {
	causes := e.Causes
	if len(causes) == 0 {
		return append(texts, e.Error()+olderDraft(e))
	}
	if _, union := e.ErrorKind.(*kind.AnyOf); union {
		alike := slices.DeleteFunc(slices.Clone(causes), func(cause *jsonschema.ValidationError) bool {
			_, other := cause.ErrorKind.(*kind.Type)
			return other
		})
		if len(alike) > 0 {
			causes = alike
		}
	}
	for _, cause := range causes {
		texts = leaves(cause, texts)
	}
	return texts
}

// olderDraft explains a keyword that has the form which an older draft gave it.
func olderDraft(e *jsonschema.ValidationError) string {
	wrong, ok := e.ErrorKind.(*kind.Type)
	if !ok || len(e.InstanceLocation) == 0 {
		return ""
	}
	const hint = ` (that form needs a "$schema" such as "%s#")`
	switch e.InstanceLocation[len(e.InstanceLocation)-1] + " " + wrong.Got {
	case "items array":
		return fmt.Sprintf(hint, jsonschema.Draft7)
	case "exclusiveMinimum boolean", "exclusiveMaximum boolean":
		return fmt.Sprintf(hint, jsonschema.Draft4)
	}
	return ""
}
