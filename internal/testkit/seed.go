package testkit

import (
	"flag"
	"os"
	"testing"
)

// RunSeeded runs a package's tests with a fixed seed for its property tests, so
// that a failure repeats. Pass -rapid.seed=0 to explore.
func RunSeeded(m *testing.M) {
	for name, setting := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, setting); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}
