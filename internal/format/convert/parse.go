package convert

import "github.com/baton/baton/internal/format/workflowmd/manifest"

// A command of Baton YAML takes any output, and mixes the keys of its JSON with its own.
// An input of the type map is read strictly, so a driver's JSON goes through a workflow
// with one: that fails if the text is not JSON, and otherwise gives exactly its value.

const parsedKey = "value"

// parse writes the step that reads what a tool's command has printed. It has the tool step's own id.
func (f *flow) parse(s *manifest.Step, stream string) *node {
	if f.parser == "" {
		f.parser = unique("read-json", f.isWorkflow)
	}
	printed := path{keys: []string{f.id(s, "run"), stream}}
	wrapped := template{{text: `{"` + parsedKey + `": `}, {action: printed.pipeline()}, {text: " }"}}
	return put(put(f.head(s), "call", text(f.parser)), "with", inline(entry("json", wrapped.node())))
}

func parserWorkflow() *node {
	n := entry("description", text("Gives the JSON that a command printed, and fails if it is not JSON."))
	put(n, "inputs", inline(entry("json", put(entry("type", text("map")), "required", bare(true)))))
	put(n, "steps", inline(sequence(put(entry("id", text("read")), "set", entry(parsedKey, action(".inputs.json."+parsedKey).node())))))
	return put(n, "outputs", inline(entry(parsedKey, action(".read."+parsedKey).node())))
}
