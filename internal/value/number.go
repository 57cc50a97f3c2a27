package value

import (
	"cmp"
	"encoding/json"
	"math/big"
	"strconv"
	"strings"
)

// IsNumber reports whether text is a number in JSON's spelling.
func IsNumber(text string) bool {
	return isDecimal(text) && json.Valid([]byte(text))
}

// isDecimal keeps out what Go would also parse: Inf, NaN, 0x1f and 1_000.
func isDecimal(text string) bool {
	return text != "" && strings.Trim(text, "0123456789+-.eE") == ""
}

// Compare orders two numbers, or strings that spell them. It tells apart
// numbers of any length, and reports false if either is not a number.
func Compare(a, b any) (order int, ok bool) {
	x, okX := decimal(a)
	y, okY := decimal(b)
	if !okX || !okY {
		return 0, false
	}
	i, errX := strconv.ParseInt(x, 10, 64)
	j, errY := strconv.ParseInt(y, 10, 64)
	if errX == nil && errY == nil {
		return cmp.Compare(i, j), true
	}
	bits := uint(64 + 4*max(len(x), len(y))) // a digit needs under four
	f, _, errX := big.ParseFloat(x, 10, bits, big.ToNearestEven)
	g, _, errY := big.ParseFloat(y, 10, bits, big.ToNearestEven)
	if errX != nil || errY != nil {
		return 0, false
	}
	return f.Cmp(g), true
}

// IsZero reports whether v is the number zero, however spelled.
func IsZero(v any) bool {
	n, isNumber := v.(json.Number)
	order, ok := Compare(n, "0")
	return isNumber && ok && order == 0
}

func decimal(v any) (string, bool) {
	switch v := v.(type) {
	case json.Number:
		return string(v), true
	case string:
		v = strings.TrimSpace(v)
		return v, isDecimal(v)
	}
	return "", false
}
