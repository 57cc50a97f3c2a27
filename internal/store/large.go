package store

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/baton/baton/internal/value"
)

// One text often stands in many records: as a command's stdout and its text, in
// the outputs of each step around it, in whatever copies it. So a large text is
// taken out of a record and stored as a blob, and so are outputs that are still
// large without their texts.

// largeValue is the size from which a value is stored apart.
const largeValue = 16 << 10

// apart says what was taken out of a record's outputs.
type apart struct {
	// Blob names the outputs, as JSON, with null in the place of each text.
	Blob  string      `json:"blob,omitempty"`
	Texts []largeText `json:"texts,omitempty"`
}

// A largeText keeps its outer white space out of its blob, which it can then
// share with a trimmed copy of itself.
type largeText struct {
	At     []string `json:"at"`
	Blob   string   `json:"blob"`
	Before string   `json:"before,omitempty"`
	After  string   `json:"after,omitempty"`
}

type packer struct {
	store  *Store
	sealed bool
	blobs  *[]blob
	texts  []largeText
	names  map[string]string // of the texts so far, by content
}

// pack returns what is left of outputs, and where the rest went.
func (p *packer) pack(outputs any) (any, apart, error) {
	p.names = map[string]string{}
	rest := p.takeTexts(outputs, nil)
	if value.Size(rest) < largeValue {
		return rest, apart{Texts: p.texts}, nil
	}
	data, err := value.Encode(rest)
	return nil, apart{Blob: p.put(data), Texts: p.texts}, err
}

// takeTexts returns a copy of v without its large texts.
func (p *packer) takeTexts(v any, at []string) any {
	if value.Size(v) < largeValue {
		return v
	}
	switch v := v.(type) {
	case string:
		core := strings.TrimSpace(v)
		before := len(v) - len(strings.TrimLeftFunc(v, unicode.IsSpace))
		if p.names[core] == "" {
			p.names[core] = p.put([]byte(core))
		}
		p.texts = append(p.texts, largeText{At: slices.Clone(at), Blob: p.names[core], Before: v[:before], After: v[before+len(core):]})
		return nil
	case []any:
		rest := slices.Clone(v)
		for i, item := range v {
			rest[i] = p.takeTexts(item, append(at, strconv.Itoa(i)))
		}
		return rest
	case map[string]any:
		rest := maps.Clone(v)
		for key, item := range v {
			rest[key] = p.takeTexts(item, append(at, key))
		}
		return rest
	}
	return v
}

func (p *packer) put(content []byte) (name string) {
	name = p.store.blobName(content, p.sealed)
	*p.blobs = append(*p.blobs, blob{name: name, data: p.store.sealIf(p.sealed, content)})
	return name
}

// An unpacker reads each text once, so that records share it in memory too.
type unpacker struct {
	store *Store
	texts map[string]string // by the name of the blob
}

func (u unpacker) unpack(ctx context.Context, outputs any, taken apart, sealed bool) (any, error) {
	if taken.Blob != "" {
		data, err := u.store.readBlob(ctx, taken.Blob, sealed)
		if err == nil {
			err = value.Decode(data, &outputs)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, text := range taken.Texts {
		core, seen := u.texts[text.Blob]
		if !seen {
			data, err := u.store.readBlob(ctx, text.Blob, sealed)
			if err != nil {
				return nil, err
			}
			core = string(data)
			u.texts[text.Blob] = core
		}
		outputs = putAt(outputs, text.At, text.Before+core+text.After)
	}
	return outputs, nil
}

// putAt changes v, which was only just decoded.
func putAt(v any, at []string, text string) any {
	if len(at) == 0 {
		return text
	}
	switch v := v.(type) {
	case map[string]any:
		v[at[0]] = putAt(v[at[0]], at[1:], text)
	case []any:
		if i, err := strconv.Atoi(at[0]); err == nil && i < len(v) {
			v[i] = putAt(v[i], at[1:], text)
		}
	}
	return v
}
