package bind

import "reflect"

// State says which of its three states a contract.Field is in.
type State uint8

// The states.
const (
	Absent State = iota
	Null
	Present
)

// Cell is the inside of a contract.Field, which embeds it. It has no exported
// member, so it adds nothing to that type's API.
type Cell[T any] struct {
	state State
	value T
}

// Open gives access to a Cell.
func Open[T any](c *Cell[T]) (*State, *T) { return &c.state, &c.value }

// AnyCell is a pointer to a contract.Field of any type, or to a struct that embeds one.
type AnyCell interface{ open() (*State, any) }

func (c *Cell[T]) open() (*State, any) { return Open(c) }

// OpenAny is [Open] for a type that is not known at compile time.
func OpenAny(c AnyCell) (state *State, pointer any) { return c.open() }

// Held returns T for a contract.Field[T].
func Held(t reflect.Type) reflect.Type { return t.Field(0).Type.Field(1).Type }

// HeldValue returns what a contract.Field holds, to be read only.
func HeldValue(v reflect.Value) reflect.Value { return v.Field(0).Field(1) }

// IsThreeState reports whether t is a contract.Field.
func IsThreeState(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.NumField() == 1 &&
		t.Field(0).Type.PkgPath() == reflect.TypeFor[State]().PkgPath() &&
		reflect.PointerTo(t).Implements(reflect.TypeFor[AnyCell]())
}
