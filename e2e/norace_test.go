//go:build !race

package e2e

// raceFlag builds the binary as the tests themselves were built.
const raceFlag = "-race=false"
