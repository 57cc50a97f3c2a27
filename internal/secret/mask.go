// Package secret keeps secrets out of sight: it masks them for people and seals
// them for the disk.
package secret

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/baton/baton/internal/value"
)

// Mask is what people see in place of a secret.
const Mask = "«redacted»"

// MinLength is the number of characters from which a value counts as a secret.
// Masking a shorter one would blot out ordinary words.
const MinLength = 8

// A Masker hides a fixed set of secrets. A nil Masker hides nothing.
type Masker struct {
	secrets []string
	forms   []string
}

// NewMasker returns a masker for the secrets, in the forms that programs
// commonly print them: as they are, line by line, quoted once or twice, in a URL,
// in base64.
func NewMasker(secrets ...string) *Masker {
	var forms []string
	for _, s := range secrets {
		if isShort(s) {
			continue
		}
		// JSON often holds JSON, as a model's message holds a tool's arguments.
		for _, once := range quotedForms(s) {
			forms = append(append(forms, once), quotedForms(once)...)
		}
		forms = append(forms, s, url.QueryEscape(s), url.PathEscape(s), strings.ReplaceAll(url.QueryEscape(s), "+", "%20"))
		forms = slices.Concat(forms, base64Forms(s, base64.StdEncoding), base64Forms(s, base64.URLEncoding))
		for line := range strings.Lines(s) {
			forms = append(forms, strings.TrimSpace(line))
		}
	}
	forms = slices.DeleteFunc(forms, isShort)
	if len(forms) == 0 {
		return nil
	}
	slices.Sort(forms)
	secrets = slices.DeleteFunc(slices.Sorted(slices.Values(secrets)), isShort)
	return &Masker{secrets: slices.Compact(secrets), forms: slices.Compact(forms)}
}

// With returns a masker that hides more secrets too.
func (m *Masker) With(more []string) *Masker {
	if len(more) == 0 {
		return m
	} else if m != nil {
		more = slices.Concat(more, m.secrets)
	}
	return NewMasker(slices.Compact(slices.Sorted(slices.Values(more)))...)
}

// Within returns the secrets that v holds.
func (m *Masker) Within(v any) []string {
	return slices.DeleteFunc(slices.Clone(m.secrets), func(s string) bool {
		_, found := NewMasker(s).Value(v)
		return !found
	})
}

func isShort(s string) bool { return utf8.RuneCountInString(s) < MinLength }

// quotedForms returns s as it stands between the quotes of Go, or of JSON from the usual writers.
func quotedForms(s string) []string {
	htmlSafe, _ := json.Marshal(s) // a string always encodes
	forms := []string{value.JSON(s), string(htmlSafe), strconv.Quote(s), strconv.QuoteToASCII(s)}
	for i, quoted := range forms {
		forms[i] = quoted[1 : len(quoted)-1]
	}
	php, dotNet := strings.ReplaceAll(forms[3], "/", `\/`), dotNetEscapes.Replace(forms[0])
	return slices.Compact(append(forms, php, dotNet))
}

var dotNetEscapes = strings.NewReplacer(`\\`, `\\`, `\"`, `\u0022`, "&", `\u0026`, "'", `\u0027`, "+", `\u002B`, "<", `\u003C`, ">", `\u003E`, "`", `\u0060`)

// base64Forms returns what is sure to appear when s is encoded inside a longer
// text, for each of the three ways in which it can be aligned.
func base64Forms(s string, encoding *base64.Encoding) []string {
	forms := []string{encoding.EncodeToString([]byte(s))}
	for lead := range 3 {
		encoded := encoding.EncodeToString(append(make([]byte, lead), s...))
		forms = append(forms, encoded[(lead*8+5)/6:(lead+len(s))*8/6])
	}
	return forms
}

// Text returns s with each secret masked.
func (m *Masker) Text(s string) string {
	if m == nil {
		return s
	}
	// Secrets may overlap, so all are found before any is replaced.
	var spans [][2]int
	for _, form := range m.forms {
		for from := 0; ; {
			i := strings.Index(s[from:], form)
			if i < 0 {
				break
			}
			spans = append(spans, [2]int{from + i, from + i + len(form)})
			from += i + 1
		}
	}
	if spans == nil {
		return s
	}
	slices.SortFunc(spans, func(a, b [2]int) int { return a[0] - b[0] })
	var masked strings.Builder
	end := 0
	for _, span := range spans {
		if span[0] >= end {
			masked.WriteString(s[end:span[0]])
			masked.WriteString(Mask)
		}
		end = max(end, span[1])
	}
	masked.WriteString(s[end:])
	return masked.String()
}

// Value returns v with each secret masked, and whether it held any.
func (m *Masker) Value(v any) (masked any, found bool) {
	if m == nil {
		return v, false
	}
	switch v := v.(type) {
	case string, json.Number:
		text := value.Text(v)
		if masked := m.Text(text); masked != text {
			return masked, true
		}
	case []any:
		return m.list(v)
	case map[string]any:
		return m.object(v)
	}
	return v, false
}

func (m *Masker) list(list []any) ([]any, bool) {
	masked, found := list, false
	for i, item := range list {
		if item, changed := m.Value(item); changed {
			if !found {
				masked, found = slices.Clone(list), true
			}
			masked[i] = item
		}
	}
	return masked, found
}

func (m *Masker) object(object map[string]any) (map[string]any, bool) {
	masked, found := object, false
	for key, item := range object {
		item, changed := m.Value(item)
		if maskedKey := m.Text(key); changed || maskedKey != key {
			if !found {
				masked, found = maps.Clone(object), true
			}
			delete(masked, key)
			masked[maskedKey] = item
		}
	}
	return masked, found
}

// Secrets returns what m hides.
func (m *Masker) Secrets() []string {
	if m == nil {
		return nil
	}
	return m.secrets
}
