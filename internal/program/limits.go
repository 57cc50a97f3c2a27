package program

import (
	"fmt"
	"strconv"
)

// Limits bound what a workflow may ask for.
type Limits struct {
	FileBytes   Limit `json:"file_bytes"`
	Nesting     Limit `json:"nesting"`
	CallDepth   Limit `json:"call_depth"`
	FanOut      Limit `json:"fan_out"`
	OutputBytes Limit `json:"output_bytes"`
}

// A Limit is a ceiling, and the name of the setting that moves it.
type Limit struct {
	Name string `json:"name"`
	Max  int    `json:"max"`
}

func (l Limit) String() string { return fmt.Sprintf("the limit of %d (%s)", l.Max, l.Name) }

// DefaultLimits returns the limits that hold unless the user sets others.
func DefaultLimits() Limits {
	return Limits{
		FileBytes:   Limit{"BATON_MAX_FILE_BYTES", 8 << 20},
		Nesting:     Limit{"BATON_MAX_NESTING", 64},
		CallDepth:   Limit{"BATON_MAX_CALL_DEPTH", 8},
		FanOut:      Limit{"BATON_MAX_FAN_OUT", 10_000},
		OutputBytes: Limit{"BATON_MAX_OUTPUT_BYTES", 64 << 20},
	}
}

// Override returns the limits, with those that an environment sets by name.
func (l Limits) Override(env map[string]string) (Limits, error) {
	for _, limit := range []*Limit{&l.FileBytes, &l.Nesting, &l.CallDepth, &l.FanOut, &l.OutputBytes} {
		var err error
		if *limit, err = limit.Override(env); err != nil {
			return l, err
		}
	}
	return l, nil
}

// Override returns the limit as an environment sets it, or else as it is.
func (l Limit) Override(env map[string]string) (Limit, error) {
	text := env[l.Name]
	if text == "" {
		return l, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return l, fmt.Errorf("%s must be a positive whole number, not %q", l.Name, text)
	}
	return Limit{l.Name, n}, nil
}
