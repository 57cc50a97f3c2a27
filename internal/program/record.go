package program

import "github.com/baton/baton/internal/value"

// Record is [Task.Once] for a part that costs nothing, with a type for its result.
func Record[T any](task Task, name string, do func() (T, error)) (result T, err error) {
	recorded, err := task.Once(name, func() (Part, error) {
		typed, err := do()
		return Part{Result: value.From(typed)}, err
	})
	if err != nil {
		return result, err
	}
	return value.As[T](recorded)
}
