package e2e

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/baton/baton/internal/value"
)

var pathParameter = regexp.MustCompile(`\{\w+\}`)

// documentedRoutes returns each "METHOD /path" of the OpenAPI document.
func (d *daemon) documentedRoutes(t *testing.T) (routes []string) {
	t.Helper()
	paths, _ := value.Get(d.call(t, http.StatusOK, "GET /openapi.json", "").json, "paths").(map[string]any)
	for path, item := range paths {
		for method := range item.(map[string]any) {
			routes = append(routes, strings.ToUpper(method)+" "+path)
		}
	}
	if len(routes) < 50 {
		t.Fatalf("the document has only %q", routes)
	}
	return routes
}

func TestServeAsksEveryRouteForTheToken(t *testing.T) {
	t.Parallel()
	_, d := servedUser(t)
	open := map[string]int{"GET /healthz": http.StatusOK, "POST /api/workflows/hooks/{token}": http.StatusNotFound}
	for _, route := range append(d.documentedRoutes(t), "GET /metrics", "GET /openapi.json", "GET /openapi.yaml", "GET /nowhere") {
		for _, given := range []string{"", "Bearer", "Bearer wrong", "Bearer " + apiToken + "x", "Basic " + apiToken, apiToken} {
			a := d.send(t, pathParameter.ReplaceAllString(route, "1"), "", "Authorization", given)
			if want, isOpen := open[route]; isOpen && a.status != want || !isOpen && (a.status != http.StatusUnauthorized || a.header.Get("WWW-Authenticate") != "Bearer") {
				t.Errorf("%s with %q: got %d", route, given, a.status)
			}
		}
	}
	d.call(t, http.StatusOK, "GET "+runsPath, "", "Authorization", "bearer "+apiToken)
	d.call(t, http.StatusUnauthorized, "GET "+runsPath+"?token="+apiToken, "", "Authorization", "")
}

func TestServeMakesAToken(t *testing.T) {
	t.Parallel()
	u := newUser(t).with("BATON_TOKEN=")
	file := filepath.Join(agentDataDir(u), "token")
	u.write("peek.yaml", "steps: [{command: [cat, "+file+"]}]")
	d := u.serve()
	text, _ := os.ReadFile(file)
	token := strings.TrimSpace(string(text))
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 || len(token) < 26 {
		t.Fatalf("the token file is %v, %v, with %q", info, err, token)
	}
	d.call(t, http.StatusUnauthorized, "GET "+runsPath, "")
	d.signal(syscall.SIGTERM)
	if log := d.stderr.String(); strings.Contains(log, token) || !strings.Contains(log, file) {
		t.Errorf("the log is %s", log)
	}

	d = u.serve("peek.yaml")
	bearer := []string{"Authorization", "Bearer " + token}
	run := runsPath + "/" + d.call(t, http.StatusCreated, "POST "+runsPath, `{"workflow":"peek"}`, bearer...).at("id")
	if stream := d.call(t, http.StatusOK, "GET "+run+"/follow", "", bearer...).text; strings.Contains(stream, token) || !strings.Contains(stream, "«redacted»") {
		t.Errorf("the stream was %s", stream)
	}
}

func TestServeRefusesToStart(t *testing.T) {
	t.Parallel()
	u, d := servedUser(t)
	u.write("echo.yaml", "steps: [{log: hello}]")
	u.write("bad.yaml", "steps: [{lgo: hello}]")
	for _, c := range []struct{ variable, args, says string }{
		{"", "--listen " + strings.TrimPrefix(d.url, "http://"), "in use"},
		// The port is taken, so an attempt to bind it would fail with other words.
		{"", "--no-auth --listen " + d.url[strings.LastIndex(d.url, ":"):], "only on loopback"},
		{"", "--listen 8642", "cannot listen"},
		{"", "--listen=", "cannot listen"},
		{"", "--grace -1s", "negative"},
		{"", "echo.yaml", `two workflows would be named "echo"`},
		{"", "bad.yaml", "bad.yaml:1:"},
		{"", "--config none.yaml", "none.yaml"},
		{"BATON_MAX_REQUEST_BYTES=lots", "", "BATON_MAX_REQUEST_BYTES"},
	} {
		args := append([]string{"serve", "--listen", "127.0.0.1:0"}, strings.Fields(c.args)...)
		if said := u.with(strings.Fields(c.variable)...).start(args...).expect(2).stderr.String(); !strings.Contains(said, c.says) {
			t.Errorf("%+v: got %s", c, said)
		}
	}
}

func TestServeChecksHostAndOrigin(t *testing.T) {
	t.Parallel()
	d := newUser(t).serve("--no-auth", "--allow-host", "baton.test", "--allow-host", "proxy.test:8443")
	port := d.url[strings.LastIndex(d.url, ":"):]
	for _, c := range []struct {
		status       int
		host, origin string
	}{
		{200, "", ""},
		{200, "LocalHost" + port, "http://localhost" + port},
		{200, "[::1]" + port, ""},
		{200, "baton.test" + port, ""},
		{200, "", d.url},
		{200, "", "https://baton.test"},
		{200, "", "https://proxy.test:8443"},
		{403, "other.test" + port, ""},
		{403, "other.test" + port, "http://other.test" + port},
		{403, "localhost.other.test", ""},
		{403, "", "https://other.test"},
		{403, "", "null"},
		{403, "", "http://127.0.0.1"},
		{403, "", "http://127.0.0.1:1"},
		{403, "", "https://baton.test:8443"},
	} {
		a := d.send(t, "GET "+runsPath, "", "Authorization", "", "Host", c.host, "Origin", c.origin)
		if a.status != c.status || a.header.Get("Access-Control-Allow-Origin") != "" {
			t.Errorf("%+v: got %d, %v", c, a.status, a.header)
		}
	}
	d.call(t, http.StatusOK, "GET /healthz", "", "Host", "other.test").expectFields(t, "status", "ok")
}

func TestServeLimitsBodies(t *testing.T) {
	t.Parallel()
	u, _ := servingUser(t, costsFortyCents)
	d := u.with("BATON_MAX_REQUEST_BYTES=1000").serve()
	d.call(t, http.StatusCreated, "POST /api/workflows", `{"name":"Hooked","steps":[{"kind":"approval"}]}`)
	hook := "POST /api/workflows/hooks/" + d.call(t, http.StatusOK, "POST /api/workflows/1/webhook", "").at("webhook_token")
	for route, accepted := range map[string]int{"POST " + runsPath: http.StatusCreated, hook: http.StatusAccepted} {
		for size, want := range map[int]int{1000: accepted, 1001: http.StatusRequestEntityTooLarge} {
			const request = `{"workflow":"echo"}`
			body := request + strings.Repeat(" ", size-len(request))
			chunked := io.MultiReader(strings.NewReader(body)) // whose length the client cannot know
			for _, a := range []answer{d.send(t, route, body), exchange(t, d.request(t, route, chunked))} {
				if a.status != want || size > 1000 && !strings.Contains(a.at("detail"), "1000 (BATON_MAX_REQUEST_BYTES)") {
					t.Errorf("%s with %d bytes: got %d %s", route, size, a.status, a.text)
				}
			}
		}
	}
}

func TestServeDecidesNothingOnGetOrHead(t *testing.T) {
	t.Parallel()
	_, d := servedUser(t)
	d.call(t, http.StatusCreated, "POST /api/workflows", `{"name":"Hooked","steps":[{"kind":"approval"}]}`)
	token := d.call(t, http.StatusOK, "POST /api/workflows/1/webhook", "").at("webhook_token")
	id, stored := d.beginAndAwait(t, "sign", "waiting"), d.beginAndAwait(t, "stored:1", "waiting")
	everything := func() (all string) {
		for _, path := range []string{runsPath, runsPath + "/" + id + "/events", runsPath + "/" + stored + "/events", "/api/workflows/1"} {
			all += d.call(t, http.StatusOK, "GET "+path, "").text
		}
		return all
	}
	before := everything()
	for _, route := range d.documentedRoutes(t) {
		_, path, _ := strings.Cut(route, " ")
		path = pathParameter.ReplaceAllString(strings.NewReplacer("v1/runs/{id}", "v1/runs/"+id, "{token}", token).Replace(path), "1")
		// The next request on the connection would hang if HEAD had begun a stream.
		head := d.send(t, "HEAD "+path, "")
		if head.header.Get("Content-Type") != "text/event-stream" {
			d.call(t, head.status, "GET "+path, "")
		}
	}
	if after := everything(); after != before {
		t.Errorf("it was\n%s\nand is\n%s", before, after)
	}
}

func TestStepsDoNotGetTheToken(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("it reads /proc")
	}
	// What is written to a file is not masked. Root can read the daemon's /proc, and others cannot.
	const look = `env >> seen; cat /proc/$PPID/environ /proc/$PPID/cmdline >> seen; echo looked >> looks`
	u, _ := servingUser(t, costsFortyCents)
	u.write("look.sh", look)
	u.write("command.yaml", "steps: [{command: [sh, look.sh]}]")
	u.write("server.yaml", "mcp_servers: {nosy: {command: sh, args: [look.sh]}}\nsteps: [{type: agent, prompt: Work., mcp: [nosy]}]")
	d := u.serve("command.yaml", "server.yaml", "--verbose")
	d.beginAndAwait(t, "command", "completed")
	d.beginAndAwait(t, "server", "waiting")
	u.with("BATON_TOKEN="+apiToken).run(0, "run", "command.yaml")
	u.awaitLines("looks", 3)
	d.send(t, "GET /nowhere/"+apiToken, "", "Origin", "https://other.test")
	d.signal(syscall.SIGTERM)
	for where, text := range map[string]string{"a process": strings.Join(u.lines("seen"), "\n"), "the log": d.stderr.String()} {
		if text == "" || strings.Contains(text, apiToken) {
			t.Errorf("%s has: %s", where, text)
		}
	}
	if bytes.Contains(u.dataDirectory(), []byte(apiToken)) {
		t.Error("the token is in the data directory")
	}
}

func TestWorkflowsCannotAskForTheToken(t *testing.T) {
	t.Parallel()
	u, _ := agentUser(t, "", costsFortyCents)
	u = u.with("BATON_TOKEN=" + apiToken)
	const agent = "\nsteps: [{type: agent, prompt: Work., mcp: [s]}]"
	for _, flow := range []string{
		"steps: [{command: [env], pass_env: [BATON_TOKEN]}]",
		`steps: [{command: [env], env: {T: "${BATON_TOKEN}"}}]`,
		`mcp_servers: {s: {command: env, env: {T: "${BATON_TOKEN}"}}}` + agent,
		`mcp_servers: {s: {command: env, args: ["${BATON_TOKEN:-none}"]}}` + agent,
	} {
		u.write("w.yaml", flow)
		if said := u.start("validate", "w.yaml").expect(2).stderr.String(); !strings.Contains(said, "never handed") || strings.Contains(said, apiToken) {
			t.Errorf("%s: got %s", flow, said)
		}
	}
}
