package expr

import "github.com/baton/baton/internal/program"

// Get implements [Value].
func (*Ref) Get(program.Scope) (any, bool) { return nil, false }

// Get implements [Value].
func (l Literal) Get(program.Scope) (any, bool) { return l.Value, true }

// Get implements [Value].
func (Object) Get(program.Scope) (any, bool) { return nil, false }

// Get implements [Value].
func (List) Get(program.Scope) (any, bool) { return nil, false }

// Get implements [Value].
func (Text) Get(program.Scope) (any, bool) { return nil, false }

// Holds reports whether a value counts as true.
func Holds(Value, program.Scope) bool { return false }

// Refs returns the references in a value, which may be nil.
func Refs(Value) []*Ref { return nil }
