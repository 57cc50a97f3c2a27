package tools

import (
	"cmp"
	"maps"
	"slices"

	"github.com/baton/baton/internal/action/driver"
)

var mcpReader = kindReader{
	settings: keys{
		"transport": oneOf("stdio", "sse", "http"),
		"server": object(keys{
			"kind": oneOf("binary", "npm", "docker", "remote"), "path": programRule, "package": operandRule, "image": operandRule,
			"url": word, "headers": headersRule, "args": listOf(word), "env": mapOf(variableName, word),
		}, "kind"),
		"server_ref": superseded("server"),
	},
	perTool: keys{
		"tool_name": word, "argument_mapping": mapOf(word, word), "result_extract": word, "mcp_tool_name": superseded("tool_name"),
	},
	required: []string{"server"},
	read:     (*builder).mcp,
}

var operandRule = matching("a name, without spaces or placeholders", `^[^\s$-][^\s$]*$`)

func superseded(by string) rule {
	return func(r *reader, n *node, what string) *node {
		r.problems.Errorf(n.Pos, "unsupported", "%s is not read", what).WithHint("use %s", by)
		return nil
	}
}

// serverKeys has the keys that each kind of server takes, the one that it needs first.
var serverKeys = map[string][]string{
	"binary": {"path", "args", "env"}, "npm": {"package", "args", "env"}, "docker": {"image", "args", "env"}, "remote": {"url", "headers"},
}

func (b *builder) mcp() {
	d := &driver.MCP{Tool: textOf(b.own("tool_name")), Arguments: map[string]string{}, Extract: b.path(b.own("result_extract"))}
	if b.driver.MCP = d; d.Tool == "" {
		b.problems.Errorf(b.entry.Pos, "required", "an mcp driver needs metadata.mcp.tool_name for each tool that it implements")
	}
	for _, f := range fieldsOf(b.own("argument_mapping")) {
		if _, taken := d.Arguments[f.Value.Text]; taken {
			b.problems.Errorf(f.Value.Pos, "duplicate", "two inputs are mapped to the argument %q", f.Value.Text)
		}
		d.Arguments[f.Value.Text] = f.Key.Text
	}
	server := b.head.Get("server")
	kind := textOf(server.Get("kind"))
	for _, f := range server.Fields {
		if f.Key.Text != "kind" && !slices.Contains(serverKeys[kind], f.Key.Text) {
			b.problems.Errorf(f.Key.Pos, "unknown-key", "a server of the kind %s has no %s", kind, f.Key.Text)
		}
	}
	target, transport := server.Get(serverKeys[kind][0]), "stdio"
	switch {
	case target == nil:
		b.problems.Errorf(server.Pos, "required", "a server of the kind %s needs %s", kind, serverKeys[kind][0])
		return
	case kind == "remote":
		d.URL, d.Egress = b.server(target)
		d.Headers, transport = b.headers(server.Get("headers")), "http"
	default:
		b.launch(d, kind, target.Text, server)
	}
	if written := textOf(b.head.Get("transport")); written == "sse" {
		b.ruleOut("uses the sse transport, and Baton speaks only stdio and streamable http")
	} else if written != "" && written != transport {
		b.ruleOut("uses the %s transport, and Baton reaches a server of the kind %s only by %s", written, kind, transport)
	}
}

// launch says how a server's process is started.
func (b *builder) launch(d *driver.MCP, kind, target string, server *node) {
	d.Env = map[string]driver.Template{}
	for _, f := range slices.Concat(fieldsOf(b.head.Get("sandbox").Get("env").Get("set")), fieldsOf(server.Get("env"))) {
		d.Env[f.Key.Text] = b.fixed(f.Value)
	}
	var runner string
	var lead []string
	switch kind {
	case "npm":
		runner, lead = "npx", []string{"--yes", target}
	case "docker":
		// A name alone hands on the value from docker's own environment, and keeps it out of ps.
		runner, lead = "docker", []string{"run", "--interactive", "--rm"}
		for _, name := range slices.Concat(b.driver.Needs, b.driver.Passes, slices.Sorted(maps.Keys(d.Env))) {
			lead = append(lead, "--env", name)
		}
		lead = append(lead, target)
	}
	if d.Program = (&driver.Program{Name: cmp.Or(runner, target)}); runner == "" {
		d.Program.Folder = b.folder
	}
	for _, word := range lead {
		d.Args = append(d.Args, driver.Literal(word))
	}
	written := itemsOf(server.Get("args"))
	for i, arg := range b.arguments(d.Program.Name, written) {
		b.forbidInput(written[i], arg)
		d.Args = append(d.Args, arg)
	}
	b.warnOfEgress()
}
