package value

import "strings"

// FromReply turns what a command or an agent printed into step outputs: text, and
// also value for a JSON list, or the keys of a JSON object. Many tools wrap their
// answer in one more object, so its keys are offered too, where they hide nothing.
func FromReply(reply string) map[string]any {
	text := strings.TrimSpace(reply)
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
		return map[string]any{"text": text}
	}
	parsed, err := Parse(text)
	if err != nil {
		return map[string]any{"text": text}
	}
	object, ok := parsed.(map[string]any)
	if !ok {
		return map[string]any{"text": text, "value": parsed}
	}
	for _, wrapper := range []string{"output", "result", "outputs"} {
		inner, ok := object[wrapper].(map[string]any)
		if !ok {
			continue
		}
		for key, v := range inner {
			if _, taken := object[key]; !taken {
				object[key] = v
			}
		}
		break
	}
	if _, taken := object["text"]; !taken {
		object["text"] = text
	}
	return object
}
