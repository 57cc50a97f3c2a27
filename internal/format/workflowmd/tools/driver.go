package tools

import (
	"cmp"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"

	"github.com/baton/baton/internal/action/driver"
	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/schema"
	"github.com/baton/baton/internal/value"
)

// A definition is a DRIVER.md whose form is right.
type definition struct {
	head *node
	kind kindReader
	// folder is the absolute path of the one that it is in.
	folder string
}

// A kindReader reads one kind of driver.
type kindReader struct {
	// settings are the keys on the driver, and perTool those in implements[].metadata.KIND.
	settings, perTool keys
	required          []string
	read              func(*builder)
}

var kindReaders = map[driver.Kind]kindReader{
	driver.KindCLI: cliReader, driver.KindHTTP: httpReader, driver.KindMCP: mcpReader,
}

var needsCode = kindReader{perTool: keys{"*": anything}, read: func(b *builder) {
	b.ruleOut("is of the kind %s, which needs the tool as a Go function", b.driver.Kind)
}}

// readDriver returns nil for a file with mistakes, which it reports once.
func (c *Catalog) readDriver(d *document) *definition {
	if file, known := c.drivers[d]; known {
		return file
	}
	r, name := c.open(d), textOf(d.head.Get("kind"))
	kind, runs := kindReaders[driver.Kind(name)]
	if !runs {
		kind = needsCode
	}
	c.drivers[d] = nil
	if head := driverRule(name, kind)(r, r.hoist(d.head, name, kind), "a driver"); !r.failed() {
		c.drivers[d] = &definition{head: head, kind: kind, folder: filepath.Dir(c.files.Abs(d.file))}
	}
	return c.drivers[d]
}

// hoist brings the settings under metadata.KIND to the top, where the spec has them.
func (r *reader) hoist(head *node, name string, kind kindReader) *node {
	nested, _ := head.Get("metadata").Field(name)
	if !nested.Value.Is(yamldoc.Map) || kind.settings == nil {
		return head
	}
	if r.strict {
		r.frown(nested.Key.Pos, "the spec has a driver's settings at the top level, not under metadata.%s", name)
	}
	return head.WithFields(slices.Concat(head.Fields, nested.Value.Fields))
}

// routes returns what a driver offers for a tool, or nil if it has mistakes.
func (c *Catalog) routes(t *tool, d *document) []*route {
	if routes, known := t.routes[d]; known {
		return routes
	}
	t.routes[d] = nil
	file := c.readDriver(d)
	if file == nil {
		return nil
	}
	r := c.reader()
	var routes []*route
	for _, entry := range c.entriesFor(t, d, file.head) {
		if t.isIn(entry) {
			b := &builder{reader: r, definition: file, tool: t, entry: entry}
			routes = append(routes, b.build())
		}
	}
	if !r.failed() {
		t.routes[d] = routes
	}
	return t.routes[d]
}

// A builder makes a route of one item of a driver's implements.
type builder struct {
	*reader
	*definition
	route
	tool  *tool
	entry *node
}

func (b *builder) build() *route {
	b.driver = &driver.Driver{
		ID: textOf(b.head.Get("id")), Kind: driver.Kind(textOf(b.head.Get("kind"))),
		Needs:  textsOf(b.head.Get("auth").Get("state").Get("env")),
		Passes: textsOf(b.head.Get("sandbox").Get("env").Get("pass")),
	}
	override := func(key string) *node { return cmp.Or(b.entry.Get(key), b.head.Get(key)) }
	cost := cmp.Or(b.entry.Get("cost_override").Get("cost_units_per_call"), b.head.Get("cost_override").Get("cost_units_per_call"))
	b.cost, _ = strconv.ParseFloat(textOf(cost), 64) // with none, a call is free
	b.timeout, b.retry = millisecondsOf(override("timeout_override_ms")), retryOf(override("retry_override"))
	if b.strict && b.timeout > b.tool.Timeout {
		b.frown(override("timeout_override_ms").Pos, "a driver cannot lengthen the tool's time limit of %d ms", b.tool.Timeout.Milliseconds())
	}
	b.driver.Drops = b.narrowing("drop_inputs", b.tool.inputs)
	b.narrowing("drop_outputs", b.tool.outputs)
	b.mapping()
	b.kind.read(b)
	b.requirements()
	return new(b.route)
}

// own returns a key of the entry's metadata for the driver's kind.
func (b *builder) own(key string) *node {
	return b.entry.Get("metadata").Get(string(b.driver.Kind)).Get(key)
}

func (b *builder) ruleOut(format string, args ...any) {
	b.unfit = cmp.Or(b.unfit, fmt.Sprintf(format, args...))
}

func (b *builder) narrowing(key string, of *schema.Schema) []string {
	dropped := b.entry.Get("schema_narrowing").Get(key)
	required, _ := value.Get(of.Document, "required").([]any)
	for _, item := range itemsOf(dropped) {
		if slices.Contains(required, any(item.Text)) {
			b.problems.Errorf(item.Pos, "value", "%s cannot list %q, which the tool %q requires", key, item.Text, b.tool.ID)
		}
	}
	return textsOf(dropped)
}

func (b *builder) mapping() {
	b.driver.Mapping = map[string]string{}
	for _, f := range fieldsOf(b.entry.Get("mapping")) {
		from := cmp.Or(f.Value.Get("from"), f.Value)
		if b.driver.Mapping[f.Key.Text] = from.Text; f.Value.Get("transform") != nil {
			b.ruleOut("maps %s with a transform, which needs code", f.Key.Text)
		}
		if declared := b.tool.inputKeys(); slices.Contains(declared, f.Key.Text) && !slices.Contains(declared, from.Text) {
			b.problems.Warnf(from.Pos, "reference", "the tool %q has no input %q", b.tool.ID, from.Text).
				WithHint("a mapping reads driverKey: toolKey")
		}
	}
}

// architectures are Go's names for those that the spec has.
var architectures = map[string]string{"amd64": "x64", "arm64": "arm64", "386": "x86", "arm": "arm"}

func (b *builder) requirements() {
	for _, need := range [][2]string{{"os", runtime.GOOS}, {"arch", architectures[runtime.GOARCH]}} {
		if allowed := textsOf(b.head.Get("requires").Get(need[0])); len(allowed) > 0 && !slices.Contains(allowed, need[1]) {
			b.ruleOut("requires another %s than %s", need[0], need[1])
		}
	}
	if b.head.Get("runner") != nil {
		b.ruleOut("asks for a runner, which Baton does not provide")
	}
	if b.head.Get("entry") != nil {
		b.ruleOut("has an entry module, which Baton cannot run")
	}
	for _, f := range fieldsOf(b.head.Get("sandbox")) {
		if f.Key.Text != "env" {
			b.ruleOut("asks for sandbox.%s, which Baton cannot enforce", f.Key.Text)
		}
	}
}
