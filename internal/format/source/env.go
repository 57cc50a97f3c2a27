package source

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/joho/godotenv"
)

// dollar stands in for "$" while the library reads, or it would take the end of
// a password such as pa$SWORD for a variable, and drop it.
const dollar = "\uFDD0"

// parseEnv reads NAME=value lines. Its errors quote nothing, since any text in
// the file may be a secret.
func parseEnv(text string) (map[string]string, error) {
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return nil, errors.New("it is not UTF-8")
	}
	vars := map[string]string{}
	entry, number, start := "", 0, 1
	for line := range strings.Lines(strings.ReplaceAll(text, "$", dollar) + "\n") {
		number++
		entry += line
		more, err := godotenv.Unmarshal(entry)
		if err != nil && strings.Contains(err.Error(), "unterminated") {
			continue // a quoted value may span lines
		} else if _, nameless := more[""]; err != nil || nameless {
			break
		}
		for name, value := range more {
			vars[name] = strings.ReplaceAll(value, dollar, "$")
		}
		entry, start = "", number+1
	}
	if entry != "" {
		return nil, fmt.Errorf("line %d is not NAME=value", start)
	}
	return vars, nil
}
