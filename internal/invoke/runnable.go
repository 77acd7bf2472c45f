package invoke

import (
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/schema"
	"github.com/toolcontract/toolcontract/internal/tool"
)

// Runnable is a tool, together with what one Executor needs to run it and to read what it returns.
type Runnable struct {
	*tool.Tool
	// Gate is shared by all the tools that were narrowed from the same one.
	Gate *Gate
	// DefaultClassify is asked about errors that the tool's own Classify passed.
	DefaultClassify Classifier
	OutputLimits    *schema.Limits
}

// Input is a call's valid arguments, which gives each hook and each run of the handler a Go value of its own.
type Input struct {
	tool      *tool.Tool
	arguments []byte
	// decoded is a value that no hook has been able to change, or nil.
	decoded any
}

// Decode returns the input for valid arguments of the tool's root.
func (t *Runnable) Decode(arguments []byte) (Input, *errors.Error) {
	decoded, refusal := t.Tool.Decode(arguments)
	return Input{tool: t.Tool, arguments: arguments, decoded: decoded}, refusal
}

// Value returns the arguments for one hook or run. Values are shared only if their type leaves no way to change one.
func (in *Input) Value() any {
	value := in.decoded
	if value == nil {
		var err *errors.Error
		value, err = in.tool.Decode(in.arguments)
		if err != nil {
			panic(err) // The input type's own decoder now refuses what it accepted.
		}
	}
	if !in.tool.Flat {
		in.decoded = nil
	}
	return value
}

// IsZero reports whether the input holds no arguments.
func (in *Input) IsZero() bool { return in.tool == nil }
