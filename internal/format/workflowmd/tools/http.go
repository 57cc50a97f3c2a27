package tools

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/baton/baton/internal/action/driver"
	"github.com/baton/baton/internal/format/yamldoc"
)

var (
	headerName  = matching("the name of a header", "^[\\w!#$%&'*+.^`|~-]+$")
	headersRule = mapOf(headerName, word)
	methodRule  = oneOf("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")

	httpReader = kindReader{
		settings: keys{"base_url": word, "default_headers": headersRule, "default_method": methodRule, "streaming": anything},
		perTool: keys{
			"endpoint": word, "method": methodRule, "headers": headersRule, "query_template": mapOf(word, word),
			"body_template": anything, "response_extract": word, "idempotency_key_header": headerName, "streaming": anything,
		},
		required: []string{"base_url"},
		read:     (*builder).http,
	}
)

func (b *builder) http() {
	d := &driver.HTTP{
		Method:   cmp.Or(textOf(b.own("method")), textOf(b.head.Get("default_method")), http.MethodPost),
		Endpoint: b.template(b.own("endpoint")), Query: b.templates(b.own("query_template")),
		Headers:   b.headers(b.head.Get("default_headers"), b.own("headers")),
		KeyHeader: textOf(b.own("idempotency_key_header")), Extract: b.path(b.own("response_extract")),
	}
	d.Base, d.Egress = b.server(b.head.Get("base_url"))
	if path, _, _ := strings.Cut(d.Endpoint.Source, "?"); strings.Contains(path, "://") {
		b.problems.Errorf(b.own("endpoint").Pos, "value", "endpoint must be a path").WithHint("put the host in base_url")
	}
	switch body := b.own("body_template"); {
	case d.Method != http.MethodGet && d.Method != http.MethodHead:
		d.Body = b.body(body, strings.ToLower(d.Headers["Content-Type"].Source))
	case body != nil:
		b.problems.Errorf(body.Pos, "value", "a %s request has no body", d.Method).WithHint("use query_template")
	}
	if streaming := cmp.Or(b.own("streaming"), b.head.Get("streaming")); streaming != nil && streaming.Text != "false" {
		b.ruleOut("asks for streaming, and a step takes one whole answer")
	}
	b.driver.HTTP = d
}

// fixed reads a template that says which server is used, or how that is started.
func (b *builder) fixed(n *node) driver.Template {
	t := b.template(n)
	b.forbidInput(n, t)
	return t
}

func (b *builder) forbidInput(n *node, t driver.Template) {
	if t.Reads(driver.Input) {
		b.problems.Errorf(n.Pos, "template", "the input cannot choose a server, or how that is started")
	}
}

// server reads an address, and the list that it must be on. One with a placeholder is
// checked only when it is called.
func (b *builder) server(n *node) (driver.Template, driver.Egress) {
	listed := b.head.Get("network").Get("egress")
	for _, item := range itemsOf(listed) {
		if !driver.IsEgressRule(item.Text) {
			b.problems.Errorf(item.Pos, "value", "an item of egress must be host, host:port or *.suffix, not %s", item.Describe())
		}
	}
	t, egress := b.fixed(n), driver.Egress(textsOf(listed))
	if !t.IsLiteral() {
		if len(egress) == 0 {
			b.ruleOut("may reach no host, as it has no network.egress")
		}
	} else if address, err := driver.ParseURL(n.Text); err != nil {
		b.problems.Errorf(n.Pos, "value", "the URL cannot be used: %v", err)
	} else if !egress.Allows(address) {
		b.ruleOut("may not reach %s, which is not in its network.egress", address.Host)
	}
	return t, egress
}

// headers reads maps of them, of which the later wins.
func (b *builder) headers(layers ...*node) map[string]driver.Template {
	all := map[string]driver.Template{}
	for _, layer := range layers {
		for _, f := range fieldsOf(layer) {
			name := http.CanonicalHeaderKey(f.Key.Text)
			if all[name] = b.template(f.Value); slices.Contains([]string{"Host", "Content-Length", "Transfer-Encoding"}, name) {
				b.problems.Errorf(f.Key.Pos, "unsupported", "a driver cannot set the header %s", name)
			}
		}
	}
	return all
}

func (b *builder) body(n *node, contentType string) *driver.Body {
	n = cmp.Or(n, &node{Kind: yamldoc.Scalar, Text: "${input}", Pos: b.entry.Pos})
	body := &driver.Body{Shape: n.DataWith(func(scalar *node) any { return b.template(scalar) }), Encoding: driver.AsJSON}
	whole, isText := body.Shape.(driver.Template)
	isJSON := contentType == "" || strings.Contains(contentType, "json")
	isForm := strings.HasPrefix(contentType, "application/x-www-form-urlencoded")
	switch {
	case isText && whole.IsLiteral():
		body.Encoding = driver.AsText
	case isText && !whole.IsLone() && (strings.Contains(contentType, "xml") || strings.Contains(contentType, "html")):
		body.Encoding = driver.AsMarkup
	case isText && !whole.IsLone() && (isJSON || isForm):
		b.problems.Errorf(n.Pos, "template", "a body that is written as text cannot have its values escaped").WithHint("write body_template as a map")
	case isForm:
		body.Encoding = driver.AsForm
	case !isJSON && !isText:
		b.ruleOut("has a body of the type %s, which Baton cannot make from a map or a list", contentType)
	case !isJSON, isText && slices.Contains(whole.Pieces[0].Filters, driver.Filter{Name: driver.JSON}):
		body.Encoding = driver.AsText
	}
	return body
}

func (b *builder) path(n *node) driver.Path {
	if n == nil {
		return driver.Path{}
	}
	path, err := driver.ParsePath(n.Text)
	if err != nil {
		b.problems.Errorf(n.Pos, "value", "%v", err).WithHint("after $, a path has .key, [0], [*] and [?(@.key=='v')]")
	}
	return path
}
