package e2e

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/testkit"
	"github.com/baton/baton/internal/value"
)

const mailSecret = "made-up-mail-secret"

// An install is a daemon whose model does as each agent's task says, and whose MCP
// servers, mail and vault, have the tool send. vault is signed out at first.
type install struct {
	*daemon
	user     *user
	model    *testkit.Model
	holds    sync.Map
	signedIn atomic.Bool
}

func newInstall(t *testing.T) *install {
	in := &install{user: newUser(t)}
	in.model = testkit.NewModel(t, in.obey)
	server := mcp.NewServer(&mcp.Implementation{Name: "mail"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "send"}, func(_ context.Context, _ *mcp.CallToolRequest, to map[string]string) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{IsError: to["to"] == "nobody", Content: []mcp.Content{&mcp.TextContent{Text: "sent to " + to["to"]}}}, nil, nil
	})
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true})
	tools := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/vault" && !in.signedIn.Load() {
			w.WriteHeader(http.StatusUnauthorized)
		} else {
			handler.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(tools.Close)
	in.user.env = append(in.user.env, "OPENAI_BASE_URL="+in.model.URL, "OPENAI_API_KEY="+modelKey, "MAIL_KEY="+mailSecret)
	in.user.write("baton.yaml", fmt.Sprintf(`
mcp_servers:
  mail: { url: "%[1]s/mail", headers: { X-Key: "${MAIL_KEY}" } }
  vault: { url: "%[1]s/vault" }
`, tools.URL))
	in.boot()
	return in
}

func (in *install) boot() { in.daemon = in.user.serve("--model", "openai/small") }

// crash kills the daemon, and starts another.
func (in *install) crash(meanwhile ...func()) {
	in.signal(syscall.SIGKILL)
	for _, do := range meanwhile {
		do()
	}
	in.boot()
}

// obey answers a task of one of these forms, and any other with itself:
//
//	A unless WORD then B   as B if the briefing has WORD, else as A
//	break                  with an error
//	hold NAME              once NAME is released
//	send A B               with a call of send for each name, then with their results
//	report                 with its progress, and in the next turn as done
//	echo                   with the briefing
//	describe               with the model, the system text and the tools
func (in *install) obey(r testkit.Request) testkit.Reply {
	sections := strings.Split(r.Prompt, "\n\n---\n\n")
	task, briefing := sections[len(sections)-1], strings.Join(sections[:len(sections)-1], "\n")
	if usual, rest, depends := strings.Cut(task, " unless "); depends {
		word, other, _ := strings.Cut(rest, " then ")
		task = map[bool]string{false: usual, true: other}[strings.Contains(briefing, word)]
	}
	switch verb, rest, _ := strings.Cut(task, " "); verb {
	case "break":
		return testkit.Reply{Status: http.StatusBadRequest, Text: strings.TrimSpace("out of order " + rest)}
	case "hold":
		select {
		case <-in.hold(rest):
		case <-r.Gone:
		}
		task = "released"
	case "send":
		if names := strings.Fields(rest); len(r.Results) < len(names) {
			return testkit.Reply{Calls: []testkit.Call{{Tool: "send", Arguments: fmt.Sprintf(`{"to":%q}`, names[len(r.Results)])}}}
		}
		task = strings.Join(r.Results, "; ")
	case "report":
		task = []string{"PROGRESS: 50 | halfway", "OBJECTIVE_COMPLETE: done"}[min(r.Replies, 1)]
	case "echo":
		task = briefing
	case "describe":
		task = fmt.Sprintf("model %s, system [%s], tools %s", r.Model, r.System, r.Tools)
	}
	return testkit.Reply{Text: task}
}

func (in *install) hold(name string) chan struct{} {
	held, _ := in.holds.LoadOrStore(name, make(chan struct{}))
	return held.(chan struct{})
}

// rows runs tests side by side on the one daemon.
func (in *install) rows(t *testing.T, rows map[string]func(caller)) {
	for name, row := range rows {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			row(caller{t: t, in: in})
		})
	}
}

// ownRows gives each test a daemon of its own.
func ownRows(t *testing.T, rows map[string]func(caller)) {
	t.Parallel()
	for name, row := range rows {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			row(caller{t: t, in: newInstall(t)})
		})
	}
}

func sharedRows(t *testing.T, rows map[string]func(caller)) {
	t.Parallel()
	newInstall(t).rows(t, rows)
}

// A caller makes requests below a path, such as a workflow's, or else below /api.
type caller struct {
	t        *testing.T
	in       *install
	path, id string
}

// do checks the status of "METHOD /path", and what its answer has.
func (c caller) do(status int, route, body string, wants ...string) answer {
	c.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	a := c.in.call(c.t, status, method+" /api"+c.path+path, body)
	c.has(a, wants...)
	return a
}

func (c caller) get(path string, wants ...string) answer {
	c.t.Helper()
	return c.do(http.StatusOK, "GET "+path, "", wants...)
}

func (c caller) post(path, body string, wants ...string) answer {
	c.t.Helper()
	return c.do(http.StatusOK, "POST "+path, body, wants...)
}

func (c caller) patch(body string, wants ...string) answer {
	c.t.Helper()
	return c.do(http.StatusOK, "PATCH", body, wants...)
}

// has checks each of PATH=TEXT, PATH~PART and PATH!PART, which must be absent. In a
// path, * stands for every item of a list, and # for its length.
func (c caller) has(a answer, wants ...string) {
	c.t.Helper()
	for _, want := range wants {
		if got, ok := a.fits(want); !ok {
			c.t.Errorf("want %.300s, got %.2000s", want, got)
		}
	}
}

func (a answer) fits(want string) (got string, ok bool) {
	i := strings.IndexAny(want, "=~!")
	got = renderAt(a.json, strings.FieldsFunc(want[:i], func(r rune) bool { return r == '.' }))
	if want[i] == '=' {
		return got, got == want[i+1:]
	}
	return got, strings.Contains(got, want[i+1:]) == (want[i] == '~')
}

func renderAt(v any, path []string) string {
	items, _ := v.([]any)
	switch text, isText := v.(string); {
	case len(path) == 0 && isText:
		return text
	case len(path) == 0:
		return value.JSON(v)
	case path[0] == "#":
		return fmt.Sprint(len(items))
	case path[0] == "*":
		each := make([]string, len(items))
		for i, item := range items {
			each[i] = renderAt(item, path[1:])
		}
		return strings.Join(each, ",")
	}
	return renderAt(value.Get(v, path[0]), path[1:])
}

// hasKeys checks the whole set of keys of an object.
func (c caller) hasKeys(a answer, path, keys string) {
	c.t.Helper()
	object, _ := value.Get(a.json, strings.FieldsFunc(path, func(r rune) bool { return r == '.' })...).(map[string]any)
	if got, want := slices.Sorted(maps.Keys(object)), slices.Sorted(strings.FieldsSeq(keys)); !slices.Equal(got, want) {
		c.t.Errorf("the keys at %q are\n%v, want\n%v", path, got, want)
	}
}

// until fetches a path until it has the first of wants, and then checks the others.
func (c caller) until(path string, wants ...string) (a answer) {
	c.t.Helper()
	reached := false
	defer func() {
		if !reached {
			c.t.Logf("last seen: %.3000s", a.text)
		}
	}()
	testkit.Eventually(c.t, wants[0], func() bool {
		a = c.get(path)
		_, reached = a.fits(wants[0])
		return reached
	})
	c.has(a, wants...)
	return a
}

func (c caller) becomes(status string, wants ...string) answer {
	c.t.Helper()
	return c.until("", append([]string{"status=" + status}, wants...)...)
}

// runs starts the workflow, and waits for a status.
func (c caller) runs(status string, wants ...string) answer {
	c.t.Helper()
	c.post("/run", "")
	return c.becomes(status, wants...)
}

// attempts checks the newest run's, with paths that start at their list.
func (c caller) attempts(wants ...string) answer {
	c.t.Helper()
	a := c.get("/runs?limit=1")
	a.json = value.Get(a.json, "0", "step_runs")
	c.has(a, wants...)
	return a
}

func (c caller) root() caller { return caller{t: c.t, in: c.in} }

func (c caller) below(kind, id string) caller {
	return caller{c.t, c.in, "/" + kind + "/" + id, id}
}

func (c caller) create(kind, body string, wants ...string) caller {
	c.t.Helper()
	return c.below(kind, c.root().do(http.StatusCreated, "POST /"+kind, body, wants...).at("id"))
}

// workflow creates one whose steps are JSON objects, or else tasks.
func (c caller) workflow(steps ...string) caller {
	c.t.Helper()
	for i, step := range steps {
		if !strings.HasPrefix(step, "{") {
			steps[i] = plainStep(step, "")
		}
	}
	return c.create("workflows", fmt.Sprintf(`{"name":%q,"steps":[%s]}`, c.t.Name(), strings.Join(steps, ",")))
}

// plainStep returns a step without tools. more is empty, or starts with a comma.
func plainStep(task, more string) string {
	return fmt.Sprintf(`{"task":%q,"title":"Plain","use_mcp":false%s}`, task, more)
}

func agentStep(agent caller) string { return `{"use_mcp":false,"agent_id":` + agent.id + `}` }

const approvalStep = `{"kind":"approval"}`

// idleAgent creates an agent that does not run by itself.
func (c caller) idleAgent(task, more string) caller {
	c.t.Helper()
	return c.create("agents", fmt.Sprintf(`{"task":%q,"start":false%s}`, task, more))
}

// held is a task that the model does not answer until this test releases it.
func (c caller) held() string { return "hold " + c.t.Name() }

func (c caller) release() { close(c.in.hold(c.t.Name())) }

// reaches waits until the model has been given the held task n times.
func (c caller) reaches(n int) {
	c.t.Helper()
	testkit.Eventually(c.t, "the model is asked", func() bool { return c.asked(c.held()) >= n })
}

func (c caller) asked(task string) int {
	return len(slices.DeleteFunc(c.in.model.Requests(), func(r testkit.Request) bool { return !strings.HasSuffix(r.Prompt, task) }))
}

// edit changes the stored documents, for what would otherwise take a minute.
func (c caller) edit(change func(d *store.Docs, id int64) error) {
	c.t.Helper()
	var id int64
	_, _ = fmt.Sscan(c.id, &id)
	home := c.in.user.env[slices.IndexFunc(c.in.user.env, func(v string) bool { return strings.HasPrefix(v, "BATON_HOME=") })][len("BATON_HOME="):]
	s, err := store.Open(c.t.Context(), home, filepath.Join(home, "seal.key"))
	if err == nil {
		defer s.Close()
		err = s.Edit(func(d *store.Docs) error { return change(d, id) })
	}
	if err != nil {
		c.t.Fatal(err)
	}
}

// together does something n times at once.
func together(n int, do func(i int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { do(i) })
	}
	all.Wait()
}
