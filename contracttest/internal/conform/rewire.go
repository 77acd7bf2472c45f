package conform

import (
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/tool"
)

// Copier returns a function that copies a tool and those it was narrowed from,
// and has edit change each copy. A tool is copied only once, so that tools
// which shared a parent still do. What is not a tool is returned as it is.
func Copier(edit func(*tool.Tool)) func(*contract.Tool) *contract.Tool {
	copies := map[*tool.Tool]*tool.Tool{}
	var duplicate func(*tool.Tool) *tool.Tool
	duplicate = func(original *tool.Tool) *tool.Tool {
		if copies[original] == nil {
			t := *original
			if t.Narrowing != nil {
				t.Narrowing = new(*t.Narrowing)
				t.Narrowing.Parent = duplicate(t.Narrowing.Parent)
			}
			edit(&t)
			copies[original] = &t
		}
		return copies[original]
	}
	return func(handle *contract.Tool) *contract.Tool {
		if Open(handle) == nil {
			return handle
		}
		return (*contract.Tool)(tool.Seal(duplicate(Open(handle))))
	}
}

// Open returns what is inside a tool, or nil if contract.New did not make it.
func Open(handle *contract.Tool) *tool.Tool { return (*tool.Handle)(handle).Open() }

// LostAnswer is the error of a handler whose connection dropped.
func LostAnswer() error {
	return errors.Dependency("connection_lost", "The connection was lost before an answer came.")
}
