package yamldoc

import (
	"encoding/json"
	"fmt"
	"regexp"
	"sync"
)

// escapes matches an escaped backslash too, so that what follows one is left alone.
var escapes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}`)
})

// joinSurrogates rewrites the one thing in JSON that YAML does not read: a character
// that is escaped in two halves, as Python writes every emoji.
func joinSurrogates(text []byte) []byte {
	if !json.Valid(text) {
		return text
	}
	return escapes().ReplaceAllFunc(text, func(escape []byte) []byte {
		var char string
		if json.Unmarshal(fmt.Appendf(nil, `"%s"`, escape), &char) != nil || char == `\` {
			return escape
		}
		return fmt.Appendf(nil, `\U%08X`, []rune(char)[0])
	})
}

// unprintable matches what JSON may hold as it is, and YAML only escaped.
var unprintable = regexp.MustCompile(`[\x{7f}-\x{9f}\x{2028}\x{2029}\x{feff}\x{fffe}\x{ffff}]`)

// FromJSON returns JSON text as YAML with the same meaning.
func FromJSON(text []byte) []byte {
	return unprintable.ReplaceAllFunc(text, func(c []byte) []byte { return fmt.Appendf(nil, `\u%04x`, []rune(string(c))[0]) })
}
