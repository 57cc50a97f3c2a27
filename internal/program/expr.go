package program

// An Expr is a compiled expression, in whatever syntax its format has. It must
// depend on nothing but the scope, because replay evaluates it again.
type Expr[T any] func(Scope) (T, error)

// Constant returns an expression that always gives v.
func Constant[T any](v T) Expr[T] {
	return func(Scope) (T, error) { return v, nil }
}

// A Cond is a condition, with its source for people to read.
type Cond struct {
	Source string
	Holds  func(Scope) bool
}

// Test reports whether c holds. A nil condition always does.
func (c *Cond) Test(s Scope) bool { return c == nil || c.Holds(s) }

// A Scope is what an expression can read.
type Scope interface {
	// Step returns the latest outputs in a [Node.Slot], or nil.
	Step(slot string) any
	// Var returns the innermost variable of that name, or nil.
	Var(name Var) any
}

// A Var names something that the engine puts in scope.
type Var string

// The variables.
const (
	VarInputs  Var = "inputs"  // the inputs of the enclosing workflow
	VarContext Var = "context" // what started the run; for a person, the inputs that they gave
	VarRun     Var = "run"     // {id, input}, and {reason} in a workflow's hooks
	VarBaton   Var = "baton"   // {has_agent}
	VarItem    Var = "item"
	VarIndex   Var = "index"
	VarLoop    Var = "loop"    // {index}
	VarFailure Var = "failure" // {final}, in [Node.ContinueIf]
	VarHook    Var = "hook"    // {phase, status, run_id, step, failure}
)
