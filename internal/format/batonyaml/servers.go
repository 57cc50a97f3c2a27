package batonyaml

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/action/objective"
	"github.com/baton/baton/internal/action/toolbox"
	"github.com/baton/baton/internal/format/yamldoc"
)

var (
	serverKeys      = keySet{known: words("type disabled start_timeout"), unsupported: words("oauth headersHelper envFile")}
	stdioServerKeys = serverKeys.plus(only("an MCP server with a command", "command args env cwd"))
	httpServerKeys  = serverKeys.plus(only("an MCP server with a url", "url headers"))

	serverName  = regexp.MustCompile(`^[\w.-]+$`)
	headerName  = regexp.MustCompile(`^[\w-]+$`)
	secretsName = regexp.MustCompile(`(?i)key|token|secret|passw|auth($|[^o]|oriz)|cookie|credential`)
	// varOrDefault is the other way in which .mcp.json writes a variable.
	varOrDefault = regexp.MustCompile(`\$?\$\{([A-Za-z_]\w*):-([^}]*)\}`)
	// editorVar is how some editors write one. It would reach the server as it is.
	editorVar = regexp.MustCompile(`(?:^|[^$])(\$\{(?:env|input):([A-Za-z_][\w-]*)\})`)
)

func (u *unit) readServers(n *yamldoc.Node) {
	u.servers = map[string]*toolbox.Server{}
	entries := u.section("mcp_servers", n)
	for _, name := range keys(entries) {
		at, body := entries[name].Key, entries[name].Value
		if name == objective.StateServer || name == agent.SkillServer {
			u.problems.Errorf(at.Pos, "value", "%q is the name of a server that is built in", name)
		} else if !serverName.MatchString(name) {
			u.problems.Errorf(at.Pos, "value", "the name of an MCP server has only letters, digits, dots, _ and -")
		}
		if u.servers[name] = nil; !u.boolean(body.Get("disabled"), "disabled") {
			u.servers[name] = u.server(name, body)
			keepLive(u.live.Servers, u.liveName(at, "server "+name), u.servers[name])
		}
	}
}

func (u *unit) server(name string, n *yamldoc.Node) *toolbox.Server {
	s := &toolbox.Server{Name: name}
	kind := n.Get("type")
	if kind != nil && kind.Text == "sse" {
		u.problems.Errorf(kind.Pos, "unsupported", "the sse transport is not supported").WithHint("use the server's streamable HTTP address, with type: http")
		return s
	}
	transport := u.choice(kind, "type", "stdio", "http", "streamable-http")
	if transport == "stdio" || transport == "" && n.Get("url") == nil {
		u.stdioServer(s, n)
	} else {
		u.httpServer(s, n)
	}
	s.StartTimeout = u.duration(n.Get("start_timeout"), "start_timeout", 0)
	return s
}

func (u *unit) stdioServer(s *toolbox.Server, n *yamldoc.Node) {
	if !u.object(n, stdioServerKeys) {
		return
	}
	at := u.require(n, "command", "an MCP server with no url")
	if s.Command = u.serverText(at, "command"); at.Is(yamldoc.Scalar) && at.Text == "" {
		u.problems.Errorf(at.Pos, "value", "command is empty")
	} else if at.Is(yamldoc.Scalar) && !strings.Contains(s.Command, "/") && strings.Contains(s.Command, " ") {
		u.problems.Errorf(at.Pos, "value", "no program is named %q", s.Command).WithHint("put the words after the first under args")
	}
	for _, arg := range u.items(n.Get("args"), "args") {
		s.Args = append(s.Args, u.serverText(arg, "an argument"))
	}
	s.Env, s.Dir = u.serverSettings(n.Get("env"), "env", envName), u.files.Abs(u.serverText(n.Get("cwd"), "cwd"))
}

func (u *unit) httpServer(s *toolbox.Server, n *yamldoc.Node) {
	if !u.object(n, httpServerKeys) {
		return
	}
	at, gaps := u.require(n, "url", "an MCP server over HTTP"), u.gaps
	if s.URL = u.serverText(at, "url"); at.Is(yamldoc.Scalar) && gaps == u.gaps && !agent.IsBaseURL(s.URL) {
		u.problems.Errorf(at.Pos, "value", "url must start with http:// or https://")
	} else if address, err := url.Parse(s.URL); err == nil {
		password, _ := address.User.Password()
		u.secrets = append(u.secrets, password)
	}
	s.Headers = u.serverSettings(n.Get("headers"), "headers", headerName)
}

// serverSettings reads variables or headers. One that is named as a credential is a
// secret, even if it is written out in the file.
func (u *unit) serverSettings(n *yamldoc.Node, what string, names *regexp.Regexp) map[string]string {
	settings := map[string]string{}
	for _, field := range u.fields(n, what) {
		name := field.Key.Text
		if !names.MatchString(name) {
			u.problems.Errorf(field.Key.Pos, "value", "%q cannot be a name under %s", name, what)
		}
		if settings[name] = u.serverText(field.Value, "the value of "+name); secretsName.MatchString(name) {
			_, token, _ := strings.Cut(settings[name], " ") // as in "Bearer TOKEN"
			u.secrets = append(u.secrets, settings[name], token)
		}
	}
	return settings
}

func (u *unit) serverText(n *yamldoc.Node, what string) string {
	if !u.isText(n, what) {
		return ""
	}
	for _, match := range editorVar.FindAllStringSubmatch(n.Text, -1) {
		u.problems.Errorf(n.Find(match[1]), "variable", "%s is an editor's way to write a variable", match[1]).
			WithHint("write ${%s}", strings.ReplaceAll(match[2], "-", "_"))
	}
	return u.expandVars(varOrDefault.ReplaceAllStringFunc(u.expandSettings(n.Text, n), func(token string) string {
		match := varOrDefault.FindStringSubmatch(token)
		if strings.HasPrefix(token, "$$") {
			return token
		} else if text, _, err := u.files.Var(match[1]); text == "" && err == nil {
			return match[2]
		}
		return "${" + match[1] + "}"
	}), n)
}
