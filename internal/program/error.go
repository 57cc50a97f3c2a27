package program

// An Error is a failure with a code for programs to read.
type Error struct {
	Code    string
	Message string
	// Final is set if trying again cannot help, so that no retry policy does.
	Final bool
}

func (e *Error) Error() string { return e.Code + ": " + e.Message }

// Rejection is the failure of what a person did not agree to.
func Rejection(who, note string) *Error {
	if note != "" {
		note = ": " + note
	}
	return &Error{Code: "approval_rejected", Message: "rejected by " + who + note, Final: true}
}
